"""One permission rule in Claude Code's syntax, and what it matches."""

import os
import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal
lazy import difflib

lazy from pathspec import PathSpec

from etabli.core.base import EtabliError, Json
from etabli.core.settings import SettingsFile

Effect = Literal["deny", "ask", "allow"]
EFFECTS: tuple[Effect, ...] = ("deny", "ask", "allow")
READERS = ("Read", "Grep", "Glob")
WRITERS = ("Edit", "Write")

_SHAPE = re.compile(r"([\w*.-]+)(?:\((.*\S.*)\))?", re.DOTALL)
_PARAMETER = re.compile(r"(\w+):(.+)", re.DOTALL)
_STAR = re.compile(r"(?<!\\)\*")
_GLOB_SIGN = re.compile(r"([][*?\\])")
_OTHER_NAMES = {"Task": "Agent", "MultiEdit": "Edit", "SlashCommand": "Skill"}
# The parameter that a rule's brackets are compared with, and its value when a call leaves it out.
_NAMING_PARAMETERS = {"Skill": ("skill", ""), "Agent": ("subagent_type", "Explore")}
BUILT_IN = {name.lower(): name for name in (*READERS, *WRITERS, "Bash", "WebFetch")}


@dataclass(frozen=True)
class Rule:
    effect: Effect
    text: str
    tool: str
    pattern: str  # what stands in the brackets; empty for a bare name
    root: Path
    layer: SettingsFile | None = None  # None for a rule from the command line or a custom command

    @classmethod
    def parse(cls, effect: Effect, text: str, root: Path, layer: SettingsFile | None = None) -> Rule:
        shape = _SHAPE.fullmatch(text.strip())
        if not shape:
            raise EtabliError(f"{text!r} is not a rule: write Tool or Tool(pattern), such as Bash(git log *)")
        tool = _OTHER_NAMES.get(shape[1], shape[1])
        pattern = (shape[2] or "").strip()
        tool = BUILT_IN.get(tool.lower(), tool)
        if effect != "allow" and (meant := _misspelled(tool)):
            raise EtabliError(f"{text!r} is not a rule: did you mean {meant}?")
        if tool == "WebFetch" and pattern not in ("", "*") and not re.fullmatch(r"\w+:[^/].*", pattern):
            raise EtabliError(f"{text!r} is not a rule: write WebFetch(domain:example.com)")
        rule = cls(effect, text, tool, "" if pattern == "*" else pattern, root, layer)
        if rule.is_about_paths and not rule._path_regex:
            raise EtabliError(
                f"{text!r} is not a rule: a bracket or a backslash in its pattern is unfinished"
            )
        return rule

    @property
    def is_about_paths(self) -> bool:
        return bool(self.pattern) and self.tool in (*READERS, *WRITERS)

    def is_for(self, tool: str) -> bool:
        """Whether the name fits: exactly, by wildcard, or as a tool of the MCP server that it names."""
        if "*" in self.tool:
            within_one_server = re.fullmatch(r"mcp__[^*]+__.*", self.tool)
            return bool(self.effect != "allow" or within_one_server) and matches(self.tool, tool)
        is_server = self.tool.startswith("mcp__") and self.tool.count("__") == 1
        return tool == self.tool or (is_server and tool.startswith(f"{self.tool}__"))

    def matches_call(self, tool: str, arguments: Json, subject: str) -> bool:
        """By name, subject or `parameter:value`; commands and paths have matchers of their own."""
        if not self.is_for(tool):
            return False
        if self.pattern and tool in _NAMING_PARAMETERS:
            key, default = _NAMING_PARAMETERS[tool]
            name = str(arguments.get(key) or default).lstrip("/")
            spellings = (name, f"{name} {arguments.get('args', '')}")
            if any(matches(self.command.lower().lstrip("/"), each.lower()) for each in spellings):
                return True
        if not self.pattern or (subject and matches(self.pattern.lower(), subject.lower())):
            return True
        parameter = _PARAMETER.fullmatch(self.pattern)
        is_prefix = tool == "Bash" and self.pattern.endswith(":*")  # as in `Bash(timeout:*)`
        if self.effect == "allow" or is_prefix or not parameter or parameter[1] not in arguments:
            return False
        value = arguments[parameter[1]]
        return matches(parameter[2], str(value).lower() if isinstance(value, bool) else str(value))

    @cached_property
    def command(self) -> str:
        """The pattern of a Bash rule, with the older `:*` ending spelled ` *`."""
        return self._spaced(re.sub(r" ?:\*$", " *", self.pattern))

    def _spaced(self, text: str) -> str:
        """A doubled or a no-break space must not disarm a deny or ask rule."""
        return text if self.effect == "allow" else " ".join(self._composed(text).split())

    def _composed(self, text: str) -> str:
        """Nor must an accent that is stored apart from its letter, as macOS does in file names."""
        return text if self.effect == "allow" else unicodedata.normalize("NFC", text)

    @cached_property
    def command_pieces(self) -> list[str]:
        return _pieces(self.command)

    def matches_command(self, text: str) -> bool:
        """`git *` matches `git` and `git log`, but not `gitk`."""
        pieces = self.command_pieces
        text = self._spaced(text)
        return _fits(pieces, text) or (self.command.endswith(" *") and _fits(pieces, f"{text} "))

    @cached_property
    def anchor(self) -> tuple[Path, str]:
        """The folder that a path rule starts from, and its pattern as a .gitignore there would hold it."""
        pattern = self.pattern
        if pattern.startswith("//"):
            return Path("/"), pattern[1:]
        if pattern.startswith("~/"):
            return Path.home(), pattern[1:]
        if pattern.startswith("/"):
            if self.layer and self.layer.scope in ("user", "flag") and self.layer.is_file:
                return self.layer.path.parent, pattern
            return self.root, pattern
        if upward := re.match(r"(?:\./)?((?:\.\./)+)(.*)", pattern):
            return Path(os.path.normpath(self.root / upward[1])), f"/{upward[2]}"
        if pattern.startswith("./"):
            return self.root, pattern[1:]
        anywhere = self.effect != "allow" or "/" not in pattern.rstrip("/")
        return self.root, f"**/{pattern}" if anywhere else f"/{pattern}"

    @cached_property
    def _path_regex(self) -> re.Pattern[str] | None:
        base, pattern = self.anchor
        fixed, rest = split_at_wildcard(pattern)
        if self.effect != "allow" and rest.rpartition("/")[2] == "*":
            rest += "*"  # as in git, `secrets/*` covers the folders in there too, which pathspec leaves out
        starts = {str(base / fixed)}
        try:
            # Links in the pattern are followed, except that a project's own cannot widen what is allowed.
            if self.effect != "allow" or not (base / fixed).is_relative_to(self.root):
                starts.add(os.path.realpath(base / fixed))
            lines = [os.path.join(escape_path(start), rest).rstrip("/") or "/**" for start in starts]
            patterns = PathSpec.from_lines("gitignore", map(self._composed, lines)).patterns
            regexes = [getattr(line, "regex", None) for line in patterns]
        except ValueError, re.error:
            return None
        joined = "|".join(re.sub(r"\?P<\w+>", "?:", regex.pattern) for regex in regexes if regex)
        flags = re.DOTALL if self.effect == "allow" else re.DOTALL | re.IGNORECASE
        return re.compile(joined, flags) if joined else None

    def evident_paths(self) -> list[Path]:
        """What a path rule names, as far as that is known without walking a tree."""
        base, pattern = self.anchor
        fixed, rest = split_at_wildcard(pattern.removesuffix("/**"))
        shallow = rest.replace("**/", "").replace("**", "*")
        return list((base / fixed).glob(shallow)) if shallow else [base / fixed]

    def matches_path(self, path: str) -> bool:
        """`path` is absolute and normalised. A rule for all that is in a folder matches the folder too."""
        regex = self._path_regex
        assert regex
        name = self._composed(path[1:])
        if regex.search(name):
            return True
        if not regex.search(f"{name}/"):
            return False
        return os.path.isdir(path) if self.effect == "allow" else not os.path.isfile(path)


