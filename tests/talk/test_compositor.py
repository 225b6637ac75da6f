"""The lean compositor must leave on the terminal just what Textual's own would."""

import random

import pyte
import pytest
from rich.console import Console

from core.events import TextGrew, UserSpoke
from tests.talk.stage import ran, staged
from tui.compositor import LeanCompositor, RowsUpdate

SIZE = (50, 14)
CONSOLE = Console(color_system="truecolor", force_terminal=True)
EVENTS = [
    *map(TextGrew, ("**bold** *it* ~~no~~ `code` [a](b) ", "\n\n", "\n```py\nif x: # y\n```\n", "word " * 9)),
    UserSpoke("Hello"),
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
        await app.pilot.pause()
        so_far = list(written)
        whole = app.screen._compositor.render_full_update().render_segments(CONSOLE)
    assert any(isinstance(update, RowsUpdate) for update in updates)
    assert emulated(*so_far) == emulated(whole)


async def test_a_key_renders_no_other_widget(project, monkeypatch):
    async with staged(project, SIZE) as app:
        app.screen._compositor = LeanCompositor()
        app.screen.refresh(layout=True)
        await app.pilot.pause()
        rendered = []
        monkeypatch.setattr(app, "_display", lambda _, update: rendered.append(update))
        monkeypatch.setattr(app.pane, "render_lines", lambda _: pytest.fail("the pane was rendered"))
        await app.type("z")
        await app.pilot.pause()
        assert "z" in rendered[-1].render_segments(CONSOLE)
        monkeypatch.undo()
