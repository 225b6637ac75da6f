"""A real session whose draft the test writes itself, and a cursor over its review."""

import contextlib

from etabli.core.protocol import review as operations
from etabli.core.workspace import editing
from etabli.tui.review.cursor import ReviewCursor
from tests.support.driver import drive


def lines(count=40, **changed):
    """`line 1`, `line 2`...; `_5="five"` replaces one."""
    return "".join(f"{changed.get(f'_{n}', f'line {n}')}\n" for n in range(1, count + 1))


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)


def propose(session, files):
    """Put these in the draft. None deletes."""
    workspace = session.workspace
    for name, content in files.items():
        data = content.encode() if isinstance(content, str) else content
        if data is None:
            workspace.draft.put({workspace.root / name: None})
        else:
            editing.edit(
                workspace, workspace.root / name, lambda _, data=data: data, rewrites=False, record=None
            )


class Reviewer:
    def __init__(self, run):
        self.run, self.session, self.cursor = run, run.session, ReviewCursor()

    @property
    def state(self):
        return self.cursor.state

    @property
    def titles(self):
        return [item.title for item in self.cursor.items]

    async def do(self, operation):
        self.cursor.load(await self.session.request(operation))

    async def load(self, scope=None):
        await self.do(operations.LoadReview(scope))

    async def propose(self, files):
        propose(self.session, files)
        await self.load()
        self.cursor.to_first_undecided()

    async def press(self, keys):
        cursor = self.cursor
        for key in keys:
            if key in "jk":
                cursor.move(1 if key == "j" else -1)
            else:
                mark = (
                    cursor.mark_step if key in "yn" else cursor.mark_item if key in "ad" else cursor.mark_all
                )
                await self.session.request(operations.MarkHunks(mark(key in "yaA"), key in "yaA"))

    async def apply(self, confirmed=False):
        applied = await self.session.request(operations.ApplyReview(confirmed))
        await self.load()
        return applied

    def sees(self, name):
        """The file as the model would read it."""
        data = self.session.workspace.load(self.session.root / name)
        return data and data.decode()


@contextlib.asynccontextmanager
async def reviewing(root, script=(), **options):
    async with drive(root, script, **options) as run:
        yield Reviewer(run)
