"""The Files pane: a tree of what the agent has found, read and changed, or of the whole project."""

import asyncio
import contextlib
from dataclasses import dataclass
from pathlib import Path

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from textual import events
from textual.binding import Binding
from textual.content import Content
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from etabli.core.base import EtabliError, short_path
from etabli.core.protocol.events import (
    CallEnded,
    CallStarted,
    Event,
    FileRead,
    FilesChanged,
    FilesFound,
    Replayed,
    TurnEnded,
)
from etabli.core.protocol.files import GetGitStatus, ListFiles
from etabli.core.protocol.operations import Requester
from etabli.tui.display.text import one_line
from etabli.tui.panes.files.tree import FileTree
from etabli.tui.widgets.workers import restart

REDRAW_SECONDS = 0.25
GIT_SECONDS = 0.6  # of quiet before git is asked, which takes a scan of the project
MOST_CHANGED = 2_000  # files taken from one command
EMPTY = ("Files appear here as", "they are found, read", "and changed.")
GIT_COLOURS = {"M": "modified", "A": "added", "?": "added", "D": "deleted", "U": "deleted"}


@dataclass
class Marks:
    matches: int = 0
    lines: tuple[int, ...] = ()
    read: bool = False
    changed: bool = False

    def signs(self) -> list[tuple[str, str]]:
        """The text and the style of each of its columns."""
        matches = (f"{self.matches:,}" if self.matches else "", "matches")
        if self.changed:
            return [matches, ("●", "modified")]
        return [matches, ("○" if self.read else "", "muted")]


