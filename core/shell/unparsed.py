"""A line that cannot be parsed always asks. If it plainly deletes, it is also called destructive."""

import re
from collections.abc import Iterator

from etabli.core.shell.commands import Tally, run
from etabli.core.shell.parsing.words import Origin, Word
from etabli.core.shell.parts import Context
from etabli.core.shell.programs.call import Invocation
from etabli.core.shell.scope import ShellState
from etabli.core.shell.verdict import Part

_BETWEEN_COMMANDS = re.compile(r"[;&|`\n]|\$\(|(?<!\S)(?:do|then|else|if|while|until)\s")
_WORD = re.compile(r"""[^\s'"‘’“”()\\]+""")


def destructive_parts(line: str, scope: ShellState, context: Context, outer: Tally) -> Iterator[Part]:
    """Read the line without its quotes and brackets, which are what usually breaks it."""
    tally = Tally(outer.root, outer.walk, depth=outer.depth + 1)
    for piece in _BETWEEN_COMMANDS.split(line):
        # No word is taken at its face value, so no list of doomed files is made from a guess.
        if words := tuple(Word(text, Origin.UNKNOWN) for text in _WORD.findall(piece)):
            call = Invocation(words, scope.folders[0], tally.root)
            run([call], [], scope.copy(), context, (0, len(line)), tally)
    return (part for part in tally.parts if part.level == "destructive")
