"""The lean compositor must leave on the terminal just what Textual's own would."""

import random

import pyte
import pytest
from rich.console import Console
from textual._compositor import LayoutUpdate

from etabli.core.protocol.events import TextDelta, UserMessage
from etabli.tui.widgets.compositor import LeanCompositor, RowsUpdate
from tests.support.driver import until
from tests.talk.stage import ran, staged

SIZE = (50, 14)
CONSOLE = Console(color_system="truecolor", force_terminal=True)
EVENTS = [
    *map(
        TextDelta, ("**bold** *it* ~~no~~ `code` [a](b) ", "\n\n", "\n```py\nif x: # y\n```\n", "word " * 9)
    ),
    UserMessage("Hello"),
    *ran("1", "Bash", "ls", "a\nb", "failed"),
]


def emulated(*outputs):
    screen = pyte.Screen(*SIZE)
    pyte.Stream(screen).feed("".join(outputs).replace("\n", "\r\n"))
    return [[screen.buffer[y][x] for x in range(SIZE[0])] for y in range(SIZE[1])]


@pytest.mark.parametrize("seed", range(2))
async def test_partial_updates_add_up_to_the_full_screen(project, seed):
    chance, updates, written = random.Random(seed), [], []

    def display(screen, update):
        if update is not None:
            updates.append(update)
            written.append(update.render_segments(CONSOLE))

    async with staged(project, SIZE) as app:
        app._display, app.screen._compositor = display, LeanCompositor()
        app.prompt.set_commands({"model": "Choose", "mcp": "Servers"})
        app.screen.refresh(layout=True)
        for _ in range(25):
            await app.show(*chance.choices(EVENTS, k=3))
            await app.type(chance.choice(["/", "m", "<backspace>", "<ctrl+u>", "<down>"]))

        def whole():
            strips = [[strip] for strip in app.screen._compositor.render_strips()]
            return LayoutUpdate(strips, app.screen.region).render_segments(CONSOLE)

        await until(lambda: emulated(*written) == emulated(whole()))
    assert any(isinstance(update, RowsUpdate) for update in updates)


async def test_a_change_in_the_prompt_renders_no_other_widget(project, monkeypatch):
    async with staged(project, SIZE) as app:
        await app.type("hello")
        compositor = LeanCompositor()
        compositor.reflow(app.screen, app.size)
        compositor.render_full_update()
        app.prompt.refresh()
        compositor.update_widgets({app.prompt})
        with monkeypatch.context() as patch:
            patch.setattr(app.pane, "render_lines", lambda _: pytest.fail("the pane was rendered"))
            assert "hello" in compositor.render_update().render_segments(CONSOLE)
