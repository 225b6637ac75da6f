"""How Bash rules apply to the parts of a command line, and which rule "always" proposes."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from core.intents import Command
from core.policy.places import Place
from core.policy.rules import Rule, escape_command
from core.shell.judge import judge
from core.shell.verdict import Part

_HARMLESS_VARIABLE = re.compile(
    r"(CI|DEBUG|TZ|TERM|LANG|LC_\w+|NO_COLOR|FORCE_COLOR|NODE_ENV|RUST_LOG|RUST_BACKTRACE|CGO_ENABLED|GOOS|GOARCH"
    r"|PYTHONUNBUFFERED|PYTHONDONTWRITEBYTECODE)="
)
_ESCALATION = re.compile(
    r"-[a-zA-Z]*[rRfdD][a-zA-Z]*|--(force|recursive|delete|mirror|prune|all|no-preserve-root)|\+.+"
)
# Beginnings that say what will run, so that "always" may leave the arguments after them open.
_FAMILY = re.compile(
    r"(git (add|commit|fetch|pull|merge|switch|checkout|stash|tag|mv|cherry-pick)"
    r"|(cargo|go) (build|check|fmt|test)|(npm|pnpm|yarn|bun) run [\w:.-]+|mkdir|touch|cp|mv|pytest"
    r"|python[\d.]* (-m (?!pip\b)[\w.]+|manage\.py \w+|[\w./-]+\.py)|node [\w./-]+\.[cm]?js)(?= |$)"
)
_MAX_RULE_LENGTH = 300


def catches(rule: Rule, part: Part, line: str) -> bool:
    """A deny or ask rule catches a part however it is spelled or wrapped."""
    texts = [piece.strip() for piece in re.split(r"[;&|\n]", _source(part, line))] if not part.words else []
    for words in filter(None, (part.words, *part.spellings)):
        texts += (" ".join(words), shlex.join(words), " ".join((os.path.basename(words[0]), *words[1:])))
    return any(map(rule.matches_command, (*texts, _source(part, line), _without_git_options(part.words))))


def spelling_allowed(rule: Rule, part: Part, line: str) -> str | None:
    """The spelling of `part` that an allow rule matches. Only a rule that spells it authorises destruction."""
    if len(rule.command_pieces) == 1 and rule.matches_command(line.strip()):
        texts: Iterator[str] = iter([line.strip()])
    else:
        texts = filter(rule.matches_command, _allowable_spellings(part))
    return next((text for text in texts if part.level != "destructive" or _spells(rule, part, text)), None)


def _allowable_spellings(part: Part) -> Iterator[str]:
    variables = [word for word in part.assignments if not _HARMLESS_VARIABLE.match(word)]
    for words in filter(None, (part.words, *part.spellings)):
        yield " ".join((*variables, *words))
        yield shlex.join((*variables, *words))


def _spells(rule: Rule, part: Part, text: str) -> bool:
    """`rm -rf build` and `git push --force *` spell the destruction; `git *` and `npm run clean` do not."""
    program = os.path.basename(part.words[0]) if part.words else ""
    if not re.search(rf"\b{re.escape(program)}\b", rule.command) and program:
        return False
    if len(rule.command_pieces) == 1:
        return True
    spelled = "x".join(rule.command_pieces).split()
    open_words = [word for word in text.split() if word not in spelled]
    if not part.literal or any(_ESCALATION.fullmatch(word) or ".." in word.split("/") for word in open_words):
        return False
    if "*" not in rule.command.split() and len(text.split()) != len(spelled):
        return False  # `rm -r build/*` does not stretch to `rm -r build/a src`
    return judge(" ".join(spelled), rule.root, rule.root).level == "destructive"


def places_of(part: Part, command: Command) -> list[Place]:
    """What a part reads and writes. Of a program that is not understood, that is each word like a path."""
    places = [Place.of(path, writing=False) for path in part.reads]
    places += (Place.of(path, writing=True) for path in part.writes)
    if not places and part.level in ("ask", "destructive"):
        paths = (command.cwd / os.path.expanduser(word) for word in part.words[1:] if _may_be_path(word))
        places += (Place.of(path, writing=True) for path in paths if _is_or_could_be_made(path, command.cwd))
    return places


def _may_be_path(word: str) -> bool:
    return 0 < len(word) < 1024 and not word.startswith("-") and "\n" not in word


def _is_or_could_be_made(path: Path, cwd: Path) -> bool:
    return os.path.lexists(path) or (path.parent not in (cwd, Path("/")) and os.path.isdir(path.parent))


def names_place(rule: Rule, place: Place, cwd: Path) -> bool:
    """Whether one of a Bash rule's own words is this path, or a pattern for it."""
    for word in re.findall(r"""[^\s<>"']+""", rule.command):
        start, star, _ = word.partition("*")
        if start.strip("./~") or (start and not star):
            named = os.path.normpath(cwd / os.path.expanduser(start))
            if place.given == named or (
                star
                and os.path.dirname(place.given).startswith(os.path.dirname(named))
                and place.given.startswith(named)
            ):
                return True
    return False


def narrowest_rule(part: Part, line: str) -> str:
    """The command's family if it has a well-known one, else exactly this command; none if it is opaque."""
    words = part.spellings[0] if part.spellings else part.words
    if not words or not part.literal or part.level == "destructive":
        return ""
    variables = [word for word in part.assignments if not _HARMLESS_VARIABLE.match(word)]
    text = shlex.join((*variables, *words))
    if family := _FAMILY.match(text):
        return f"Bash({family[1]} *)"
    fed = "<<" in line or "|" in line[: part.span[0]]  # the real program may be in its input
    if (
        len(text) > _MAX_RULE_LENGTH
        or "\n" in text
        or (fed and all(word.startswith("-") for word in words[1:]))
    ):
        return ""
    return f"Bash({escape_command(text)})"


def _source(part: Part, line: str) -> str:
    return line[part.span[0] : part.span[1]]


def _without_git_options(words: tuple[str, ...]) -> str:
    """`git -C sub push` is still `git push`."""
    rest = list(words[1:])
    while words[:1] == ("git",) and rest and rest[0].startswith("-"):
        del rest[: 2 if rest[0] in ("-C", "-c", "--git-dir", "--work-tree") else 1]
    return " ".join((*words[:1], *rest))
