"""The syntax tree of tree-sitter-bash, regrouped where it silently differs from what bash does."""

import re
from dataclasses import dataclass, field

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

_BASH = Language(tree_sitter_bash.language())
_CHAINS = {"list", "pipeline", "redirected_statement", "negated_command"}
_JOINERS = {"&&", "||", "|", "|&"}
_REDIRECTS = {"file_redirect", "heredoc_redirect", "herestring_redirect"}
_BLANK = re.compile(rb"(?:[ \t]|\\\n)*")


@dataclass
class Stage:
    """One command of a chain such as `a && b | c`, with the redirections that are really its own."""

    joiner: str  # the operator before it
    node: Node | None
    redirects: list[Node] = field(default_factory=list)
    negated: bool = False


@dataclass
class Redirect:
    node: Node
    operator: str
    target: list[Node]


@dataclass
class Simple:
    """A simple command. Each word is the run of touching nodes that spells it."""

    start: int
    end: int
    assignments: list[Node] = field(default_factory=list)
    words: list[list[Node]] = field(default_factory=list)
    redirects: list[Redirect] = field(default_factory=list)
    misread: bool = False
    ends_in_dash: bool = False  # the tree leaves out the `-` of `python - <<EOF`


def parse(source: bytes) -> Node:
    return Parser(_BASH).parse(source).root_node


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def stages(statement: Node) -> list[Stage]:
    """Flatten a chain. The tree hangs `> f` on a whole list, and `&& b` inside a here-document."""
    found: list[Stage] = []
    pending = [statement]
    joiner = ""
    negated = False
    while pending:
        node = pending.pop()
        kind = node.type
        if kind in _CHAINS:
            pending += reversed(node.children)
        elif kind in _JOINERS:
            joiner = kind
        elif kind == "!":
            negated = True
        elif kind in _REDIRECTS and found and not joiner:
            found[-1].redirects.append(node)
            if kind == "heredoc_redirect":
                pending += reversed(_after_heredoc(node))
        elif kind in _REDIRECTS:
            found.append(Stage(joiner, None))
            pending.append(node)
            joiner = ""
        elif kind != "comment":
            found.append(Stage(joiner, node, negated=negated))
            joiner = ""
            negated = False
    return found


def _after_heredoc(heredoc: Node) -> list[Node]:
    right = heredoc.child_by_field_name("right")
    kinds = {"pipeline", *_REDIRECTS, *_JOINERS}
    return [child for child in heredoc.children if child.type in kinds or child == right]


def simple_commands(nodes: list[Node], source: bytes) -> list[Simple]:
    """Sort the children of a command into words and redirections, going by what lies between them.

    There is more than one result when the tree ran two lines together, as it does before a backslash.
    """
    commands: list[Simple] = []
    word: list[Node] = []
    awaited: Redirect | None = None
    pieces = [piece for node in nodes for piece in _pieces(node)]
    for node, start, end in sorted(pieces, key=lambda piece: piece[1]):
        gap = source[commands[-1].end : start] if commands else b""
        if not commands or b"\n" in gap.replace(b"\\\n", b"") or source[start : start + 1] == b"\n":
            commands.append(Simple(start, end, misread=bool(commands)))
            word = []
            awaited = None
        command = commands[-1]
        command.end = end
        if node.type == "heredoc_redirect" and command.words and re.fullmatch(rb"[ \t]+-[ \t]+", gap):
            command.ends_in_dash = True
            command.misread |= bool(awaited)
        else:
            command.misread |= not _BLANK.fullmatch(gap)
        if node.type in _REDIRECTS:
            operator = next((child.type for child in node.children if not child.is_named), "")
            command.redirects.append(Redirect(node, operator, []))
            has_target = node.type != "heredoc_redirect" and not operator.endswith("&-")
            word = []
            awaited = command.redirects[-1] if has_target else None
        elif node.type == "variable_assignment" and not command.words:
            command.assignments.append(node)
        elif word and not gap.replace(b"\\\n", b""):
            word.append(node)
        elif awaited:
            word = awaited.target
            awaited = None
            word.append(node)
        else:
            command.misread |= command.ends_in_dash
            word = [node]
            command.words.append(word)
    return commands


def _pieces(node: Node) -> list[tuple[Node, int, int]]:
    """A redirection becomes its operator and the words after it, of which only the first is its target."""
    if node.type not in _REDIRECTS:
        return [(node, node.start_byte, node.end_byte)]
    if node.type == "heredoc_redirect":
        head = next((child for child in node.children if child.type == "heredoc_start"), node)
        after = node.children_by_field_name("argument")
    else:
        head = next((child for child in node.children if not child.is_named), node)
        after = [child for child in node.children if child.start_byte >= head.end_byte]
    words = [(word, word.start_byte, word.end_byte) for word in after]
    return [(node, node.start_byte, head.end_byte), *words]


@dataclass(frozen=True)
class Heredoc:
    text: str
    expands: bool  # its delimiter is unquoted, so substitutions in it run
    misread: bool  # bash ends it elsewhere than the tree does


def heredoc(redirect: Redirect, source: bytes) -> Heredoc:
    parts = {child.type: child for child in redirect.node.children}
    if not {"heredoc_start", "heredoc_body", "heredoc_end"} <= parts.keys():
        return Heredoc("", expands=False, misread=True)
    spelled = parts["heredoc_start"].text or b""
    delimiter = re.sub(rb"""['"\\]""", b"", spelled)
    start = source.find(b"\n", parts["heredoc_start"].end_byte) + 1
    indent = rb"\t*" if redirect.operator == "<<-" else b""
    end = re.compile(rb"^" + indent + re.escape(delimiter) + rb"$", re.MULTILINE).search(source, start)
    body = source[start : end.start() if end else None]
    expands = spelled == delimiter
    misread = (
        not end
        or end.end() != parts["heredoc_end"].end_byte
        or bool(source[start : parts["heredoc_body"].start_byte].strip())
        or not re.fullmatch(rb"""\\?[\w.-]+|'[\w. -]+'|"[\w. -]+\"""", spelled)
        or (expands and b"\\\n" in body)
    )
    return Heredoc(body.decode(errors="replace"), expands, misread)


def false_comments(root: Node, source: bytes) -> list[Node]:
    """Comments of the tree that bash takes for the middle of a word, and so reads on."""
    found = []
    for match in re.finditer(rb"(?:[^ \t\n;]|\\[ \t\n])#", source):
        node = root.descendant_for_byte_range(match.end() - 1, match.end())
        if node and node.type == "comment" and node.start_byte == match.end() - 1:
            found.append(node)
    return found
