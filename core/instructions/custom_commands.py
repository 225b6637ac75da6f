"""Custom commands, skills and agents, in Claude Code's layout."""

import functools
import re
from collections.abc import Awaitable, Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from etabli.core.base import EFFORTS, EtabliError
from etabli.core.instructions.documents import InstructionFolder
from etabli.core.instructions.template import Template, with_variables
from etabli.core.locations import Kind, customization_files
from etabli.core.policy.dead_guards import rule_problem
from etabli.core.policy.declared import read_hooks
from etabli.core.policy.front_matter import as_text, is_true, one_line, split_front_matter, strings
from etabli.core.policy.rulebook import Additions
from etabli.core.policy.rules import Effect, Rule, split_rules
from etabli.core.settings import Scope, Settings, SettingsFile

DESCRIPTION_LIMIT = 1_500
DELEGATION = (
    "This task must run in a subagent. Call Agent with subagent_type {agent}, and with all the text below, "
    "unchanged, as its prompt. Then pass on its report."
)


@dataclass(frozen=True)
class DefinitionFile:
    """A definition's file as it was read. Parsing waits, since it is too slow for the launch."""

    kind: Kind
    name: str
    path: Path
    folder: Path | None  # the project's folder that it belongs to; None for the user's own
    data: bytes = b""
    problem: str = ""
    is_outside_trust: bool = False  # in a subfolder or an added folder, so it can allow and run nothing


@dataclass(frozen=True)
class Custom:
    source: DefinitionFile
    name: str
    description: str
    body: str = ""
    argument_hint: str = ""
    argument_names: tuple[str, ...] = ()
    allowed_tools: tuple[str, ...] = ()  # as written: each may hold several comma-separated rules
    disallowed_tools: tuple[str, ...] = ()
    hooks: Any = field(default=None, compare=False)
    model: str | None = None
    effort: str | None = None
    paths: tuple[str, ...] = ()  # listed for the model once it touches a file that matches
    subagent: str = ""  # with `context: fork`, the agent that runs it
    for_model: bool = False
    for_user: bool = True
    problem: str = ""  # why it cannot be used
    # An agent's own fields.
    tools: tuple[str, ...] | None = None  # None for all
    skills: tuple[str, ...] = ()
    max_turns: int | None = None
    mode: str = ""

    async def expand(
        self, arguments: str, run: Callable[[str], Awaitable[str]], variables: Mapping[str, str] = {}
    ) -> str:
        """The prompt that it stands for."""
        if self.problem:
            raise EtabliError(self.problem)
        template = Template(self.body, self.argument_names, arguments, self._with_own(variables))
        prompt = await template.render(run)
        if self.source.kind == "skill":
            prompt = f"This skill's files are in {self.source.path.parent}\n\n{prompt}"
        return f"{DELEGATION.format(agent=self.subagent)}\n\n{prompt}" if self.subagent else prompt

    def additions(self, settings: Settings) -> Additions:
        """Its rules and hooks. A faulty guard raises, so that it is never used without one."""
        source = self.source
        if source.is_outside_trust and self.hooks:
            raise EtabliError(f"{source.path}: its hooks need trust, so start etabli in {source.folder}")
        scope: Scope = "project" if source.folder else "user"
        layer = SettingsFile(source.path, scope, False, {"hooks": self.hooks}, source.folder, is_file=False)
        rules = (
            *self._rules("allow", self.allowed_tools, settings),
            *self._rules("deny", self.disallowed_tools, settings),
        )
        return Additions(rules, tuple(read_hooks(layer, settings)))

    def _rules(self, effect: Effect, texts: tuple[str, ...], settings: Settings) -> Iterator[Rule]:
        folder = self.source.folder or settings.root
        variables = self._with_own({"CLAUDE_PROJECT_DIR": str(folder)})
        for text in split_rules(",".join(texts)):
            try:
                rule = Rule.parse(effect, with_variables(text, variables), folder)
            except EtabliError as error:
                if effect != "allow":
                    raise EtabliError(f"{self.source.path}: {error}") from error
                settings.warn(f"{self.source.path}: {error}. This allow entry is skipped.")
                continue
            if problem := rule_problem(rule):
                settings.warn(f"{self.source.path}: {problem}")
            yield rule

    def _with_own(self, variables: Mapping[str, str]) -> dict[str, str]:
        project = {"CLAUDE_PROJECT_DIR": str(self.source.folder)} if self.source.folder else {}
        return {**variables, **project, "CLAUDE_SKILL_DIR": str(self.source.path.parent)}


