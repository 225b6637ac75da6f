"""`etabli review [ID|REVISION]`: the app or plain mode, opened on a review."""

import contextlib
from dataclasses import replace
from pathlib import Path

from etabli.core.base import EtabliError
from etabli.core.model.transcript import find_conversation
from etabli.core.review.branch import merge_base
from etabli.core.workspace.draft import Draft
from etabli.core.workspace.saved import saved_drafts
from etabli.tui.arguments import parse
lazy from etabli.tui import plain
lazy from etabli.tui.app import terminal

USAGE = """\
usage: etabli review [ID|REVISION] [--plain] [options]

Opens the review of a conversation's draft, by default the project's latest. With a git revision, it opens
all that differs from the merge base with it, committed or not. A range such as main...topic opens a branch
that is not checked out. The options are those of `etabli --help`."""


def _subject(root: Path, name: str) -> tuple[str | None, str]:
    """A conversation's id, or else a revision. A revision goes first: a branch's name may begin an id."""
    if not name:
        if not (drafts := saved_drafts(root)):
            raise EtabliError("This project has no draft. `etabli review main` reviews a branch.")
        return drafts[0].id, ""
    try:
        merge_base(root, name)
    except EtabliError:
        with contextlib.suppress(EtabliError):
            return find_conversation(root, name), ""
        raise
    return None, name


def main(argv: list[str]) -> int:
    if {"-h", "--help"}.intersection(argv):
        print(USAGE)
        return 0
    arguments = parse(argv[1:], {})
    if arguments.way == "print":
        raise EtabliError("A review needs the app or --plain. `etabli drafts diff` prints a draft.")
    options = arguments.options
    conversation, revision = _subject(options.root, arguments.prompt or options.resume or "")
    options = replace(options, resume=conversation or options.resume, review=revision)
    if conversation:
        denials = Draft(options.root, conversation).denials
        options = replace(options, disallowed_tools=(*options.disallowed_tools, *denials))
    return plain.run(options, None, False) if arguments.way == "plain" else max(terminal.run(options), 0)
