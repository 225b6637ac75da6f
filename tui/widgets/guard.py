"""Keeps keys that were meant for the prompt from answering a question."""

from math import inf
from time import monotonic

from textual.events import Key, Paste
from textual.widget import Widget

TYPING_PAUSE = 1.0  # seconds without typing before a question may take the focus
IGNORE_SECONDS = 0.3  # seconds for which it then ignores keys
KEY_REPEAT = 0.1  # seconds; the same key coming faster than this is being held down


def takes_text(widget: Widget | None) -> bool:
    return widget is not None and widget.check_consume_key("a", "a")


class KeyGuard:
    def __init__(self) -> None:
        self.asking = False  # a question has the focus
        self._away_until = 0.0
        self._last_key_at = monotonic()
        self._typing_until = 0.0
        self._ignore_until = 0.0
        self._ignored: set[str] = set()
        self._ignored_at = -inf

    def admits(self, event: Key | Paste, focused: Widget | None) -> bool:
        """Note a key or a paste on its way in, and say whether it may be acted on."""
        if event.is_forwarded:  # back from a widget that had no use for it, perhaps to a newer question
            return monotonic() >= self._ignore_until
        key = event.key if isinstance(event, Key) else event.text
        now = self._last_key_at = monotonic()
        # A sentence begun as the question came up is ignored to its end. One key, tried again, is an answer.
        mid_sentence = now < self._ignored_at + IGNORE_SECONDS and self._ignored != {key}
        held = now < self._ignored_at + KEY_REPEAT
        if now < self._ignore_until or mid_sentence or held:
            self._ignored.add(key)
            self._ignored_at = now
            return False
        # Keys pressed in a pane count as typing too: `n` and `a` mean something else in a question.
        if (takes_text(focused) or not self.asking) and key not in ("enter", "escape"):
            self._typing_until = now + TYPING_PAUSE
        return True

    def typing_ended(self) -> None:
        """The text was sent, so there is no pause to wait for."""
        self._typing_until = 0.0

    def set_suspended(self, suspended: bool) -> None:
        """A question waits while the user is in their editor or shell, and for a pause after that."""
        self._away_until = inf if suspended else monotonic() + TYPING_PAUSE

    @property
    def is_away(self) -> bool:
        return monotonic() < self._away_until

    @property
    def idle_seconds(self) -> float:
        return monotonic() - self._last_key_at

    @property
    def is_typing(self) -> bool:
        return self.is_away or monotonic() < self._typing_until

    @property
    def is_ignoring(self) -> bool:
        return monotonic() < max(self._ignore_until, self._ignored_at + IGNORE_SECONDS)

    def ignore_keys(self) -> None:
        """A question is coming up. No key counts, however long it takes to draw."""
        self._ignored.clear()
        self._ignore_until = inf

    def accept_keys_soon(self) -> None:
        """The question can be seen, or is gone."""
        self._ignore_until = min(self._ignore_until, monotonic() + IGNORE_SECONDS)
