"""The Edits and Writes that the model is still writing, handed on a few times a second."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from etabli.core.base import short_path
from etabli.core.changes.partial_input import PartialToolInput
from etabli.core.protocol.events import CallEnded, Event, Replayed, ReplyDiscarded, ToolInputDelta, TurnEnded
from etabli.tui.panes.diff.preloading import load_lexers
from etabli.tui.panes.diff.sections import GrowingSection

REDRAW_SECONDS = 0.12  # a call that is over sooner is never drawn


class StreamingEdits:
    def __init__(
        self, root: Path, grew: Callable[[list[GrowingSection]], None], ended: Callable[[], None]
    ) -> None:
        self._root = root
        self._grew = grew
        self._ended = ended
        self._calls: dict[str, PartialToolInput] = {}
        self._following: asyncio.Task[None] | None = None

    def show(self, event: Event) -> None:
        if isinstance(event, ToolInputDelta) and event.tool in ("Edit", "Write"):
            if event.call_id not in self._calls:
                self._calls[event.call_id] = PartialToolInput()
            self._calls[event.call_id].add(event.fragment)
            self._following = self._following or asyncio.create_task(self._follow())
        elif self._calls and isinstance(event, CallEnded | ReplyDiscarded | TurnEnded | Replayed):
            if isinstance(event, CallEnded):
                self._calls.pop(event.call_id, None)
                if self._calls:
                    return
            self.clear()
            self._ended()

    def clear(self) -> None:
        self._calls.clear()
        if self._following:
            self._following.cancel()
        self._following = None

    def _catch_up(self) -> bool:
        """Whether any call grew. All of them read on, so this must not stop at the first."""
        grew = [call.catch_up() for call in self._calls.values()]
        return any(grew)

    async def _follow(self) -> None:
        await asyncio.sleep(REDRAW_SECONDS)
        while self._catch_up():
            named = [(call, short_path(call.path, self._root)) for call in self._calls.values()]
            await asyncio.to_thread(load_lexers, [name for _, name in named])
            self._grew([GrowingSection(call, name, first=row == 0) for row, (call, name) in enumerate(named)])
            await asyncio.sleep(REDRAW_SECONDS)
        self._following = None
