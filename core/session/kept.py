"""The open review comments and the changed files, which are saved to follow every summary."""

from etabli.core.base import few
from etabli.core.engine import Engine
from etabli.core.gate.effects import CHANGED, MOST_LISTED
from etabli.core.model.conversation import Conversation

COMMENTS = "comments"


def add_comments(conversation: Conversation, text: str) -> None:
    conversation.keep(COMMENTS, [*conversation.history.state.get(COMMENTS, []), text])


def close_comments(conversation: Conversation) -> None:
    if conversation.history.state.get(COMMENTS):
        conversation.keep(COMMENTS, [])


def open_comments(engine: Engine) -> str:
    sent = engine.conversation.history.state.get(COMMENTS)
    return "\n\n".join(["These review comments may still be open:", *sent]) if sent else ""


def other_changed_files(engine: Engine) -> str:
    """Those that no longer wait in the draft, which has its own list."""
    waiting = set(engine.gate.effects.changed_names())
    changed = reversed(engine.conversation.history.state.get(CHANGED, {}))
    names = few([name for name in changed if name not in waiting], MOST_LISTED)
    return names and f"Changed in this conversation, and since landed or taken back: {names}"
