"""The Changes pane: `drafts` are still being written, a review waits, and `landed` changes are on disk."""

from etabli.tui.panes.changes.pane import ChangesPane

__all__ = ["ChangesPane"]
