"""The everyday operations."""

import asyncio
import contextlib
import importlib

from etabli.core.base import EtabliError, Mode, slash_command
from etabli.core.protocol import operations
from etabli.core.protocol.events import Notice
from etabli.core.session.session import Session
lazy from etabli.core import repository
lazy from etabli.core.protocol.review import Scope, ShowReview
lazy from etabli.core.session.commands.table import announce_commands, run_command, show_commands
lazy from etabli.core.session.commands.trust import ask_for_trust
lazy from etabli.core.session.neighbours import OverlapWatcher

UNTRUSTED = "This project is not trusted, so its hooks, allow rules, env and servers are off (--trust)."


async def start(session: Session, operation: operations.Start) -> None:
    session.client_commands = operation.client_commands
    pending = await asyncio.to_thread(session.policy.trust.pending)
    if pending and session.group.is_first(session):
        if session.client.can_ask:
            await ask_for_trust(session)
        else:
            session.show(Notice(UNTRUSTED))
    await session.start()
    if session.client.can_ask:
        await announce_commands(session)
        session.instructions.on_discovery = lambda: show_commands(session, session.instructions.commands())
        session.observers.append(await asyncio.to_thread(lambda: OverlapWatcher(session)))
    if (revision := session.options.review) is not None:
        session.show(ShowReview(Scope("branch", revision) if revision else Scope()))


async def preload(session: Session, operation: operations.Preload) -> None:
    with contextlib.suppress(EtabliError):  # the first request reports it
        await asyncio.to_thread(session.model.api.connect)
    if operation.calls:
        await asyncio.to_thread(importlib.import_module, "jsonschema")


async def submit(session: Session, operation: operations.Submit) -> None:
    text = operation.text
    if text.startswith("!") and text[1:].strip() and session.client.can_ask:
        session.run_shell(text[1:].strip())
    elif not (slash_command(text)[0] and await run_command(session, text)):
        session.send(text, operation.images, operation.quoted)


async def interrupt(session: Session, _: operations.Interrupt) -> None:
    session.interrupt()


async def wait_until_idle(session: Session, _: operations.WaitUntilIdle) -> None:
    await session.wait()


async def take_back_queued(session: Session, _: operations.TakeBackQueued) -> tuple[str, ...]:
    return tuple(session.take_back_queued())


async def set_mode(session: Session, operation: operations.SetMode) -> None:
    session.set_mode(operation.mode)


async def cycle_mode(session: Session, _: operations.CycleMode) -> None:
    modes: list[Mode] = session.modes
    mode = session.policy.mode
    session.set_mode(modes[(modes.index(mode) + 1) % len(modes)] if mode in modes else "default")


async def describe(session: Session, _: operations.Describe) -> operations.SessionInfo:
    tools = (*session.toolbox.fixed, *session.toolbox.deferred)
    return operations.SessionInfo(
        session.conversation.id,
        session.root,
        session.model.name,
        session.policy.mode,
        tools,
        tuple(session.modes),
    )


async def get_branch(session: Session, _: operations.GetBranch) -> str:
    return await asyncio.to_thread(lambda: repository.branch(session.root)) or ""


async def check_sandbox(session: Session, _: operations.CheckSandbox) -> bool:
    return await asyncio.to_thread(lambda: session.policy.sandbox_works)
