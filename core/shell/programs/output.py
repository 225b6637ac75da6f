"""What a command prints, as far as that tells what the next one is given."""

import os
import re
from dataclasses import replace
from pathlib import PurePosixPath

from etabli.core.shell.parsing.words import LISTED, PROGRAM_PATH, UNKNOWN, Origin, Word
from etabli.core.shell.programs import paths
from etabli.core.shell.programs.call import Invocation
from etabli.core.shell.programs.lookup import Match, strange_option

_LABELLED = Word("…:…", Origin.UNKNOWN)  # lines that start with a number, a revision or a file's name
_REMOVAL = Word("rm $_", Origin.UNKNOWN)
_SPELLS_RM = re.compile(r"""(^|[/"'|#])rm(\s|$)""")
_SED_SELECTION = re.compile(r"(-n )?(\d+(,\d+|,\$)?|\$|/[^/\\]*/)!?[pdq]")
_AWK_FIELD = re.compile(r"\s*(NR *[=<>]=? *\d+\s*)?\{\s*print +\$(?P<field>\d+|NF)[\s;]*\}\s*")


def printed(match: Match, call: Invocation) -> Word:
    match match.traits.get("prints"):
        case "folder":
            return Word(str(call.folder))
        case "root" if match.folder == call.folder and os.path.exists(call.root / ".git"):
            return Word(str(call.root))
        case "programs":
            return PROGRAM_PATH
        case "words":
            return _own_words(match)
        case "input" if _names_no_file(match):
            return _some_lines(match, call.stdin)
        case "lines" if _SED_SELECTION.fullmatch(" ".join(word.text for word in match.words)):
            return _some_lines(match, call.stdin)
        case "field":
            return _field(match, call.stdin)
        case "names" if _prints_as_usual(match, call):
            return LISTED
        case "labelled" if _prints_as_usual(match, call):
            return _LABELLED
    return UNKNOWN


def script_printed(call: Invocation) -> Word:
    """`sed 's/^/rm /'` and its like write commands, which matters if a shell is fed with them."""
    return _REMOVAL if any(_SPELLS_RM.search(word.text) for word in call.words) else UNKNOWN


def _names_no_file(match: Match) -> bool:
    given = match.arguments.operands
    return not (given[1:] if match.traits.get("operands") == "pattern" else given)


def _own_words(match: Match) -> Word:
    given = match.arguments.operands
    inexact = len(given) != len(match.words) or any(word.glob or "\\" in word.text for word in given)
    origin = Origin.UNKNOWN if inexact else max((word.origin for word in given), default=Origin.LITERAL)
    text = " ".join(word.text for word in given)
    if match.name == "echo" or origin is not Origin.LITERAL:
        return Word(text, origin)
    path = PurePosixPath(text)
    if len(given) != 1 or not path.name:
        return UNKNOWN
    return Word(path.name if match.name == "basename" else str(path.parent))


def _some_lines(match: Match, fed: Word) -> Word:
    if not match.words and match.name == "cat":
        return fed
    if match.arguments.match("-o -c --only-matching"):
        return UNKNOWN
    return replace(fed, found=None) if fed.origin is Origin.LISTED or fed == _LABELLED else UNKNOWN


def _field(match: Match, fed: Word) -> Word:
    """A column of a list of names is still names, and so is the first column of labelled lines."""
    arguments = match.arguments
    if match.name == "cut" and not arguments.operands:
        first = "-f=1" in arguments.flags and not {"-d=:", "-d= "}.isdisjoint(arguments.flags)
    elif len(arguments.operands) == 1 and (program := _AWK_FIELD.fullmatch(arguments.operands[0].text)):
        first = program["field"] == "1"
    else:
        return UNKNOWN
    return LISTED if fed.origin is Origin.LISTED or (first and fed == _LABELLED) else UNKNOWN


def _prints_as_usual(match: Match, call: Invocation) -> bool:
    """Not with an option that changes the format, nor with an argument that could come back as a flag."""
    if "harmless" in match.traits and strange_option(match.arguments, match.traits):
        return False
    if any(word.text.startswith("-") for word in match.arguments.operands):
        return False
    return not any(paths.looks_secret(call.folder / word.text) for word in match.words)
