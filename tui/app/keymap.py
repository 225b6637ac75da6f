"""Every key that has a name, read from the widgets that declare it. It imports all the panes and dialogs."""

import pkgutil
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from functools import cache
from importlib import import_module

from textual.binding import Binding
from textual.dom import DOMNode
from textual.keys import Keys, format_key

from etabli.core.base import EtabliError
from etabli.tui.widgets.keys import key_label

PLACES = {  # by the first part of a key's name
    "prompt": "Prompt",
    "app": "Everywhere",
    "review": "Changes",
    "diff": "Changes",
    "conversation": "Conversation",
    "files": "Files",
    "preview": "Preview",
    "approval": "Approving a command",
    "plan": "Approving a plan",
    "choice": "Choosing an answer",
}
ELSEWHERE = "Other dialogs"
_BORROWERS = ("etabli.tui.dialogs", "etabli.tui.commands", "etabli.tui.app.restore")
MODIFIERS = {"ctrl", "shift", "alt", "super", "meta", "hyper"}


def keys_by_place() -> dict[str, dict[str, Binding]]:
    """The default bindings by name, under the title of the place where they work."""
    places: dict[str, dict[str, Binding]] = {title: {} for title in (*PLACES.values(), ELSEWHERE)}
    named: set[str] = set()
    for module, group in _groups():
        for name, binding in group:
            prefix = "" if module.startswith(_BORROWERS[1:]) else name.partition(".")[0]
            if name not in named:
                places[PLACES.get(prefix, ELSEWHERE)][name] = binding
                named.add(name)
    return places


def labels(keys: str) -> list[str]:
    return [key_label(Binding(key.strip(), "")) for key in keys.split(",")]


def meaning(binding: Binding) -> str:
    text = binding.tooltip or binding.description
    return text[:1].upper() + text[1:]


def checked(chosen: Mapping[str, str]) -> dict[str, str]:
    """The user's keys, ready for Textual, which would ignore a mistake in silence."""
    names = [name for place in keys_by_place().values() for name in place]
    for name, keys in chosen.items():
        if name not in names:
            hints = [f" Did you mean {close}?" for close in get_close_matches(name, names, n=1)]
            raise EtabliError(f'"keys" has {name!r}, which is not the name of an action.{"".join(hints)}')
        if wrong := [key for key in map(str.strip, keys.split(",")) if not _is_key(key)]:
            raise EtabliError(f'"keys" gives {name} {wrong[0]!r}, which is not a key like y, f9 or ctrl+n.')
    return dict(_neighbours(chosen)) | dict(chosen)


def _neighbours(chosen: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Actions that share a default key with a moved one: unless they are named too, Textual drops them."""
    for _, group in _groups():
        freed = {key for name, binding in group if name in chosen for key in binding.key.split(",")}
        yield from ((name, binding.key) for name, binding in group if freed & set(binding.key.split(",")))


def _is_key(key: str) -> bool:
    *modifiers, last = [key] if len(key) == 1 else key.split("+")
    return set(modifiers) <= MODIFIERS and (last in set(Keys) or len(format_key(last)) == 1)


@cache
def _groups() -> list[tuple[str, list[tuple[str, Binding]]]]:
    """The named bindings of each of our widgets, with its module."""
    import_module("etabli.tui.app.app")
    import_module("etabli.tui.app.tasks")
    for package in map(import_module, ("etabli.tui.panes", "etabli.tui.dialogs", "etabli.tui.commands")):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            import_module(module.name)
    ours = {kind for kind in _descendants(DOMNode) if kind.__module__.startswith("etabli.tui.")}
    return [(kind.__module__, _named_bindings(kind)) for kind in sorted(ours, key=_basics_first)]


def _named_bindings(kind: type) -> list[tuple[str, Binding]]:
    return [(key.id, key) for key in vars(kind).get("BINDINGS", ()) if isinstance(key, Binding) and key.id]


def _basics_first(kind: type) -> tuple[bool, bool, str, str]:
    """A pane may borrow the name of a key from the prompt, and a dialog from either."""
    return (
        not kind.__module__.startswith("etabli.tui.prompt"),
        kind.__module__.startswith(_BORROWERS),
        kind.__module__,
        kind.__name__,
    )


def _descendants(kind: type[DOMNode]) -> Iterator[type[DOMNode]]:
    for child in kind.__subclasses__():
        yield child
        yield from _descendants(child)
