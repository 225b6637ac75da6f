"""find and fd, whose arguments may delete, write or run commands."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path

from etabli.core.shell.parsing.words import LISTED, UNKNOWN, Origin, Word
from etabli.core.shell.programs import operands, paths
from etabli.core.shell.programs.arguments import split
from etabli.core.shell.programs.call import Effect, Invocation, Nested
from etabli.core.shell.programs.lookup import Match
from etabli.core.shell.programs.wrapping import fill
from etabli.core.shell.tables.names import FIND_RUNS, FIND_SWITCH, FIND_TEST, FIND_WRITES
from etabli.core.shell.verdict import Loss


@dataclass
class _Expression:
    """What follows the folders that `find` starts from."""

    printing: list[str] = field(default_factory=list)  # the same search, printing what it would act on
    commands: list[list[Word]] = field(default_factory=list)
    deletes: bool = False
    formats: bool = False  # it prints more than names

    @property
    def actions(self) -> int:
        return len(self.commands) + (1 if self.deletes else 0)

    def rehearsal(self) -> list[str]:
        """The words that list what it would act on, and do nothing else."""
        if not self.actions:
            return ["(", *(self.printing or ["-true"]), ")", "-print0"]
        return ["-depth", *self.printing] if self.deletes else self.printing


def find(match: Match, call: Invocation, effect: Effect) -> None:
    files = operands.Files(effect, "find", match.folder)
    leading = list(takewhile(lambda word: re.fullmatch(r"-[HLPEXdsx]|-O\d", word.text), match.words))
    rest = match.words[len(leading) :]
    starts = list(takewhile(lambda word: not word.text.startswith(("-", "(", "!")), rest))
    for start in starts or [Word(".")]:
        files.read(start, content=False)

    expression = _read_expression(iter(rest[len(starts) :]), files)
    search = Loss("unknown", match.folder)
    if effect.level == "read" and expression.actions <= 1 and all(word.literal for word in match.words):
        folders = [name for start in starts for name in paths.expand(start, match.folder) or [start.text]]
        spelled = (*(word.text for word in leading), *(folders or ["."]), *expression.rehearsal())
        search = Loss("find", match.folder, operands=spelled)
    found = replace(_names(match), found=search)
    effect.output = UNKNOWN if expression.formats or expression.commands else found
    if expression.deletes:
        effect.raise_to("destructive", "`find -delete` deletes the files it finds.")
        effect.losses.append(search)
        for start in starts or [Word(".")]:
            files.write(start)
    for command in filter(None, expression.commands):
        effect.nested.append(Nested(match.folder, tuple(fill(command, "{}", found))))


def _read_expression(words: Iterator[Word], files: operands.Files) -> _Expression:
    expression = _Expression()
    effect = files.effect
    for word in words:
        text = word.text
        if text == "-delete":
            expression.deletes = True
            expression.printing.append("-print0")
        elif text in FIND_RUNS:
            expression.commands.append(list(_until_end(words)))
            expression.printing.append("-print0")
        elif text in FIND_WRITES:
            effect.raise_to("ask", f"`find {text}` writes a file.")
            files.write(next(words, UNKNOWN), "overwrite")
        elif FIND_TEST.fullmatch(text) or text == "-printf":
            value = next(words, Word(""))
            if value.splits and value.origin is Origin.UNKNOWN:
                files.read(value)
            expression.formats |= text == "-printf" and not re.fullmatch(r"%[pPfh](\\[n0])?", value.text)
            expression.printing += ["-true"] if text == "-printf" else [text, value.text]
        elif FIND_SWITCH.fullmatch(text):
            expression.printing.append("-true" if text in ("-print", "-print0", "-ls") else text)
        elif text == "rm" or text.endswith(("/rm", "-delete")):  # a blank is missing before the action
            effect.raise_to("destructive", "This `find` is malformed, but is meant to delete files.")
            effect.losses.append(Loss("unknown", files.folder))
        elif text.startswith("-") or not word.literal:
            effect.raise_to("ask", f"What `find {text}` does is not known.", routine=True)
    return expression


def fd(match: Match, call: Invocation, effect: Effect) -> None:
    own = list(
        takewhile(lambda word: not re.fullmatch(r"-[a-zA-Z]*[xX]|--exec(-batch)?", word.text), match.words)
    )
    arguments = split(own, match.traits)
    operands.record(replace(match, words=own, arguments=arguments), effect)
    if arguments.match("-x -X --exec --exec-batch"):
        effect.raise_to("ask", "What `fd` would run cannot be read with certainty.")
    effect.output = UNKNOWN if arguments.match("--format") else _names(match)
    if command := match.words[len(own) + 1 :]:
        filled = fill(command, "{", effect.output)
        effect.nested.append(Nested(match.folder, (*filled, effect.output)))
        effect.output = UNKNOWN


def _names(match: Match) -> Word:
    """What a search prints may be read in turn, unless it was a search for secrets."""
    tests = takewhile(lambda word: word.text not in FIND_RUNS, match.words)
    return UNKNOWN if any(paths.looks_secret(Path(word.text)) for word in tests) else LISTED


def _until_end(words: Iterator[Word]) -> Iterator[Word]:
    previous = ""
    for word in words:
        if word.text == ";" or (word.text == "+" and previous == "{}"):
            return
        previous = word.text
        yield word
