"""Markdown for the Line API: text is split into small blocks, which become lines, which wrap into rows."""

from etabli.tui.markdown.view import MarkdownView

__all__ = ["MarkdownView"]
