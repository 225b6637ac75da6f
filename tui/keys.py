"""The keys that work everywhere, and how any key is spelled."""

from __future__ import annotations

from textual.binding import Binding
from textual.keys import format_key

_SPELLINGS = {"enter": "enter", "escape": "esc", "pageup": "pgup", "pagedown": "pgdn"}


def key_label(binding: Binding) -> str:
    """`ctrl+p`, `esc`, `?`."""
    modifiers, key = binding.parse_key()
    return binding.key_display or "+".join([*modifiers, _SPELLINGS.get(key) or format_key(key)])
