"""Where a line from the prompt goes: to the model, the shell or a slash command."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
lazy from difflib import get_close_matches

from etabli.core.base import EtabliError, slash_command
from etabli.tui.commands import ALIASES, COMMANDS, HOLD_LINES, load_command
lazy from etabli.core.protocol.events import QueueChanged
lazy from etabli.tui.app.app import EtabliApp
lazy from etabli.tui.crash import report


class Router:
    """Lines are held here, in order, until the session is ready and while a command such as /clear runs."""

    def __init__(self, app: EtabliApp) -> None:
        self._app = app
        self._holding = True
        self._held: list[tuple[str, Sequence[Path]]] = []
        self.custom: dict[str, str] = {}  # the user's and the project's commands, with their descriptions

    def submit(self, text: str, images: Sequence[Path] = ()) -> None:
        app = self._app
        name, argument = slash_command(text)
        name = ALIASES.get(name, name)
        if self._holding:
            self._held.append((text, images))
            self.show_held()
        elif text.startswith("!") and text[1:].strip():
            app.session.run_shell(text[1:].strip())
        elif not name:
            app.session.send(text, images)
        elif name not in COMMANDS:
            self._hold_during(self._send_custom, name, text, images)
        elif name in HOLD_LINES:
            self._hold_during(self.call, COMMANDS[name].target, argument)
        else:
            self.run(COMMANDS[name].target, argument)

    def run(self, target: str, argument: str = "") -> None:
        """Start the command function `module:name`."""
        self._app.run_worker(self.call(target, argument))

    def _hold_during(self, work: Callable[..., Awaitable[None]], *arguments: object) -> None:
        async def work_then_release() -> None:
            await work(*arguments)
            self.release()

        self._holding = True
        self._app.run_worker(work_then_release())

    def release(self) -> None:
        self._holding = False
        for text, images in self._take_held():
            self.submit(text, images)

    @property
    def has_held(self) -> bool:
        return bool(self._held)

    def show_held(self) -> None:
        if hasattr(self._app, "client"):
            self._app.show(QueueChanged(tuple(text for text, _ in self._held)))

    def _take_held(self) -> list[tuple[str, Sequence[Path]]]:
        held, self._held = self._held, []
        if held:  # otherwise the queue on the screen is the session's
            self.show_held()
        return held

    def take_back(self) -> str:
        """The queued messages, or else the last queued command: in one draft, it would swallow the rest."""
        queued = [text for text, _ in self._take_held()]
        if not queued and self._app.ready.is_set():
            queued = self._app.session.take_back_queued()
        commands = [text for text in queued if text.startswith("!") or slash_command(text)[0]]
        messages = [text for text in queued if text not in commands]
        draft = commands.pop() if commands and not messages else "\n".join(messages)
        for command in commands:
            self.submit(command)
        return draft

    async def find_custom(self) -> None:
        found = await asyncio.to_thread(self._app.session.instructions.commands)
        self.custom = {name: custom.description for name, custom in found.items() if name not in COMMANDS}
        built_in = {name: command.description for name, command in COMMANDS.items()}
        self._app.prompt.set_commands(built_in | self.custom)

    async def _send_custom(self, name: str, text: str, images: Sequence[Path]) -> None:
        if name not in self.custom:
            await self.find_custom()  # it may have just been written
        if name in self.custom or await asyncio.to_thread(self._app.session.takes_as_message, text):
            self._app.session.send(text.strip(), images)
            return
        close = get_close_matches(name, [*COMMANDS, *self.custom], n=1)
        hint = f"Did you mean /{close[0]}?" if close else "Type / to see them all."
        self._app.notice(f"There is no command /{name}. {hint}", "warning")
        if not self._app.prompt.text:
            self._app.prompt.set_draft(text)

    async def call(self, target: str, argument: str = "") -> None:
        """Its failure does not end the conversation."""
        await self._app.ready.wait()
        try:
            await load_command(target)(self._app, argument)
        except (EtabliError, OSError) as error:
            self._app.notice(str(error), "error")
        except Exception as error:
            self._app.notice(report(error), "error")
