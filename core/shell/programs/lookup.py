"""Find the rule for a command: its program, then its subcommands, then its flags."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from etabli.core.shell.parsing.words import Word
from etabli.core.shell.programs.arguments import Arguments, globs, listed, split
from etabli.core.shell.programs.paths import locate
from etabli.core.shell.tables import checks, files, git, packages, services, system, wrappers
from etabli.core.shell.tables.rule import WRAPPING, ProgramRule, Traits


@dataclass
class CommandNode:
    """A program or a subcommand."""

    rules: list[ProgramRule] = field(default_factory=list)
    traits: Traits = field(default_factory=Traits)
    below: dict[str, CommandNode] = field(default_factory=dict)


@dataclass
class Match:
    name: str  # "git push --force"
    rule: ProgramRule | None
    traits: Traits
    words: Sequence[Word]  # those after the subcommand
    arguments: Arguments
    folder: Path
    moved_to: list[Word]  # the values of options such as -C
    strange: str  # an option before the subcommand that is not known to be harmless
    flags_matter: bool  # another flag could make it worse


def _index() -> CommandNode:
    top = CommandNode()
    for table in (files, git, checks, packages, services, system, wrappers):
        for rule in table.RULES:
            for command in re.sub(r"\s*\|\s*", "|", rule.commands).split(","):
                for entry in _entries_for(command, top):
                    if rule.level:
                        entry.rules.append(rule)
                    else:
                        entry.traits.update(rule.traits)
    return top


def _entries_for(command: str, top: CommandNode) -> list[CommandNode]:
    """`npm|pnpm add|remove` stands for four. Those that are new are made."""
    entries = [top]
    for names in command.split():
        entries = [
            entry.below.get(name) or entry.below.setdefault(name, CommandNode())
            for entry in entries
            for name in names.split("|")
        ]
    return entries


PROGRAMS = _index().below


def look_up(program: str, words: Sequence[Word], folder: Path) -> Match:
    """Try the rules of the longest subcommand first. What a shorter one allows does not carry over."""
    steps = _descend(program, words)
    for step in reversed(steps):
        for rule in step.entry.rules:
            traits: Traits = {**step.entry.traits, **rule.traits}
            worsens = rule.level in ("ask", "destructive")
            if step is not steps[-1] and not worsens and traits.get("analysis") != "task":
                continue
            analysis = traits.get("analysis")
            options_first = analysis in WRAPPING or ("skip" in traits and analysis != "task")
            arguments = split(step.words, traits, stop_after=traits.get("skip", 0) if options_first else None)
            if worsens:  # what comes before the subcommand may make it worse, never better
                arguments.flags += step.flags
            if (cause := _applies(rule, arguments)) is not None:
                return _match(step, cause, rule, traits, arguments, folder)
    step = steps[-1]
    return _match(step, "", None, step.entry.traits, split(step.words, step.entry.traits), folder)


@dataclass
class _Step:
    """A command, read as far as one of its subcommands."""

    entry: CommandNode
    name: str
    words: Sequence[Word]
    flags: list[str]
    moved_to: list[Word]
    strange: str


def _descend(program: str, words: Sequence[Word]) -> list[_Step]:
    step = _Step(PROGRAMS.get(program, CommandNode()), program, words, flags=[], moved_to=[], strange="")
    steps = [step]
    while step.entry.below:
        traits = step.entry.traits
        before = split(step.words, traits, stop_after=0)
        if not before.operands or (subcommand := before.operands[0].text) not in step.entry.below:
            break
        folders = traits.get("folder", "").split()  # git's -C is not the -C of `git switch`
        step = _Step(
            step.entry.below[subcommand],
            f"{step.name} {subcommand}",
            before.operands[1:],
            step.flags + [flag for flag in before.flags if flag.partition("=")[0] not in folders],
            step.moved_to + before.values_of(traits.get("folder", "")),
            step.strange or strange_option(before, traits),
        )
        steps.append(step)
    return steps


def _match(
    step: _Step, cause: str, rule: ProgramRule | None, traits: Traits, arguments: Arguments, folder: Path
) -> Match:
    moved_to = step.moved_to + arguments.values_of(traits.get("folder", ""))
    for word in moved_to:
        folder = locate(word.text, folder)
    flags_matter = len(step.entry.rules) > 1 or "unless" in traits or "analysis" in traits
    name = f"{step.name} {cause}".strip()
    return Match(name, rule, traits, step.words, arguments, folder, moved_to, step.strange, flags_matter)


def strange_option(arguments: Arguments, traits: Traits) -> str:
    harmless = globs(traits.get("harmless", ""))
    folders = traits.get("folder", "").split()
    for option in arguments.options:
        name = option.partition("=")[0]
        if not (harmless.match(option) or harmless.match(name) or name in folders):
            return option
    return ""


def _applies(rule: ProgramRule, arguments: Arguments) -> str | None:
    """None if the rule's conditions fail; else the flag that met them, if one did."""
    traits = rule.traits
    worsens = rule.level in ("ask", "destructive")
    if len(arguments.operands) > traits.get("at_most", len(arguments.operands)):
        return None
    if "unless" in traits and arguments.match(traits["unless"], abbreviated=not worsens):
        return None
    if "also" in traits and not arguments.match(traits["also"], abbreviated=worsens):
        return None
    if "when" not in traits:
        return ""
    wanted = listed(traits["when"])
    negated = (flag for flag in arguments.flags if flag.startswith("--no-") and flag not in wanted)
    if not worsens and any(f"--{flag.removeprefix('--no-')}" in wanted for flag in negated):
        return None
    return arguments.match(traits["when"], abbreviated=worsens) or None
