"""The keys that work everywhere, how a key is spelled, and the user's own choice of keys."""

from textual.binding import Binding
from textual.keys import format_key

from etabli.core.base import EtabliError
from etabli.core.settings import Settings

NEW_LINE = "ctrl+j,shift+enter,alt+enter"
_RENAMED = {"review.keep": "review.accept", "review.revert": "review.reject"}  # names from 0.1.0
_SPELLINGS = {"enter": "enter", "escape": "esc", "pageup": "pgup", "pagedown": "pgdn"}


def named_key(
    name: str, keys: str, action: str, meaning: str, footer: str = "", first: bool = False
) -> Binding:
    """A key that the user can change by its name. `first` takes it before any widget or dialog sees it."""
    return Binding(keys, action, footer, show=bool(footer), priority=first, tooltip=meaning, id=name)


APP_KEYS = [
    named_key("app.back", "escape", "back", "Leave a pane", "back"),
    named_key("app.interrupt", "escape", "interrupt", "Interrupt, from the prompt or a review", "interrupt"),
    named_key("app.files", "f2", "pane('files')", "Go to the files"),
    named_key("app.conversation", "f3", "pane('conversation')", "Go to the conversation"),
    # The footer shows this one while there is something to review out of focus.
    named_key("app.changes", "f4", "to_review", "Go to the changes", "review"),
    named_key("app.changes", "f4", "pane('changes')", "Go to the changes"),
    # The footer shows this one while there are several tasks.
    named_key("app.next_task", "f6", "next_task", "Go to the next task that needs you", "next task", True),
    named_key("app.next_pane", "tab", "next_pane", "Go to the next pane", "panes"),
    named_key("app.mode", "shift+tab", "next_mode", "Change mode: review, accept edits, plan", "mode"),
    named_key("app.palette", "ctrl+p", "palette", "Search the commands", "commands", first=True),
    named_key("app.new_task", "ctrl+t", "new_task", "Start another task beside this one", first=True),
    named_key("app.tasks", "f7", "tasks", "List the tasks and the drafts that wait"),
    named_key("app.zoom", "f5", "zoom", "Give one pane the whole width, or give it back"),
    named_key("app.page_up", "pageup", "page(-1)", "Scroll the conversation up"),
    named_key("app.page_down", "pagedown", "page(1)", "Scroll the conversation down"),
    named_key("app.find", "ctrl+f", "find", "Search the conversation"),
    named_key("app.open_page", "ctrl+o", "open_page", "Open the latest published page"),
    named_key(
        "app.stop", "ctrl+c", "stop", "Copy the selection, clear the prompt or interrupt; twice to quit"
    ),
    named_key("app.redraw", "ctrl+l", "redraw", "Draw the screen again", first=True),
    named_key("app.suspend", "ctrl+z", "suspend_process", "Suspend to the shell", first=True),
    named_key("app.leave", "ctrl+d", "leave", "Quit, from an empty prompt"),
    named_key("app.quit", "ctrl+q", "quit", "Quit", first=True),
    # The prompt passes `?` on when it is empty, which Textual cannot know.
    Binding("question_mark,f1", "help", "help", key_display="?", tooltip="Show this help", id="app.help"),
]
MOVE_FOCUS = {
    "app.files",
    "app.conversation",
    "app.changes",
    "app.next_pane",
    "app.find",
    "app.new_task",
    "app.next_task",
}


def chosen_key(app: object, name: str, default: str) -> str:
    """The first key of an action, for a sentence."""
    keymap: dict[str, str] = getattr(app, "keymap", {})
    return keymap.get(name, default).partition(",")[0].strip()


def key_label(binding: Binding) -> str:
    """`ctrl+p`, `esc`, `?`."""
    modifiers, key = binding.parse_key()
    return binding.key_display or "+".join([*modifiers, _SPELLINGS.get(key) or format_key(key)])


def chosen_keys(settings: Settings) -> dict[str, str]:
    """Keys by binding id. They are personal: a project must not be able to make Enter approve."""
    keys = settings.personal("keys", {})
    if not isinstance(keys, dict) or not all(isinstance(key, str) and key for key in keys.values()):
        raise EtabliError(f'{settings.user_file}: "keys" must look like {{"prompt.new_line": "ctrl+n"}}')
    renamed = {new: keys[old] for old, new in _RENAMED.items() if old in keys}
    return renamed | {name: key for name, key in keys.items() if name not in _RENAMED}
