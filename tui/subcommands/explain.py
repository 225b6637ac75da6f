"""`etabli explain`: how a command would be judged. The command is never run."""

import argparse
import json
import shlex
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from etabli.core.base import EtabliError, size
from etabli.core.policy.explanation import Explainer
from etabli.tui.display.text import visible

MAX_LINE_BYTES = 16 * 2**20


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="etabli explain",
        description="Show how a command would be judged and what it would destroy, without running it.",
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object for each command")
    parser.add_argument(
        "command",
        nargs=argparse.REMAINDER,
        help="the command, in quotes; or - to read one JSON string a line",
    )
    options = parser.parse_args(argv[1:])
    words = options.command[1:] if options.command[:1] == ["--"] else options.command
    if len(words) == 2 and words[1] == "--json" and (words[0] == "-" or " " in words[0]):
        options.json = True
        words = words[:1]
    if not words:
        parser.error("give a command to explain")
    root = Path.cwd()
    explainer = Explainer(root)
    for command in _commands(words):
        if options.json:
            print(json.dumps(explainer.as_json(command, root)), flush=True)
        else:
            print(visible(explainer.as_text(command, root), strict=True), flush=True)
    return 0


def _commands(words: list[str]) -> Iterable[str]:
    if words == ["-"]:
        return _piped()
    return words if len(words) == 1 else [shlex.join(words)]


def _piped() -> Iterator[str]:
    lines = iter(lambda: sys.stdin.buffer.readline(MAX_LINE_BYTES + 1), b"")
    for number, line in enumerate(lines, start=1):
        if len(line) > MAX_LINE_BYTES:
            raise EtabliError(f"Line {number} of the input is over the limit of {size(MAX_LINE_BYTES)}.")
        if not line.strip():
            continue
        try:
            command = json.loads(line)
        except ValueError, RecursionError:
            command = None
        if not isinstance(command, str):
            raise EtabliError(f'Line {number} of the input is not a JSON string, such as "git status".')
        yield command
