"""Checks a call's input against its schema, taking any spelling that can mean only one thing."""

import contextlib
import json
import re
from collections.abc import Iterator

lazy import jsonschema

from etabli.core.base import EtabliError, Json

# Other common names for a parameter. One counts only where the tool has no parameter of that name.
SYNONYMS = {
    "file_path": "path file file_name target_file absolute_path notebook_path",
    "notebook_path": "file_path path",
    "path": "file_path directory dir folder",
    "old_string": "old_str old_text old",
    "new_string": "new_str new_text new",
    "content": "contents file_text text",
    "new_source": "source content",
    "pattern": "regex query glob glob_pattern",
    "glob": "include",
    "type": "file_type",
    "offset": "start_line",
    "view_range": "line_range",
    "head_limit": "limit max_results",
    "max_results": "limit",
    "-A": "after after_context context_after",
    "-B": "before before_context context_before",
    "-C": "context context_lines",
    "-i": "ignore_case case_insensitive",
    "-n": "line_number line_numbers",
    "-F": "literal fixed_strings",
    "include_ignored": "no_ignore",
    "command": "cmd",
    "timeout": "timeout_ms",
    "run_in_background": "background is_background",
    "bash_id": "shell_id task_id id",
    "shell_id": "bash_id task_id id",
    "skill": "name skill_name",
    "args": "arguments",
}
# These only describe a call, so it means the same without them.
LABELS = ("description", "explanation", "activeform", "header", "priority", "id")
MOST_PROBLEMS = 5


def checked(tool: str, schema: Json, arguments: Json) -> tuple[Json, list[str]]:
    """The input as the schema spells it, and the names of the labels that were dropped."""
    reader = _Reader()
    arguments = reader.members(arguments, schema, "")
    problems = [*reader.problems, *_schema_problems(schema, arguments)]
    if problems:
        raise EtabliError(f"Invalid input for {tool}. " + "; ".join(problems[:MOST_PROBLEMS]))
    return arguments, list(dict.fromkeys(reader.dropped))


def _schema_problems(schema: Json, arguments: Json) -> Iterator[str]:
    for error in jsonschema.Draft202012Validator(schema).iter_errors(arguments):
        yield f"{'.'.join(map(str, error.path)) or 'input'}: {error.message[:200]}"


class _Reader:
    def __init__(self) -> None:
        self.problems: list[str] = []
        self.dropped: list[str] = []

    def members(self, given: Json, schema: Json, place: str) -> Json:
        properties = schema["properties"]
        members: Json = {}
        for spelling, value in given.items():
            name = spelling if spelling in properties else _meant(spelling, properties)
            if value is None and name not in schema.get("required", ()):
                continue
            if name is not None:
                value = self._value(value, properties[name], f"{place}{name}.")
                if members.setdefault(name, value) != value:
                    self.problems.append(f"{place}{name} is given twice, under two names, and they differ")
            elif _folded(spelling) in LABELS:
                self.dropped.append(spelling)
            else:
                known = ", ".join(properties) or "none"
                self.problems.append(f"there is no parameter {place + spelling[:80]!r} (there are: {known})")
        return members

    def _value(self, value: object, schema: Json, place: str) -> object:
        kind = schema.get("type")
        if isinstance(value, str) and kind not in (None, "string"):  # "5", "true", or an encoded list
            with contextlib.suppress(ValueError, RecursionError):
                value = json.loads(value.lower() if kind == "boolean" else value, parse_constant=str)
        match kind, value:
            case "integer", float(number) if number.is_integer():
                return int(number)
            case "boolean", 0 | 1:
                return bool(value)
            case "string", int(number) if not isinstance(number, bool):
                return str(number)
            case "string", str(text) if "enum" in schema:
                begun = [choice for choice in schema["enum"] if _folded(choice).startswith(_folded(text))]
                return begun[0] if len(begun) == 1 else text
            case "string", [str(only)]:
                return self._value(only, schema, place)
            case "array", list(items):
                return [self._value(item, schema.get("items", {}), place) for item in items]
            case "array", dict() | str():
                return [self._value(value, schema.get("items", {}), place)]
            case "object", dict(members) if "properties" in schema:
                return self.members(members, schema, place)
            case "object", str(text) if len(schema.get("required", ())) == 1:
                return {schema["required"][0]: text}
        return value


def _meant(spelling: str, properties: Json) -> str | None:
    wanted = _folded(spelling)
    names = [name for name in properties if _folded(name) == wanted] or [
        name for name in properties if wanted in map(_folded, SYNONYMS.get(name, "").split())
    ]
    return names[0] if len(names) == 1 else None


def _folded(name: str) -> str:
    """Without case, dashes and underscores. A single letter keeps its case: to grep, -c is not -C."""
    bare = re.sub(r"[-_ ]", "", name)
    return bare.lower() if len(bare) > 1 else bare
