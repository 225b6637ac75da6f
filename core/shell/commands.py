"""Judge a simple command together with whatever it runs in its turn."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from etabli.core.shell.parsing.expansion import MISREAD, RUNS_AS_INDEX
from etabli.core.shell.parsing.words import UNKNOWN, Word, sole
from etabli.core.shell.parts import Context, apply_assignment, apply_redirect, make_part
from etabli.core.shell.programs.assess import assess
from etabli.core.shell.programs.call import Effect, Invocation, Nested
from etabli.core.shell.scope import ShellState
from etabli.core.shell.verdict import REACHES, Loss, Part

MAX_DEPTH = 40
MAX_COMMANDS = 2_000
_SAME_SHELL = ("builtin", "command", "time", "eval")  # a `cd` under one of these moves the shell itself

_TAKE_VARIABLE_NAMES = ("test", "[", "printf", "read", "unset", "export", "declare", "local", "wait")


class TooComplex(Exception):
    pass


@dataclass
class Tally:
    """The parts found so far, and the limits on finding more."""

    root: Path
    walk: Callable[[str, ShellState, Context, Tally], Word]
    parts: dict[Part, None] = field(default_factory=dict)  # in order, each once
    commands: int = 0
    depth: int = 0

    def add(self, part: Part) -> None:
        self.parts[part] = None
        self.commands += 1
        if self.commands > MAX_COMMANDS:
            raise TooComplex

    @contextmanager
    def deeper(self) -> Iterator[None]:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise TooComplex
        yield
        self.depth -= 1


@dataclass(frozen=True)
class _Surroundings:
    """Where a command stands in its line."""

    redirects: list[tuple[str, Word]]
    scope: ShellState
    context: Context
    span: tuple[int, int]
    tally: Tally

    def redirect(self, effect: Effect, call: Invocation) -> None:
        for operator, target in self.redirects:
            apply_redirect(effect, operator, target, call, self.context)


def run(
    calls: list[Invocation],
    redirects: list[tuple[str, Word]],
    scope: ShellState,
    context: Context,
    span: tuple[int, int],
    tally: Tally,
) -> Word:
    """Tally the parts of a command, once for each folder that it may run in, and return what it prints."""
    around = _Surroundings(redirects, scope, context, span, tally)
    lost = scope.lost  # as it is before this command, which may itself be a `cd`
    outputs = []
    for call in calls:
        effect = assess(call) if call.words else Effect("read", "This runs no program.")
        if call.words and call is calls[-1]:
            scope.follow(calls, effect)
        if _hides_command_in_index(call):
            effect.raise_to("ask", MISREAD, reach="project")
        if effect.wraps and effect.nested and effect.level in ("read", "check"):
            outputs += _run_wrapped(call, effect, around)
            continue
        for assignment in context.assignments:
            if not _only_splits_fields(assignment, call):
                apply_assignment(effect, assignment, call.root)
        around.redirect(effect, call)
        if lost:
            effect.raise_to("ask", "Where this runs cannot be known beforehand.", routine=True)
            effect.losses = [Loss("unknown", call.folder)] if effect.losses else []
        tally.add(make_part(effect, call, context, span))
        outputs.append(effect.output)
        for nested in effect.nested:
            _nested(nested, call, effect, replace(around, redirects=[]))
    return sole(set(outputs))


def _run_wrapped(call: Invocation, effect: Effect, around: _Surroundings) -> list[Word]:
    """A wrapper gets a part only for what its commands do not stand for: its own reads and redirections."""
    outputs = [_nested(nested, call, effect, around) for nested in effect.nested]
    leftover = Effect(effect.level, "This runs no program.")
    if not any(nested.words for nested in effect.nested):
        around.redirect(leftover, call)
    leftover.reads += [path for path in effect.reads if path != call.folder]
    part = make_part(leftover, call, around.context, around.span)
    if part.level != "read" and (leftover.writes or part.level == "ask"):
        around.tally.add(part)
    return outputs


def _only_splits_fields(assignment: str, call: Invocation) -> bool:
    """In `IFS=, read a b` the setting ends with the command."""
    return assignment.startswith("IFS=") and call.words[:1] == (Word("read"),)


def _hides_command_in_index(call: Invocation) -> bool:
    takes_names = bool(call.words) and call.words[0].text in _TAKE_VARIABLE_NAMES
    return takes_names and any(word.literal and RUNS_AS_INDEX.search(word.text) for word in call.words)


def _nested(nested: Nested, outer: Invocation, effect: Effect, around: _Surroundings) -> Word:
    scope = around.scope
    context = around.context
    span = around.span
    tally = around.tally
    spelling = tuple(word.text for word in outer.words)
    if nested.line and (nested.line, nested.folder) in context.lines:
        return UNKNOWN  # a task that runs itself
    context = Context(
        span=context.span or span,
        spellings=(*context.spellings, spelling),
        lines=(*context.lines, (nested.line, nested.folder)),
        assignments=context.assignments + nested.assignments,
        in_project_tool=context.in_project_tool or effect.level == "check",
        remote=context.remote or nested.remote,
        trusted_steps=context.trusted_steps or nested.trusted_steps,
        reach=max(context.reach, nested.reach, key=REACHES.index),
    )
    if spelling[0] not in _SAME_SHELL:
        # Which variables are exported is not tracked, so none keeps a known value.
        scope = ShellState((nested.folder,), dict.fromkeys(scope.variables, UNKNOWN), lost=scope.lost)
    with tally.deeper():
        if nested.words:
            call = replace(outer, words=nested.words, folder=nested.folder)
            redirects = around.redirects
            if nested.folder != outer.folder:  # the shell opens these before the wrapper moves
                redirects = [
                    (operator, replace(target, text=str(outer.folder / target.text)))
                    for operator, target in redirects
                ]
            return run([call], redirects, scope, context, span, tally)
        scope.variables |= {assignment.partition("=")[0]: UNKNOWN for assignment in context.assignments}
        scope.variables |= {str(number): word for number, word in enumerate(nested.parameters)}
        if rest := nested.parameters[1:]:
            scope.variables["@"] = scope.variables["*"] = sole(rest)
        return tally.walk(nested.line, scope, context, tally)
