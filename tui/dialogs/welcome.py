"""The first screen of someone who has no key yet."""

from __future__ import annotations

from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content

from core.base import EtabliError
from core.model.credentials import store_key, use_local_server
from tui.asking import ask_with_dialog
from tui.dialogs.base import Dialog, Scroller
from tui.dialogs.simple import AskText, paragraph

if TYPE_CHECKING:
    from tui.app import EtabliApp

WAYS = (
    ("k", "Enter an Anthropic API key", "from console.anthropic.com; stored for you alone"),
    ("l", "Use a local server", "Ollama, or any that speaks the Messages API"),
    ("d", "Run the demo", "a scripted model in a scratch project; no key"),
)


class WelcomeDialog(Dialog[str]):
    BINDINGS = [
        Binding("k", "choose('key')", "key", priority=True),  # before scrolling
        Binding("l", "choose('local')", "local server"),
        Binding("d", "choose('demo')", "demo"),
        Binding("escape", "cancel", "quit", id="dialog.close"),
    ]

    def __init__(self, problem: str) -> None:
        super().__init__("Welcome to etabli")
        self._problem = problem

    def body(self) -> ComposeResult:
        with Scroller():
            yield paragraph(
                "See every change before it lands, know what a command will destroy, take it back."
            )
            yield paragraph("No API key was found. There are three ways to start:", "apart")
            for key, way, detail in WAYS:
                line = Content.assemble(
                    (f"  {key}  ", "bold $primary"), way, (f"\n     {detail}", "$text-muted")
                )
                yield paragraph(line, "apart")
            if self._problem:
                yield paragraph(Content.styled(self._problem, "$error"), "apart")

    def action_choose(self, way: str) -> None:
        self.answer(way)


async def welcome(app: EtabliApp) -> bool:
    """True once there is a model to talk to; otherwise the app is on its way out."""
    from tui.app import WANTS_DEMO

    problem = ""
    while (way := await ask_with_dialog(app, WelcomeDialog(problem))) in ("key", "local"):
        try:
            if await (_take_key(app) if way == "key" else _take_server(app)):
                return True
            problem = ""
        except (EtabliError, OSError) as error:
            problem = str(error)
    app.exit(WANTS_DEMO if way == "demo" else 0)
    return False


async def _take_key(app: EtabliApp) -> bool:
    key = (await app.dialog(AskText("Anthropic API key", secret=True)) or "").strip()
    if key:
        store_key(key)
    return bool(key)


async def _take_server(app: EtabliApp) -> bool:
    url = await app.dialog(AskText("The server's address", "http://localhost:11434"))
    model = url and await app.dialog(AskText("The model's name on that server"))
    if url and model:
        use_local_server(app.session.settings, url.strip(), model.strip())
    return bool(model)
