"""Split a command's words into flags, option values and operands."""

import fnmatch
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache

from etabli.core.shell.parsing.words import Word
from etabli.core.shell.tables.rule import Traits

_TAKE_VALUES = ("values", "inputs", "looks", "outputs", "folder")


@dataclass
class Arguments:
    flags: list[str] = field(default_factory=list)  # `-rf` gives -rf, -r and -f; `-n 3` gives -n and -n=3
    options: list[str] = field(default_factory=list)  # as they were written
    values: list[tuple[str, Word]] = field(default_factory=list)
    operands: list[Word] = field(default_factory=list)

    def values_of(self, names: str) -> list[Word]:
        return [value for name, value in self.values if name in listed(names)]

    def match(self, patterns: str, *, abbreviated: bool = False) -> str:
        """The first flag or operand that one of the patterns names, or "".

        Many programs take `--forc` for `--force`; `abbreviated` counts those too.
        """
        for_flags, for_operands, long_names = _compile(patterns)
        for flag in self.flags:
            if for_flags.match(flag):
                return flag
            if abbreviated and len(flag) > 2 and flag[1] == "-" and f" {flag}" in long_names:
                return flag
        return next((word.text for word in self.operands if for_operands.match(word.text)), "")


@cache
def listed(names: str) -> frozenset[str]:
    return frozenset(names.split())


@cache
def globs(patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, patterns.split())) or "(?!)")


@cache
def _compile(patterns: str) -> tuple[re.Pattern[str], re.Pattern[str], str]:
    flags = [pattern for pattern in patterns.split() if pattern.startswith("-")]
    operands = [pattern for pattern in patterns.split() if not pattern.startswith("-")]
    long_names = "".join(f" {flag}" for flag in flags if "=" not in flag)
    return globs(" ".join(flags)), globs(" ".join(operands)), long_names


def split(words: Sequence[Word], traits: Traits, *, stop_after: int | None = None) -> Arguments:
    """With `stop_after`, whatever follows that many operands and their options is an operand."""
    valued = listed(" ".join(str(traits.get(trait, "")) for trait in _TAKE_VALUES))
    found = Arguments()
    rest = iter(words)
    for word in rest:
        text = word.text
        if text == "--":
            found.flags.append(text)
            found.operands += rest
        elif text.startswith("+") and "+*" in traits.get("harmless", ""):  # cargo's +nightly
            found.options.append(text)
        elif not text.startswith("-") or text == "-":
            found.operands.append(word)
            if stop_after is not None and len(found.operands) > stop_after:
                found.operands += rest
        else:
            name, attached = _option(text, valued, found.flags, traits.get("one_dash", False))
            value = next(rest, None) if attached is None and name in valued else None
            if attached is not None:
                value = replace(word, text=attached, glob="")
            if value is not None:
                found.values.append((name, value))
                found.flags.append(f"{name}={value.text}")
            found.options.append(text if value is None else f"{name}={value.text}")
    return found


def _option(text: str, valued: frozenset[str], flags: list[str], one_dash: bool) -> tuple[str, str | None]:
    """Note the flags in one word; return the last of them and the value attached to it."""
    name, equals, value = text.partition("=")
    if name.startswith("--") or name in valued or one_dash:
        flags.append(name)
        return name, value if equals else None
    if len(name) > 2:
        flags.append(name)  # it may be a long option with one dash
    for index, letter in enumerate(text[1:], start=2):
        name = f"-{letter}"
        flags.append(name)
        following = text[index:]
        if following and (name in valued or not following[0].isalnum()):
            return name, following.removeprefix("=") if name not in valued else following
    return name, None
