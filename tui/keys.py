"""The keys that work everywhere, how a key is spelled, and the user's own choice of keys."""

from __future__ import annotations

from textual.binding import Binding
from textual.keys import format_key

from core.base import EtabliError
from core.settings import Settings

_SPELLINGS = {"enter": "enter", "escape": "esc", "pageup": "pgup", "pagedown": "pgdn"}


def _key(keys: str, action: str, name: str, meaning: str, footer: str = "", first: bool = False) -> Binding:
    """`first` takes the key before any widget or dialog sees it."""
    return Binding(keys, action, footer, show=bool(footer), priority=first, tooltip=meaning, id=f"app.{name}")


APP_KEYS = [
    _key("escape", "back", "back", "Leave a pane", "back"),
    _key("escape", "interrupt", "interrupt", "Interrupt, from the prompt or a review", "interrupt"),
    _key("f2", "pane('files')", "files", "Go to the files"),
    _key("f3", "pane('conversation')", "conversation", "Go to the conversation"),
    _key("f4", "to_review", "changes", "Go to the changes", "review"),  # shown while one waits out of focus
    _key("f4", "pane('changes')", "changes", "Go to the changes"),
    _key("tab", "next_pane", "next_pane", "Go to the next pane", "panes"),
    _key("shift+tab", "next_mode", "mode", "Change mode: review, accept edits, plan", "mode"),
    _key("ctrl+p", "palette", "palette", "Search the commands", "commands", first=True),
    _key("f5", "zoom", "zoom", "Give one pane the whole width, or give it back"),
    _key("pageup", "page(-1)", "page_up", "Scroll the conversation up"),
    _key("pagedown", "page(1)", "page_down", "Scroll the conversation down"),
    _key("ctrl+f", "command('comfort:find')", "find", "Search the conversation"),
    _key("ctrl+o", "command('pages:open_latest')", "open_page", "Open the latest published page"),
    _key("ctrl+c", "stop", "stop", "Copy the selection, clear the draft or interrupt; twice to quit"),
    _key("ctrl+z", "suspend_process", "suspend", "Suspend to the shell", first=True),
    _key("ctrl+d", "leave", "leave", "Quit, from an empty prompt"),
    _key("ctrl+q", "quit", "quit", "Quit", first=True),
    # The prompt passes `?` on when it is empty, which Textual cannot know.
    Binding("question_mark,f1", "help", "help", key_display="?", tooltip="Show this help", id="app.help"),
]


def key_label(binding: Binding) -> str:
    """`ctrl+p`, `esc`, `?`."""
    modifiers, key = binding.parse_key()
    return binding.key_display or "+".join([*modifiers, _SPELLINGS.get(key) or format_key(key)])


def chosen_keys(settings: Settings) -> dict[str, str]:
    """Keys by binding id. They are personal: a project must not be able to make Enter approve."""
    keys = settings.personal("keys", {})
    if not isinstance(keys, dict) or not all(isinstance(key, str) and key for key in keys.values()):
        raise EtabliError(f'{settings.user_file}: "keys" must look like {{"prompt.new_line": "ctrl+n"}}')
    return keys
