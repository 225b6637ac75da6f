"""Which checks ran, how they ended, and whether the files are still as they were then."""

import hashlib
import os
import re
import stat
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

from etabli.core.base import Json, clip
from etabli.core.checkpoints import Recorder
from etabli.core.checkpoints.store import status_of
from etabli.core.protocol.review import Check
from etabli.core.repository import git, records, top_folder
from etabli.core.review.store import ReviewStore
from etabli.core.shell.verdict import Part, Verdict
from etabli.core.workspace.workspace import Workspace

KEPT_OUTPUT = 6_000  # characters
KEPT_CHECKS = 8
SEARCHED_LINES = 12
_ESCAPES = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_FAILURES = re.compile(r"\b[1-9]\d* (failed|failing)\b|^(FAILED|FAIL)\b", re.MULTILINE)
_RESULTS = re.compile(r"\b\d+ (passed|failed|passing|failing|errors?|problems?)\b|^(OK|ok|FAILED|FAIL)\b")
_QUOTED = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*"|\\.""", re.DOTALL)
_IS_PIPED = re.compile(r"(?:[^|;&\n]|[<>]&|&>)*\|(?!\|)")
_HIDES_STATUS = re.compile(r"\|\||[$<]\(|`|(?<![&<>|])&(?![&>])|(^|[\s;])(!|if|while|until|for)\s")
_BROKEN_PIPE = 141  # `head` stopped reading
_FIELDS_BEFORE_NAME = {"1": 8, "u": 10, "?": 1}  # in a line of `git status --porcelain=v2`
HEAD = ""  # its name in a fingerprint
SAVED = "saved "  # begins the digest of a file that is not under review

Fingerprint = dict[str, str]  # by file name


class CheckRun(NamedTuple):
    command: str
    cwd: Path
    verdict: Verdict
    failed: bool  # as the shell reports it
    pipelines: Sequence[Sequence[int]]  # the statuses of the commands in each pipeline
    output: str
    connections_refused: bool = False


def is_check(verdict: Verdict | None) -> bool:
    return verdict is not None and any(map(_is_check, verdict.parts))


def only_checks(verdict: Verdict) -> bool:
    return all(part.level == "read" or _is_check(part) for part in verdict.parts)


def _is_check(part: Part) -> bool:
    return part.level == "check" or part.runs_check


