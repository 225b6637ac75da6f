"""Diffs on the Line API: `rows` says what is shown, `code` and `paint` how, and `view` scrolls through it."""

from tui.panes.diff.view import DiffView

__all__ = ["DiffView"]
