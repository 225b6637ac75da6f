"""`etabli undo` and `etabli redo`: take back, or restore, this project's last turn or landing."""

import argparse
import asyncio
import signal
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from etabli.core.base import EtabliError, count
from etabli.core.checkpoints import Checkpoints, Recorder
from etabli.core.workspace.undo import open_draft
from etabli.tui.display.text import one_line
from etabli.tui.subcommands import agrees, project_above

HELP = {"undo": "Take back this project's last turn or landing.", "redo": "Restore what was undone."}


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(f"etabli {argv[0]}", description=HELP[argv[0]])
    parser.add_argument("-y", "--yes", action="store_true", help="do not ask; leave files in conflict alone")
    yes = parser.parse_args(argv[1:]).yes
    with _opened(project_above(Path.cwd().resolve(), _has_history)) as checkpoints:
        _restore(checkpoints, undoing=argv[0] == "undo", yes=yes)
    return 0


@contextmanager
def _opened(root: Path) -> Iterator[Recorder]:
    checkpoints = Checkpoints(root, open_draft)
    try:
        yield checkpoints.recorder()
    finally:
        asyncio.run(checkpoints.close())


def _has_history(root: Path) -> bool:
    with _opened(root) as checkpoints:
        return not checkpoints.history().is_empty()


def _restore(checkpoints: Recorder, undoing: bool, yes: bool) -> None:
    history = checkpoints.history()
    plan = history.undo() if undoing else history.redo()
    _say([plan.title, f"{plan.origin} in {checkpoints.root}."])
    _say([*(f"  {line}" for line in plan.listing()), *plan.warnings()])
    overwrite = False
    if not yes:
        if not agrees("Go ahead?"):
            raise EtabliError("Nothing was changed. Answer y at a terminal, or pass --yes.")
        conflicts = count(len(plan.conflicts), "file")
        overwrite = bool(plan.conflicts) and agrees(f"Overwrite the {conflicts} in conflict too?")
    with _uninterrupted():
        outcome = history.apply(plan, overwrite)
        if outcome.changed:
            checkpoints.leave_reminder(plan.conversation, outcome.reminder())
        _say(outcome.report())


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Stopping halfway would leave files overwritten, with no record for redo to bring them back by."""
    stops = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    handlers = {number: signal.signal(number, signal.SIG_IGN) for number in stops}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def _say(lines: Iterable[str]) -> None:
    for line in lines:
        print(one_line(line))