class FilesPane(ScrollView, can_focus=True):
    COMPONENT_CLASSES = {f"files--{name}" for name in ("cursor", "muted", "matches", *GIT_COLOURS.values())}
    DEFAULT_CSS = """
    FilesPane { overflow-x: hidden; overflow-y: auto; }
    FilesPane:focus > .files--cursor { background: $primary 25%; text-style: bold; }
    FilesPane > .files--muted { color: $text-muted; }
    FilesPane > .files--matches { color: $primary; }
    FilesPane > .files--modified { color: $warning; }
    FilesPane > .files--added { color: $success; }
    FilesPane > .files--deleted { color: $error; }
    """
    ALLOW_SELECT = False
    BINDINGS = [
        Binding("enter", "open", "preview", id="files.open", tooltip="Preview a file, or fold a folder"),
        Binding("a", "whole", "all files", id="files.all", tooltip="The whole project, or what was found"),
        Binding("at,m", "mention", "mention", id="files.mention", tooltip="Put @path in the prompt"),
        Binding("down,j", "move(1)", "move", key_display="j/k", id="files.down", tooltip="Down"),
        Binding("up,k", "move(-1)", "up", show=False, id="files.up"),
        Binding("right,l", "unfold", "unfold", show=False, id="files.unfold"),
        Binding("left,h", "fold", "fold", show=False, id="files.fold"),
        Binding("pagedown", "page(1)", "page down", show=False, id="files.page_down"),
        Binding("pageup", "page(-1)", "page up", show=False, id="files.page_up"),
        Binding("home,g", "page(-1000000)", "top", show=False, id="files.top"),
        Binding("end,G", "page(1000000)", "bottom", show=False, id="files.bottom"),
    ]

    @dataclass
    class Preview(Message):
        path: Path
        lines: tuple[int, ...]

    @dataclass
    class Mention(Message):
        path: Path

    def __init__(self, root: Path, session: Requester) -> None:
        super().__init__()
        self._session = session
        self._root = root
        self._pending: list[Event] = []
        self._marks: dict[str, Marks] = {}
        self._git: dict[str, str] = {}
        self._git_is_stale = True
        self._tree = self._found = FileTree(open_at_first=True)
        self._rows: list[str] = []
        self._cursor = 0
        self._asking_git: asyncio.TimerHandle | None = None

    def show(self, event: Event) -> None:
        if isinstance(event, FilesFound | FileRead | FilesChanged | Replayed | TurnEnded):
            if not self._pending:
                asyncio.get_running_loop().call_later(REDRAW_SECONDS, self.call_later, self._catch_up)
            self._pending.append(event)

    def _catch_up(self) -> None:
        pending = self._pending
        self._pending = []
        for event in pending:
            self._apply(event)
        self._lay_out()
        self._ask_git_soon()

    def _apply(self, event: Event) -> None:
        if isinstance(event, FilesFound):
            for found in event.files:
                marks = self._marks_of(found.path)
                if found.matches:
                    marks.matches = found.matches
                    marks.lines = found.lines
        elif isinstance(event, FileRead):
            self._marks_of(event.path).read = True
        elif isinstance(event, FilesChanged):
            for path in event.paths[:MOST_CHANGED]:
                marks = self._marks_of(path)
                marks.changed = True
                marks.lines = ()  # they may have moved
        elif isinstance(event, Replayed):
            self._marks.clear()
            self._tree = self._found = FileTree(open_at_first=True)
            self._mark_earlier_calls(event.events)
        self._git_is_stale |= isinstance(event, FilesChanged | TurnEnded)

    def _mark_earlier_calls(self, events: tuple[Event, ...]) -> None:
        done = {event.call_id for event in events if isinstance(event, CallEnded) and event.status == "done"}
        calls = (event for event in events if isinstance(event, CallStarted) and event.call_id in done)
        for tool, subject in {(call.tool, call.subject) for call in calls}:
            if tool == "Read":
                self._marks_of(self._root / subject).read = True
            elif tool in ("Edit", "Write"):
                self._marks_of(self._root / subject).changed = True

    def _marks_of(self, path: Path) -> Marks:
        name = short_path(path, self._root)
        if name not in self._marks:
            self._marks[name] = Marks()
            for tree in {self._found, self._tree}:
                tree.add(name)
        return self._marks[name]

    def _lay_out(self) -> None:
        """Make the rows anew. The cursor stays on its path."""
        path = self._selected
        self._rows = self._tree.rows()
        with contextlib.suppress(ValueError):
            self._cursor = self._rows.index(path)
        self._cursor = max(0, min(self._cursor, len(self._rows) - 1))
        self.virtual_size = Size(0, len(self._rows))
        found = f" · {len(self._marks):,}" if self._marks else ""
        self._set_title(f"Files{found}" if self._tree is self._found else "Files · all")
        self.refresh()
        if self.has_focus:
            self.refresh_bindings()

    def _set_title(self, title: str) -> None:
        if str(self.border_title) != title:
            self.border_title = Content(title)

    # git's marks

    def on_show(self) -> None:
        self._ask_git_soon()

    def on_focus(self) -> None:
        self.border_subtitle = Content("○ read  ● changed")

    def on_blur(self) -> None:
        self.border_subtitle = ""

    def _ask_git_soon(self) -> None:
        if self._asking_git:
            self._asking_git.cancel()
        if self._git_is_stale and self._rows and self.display:
            self._asking_git = asyncio.get_running_loop().call_later(
                GIT_SECONDS, self.call_later, self._ask_git
            )

    def _ask_git(self) -> None:
        async def ask() -> None:
            self._git = await self._session.request(GetGitStatus())
            self.refresh()

        self._git_is_stale = False
        restart(self, "git", ask)

    # Drawing

    def render_line(self, y: int) -> Strip:
        index = y + self.scroll_offset.y
        width = self.scrollable_content_region.width
        ground = self.rich_style
        style = self.get_component_rich_style
        if index >= len(self._rows):
            words = f" {EMPTY[y]}" if not self._rows and y < len(EMPTY) else ""
            return Strip([Segment(set_cell_size(words, width), style("files--muted"))], width)
        path = self._rows[index]
        depth, label = self._tree.place(path)
        marks = self._marks.get(path) or Marks()
        letter = self._git.get(path, "")
        signs = [*marks.signs(), (letter, GIT_COLOURS.get(letter, "muted"))]
        is_cursor = index == self._cursor and self.has_focus
        line = style("files--cursor") if is_cursor else ground
        head = ("›" if is_cursor else " ") + " " * min(depth, width // 4) + self._arrow(path)
        # The signs keep their columns, unless the name needs the room.
        roomy = len(head) + cell_len(label) + len(signs[0][0]) + 5 <= width
        tail = [
            Segment(f" {sign or ' '}", line + style(f"files--{name}", partial=True))
            for sign, name in signs
            if sign or roomy
        ]
        room = max(0, width - len(head) - sum(segment.cell_length for segment in tail))
        name = Segment(head + _fitted(one_line(label), room), line)
        return Strip([name, *tail]).adjust_cell_length(width, line)

    def _arrow(self, path: str) -> str:
        if not path.endswith("/"):
            return "  "
        return "▾ " if self._tree.is_open(path) else "▸ "

    # Keys and the mouse

    @property
    def _selected(self) -> str:
        return self._rows[self._cursor] if self._rows else ""

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action == "whole" or bool(self._rows)

    def action_move(self, step: int) -> None:
        self._cursor = max(0, min(self._cursor + step, len(self._rows) - 1))
        self.scroll_to_region(Region(0, self._cursor, 1, 1), animate=False, force=True, immediate=True)
        self.refresh()

    def action_page(self, pages: int) -> None:
        self.action_move(pages * max(1, self.size.height - 1))

    def action_open(self) -> None:
        path = self._selected
        if path.endswith("/"):
            self._tree.toggle(path)
            self._lay_out()
        else:
            self.post_message(self.Preview(self._root / path, (self._marks.get(path) or Marks()).lines))

    def action_unfold(self) -> None:
        if self._selected.endswith("/") and not self._tree.is_open(self._selected):
            self.action_open()
        elif self._selected.endswith("/"):
            self.action_move(1)

    def action_fold(self) -> None:
        if self._selected.endswith("/") and self._tree.is_open(self._selected):
            self.action_open()
        elif above := self._tree.row_above(self._selected):
            self.action_move(self._rows.index(above) - self._cursor)

    def action_mention(self) -> None:
        self.post_message(self.Mention(self._root / self._selected))

    def action_whole(self) -> None:
        if self._tree is self._found:
            self._set_title("Files · listing…")
            restart(self, "listing", self._list_project)
        else:
            self._switch_to(self._found)

    async def _list_project(self) -> None:
        try:
            files = await self._session.request(ListFiles())
            tree = await asyncio.to_thread(FileTree, files, open_at_first=False)
        except (EtabliError, OSError) as error:
            self.notify(str(error), severity="error", markup=False)
            tree = self._found
        for name in self._marks:
            tree.add(name)
        self._switch_to(tree)

    def _switch_to(self, tree: FileTree) -> None:
        self._tree = tree
        tree.reveal(self._selected)
        self._lay_out()
        self.call_after_refresh(self.action_move, 0)
        self._ask_git_soon()

    def on_click(self, event: events.Click) -> None:
        at = event.get_content_offset(self)
        if at is not None and at.y + self.scroll_offset.y < len(self._rows):
            self._cursor = at.y + self.scroll_offset.y
            self.refresh()
            self.action_open()


def _fitted(label: str, room: int) -> str:
    """Exactly `room` cells. A long name loses its middle, since both of its ends tell it from others."""
    if cell_len(label) > room > 4:
        end = label[-(room // 2) :]
        while cell_len(end) > room // 2:
            end = end[1:]
        label = set_cell_size(label, room - cell_len(end) - 1) + "…" + end
    return set_cell_size(label, room)