class CheckLog:
    """One conversation's checks. Every method blocks."""

    def __init__(self, store: ReviewStore, workspace: Workspace, checkpoints: Recorder) -> None:
        self._store = store
        self._workspace = workspace
        self._checkpoints = checkpoints

    def fingerprint(self) -> Fingerprint:
        """Of the project as the conversation sees it. Landing does not alter it."""
        return self._uncommitted() | self._under_review()

    def _uncommitted(self) -> Fingerprint:
        """HEAD, and the files that differ from it. They go by their times, since they can be huge."""
        root = self._workspace.root
        if not (top := top_folder(root)):
            return {}
        listing = ("status", "-z", "--porcelain=v2", "--branch", "--no-ahead-behind", "--no-renames")
        found = {}
        for record in records(git(root, *listing, "--untracked-files=all", "--ignore-submodules", "--", ".")):
            if record.startswith("# branch.oid"):
                found[HEAD] = record
            elif fields := _FIELDS_BEFORE_NAME.get(record[0]):
                status = status_of(path := top / record.split(" ", fields)[-1])
                found[self._workspace.name(path)] = (
                    f"{SAVED}{status and (status.st_size, status.st_mtime_ns)}"
                )
        return found

    def _under_review(self) -> Fingerprint:
        draft = self._workspace.draft
        paths = [change.path for change in draft.changes(with_output=False)] if not draft.is_empty else []
        paths += (change.path for change in self._checkpoints.unreviewed())
        return self._digests(map(self._workspace.name, paths))

    def record(self, run: CheckRun, before: Fingerprint) -> None:
        after, parts = self._under_review(), run.verdict.parts
        if only_checks(run.verdict):  # the files that it leaves behind do not make it out of date
            root = self._workspace.root
            left = {name: digest for name, digest in after.items() if not os.path.lexists(root / name)}
            self._save(run, {"files": left | before})
        elif after.items() <= before.items():
            self._save(run, {"files": before})
        else:  # as in `sed -i ... && pytest`. Run again, it would put back what the user has rejected.
            first = next(number for number, part in enumerate(parts) if _is_check(part))
            checks_last = all(part.level == "read" or _is_check(part) for part in parts[first:])
            files = before | after if checks_last else before
            self._save(run, {"files": files, "check_alone": run.command[slice(*parts[first].span)]})

    def record_on_accepted(self, run: CheckRun, keys: Sequence[str]) -> None:
        self._save(run, {"accepted": keys, "files": self._uncommitted()})

    def commands(self) -> list[tuple[str, Path]]:
        """Those that can be run again, each with its working directory."""
        saved = (each for each in self._saved().values() if "check_alone" not in each)
        return [(each["command"], self._workspace.root / each["cwd"]) for each in saved]

    def checks(self, names: Collection[str]) -> tuple[Check, ...]:
        """`names` are the files under review."""
        uncommitted = cache(self._uncommitted)
        return tuple([self._check(saved, names, uncommitted) for saved in self._saved().values()])

    def clear(self) -> None:
        self._store.write(self._workspace.draft.id, "check", dict.fromkeys(self._saved()))

    def _check(self, saved: Json, names: Collection[str], uncommitted: Callable[[], Fingerprint]) -> Check:
        facts = saved["command"], saved["passed"], saved["summary"]
        if "accepted" in saved:
            ran_on: Literal["accepted", "earlier"] = (
                "accepted" if uncommitted() == saved["files"] else "earlier"
            )
            return Check(*facts, ran_on, tuple(saved["accepted"]), saved["output"])
        then: Fingerprint = saved["files"]
        reviewed = {
            name: digest for name, digest in then.items() if name != HEAD and not digest.startswith(SAVED)
        }
        now = self._digests({*names, *reviewed})
        same = now == reviewed and uncommitted() | now == then
        return Check(
            *facts, "current" if same else "earlier", (), saved["output"], saved.get("check_alone", "")
        )

    def _saved(self) -> dict[str, Json]:
        return self._store.read(self._workspace.draft.id, "check")

    def _save(self, run: CheckRun, subject: Json) -> None:
        output = _ESCAPES.sub("", run.output[-KEPT_OUTPUT:]).strip()
        passed, doubt = _result(run, output)
        cwd = self._workspace.name(run.cwd)
        facts = {"command": run.command, "cwd": cwd, "passed": passed, "output": output}
        facts["summary"] = doubt or _summary(output)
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
    """Whether it passed, and if that is not known, why. Only exit statuses can show that it did."""
    checks = [part for part in run.verdict.parts if _is_check(part)] or run.verdict.parts
    shape = _QUOTED.sub(lambda quoted: "_" * len(quoted[0]), run.command.rstrip())
    piped = [_IS_PIPED.match(shape, part.span[1]) is not None for part in checks]
    upstream = {status for pipeline in run.pipelines for status in pipeline[:-1]}
    if upstream - {0, _BROKEN_PIPE} or (run.failed and not (all(piped) and run.pipelines)):
        return False, ""
    is_known = _BROKEN_PIPE not in upstream and not _HIDES_STATUS.search(shape)
    for part, is_piped in zip(checks, piped, strict=True):
        # Only the pipelines of the outermost shell are reported, and only a list's last status.
        in_script = any("-c" in words and re.search(r"[|;\n]", words[-1]) for words in part.spellings)
        is_last = not re.search(r"[;\n]", shape[part.span[1] :])
        reported = bool(run.pipelines and "(" not in shape) if is_piped else is_last
        is_known &= reported and not in_script and not (run.failed and len(checks) > 1)
    if not is_known:
        failed = _FAILURES.search(output)
        return (False, "") if failed else (None, "the commands around it hide its exit status")
    if run.connections_refused:
        return None, "the sandbox refused connections, so tests may have been skipped"
    return True, ""


def _summary(output: str) -> str:
    """The last line that counts results, or else the last line."""
    lines = output.splitlines()[-SEARCHED_LINES:]
    line = next((line for line in reversed(lines) if _RESULTS.search(line)), lines[-1] if lines else "")
    return clip(" ".join(line.strip("=-# ").split()), 200)
