"""The one queue of text that etabli, not the user, has for the model."""

from collections.abc import Callable


class Reminders:
    """Queued until the next request: the API needs tool_result right after tool_use."""

    def __init__(self) -> None:
        self._queue: list[str] = []
        self._sources: list[Callable[[], str]] = []
        self._kept: list[Callable[[], str]] = []

    def add(self, text: str) -> None:
        if text:
            self._queue.append(text)

    def poll(self, source: Callable[[], str]) -> None:
        """Ask `source` before each request, for state that only matters as it is then."""
        self._sources.append(source)

    def keep_through_compaction(self, source: Callable[[], str]) -> None:
        """Ask `source` at each compaction. Its text follows the summary, whatever that says."""
        self._kept.append(source)

    def kept(self) -> list[str]:
        return [text for source in self._kept if (text := source())]

    def take(self) -> str:
        polled = [source() for source in self._sources]
        return "\n\n".join(filter(None, [*polled, self.take_queued()]))

    def take_queued(self) -> str:
        queued, self._queue = self._queue, []
        return "\n\n".join(queued)
