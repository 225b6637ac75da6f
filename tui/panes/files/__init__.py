"""The Files pane, and the plain tree that it draws."""

from etabli.tui.panes.files.pane import FilesPane

__all__ = ["FilesPane"]