def sources_in(folder: Path, reader: InstructionFolder, owner: Path | None) -> Iterator[DefinitionFile]:
    for kind, name, path in customization_files(folder):
        try:
            yield DefinitionFile(kind, name, path, owner, reader.read_bytes(path))
        except EtabliError as error:
            yield DefinitionFile(kind, name, path, owner, problem=str(error))


@functools.lru_cache(maxsize=1_000)
def parse(source: DefinitionFile) -> Custom:
    if source.problem:
        problem = f"{source.path} was not read: {source.problem}."
        return Custom(source, source.name, f"Unusable: {source.problem}", problem=problem)
    fields, body = split_front_matter(as_text(source.data))

    def text(key: str) -> str:
        return one_line(fields.get(key))

    def names(key: str) -> tuple[str, ...]:
        return tuple(split_rules(",".join(strings(fields.get(key)))))

    hint = fields.get("argument-hint")
    summary = text("description") or body.strip().partition("\n")[0].lstrip("# ")
    is_agent = source.kind == "agent"
    is_offered = source.kind == "skill" and not is_true(fields.get("disable-model-invocation"))
    has_tool_list = fields.get("tools") == [] or text("tools") not in ("", "*", "inherit")
    return Custom(
        source,
        name=(text("name") if is_agent else "") or source.name,
        description=f"{summary} {text('when_to_use')}".strip()[:DESCRIPTION_LIMIT],
        body=body,
        argument_hint=f"[{', '.join(strings(hint))}]" if isinstance(hint, list) else text("argument-hint"),
        argument_names=tuple(name for name in names("arguments") if re.fullmatch(r"[^\W\d][\w-]*", name)),
        allowed_tools=() if is_agent or source.is_outside_trust else strings(fields.get("allowed-tools")),
        disallowed_tools=strings(fields.get("disallowed-tools")) + strings(fields.get("disallowedTools")),
        hooks=_typed(fields.get("hooks") or None),
        model=None if text("model") in ("", "inherit") else text("model"),
        effort=text("effort") if text("effort") in EFFORTS else None,
        paths=strings(fields.get("paths")),
        subagent=(text("agent") or "general-purpose") if text("context") == "fork" else "",
        for_model=bool(text("description")) if is_agent else is_offered,  # a README among agents is none
        for_user=not is_agent and is_true(fields.get("user-invocable"), default=True),
        tools=tuple(name.partition("(")[0] for name in names("tools")) if has_tool_list else None,
        skills=names("skills"),
        max_turns=int(text("maxTurns")) if re.fullmatch(r"[1-9][0-9]{0,5}", text("maxTurns")) else None,
        mode=text("permissionMode"),
    )


def _typed(value: Any, key: str = "", depth: int = 8) -> Any:
    """Hooks as JSON would give them, since front matter holds only strings. YAML's aliases can loop."""
    if isinstance(value, dict) and depth:
        return {name: _typed(item, name, depth - 1) for name, item in value.items()}
    if isinstance(value, list) and depth:
        return [_typed(item, "", depth - 1) for item in value]
    if key in ("async", "once"):
        return is_true(value)
    return float(value) if key == "timeout" and re.fullmatch(r"[0-9]+(\.[0-9]+)?", str(value)) else value
