"""All that happens after the first frame, while the user can already type."""

import asyncio
import gc
from importlib import import_module

from etabli.core.base import EtabliError
from etabli.tui.app.layout import PANE_MODULES
from etabli.tui.commands import COMMANDS
lazy from etabli.core.model.credentials import has_credentials
lazy from etabli.core.model.replay import replay
lazy from etabli.core.model.transcript import last_records
lazy from etabli.core.protocol.events import Replayed
lazy from etabli.core.session import Session
lazy from etabli.core.settings import Options
lazy from etabli.tui.app.app import EtabliApp
lazy from etabli.tui.app.client import ScreenClient
lazy from etabli.tui.app.keymap import checked
lazy from etabli.tui.dialogs.trust import ask_for_trust
lazy from etabli.tui.dialogs.welcome import welcome


async def start(app: EtabliApp, pick_conversation: bool) -> None:
    await asyncio.to_thread(_import, *PANE_MODULES)
    ending = await asyncio.to_thread(_ending, app.options)
    await app.panes.load(app.options.root)
    if ending:
        await _show_at_once(app, ending)
    await asyncio.to_thread(_import, "etabli.tui.app.client", "etabli.core.model.credentials")
    app.client = ScreenClient(app)
    app.router.show_held()
    if app.keymap:
        app.set_keymap(await asyncio.to_thread(_checked_keys, app))
    if not await _has_model(app):  # before the session, which is built for one kind of server
        return
    app.session = session = await asyncio.to_thread(_build_session, app)
    preloading = asyncio.create_task(asyncio.to_thread(session.preload))
    if not session.policy.trust.granted and session.policy.trust.pending():
        await ask_for_trust(app)
    await session.start()
    await app.router.find_custom()
    app.refresh_changes()
    app.ready.set()
    await asyncio.sleep(0)  # a mode chosen by now applies to the first message
    if pick_conversation:  # before any message, which belongs to the one picked
        await app.router.call(COMMANDS["resume"].target)
    app.router.release()
    await preloading
    if not gc.isenabled():  # the launcher turned it off: what is loaded by now will never be garbage
        gc.freeze()
        gc.enable()
    app.header.sandboxed = await asyncio.to_thread(lambda: session.policy.sandbox_works)


def _import(*modules: str) -> None:
    for module in modules:
        import_module(module)


def _ending(options: Options) -> Replayed | None:
    """The last screens of a resumed conversation, which need wait for neither the engine nor the rest."""
    if not options.resume:
        return None
    import_module("etabli.tui.markdown.render")
    return Replayed(tuple(replay(last_records(options.root, options.resume))))


async def _show_at_once(app: EtabliApp, ending: Replayed) -> None:
    """Returns once it is drawn, since loading the engine would slow the drawing down."""
    drawn = asyncio.Event()
    app.conversation.show(ending)
    app.conversation.call_after_refresh(app.call_after_refresh, drawn.set)  # its size, then its rows
    await drawn.wait()


def _checked_keys(app: EtabliApp) -> dict[str, str]:
    try:
        return checked(app.keymap)
    except EtabliError as error:
        raise EtabliError(f"{app.settings.user_file}: {error}") from None


def _build_session(app: EtabliApp) -> Session:
    return Session(app.options, app.client)


async def _has_model(app: EtabliApp) -> bool:
    if has_credentials(app.settings):
        return True
    return await welcome(app)
