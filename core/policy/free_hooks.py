"""The hooks that the user has let out of the sandbox. Kept in their data folder, where no project writes."""

import json

from etabli.core.disk import data_folder, replace_file
from etabli.core.json_file import read_json
from etabli.core.policy.declared import Hook
from etabli.core.policy.trust import Item

FOLLOWING_EVENTS = ("PostToolUse", "PostToolUseFailure", "Stop", "SubagentStop")
_FILE = "free-hooks.json"


def is_free(hook: Hook) -> bool:
    return _digest(hook) in _stored()


def set_free(hook: Hook, free: bool) -> None:
    digests = _stored() | {_digest(hook)} if free else _stored() - {_digest(hook)}
    replace_file(data_folder() / _FILE, json.dumps({"version": 1, "hooks": sorted(digests)}).encode())


def _stored() -> set[str]:
    return set(read_json(data_folder() / _FILE).get("hooks", ()))


def _digest(hook: Hook) -> str:
    """A project's hook is free in that project only, and until it or its script changes."""
    return Item(str(hook.folder) if hook.layer.from_project else "", hook.text, hook.fingerprint).digest
