"""Walk a line's syntax tree in the order that bash would run it, judging each command on the way."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from itertools import zip_longest

from tree_sitter import Node

from etabli.core.shell import parts, unparsed
from etabli.core.shell.commands import Tally, run
from etabli.core.shell.parsing import syntax
from etabli.core.shell.parsing.expansion import MISREAD, RUNS_AS_INDEX, Expander
from etabli.core.shell.parsing.syntax import Simple, Stage, text_of
from etabli.core.shell.parsing.words import LISTED, UNKNOWN, Origin, Word, sole
from etabli.core.shell.programs.call import Effect, Invocation
from etabli.core.shell.scope import ShellState
from etabli.core.shell.verdict import Reach

MAX_LOOP_VALUES = 24
MAX_LOOP_ROUNDS = 3
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")
_BRANCHES = {"if_statement", "elif_clause", "else_clause", "case_statement", "case_item", "ERROR"}
_STATEMENTS = {
    *("command", "list", "pipeline", "redirected_statement", "negated_command", "subshell", "test_command"),
    *("variable_assignment", "variable_assignments", "declaration_command", "unset_command", "do_group"),
    *("for_statement", "c_style_for_statement", "while_statement", "function_definition", "file_redirect"),
    *("compound_statement", *_BRANCHES),
}


class Walk:
    """One line of shell. A line inside it, as given to `bash -c`, gets a walk of its own."""

    def __init__(self, line: str, scope: ShellState, context: parts.Context, tally: Tally) -> None:
        self.line = line
        self.scope = scope
        self.context = context
        self.tally = tally
        self.source = _UNPRINTABLE.sub(" ", line).encode()
        self.stdin = UNKNOWN

    def run(self) -> Word:
        """Add the line's parts to the tally, and return what it prints."""
        root = syntax.parse(self.source)
        if _UNPRINTABLE.search(self.line):
            self.ask(root, "The line holds control characters, which can hide what it does.")
        if root.has_error:
            self.ask(root, "The line cannot be parsed as shell.")
        for comment in syntax.false_comments(root, self.source):
            self.ask(comment, MISREAD, hidden=f": {text_of(comment)[1:]}")
        output = self._block(root)
        if root.has_error and not any(part.level == "destructive" for part in self.tally.parts):
            for part in unparsed.destructive_parts(self.line, self.scope, self.context, self.tally):
                self.tally.add(part)
        return output

    # What an Expander needs.

    def lookup(self, name: str) -> Word | None:
        return self.scope.variables.get(name)

    def forget(self, name: str, value: Word) -> None:
        self.scope.variables[name] = value
        if name.isupper():
            self.scope.lost |= name in ("HOME", "PWD", "PATH", "IFS")

    def substitute(self, node: Node) -> Word:
        text = text_of(node).strip()
        if text.startswith("`"):  # bash takes off one layer of backslashes, then reads it afresh
            if re.search(r"(?<!\\)`", text[1:-1]):
                self.ask(node, MISREAD)
            return self._inner(node, re.sub(r"\\([$`\\])", r"\1", text[1:-1]))
        with self._subshell():
            return self._block(node)

    def ask(self, node: Node, reason: str, hidden: str = "", reach: Reach = "project") -> None:
        span = self._span(node.start_byte, node.end_byte)
        self.tally.add(parts.asking_part(reason, self.context, span, self.tally.root, reach))
        if hidden:
            self._inner(node, hidden)

    # Statements.

    def _block(self, node: Node) -> Word:
        outputs = []
        children = node.children
        entered = self.scope.copy()
        for child, following in zip_longest(children, children[1:]):
            if child.type in ("elif_clause", "else_clause"):
                self.scope.merge(entered)  # what came before it did not run
            if child.type in _STATEMENTS:
                with self._subshell() if following and following.type == "&" else nullcontext():
                    outputs.append(self._chain(child))
            elif child.is_named and child.type != "comment":  # the word or a pattern of a `case`
                self._expander().words([child])
        return sole(outputs)

    def _chain(self, statement: Node) -> Word:
        pipelines: list[list[Stage]] = []
        for stage in syntax.stages(statement):
            if stage.joiner.startswith("|") and stage.joiner != "||" and pipelines:
                pipelines[-1].append(stage)
            else:
                pipelines.append([stage])
        outputs = []
        with self.tally.deeper(), ExitStack() as branches:
            for pipeline in pipelines:
                joiner = pipeline[0].joiner
                if joiner == "||":
                    branches.close()
                    self.scope.settle()
                if joiner:
                    branches.enter_context(self.scope.branch())
                outputs.append(self._pipeline(pipeline))
                if joiner == "||" or pipeline[0].negated:
                    branches.close()
                    self.scope.settle()
        self.scope.settle()
        return sole(outputs)

    def _pipeline(self, stages: list[Stage]) -> Word:
        if len(stages) == 1:
            return self._stage(stages[0])
        flowing = self.stdin
        for stage in stages:
            with self._subshell():
                self.stdin = flowing
                flowing = self._stage(stage)
        return flowing

    def _stage(self, stage: Stage) -> Word:
        node = stage.node
        nodes = list(stage.redirects)
        kind = node.type if node else ""
        if node and kind in ("command", "variable_assignments", "declaration_command", "unset_command"):
            nodes += node.children
        elif node and kind == "variable_assignment":
            nodes.append(node)
        elif node:
            outer = self.stdin
            for redirection in syntax.simple_commands(nodes, self.source):
                redirection.misread |= bool(redirection.words)
                self.stdin = self._simple(redirection, compound=True)
            output = self._compound(node)
            self.stdin = outer
            return output
        outputs = [self._simple(command) for command in syntax.simple_commands(nodes, self.source)]
        return sole(outputs)

    def _compound(self, node: Node) -> Word:
        kind = node.type
        if kind == "subshell":
            with self._subshell():
                return self._block(node)
        if kind == "compound_statement" and node.children[0].type == "((":
            self._expander().arithmetic(node)
        elif kind == "test_command":
            self._test(node)
        elif kind == "for_statement":
            self._for(node)
        elif kind in ("while_statement", "c_style_for_statement"):
            self._repeat(node)
        elif kind == "function_definition":
            self.ask(node, "A function can give a familiar name another meaning.", reach="local")
            with self._subshell():
                self._block(node)
        elif kind in ("compound_statement", "do_group"):
            return self._block(node)
        elif kind in _BRANCHES:
            with self.scope.branch():
                self._block(node)
        else:
            self.ask(node, MISREAD)
        return UNKNOWN

    def _for(self, node: Node) -> None:
        variable = node.child_by_field_name("variable")
        body = node.child_by_field_name("body")
        spelled = syntax.simple_commands(node.children_by_field_name("value"), self.source)
        values = [word for line in spelled for nodes in line.words for word in self._expander().words(nodes)]
        if not variable or not body:
            self._block(node)
            return
        if len(values) > MAX_LOOP_VALUES:
            values = [LISTED if all(value.text.isdigit() for value in values) else UNKNOWN]
        for value in values or [UNKNOWN]:
            self._assign(variable, text_of(variable), value, alone=True)
            if value.literal and not value.glob:
                with self.scope.branch():  # `continue` may cut it short
                    self._block(body)
            else:
                self._repeat(body)
        self.scope.variables[text_of(variable)] = UNKNOWN

    def _repeat(self, node: Node) -> None:
        """Walk a loop again if its first round changed what the next one sees."""
        if node.type == "c_style_for_statement":
            body = node.child_by_field_name("body")
            for child in node.named_children:
                if child != body:
                    self._expander().arithmetic(child)
            node = body or node
        for _ in range(MAX_LOOP_ROUNDS):
            before = self.scope.copy()
            with self.scope.branch():
                self._block(node)
            if (before.folders, before.variables) == (self.scope.folders, self.scope.variables):
                return
        self.ask(node, "Where this loop ends up cannot be known beforehand.", reach="local")

    def _test(self, node: Node) -> None:
        plain = node.children[0].type == "["
        words = [Word("test")]
        pending = list(reversed(node.children[1:-1]))  # without the brackets
        while pending:
            child = pending.pop()
            if child.type.endswith("_expression") and child.type != "brace_expression":
                pending += reversed(child.children)
            elif child.type in _STATEMENTS:
                self.ask(child, MISREAD)
                self._chain(child)
            elif child.type in ("regex", "extglob_pattern") and not plain:
                self._expander().text(child)
            elif child.is_named:
                words += self._expander().words([child])
            elif plain and child.type not in ("=", "==", "!=", "!"):  # in `[`, `>` still redirects
                self.ask(node, MISREAD, hidden=f"test {text_of(node)[1:]}")
        counts = not plain and any(re.fullmatch("-(eq|ne|[lg][te])", word.text) for word in words)
        counts_unknown = counts and any(word.origin is Origin.UNKNOWN for word in words)
        if counts_unknown or (plain and "\n" in text_of(node)):
            self.ask(node, MISREAD)
        call = Invocation(tuple(words), self.scope.folders[0], self.tally.root)
        run([call], [], self.scope, self.context, self._span(node.start_byte, node.end_byte), self.tally)

    # Simple commands.

    def _simple(self, command: Simple, *, compound: bool = False) -> Word:
        expander = self._expander()
        span = self._span(command.start, command.end)
        if command.misread:
            self.tally.add(parts.asking_part(MISREAD, self.context, span, self.tally.root))
        declares = bool(command.words) and not command.words[0][0].is_named
        declared = [nodes[0] for nodes in command.words if nodes[0].type == "variable_assignment"]
        settings = command.assignments + declared
        words = [
            word for nodes in command.words if nodes[0] not in settings for word in expander.words(nodes)
        ]
        words += [Word("-")] if command.ends_in_dash else []
        assignments = [self._setting(node, expander, lasts=declares or not words) for node in settings]
        stdin, redirects = self._redirections(command, expander)
        if declares and assignments:
            words += [Word(assignment) for assignment in assignments]
        context = replace(
            self.context, assignments=(*self.context.assignments, *assignments), compound=compound
        )
        calls = [Invocation(tuple(words), folder, self.tally.root, stdin) for folder in self.scope.folders]
        output = run(calls, redirects, self.scope, context, span, self.tally)
        return output if words else stdin

    def _setting(self, node: Node, expander: Expander, *, lasts: bool) -> str:
        """One `NAME=value`, which `lasts` unless it stands before a command."""
        name = node.child_by_field_name("name")
        value = node.child_by_field_name("value")
        word = expander.value(value) if value else Word("")
        if name and name.type == "subscript":
            expander.arithmetic(name)
        if not name or name.type == "subscript" or "+=" in text_of(node):  # only a part of it is set
            word = replace(word, origin=Origin.UNKNOWN, elements=())
        variable = text_of(name or node).partition("[")[0]
        if lasts:
            self._assign(node, variable, word)
        return f"{variable}={word.text}"

    def _redirections(self, command: Simple, expander: Expander) -> tuple[Word, list[tuple[str, Word]]]:
        """What the command is fed, and each operator with the file that it opens."""
        stdin = self.stdin
        opened = []
        for redirect in command.redirects:
            if redirect.operator in ("<<", "<<-"):
                stdin = self._heredoc(redirect)
                continue
            for target in expander.words(redirect.target):
                if redirect.operator == "<<<":
                    stdin = target
                    continue
                opened.append((redirect.operator, target))
                if redirect.operator == "<":
                    stdin = expander.piped if target.text == "/dev/fd/63" else UNKNOWN
        return stdin, opened

    def _assign(self, node: Node, name: str, value: Word, *, alone: bool = False) -> None:
        self.scope.variables[name] = value
        effect = Effect("read", "")
        if alone:
            parts.apply_assignment(effect, f"{name}={value.text}", self.tally.root)
        if effect.reason or RUNS_AS_INDEX.search(value.text if value.literal else ""):
            self.ask(node, effect.reason or MISREAD, reach=effect.reach if effect.reason else "project")

    def _heredoc(self, redirect: syntax.Redirect) -> Word:
        document = syntax.heredoc(redirect, self.source)
        if document.misread:
            self.ask(redirect.node, MISREAD)
        for child in redirect.node.children:
            if document.expands and child.type == "heredoc_body":
                self._expander().text(child)
        exact = not (document.expands and re.search(r"[$`\\]", document.text))
        return Word(document.text, Origin.LITERAL if exact else Origin.UNKNOWN)

    # Helpers.

    def _expander(self) -> Expander:
        return Expander(self, self.scope.folders[0])

    def _inner(self, node: Node, line: str) -> Word:
        context = replace(self.context, span=self.context.span or self._span(node.start_byte, node.end_byte))
        with self.tally.deeper():
            return Walk(line, self.scope.copy(), context, self.tally).run()

    @contextmanager
    def _subshell(self) -> Iterator[None]:
        scope = self.scope
        stdin = self.stdin
        self.scope = scope.copy()
        yield
        self.scope = scope
        self.stdin = stdin

    def _span(self, start: int, end: int) -> tuple[int, int]:
        if len(self.source) == len(self.line):
            return start, end
        before, through = (self.source[:edge].decode(errors="ignore") for edge in (start, end))
        return len(before), len(through)
