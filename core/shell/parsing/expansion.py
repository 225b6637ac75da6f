"""Turn nodes into words, handing every substitution on the way to whoever judges commands."""

import codecs
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Protocol

from tree_sitter import Node

from etabli.core.shell.parsing.syntax import text_of
from etabli.core.shell.parsing.words import BREAK, LISTED, UNKNOWN, Origin, Word, finish, quote, unquote
from etabli.core.shell.secrets import is_secret_variable
from etabli.core.shell.verdict import Reach

MISREAD = "Part of this line cannot be read with certainty."
# Bash evaluates an array index wherever it takes text for a number or a variable's name.
RUNS_AS_INDEX = re.compile(r"\A(?>.*?\w\[).*(\$\(|`)", re.DOTALL)
_NUMBERS = {"?", "$", "#", "!", "RANDOM", "SECONDS", "LINENO", "PIPESTATUS", "UID", "EUID", "PPID"}
_SET_BY_BASH = re.compile(r"_|REPLY|OLDPWD|OPTARG|MAPFILE|BASH_(?!VERS).*")
_UNSEEN = re.compile(r"\\.|`((?:\\.|[^`\\])*)`?|\$\(([^)]*)|\$[\[{]|\$(\w+)", re.DOTALL)
_UNSEEN_IN_WORD = re.compile(r"""\\.|([\s;&|<>()'"])""", re.DOTALL)
_PLAIN_ELEMENT = re.compile(r"[\w./:@+=-]+")  # the same word, whether it is quoted or not
_EXPANSIONS = {"simple_expansion", "expansion", "command_substitution", "arithmetic_expansion"}


class TreeWalker(Protocol):
    """What expanding a word needs from the walk."""

    def lookup(self, name: str) -> Word | None: ...
    def forget(self, name: str, value: Word) -> None: ...
    def substitute(self, node: Node) -> Word: ...
    def ask(self, node: Node, reason: str, hidden: str = "", reach: Reach = "project") -> None: ...


