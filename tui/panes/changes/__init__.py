"""The Changes pane: `panel` draws edits and the review, and `pane` carries out its keys."""

from etabli.tui.panes.changes.pane import ChangesPane

__all__ = ["ChangesPane"]
