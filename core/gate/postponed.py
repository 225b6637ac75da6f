"""The hooks of edits that wait in a draft which cannot be mounted. They run when the file lands."""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple
lazy import hashlib

from etabli.core.base import Json
from etabli.core.checkpoints import Recorder
from etabli.core.disk import replace_file
from etabli.core.intents import Intent
from etabli.core.policy.hooks import Hooks
from etabli.core.policy.policy import Policy
from etabli.core.workspace.draft import Draft


class Postponed(NamedTuple):
    path: Path
    tool: str
    payload: Json


def postpone(draft: Draft, hooks: Postponed) -> None:
    """Only a file's last edit counts. It is saved, since another process may land the draft."""
    record = _record(draft, hooks.path)
    record.parent.mkdir(exist_ok=True)
    replace_file(record, json.dumps([hooks.tool, hooks.payload]).encode())


def take_postponed(draft: Draft, landed: Iterable[Path]) -> list[Postponed]:
    due = []
    for path in landed if (draft.folder / "hooks").exists() else ():
        if (record := _record(draft, path)).exists():
            due.append(Postponed(path, *json.loads(record.read_bytes())))
            record.unlink()
    return due


async def run_without_session(due: list[Postponed], policy: Policy, checkpoints: Recorder) -> list[str]:
    """Returns what the user should be told."""
    hooks, warnings = Hooks(policy.settings, policy), list[str]()
    try:
        async with checkpoints.around_landing("a PostToolUse hook", (), warnings.append):
            for path, tool, payload in due:
                outcome = await hooks.run("PostToolUse", payload, tool, Intent(change=path))
                warnings += outcome.warnings
                if outcome.blocked:
                    warnings.append(f"A hook objects to {tool} {path}: {outcome.reason}")
    finally:
        await hooks.close()
    return warnings


def _record(draft: Draft, path: Path) -> Path:
    return draft.folder / "hooks" / hashlib.sha256(os.fsencode(path)).hexdigest()[:32]
