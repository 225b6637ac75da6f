"""The conversation pane: a transcript model, how its entries are drawn, and the widget."""

from etabli.tui.panes.conversation.pane import ConversationPane

__all__ = ["ConversationPane"]
