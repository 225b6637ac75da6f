"""Which checks ran, how they ended, and whether the files are still as they were then."""

import hashlib
import os
import re
import stat
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from etabli.core.base import Json, clip
from etabli.core.checkpoints import Recorder
from etabli.core.checkpoints.store import status_of
from etabli.core.protocol.review import Check
from etabli.core.review.store import ReviewStore
from etabli.core.shell.verdict import Part, Verdict
from etabli.core.workspace.workspace import Workspace

KEPT_OUTPUT = 6_000  # characters
KEPT_CHECKS = 8
_ESCAPES = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_FAILURES = re.compile(r"\b[1-9]\d* (failed|failing)\b|^(FAILED|FAIL)\b", re.MULTILINE)

Fingerprint = dict[str, str]  # by file name


class CheckRun(NamedTuple):
    command: str
    cwd: Path
    verdict: Verdict
    failed: bool  # as the shell reports it
    pipelines: Sequence[Sequence[int]]  # the statuses of each one at the top level
    output: str
    connections_refused: bool = False


def is_check(verdict: Verdict | None) -> bool:
    return verdict is not None and any(map(_is_check, verdict.parts))


def _is_check(part: Part) -> bool:
    return part.level == "check" or part.runs_check


class CheckLog:
    """One conversation's checks. Every method blocks."""

    def __init__(self, store: ReviewStore, workspace: Workspace, checkpoints: Recorder) -> None:
        self._store = store
        self._workspace = workspace
        self._checkpoints = checkpoints

    def fingerprint(self) -> Fingerprint:
        """Of every file under review, as the conversation sees it. Landing does not alter it."""
        draft = self._workspace.draft
        paths = [change.path for change in draft.changes(with_output=False)] if not draft.is_empty else []
        paths += (change.path for change in self._checkpoints.unreviewed())
        return self._digests(map(self._workspace.name, paths))

    def record(self, run: CheckRun, before: Fingerprint) -> None:
        # The files that a mere check leaves behind do not make it out of date.
        only_checks = all(part.level == "read" or _is_check(part) for part in run.verdict.parts)
        new = self.fingerprint().items() if only_checks else ()
        left = {name: digest for name, digest in new if not os.path.lexists(self._workspace.root / name)}
        self._save(run, {"files": left | before})

    def record_on_accepted(self, run: CheckRun, keys: Sequence[str]) -> None:
        self._save(run, {"accepted": keys})

    def commands(self) -> list[tuple[str, Path]]:
        """Each with its working directory."""
        return [(each["command"], self._workspace.root / each["cwd"]) for each in self._saved().values()]

    def checks(self, names: Collection[str]) -> tuple[Check, ...]:
        """`names` are the files under review."""
        return tuple([self._check(saved, names) for saved in self._saved().values()])

    def clear(self) -> None:
        self._store.write(self._workspace.draft.id, "check", dict.fromkeys(self._saved()))

    def _check(self, saved: Json, names: Collection[str]) -> Check:
        facts = saved["command"], saved["passed"], saved["summary"]
        if "accepted" in saved:
            return Check(*facts, "accepted", tuple(saved["accepted"]), saved["output"])
        same = self._digests({*names, *saved["files"]}) == saved["files"]
        return Check(*facts, "current" if same else "earlier", (), saved["output"])

    def _saved(self) -> dict[str, Json]:
        return self._store.read(self._workspace.draft.id, "check")

    def _save(self, run: CheckRun, subject: Json) -> None:
        output = _ESCAPES.sub("", run.output[-KEPT_OUTPUT:]).strip()
        passed, doubt = _result(run, output)
        cwd = self._workspace.name(run.cwd)
        last_line = next((line for line in reversed(output.splitlines()) if not line.startswith("Exit")), "")
        facts = {"command": run.command, "cwd": cwd, "passed": passed, "output": output}
        facts["summary"] = doubt or clip(last_line.strip("=-# \t"), 200)
        # `pytest | tail` and a later `pytest` are one check.
        key = repr((cwd, [part.words for part in run.verdict.parts if _is_check(part)] or run.command))
        oldest = [each for each in self._saved() if each != key][: 1 - KEPT_CHECKS]
        self._store.write(self._workspace.draft.id, "check", dict.fromkeys(oldest) | {key: facts | subject})

    def _digests(self, names: Iterable[str]) -> Fingerprint:
        digests = {}
        for name in names:
            source = self._workspace.draft.tree.find(self._workspace.root / name)
            status = source and status_of(source)
            stamp = status and (status.st_mode, status.st_ino, status.st_size, status.st_ctime_ns)
            digests[name] = _digest(source, stamp) if stamp else ""
        return digests


@lru_cache(maxsize=4096)
def _digest(path: Path, stamp: tuple[int, ...]) -> str:
    mode = stamp[0]
    if not stat.S_ISREG(mode):
        return os.readlink(path) if stat.S_ISLNK(mode) else "folder"
    with path.open("rb") as file:
        return f"{mode:o} {hashlib.file_digest(file, 'sha256').hexdigest()[:20]}"


def _result(run: CheckRun, output: str) -> tuple[bool | None, str]:
    """Whether it passed, and if that is not known, why. Only the statuses can show that it did."""
    statuses = [status for pipeline in run.pipelines for status in pipeline]
    spans = sorted({part.span for part in run.verdict.parts})
    checks = {part.span for part in run.verdict.parts if _is_check(part)} or set(spans)
    # A pipe or a list within `sh -c`, a subshell or a substitution has statuses that are not reported.
    hidden = len(statuses) < len(spans) or any(
        "-c" in wrapper and re.search(r"[|;]", wrapper[-1])
        for part in run.verdict.parts
        for wrapper in part.spellings
    )
    if len(statuses) == len(spans):
        failed = any(status for span, status in zip(spans, statuses, strict=True) if span in checks)
    else:
        failed = run.failed or any(statuses)
    is_plain = not re.search(r"[|;&`(!\n]", re.sub(r"&&|>&", "", run.command))
    if failed or (run.failed and not any(statuses)) or (_FAILURES.search(output) and not is_plain):
        return False, ""
    if hidden and not is_plain:
        return None, "its own exit status is hidden by the commands around it"
    if run.connections_refused:
        return None, "the sandbox refused connections, so tests may have been skipped"
    return True, ""
