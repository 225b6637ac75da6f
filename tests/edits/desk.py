"""The three tools and a review over a real folder, without the engine; and the pane in an app of its own."""

import asyncio
import contextlib
from functools import partial
from types import SimpleNamespace

from textual.app import App

from etabli.core.changes.review import Review
from etabli.core.tools.edit import Edit
from etabli.core.tools.read import Read
from etabli.core.tools.write import Write
from etabli.tui.display.themes import DARK, LIGHT
from etabli.tui.panes.changes import ChangesPane
from etabli.tui.widgets.footer import KeyBar
from tests.support.context import tool_context
from tests.support.driver import until
from tests.support.picture import screen_text


def numbered_file(lines, **changed):
    """`line 1`, `line 2`...; `_5="five"` replaces one."""
    return "".join(f"{changed.get(f'_{n}', f'line {n}')}\n" for n in range(1, lines + 1))


class Desk:
    def __init__(self, root):
        self.root, self.events, self.recorded = root, [], []
        self.context = tool_context(root, SimpleNamespace(show=self.events.append, can_ask=True))
        self.seen = self.context.workspace.reads
        self.review, self.calls = Review(root, self.seen), 0

    def read(self, name, **range_):
        return Read(self.context).read(self.root / name, **range_).content

    def given(self, name, content):
        """A file that the model knows."""
        path, data = self.root / name, content.encode() if isinstance(content, str) else content
        path.write_bytes(data)
        self.seen.saw(path, data)
        return path

    def stage(self, tool, reviewed=True, **arguments):
        self.calls += 1
        propose = partial(tool(self.context).propose, arguments)
        path = self.root / arguments["file_path"]
        self.review.stage(f"call{self.calls}", path, propose, rewrites=tool.rewrites, needs_review=reviewed)

    def stage_edit(self, name, old, new, reviewed=True, **more):
        self.stage(Edit, reviewed, file_path=name, old_string=old, new_string=new, **more)

    def stage_write(self, name, content, reviewed=True):
        self.stage(Write, reviewed, file_path=name, content=content)

    def land(self):
        review, self.review = self.review, Review(self.root, self.seen)
        return list(review.land(lambda *record: self.recorded.append(record)).values())

    def edit(self, name, old, new, **more):
        self.stage_edit(name, old, new, reviewed=False, **more)
        return self.land()[-1]

    def write(self, name, content):
        self.stage_write(name, content, reviewed=False)
        return self.land()[-1]


class PaneApp(App):
    CSS = "ChangesPane { border: round $primary; }"

    def __init__(self, root):
        super().__init__()
        self.pane = ChangesPane(root)
        self.register_theme(DARK)
        self.register_theme(LIGHT)
        self.theme = "dark"

    def compose(self):
        yield self.pane
        yield KeyBar()

    @property
    def text(self):
        return screen_text(self)

    async def sees(self, *texts):
        try:
            await until(lambda: all(text in self.text for text in texts), timeout=20)
        except TimeoutError:
            raise AssertionError(f"the screen stayed at:\n{self.text}") from None


@contextlib.asynccontextmanager
async def reviewing(desk, size=(80, 24)):
    """Yields the app, its pilot, and the task that ends when the last hunk is decided."""
    app = PaneApp(desk.root)
    async with app.run_test(size=size, notifications=True) as pilot:
        answer = asyncio.create_task(app.pane.review(desk.review))
        await app.sees("hunk 1 of")
        try:
            yield app, pilot, answer
        finally:
            answer.cancel()
            await asyncio.wait([answer])