class Expander:
    def __init__(self, reader: TreeWalker, folder: Path) -> None:
        self.reader = reader
        self.folder = folder
        self.piped = UNKNOWN  # what the latest `<(command)` prints

    def words(self, nodes: Sequence[Node]) -> list[Word]:
        """The words that one run of touching nodes becomes."""
        draft = _join([self._draft(node, quoted=False) for node in nodes])
        if not draft.text and not any(mark in text_of(node) for node in nodes for mark in "'\""):
            return []
        return finish(draft)

    def value(self, node: Node) -> Word:
        """The right side of an assignment, which is neither split nor matched against file names."""
        if node.type == "array":
            return self._array(node)
        draft = self._draft(node, quoted=True)
        if BREAK in draft.text:  # an array, joined by whatever IFS holds
            return UNKNOWN
        text = os.path.expanduser(draft.text) if draft.text.startswith("~") else draft.text
        return replace(draft, text=unquote(text))

    def text(self, node: Node) -> None:
        """Look through a here-document, a pattern or the like for whatever runs."""
        self._interpolate(node, 0)

    def arithmetic(self, node: Node) -> None:
        pending = [node]
        while pending:
            node = pending.pop()
            if node.type in ("variable_name", "word") and text_of(node).isidentifier():
                value = self._variable(node, text_of(node))
                self.reader.forget(text_of(node), LISTED)
            elif node.type != "arithmetic_expansion" and (node.type in _EXPANSIONS or not node.children):
                value = self._draft(node, quoted=True) if node.is_named else LISTED
            else:
                pending += node.children
                continue
            if value.origin is Origin.UNKNOWN or (value.literal and "[" in value.text):
                self.reader.ask(
                    node, "Arithmetic on unknown text can run commands hidden in it.", reach="local"
                )

    def _array(self, node: Node) -> Word:
        children = [child for child in node.named_children if child.type != "comment"]
        words = [word for child in children for word in self.words([child])]
        apart = all(child.end_byte < following.start_byte for child, following in pairwise(children))
        plain = apart and all(word.literal and _PLAIN_ELEMENT.fullmatch(word.text) for word in words)
        texts = tuple(word.text for word in words)
        return Word(" ".join(texts), Origin.UNKNOWN, elements=texts if plain else ())

    def _draft(self, node: Node, *, quoted: bool) -> Word:
        kind = node.type
        text = text_of(node)
        if kind == "raw_string":
            return Word(quote(text[1:-1]))
        if kind == "ansi_c_string":
            return _ansi_c(text[2:-1])
        if kind == "string":
            return self._interpolate(node, 1)
        if kind in _EXPANSIONS:
            return _insert(self._expansion(node), text, quoted=quoted)
        if kind == "process_substitution":
            self.piped = self.reader.substitute(node)
            return Word("/dev/fd/63")
        if kind == "$" and node.next_sibling and node.next_sibling.start_byte == node.end_byte:
            return Word(text, Origin.UNKNOWN)  # `$"text"`, or a variable that the tree split off
        if kind == "array":
            return _join([self._draft(child, quoted=quoted) for child in node.named_children])
        if node.children and kind != "brace_expression":
            return _join([self._draft(child, quoted=quoted) for child in node.children])
        text = text.lstrip("\n").replace("\\\n", "")
        if any(match[1] for match in _UNSEEN_IN_WORD.finditer(text)):
            self.reader.ask(node, MISREAD)
        return Word(text, self._unseen(node, text))

    def _interpolate(self, node: Node, margin: int) -> Word:
        """Text in double quotes or the like: plain, but for the expansions in it."""
        source = node.text or b""
        drafts = []
        position = margin
        expansions = [child for child in node.children if child.type in _EXPANSIONS]
        for child in [*expansions, None]:  # None stands for the text after the last
            end = child.start_byte - node.start_byte if child else len(source) - margin
            plain = source[position:end].decode(errors="replace").replace("\\\n", "")
            drafts.append(Word(quote(re.sub(r'\\([$`"\\])', r"\1", plain)), self._unseen(node, plain)))
            if child:
                spelled = text_of(child)  # the tree may count blanks before an expansion as part of it
                drafts.append(Word(spelled[: len(spelled) - len(spelled.lstrip())]))
                drafts.append(self._draft(child, quoted=True))
                position = child.end_byte - node.start_byte
        return _join(drafts)

    def _unseen(self, node: Node, text: str) -> Origin:
        """Report the expansions that bash finds in what the tree calls plain text."""
        origin = Origin.LITERAL
        for match in _UNSEEN.finditer(text):
            if match[3]:
                self._variable(node, match[3])
            elif match[0][0] == "\\":
                continue
            else:
                self.reader.ask(node, MISREAD, hidden=match[1] or match[2] or "")
            origin = Origin.UNKNOWN
        return origin

    def _expansion(self, node: Node) -> Word:
        if node.type == "command_substitution":
            return self.reader.substitute(node)
        if node.type == "arithmetic_expansion":
            self.arithmetic(node)
            return LISTED
        match = re.fullmatch(r"\$\{?([#!]?)(\w+|[@*?$#!-])(.*?)\}?", text_of(node).strip(), re.DOTALL)
        if not match or match[1] == "!" or match[3].startswith("@"):
            self.reader.ask(
                node, "An indirect expansion can print any variable or run hidden commands.", reach="outside"
            )
            return UNKNOWN
        length, name, operation = match.groups()
        value = LISTED if length else self._variable(node, name)
        if not operation:
            return value
        if operation in (":?", "?") and value.literal:  # it only stops the line if the variable is empty
            return value
        if operation == "[@]" and value.elements:
            return Word(BREAK.join(value.elements))
        self._look_through(node, name, operation)
        trimmed = operation.startswith("%") or name in _NUMBERS or length
        return LISTED if trimmed and value.origin is Origin.LISTED else UNKNOWN

    def _look_through(self, node: Node, name: str, operation: str) -> None:
        """Whatever follows the name, as in `${name:-$(command)}`, may run or assign."""
        if operation.startswith(("=", ":=")):
            self.reader.ask(node, f"This expansion assigns to {name}.", reach="local")
        counts = re.match(r"\[(?![@*]\])|:(?![-=+?])", operation)
        for child in node.named_children:
            if counts and child.type not in ("variable_name", "special_variable_name"):
                self.arithmetic(child)
            elif child.type in _EXPANSIONS or child.type == "process_substitution":
                self._draft(child, quoted=True)
            else:
                self.text(child)
        if re.search(r"[<>]\(", operation):
            self.reader.ask(node, MISREAD)

    def _variable(self, node: Node, name: str) -> Word:
        if (value := self.reader.lookup(name)) is not None:
            return value
        if name in ("HOME", "PWD"):
            return Word(str(Path.home() if name == "HOME" else self.folder))
        if is_secret_variable(name):
            self.reader.ask(node, f"${name} looks like a credential.", reach="outside")
        if name in _NUMBERS:
            return LISTED
        return UNKNOWN if _SET_BY_BASH.fullmatch(name) else Word(name, Origin.INHERITED)


def _insert(value: Word, spelled: str, *, quoted: bool) -> Word:
    """What an expansion adds to the word around it."""
    if not value.literal:
        return Word(quote(spelled.strip()), value.origin, splits=not quoted, found=value.found)
    if value.glob:  # a loop's variable, standing for each of the matches
        return Word(value.glob)
    if quoted:
        return Word(quote(value.text))
    return Word(re.sub(r"[ \t\n]+", BREAK, re.sub(r"[\\{},~]", r"\\\g<0>", value.text)))


def _join(drafts: list[Word]) -> Word:
    drafts = [draft for draft in drafts if draft.text]
    if len(drafts) == 1:
        return drafts[0]
    origin = max((draft.origin for draft in drafts), default=Origin.LITERAL)
    return Word("".join(draft.text for draft in drafts), origin, splits=any(draft.splits for draft in drafts))


def _ansi_c(body: str) -> Word:
    if re.search(r"\\(?![abfnrtv\\'\"]|x[0-7][0-9a-fA-F]|[01][0-7][0-7])|\\x00|\\000|[^ -~]", body):
        return Word(quote(body), Origin.UNKNOWN)
    return Word(quote(codecs.decode(body, "unicode_escape")))
