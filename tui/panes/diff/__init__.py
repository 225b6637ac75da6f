"""Diffs on the Line API: `sections` says what is shown, `code` and `paint` how, and `view` scrolls."""

from tui.panes.diff.view import DiffView

__all__ = ["DiffView"]
