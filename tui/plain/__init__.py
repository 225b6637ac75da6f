"""`--plain`: the same engine as a linear conversation, with no borders, colours or animation."""

from etabli.tui.plain.reader import run

__all__ = ["run"]
