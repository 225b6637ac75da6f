"""How Bash rules apply to the parts of a command line, and which rule "always" proposes."""

import functools
import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from etabli.core.intents import Command
from etabli.core.policy.places import Place, Places
from etabli.core.policy.rules import Rule, escape_command, matches
from etabli.core.shell.judge import judge
from etabli.core.shell.verdict import Part
from etabli.core.shell.view import current_view

_HARMLESS_VARIABLE = re.compile(
    r"(CI|DEBUG|TZ|TERM|LANG|LC_\w+|NO_COLOR|FORCE_COLOR|NODE_ENV|RUST_LOG|RUST_BACKTRACE"
    r"|CGO_ENABLED|GOOS|GOARCH|PYTHONUNBUFFERED|PYTHONDONTWRITEBYTECODE)="
)
# Words that widen a destruction, so that a rule's `*` never stands for them.
_ESCALATION = re.compile(
    r"-[a-zA-Z]*[rRfdDx][a-zA-Z]*|--(force|recursive|delete|mirror|prune|all)|[+:].+|(.*/)?\.\.(/.*)?"
)
# Beginnings that say what will run, so that "always" may leave the arguments after them open.
_FAMILY = re.compile(
    r"(git (add|commit|switch|checkout|stash|tag|mv|merge|cherry-pick)|(cargo|go) (build|fmt)"
    r"|(npm|pnpm|yarn|bun) run \w[\w:.-]*|mkdir|touch|cp|mv|node [\w./]+\.[cm]?js"
    r"|python[\d.]* (-m (?!pip\b)[\w.]+|manage\.py (?!shell|dbshell)\w+|(?!manage\.py)[\w./]+\.py))(?= |$)"
)
_MAX_RULE_LENGTH = 300


def catches(rule: Rule, part: Part, line: str) -> bool:
    """A deny or ask rule catches a part however it is spelled or wrapped."""
    return any(map(rule.matches_command, _every_text(part, line[part.span[0] : part.span[1]])))


@functools.lru_cache(maxsize=64)
def _every_text(part: Part, source: str) -> set[str]:
    texts = {source, _without_git_options(part.words)}
    if not part.words:  # it could not be parsed
        texts.update(piece.strip() for piece in re.split(r"[;&|()`\n]", source))
    for words in _spellings(part):
        texts.update((" ".join(words), shlex.join(words), " ".join((os.path.basename(words[0]), *words[1:]))))
    return texts


@functools.lru_cache(maxsize=64)
def _allowable_texts(part: Part) -> tuple[str, ...]:
    spellings = [_with_variables(part, words) for words in _spellings(part)]
    return (*map(" ".join, spellings), *map(shlex.join, spellings))


def allows(rule: Rule, part: Part, command: Command) -> bool:
    """A rule without a wildcard may also be the whole line."""
    texts = _allowable_texts(part)
    if len(rule.command_pieces) == 1:
        texts += (command.text.strip(),)
    matching = filter(rule.matches_command, texts)
    return any(part.level != "destructive" or _spells(rule, part, text, command.cwd) for text in matching)


def _spells(rule: Rule, part: Part, text: str, cwd: Path) -> bool:
    """`rm -rf build` and `git push --force *` spell the destruction; `git *` and `npm run clean` do not."""
    if part.words and not re.search(rf"(?<!\w){re.escape(part.words[0])}(?!\w)", rule.command):
        return False
    spelled = "x".join(rule.command_pieces)
    if len(rule.command_pieces) > 1:
        words = text.split()
        spelled_words = spelled.split()
        if not part.literal or any(_ESCALATION.fullmatch(word) for word in set(words) - set(spelled_words)):
            return False
        if "*" not in rule.command.split() and len(words) != len(spelled_words):
            return False  # `rm -r build/*` does not stretch to `rm -r build/a src`
    return judge(spelled, cwd, rule.root).level == "destructive"


def names_place(rule: Rule, place: Place, cwd: Path, places: Places) -> bool:
    """Whether one of a Bash rule's own words is this path, or a pattern such as `/var/log/*` for it."""
    for word in re.findall(r"""[^\s<>"']+""", rule.command):
        named = os.path.normpath(cwd / os.path.expanduser(word))
        if named == place.given:
            return True
        if word.strip("*./~") and matches(named, place.real) and places.is_spelled_by(named, place):
            return True
    return False


def narrowest_rule(part: Part, line: str) -> str:
    """The command's family if it has a well-known one, else exactly this command; none if it is opaque."""
    words = _unwrapped(part)
    if not words or part.level == "destructive":
        return ""
    text = shlex.join(_with_variables(part, words))
    # A rule lifts the sandbox, so what would run in it is let out one command at a time.
    if part.level == "ask" and (family := _FAMILY.match(text)):
        return f"Bash({family[1]} *)"
    is_fed = "<" in line or "|" in line[: part.span[0]]
    runs_its_input = is_fed and all(word.startswith("-") for word in words[1:])  # as `python - <<EOF` does
    if runs_its_input or (words == part.words and not part.literal) or "\n" in text:
        return ""
    return f"Bash({escape_command(text)})" if len(text) <= _MAX_RULE_LENGTH else ""


def places_of(part: Part, command: Command) -> list[Place]:
    """What a part reads and writes. Of a program that is not understood, that is each word like a path."""
    places = [Place.of(path, writing=False) for path in part.reads]
    places += (Place.of(path, writing=True) for path in dict.fromkeys(part.writes + part.redirects))
    if part.level in ("ask", "destructive") and not part.level_if_readable:
        known = {place.given for place in places}
        guessed = (
            Place.of(path, writing=True, guessed=True)
            for path in _likely_paths(part, part.folder or command.cwd)
        )
        places += (place for place in guessed if place.given not in known)
    return places


def _likely_paths(part: Part, cwd: Path) -> Iterator[Path]:
    """Words that name something which exists, or something new in another folder which does."""
    if set(part.writes) - set(part.redirects) or part.words[:1] in (("echo",), ("printf",)):
        return  # its operands are understood
    for word in part.words[1:]:
        name = word.partition("=")[2] if word.startswith("-") else word.removeprefix("@")
        if name and len(name) < 1024 and name.isprintable():
            path = cwd / os.path.expanduser(name)
            if current_view().lexists(path) or (
                path.parent not in (cwd, Path("/")) and os.path.isdir(path.parent)
            ):
                yield path


def _spellings(part: Part) -> list[tuple[str, ...]]:
    """Outermost first."""
    return [words for words in (*part.spellings, part.words) if words]


def _unwrapped(part: Part) -> tuple[str, ...]:
    """`make` for `timeout 60 make`, but `npm run dev` rather than what that script happens to hold."""
    spellings = _spellings(part) or [()]
    while len(spellings) > 1 and spellings[0][-len(spellings[1]) :] == spellings[1]:
        del spellings[0]
    return spellings[0]


def _with_variables(part: Part, words: tuple[str, ...]) -> tuple[str, ...]:
    """A variable can change what a program does, so a rule has to spell all but the harmless ones."""
    variables = (
        word for word in part.assignments if not _HARMLESS_VARIABLE.match(word) and word not in words
    )
    return (*variables, *words)


def _without_git_options(words: tuple[str, ...]) -> str:
    """`git -C sub push` is still `git push`."""
    rest = list(words[1:])
    while words[:1] == ("git",) and rest and rest[0].startswith("-"):
        takes_value = rest[0] in ("-C", "-c", "--git-dir", "--work-tree")
        rest = rest[2:] if takes_value else rest[1:]
    return " ".join((*words[:1], *rest))
