"""Diffs on the Line API: `sections` says what is shown, `code` and `paint` how, and `view` scrolls."""

from etabli.tui.panes.diff.view import DiffView

__all__ = ["DiffView"]