def _misspelled(tool: str) -> str:
    """The built-in tool that this name nearly is. Other unknown names may be tools of Claude Code."""
    if tool.lower() in BUILT_IN or tool.startswith("mcp__") or "*" in tool:
        return ""
    close = difflib.get_close_matches(tool.lower(), BUILT_IN, 1, cutoff=0.75)
    return BUILT_IN[close[0]] if close else ""


def split_at_wildcard(pattern: str) -> tuple[str, str]:
    """The leading folders of a path pattern that are plain names, and the rest."""
    names = pattern.strip("/").split("/")
    plain = next((index for index, name in enumerate(names) if _GLOB_SIGN.search(name)), len(names))
    return "/".join(names[:plain]), "/".join(names[plain:])


def escape_path(path: str) -> str:
    return _GLOB_SIGN.sub(r"\\\1", path)


def escape_command(text: str) -> str:
    return text.replace("*", r"\*")


def matches(pattern: str, text: str) -> bool:
    return _fits(_pieces(pattern), text)


def _pieces(pattern: str) -> list[str]:
    return [re.sub(r"\\([*()])", r"\1", piece) for piece in _STAR.split(pattern)]


def _fits(pieces: list[str], text: str) -> bool:
    """Whether `text` is the pieces with anything between them. Linear, unlike a regular expression."""
    if len(pieces) == 1:
        return text == pieces[0]
    position = len(pieces[0])
    end = len(text) - len(pieces[-1])
    if position > end or not text.startswith(pieces[0]) or not text.endswith(pieces[-1]):
        return False
    for piece in pieces[1:-1]:
        position = text.find(piece, position, end)
        if position < 0:
            return False
        position += len(piece)
    return True


def split_rules(typed: str) -> list[str]:
    """Rules as a flag gives them: commas and spaces separate them, except inside brackets."""
    rules = [""]
    depth = 0
    for character in re.findall(r"\\?.", typed, re.DOTALL):  # `\)` is no bracket
        depth += {"(": 1, ")": -1}.get(character, 0)
        if depth <= 0 and (character == "," or character.isspace()):
            rules.append("")
        else:
            rules[-1] += character
    return [rule for rule in rules if rule]
