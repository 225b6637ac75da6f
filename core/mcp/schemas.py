"""Makes any server's input schema one that the API accepts, since one bad schema fails every request."""

import json
import re
from typing import Any

from etabli.core.base import Json

DESCRIPTION_LIMIT = 4_000
COMBINATORS = ("allOf", "anyOf", "oneOf")
TYPES = ("string", "number", "integer", "boolean", "object", "array", "null")
PARAMETER_NAME = re.compile(r"[\w.-]{1,64}", re.ASCII)
ONE_SCHEMA = {"items", "additionalProperties", "not", "if", "then", "else", "contains", "propertyNames"}
SCHEMA_LISTS = {*COMBINATORS, "prefixItems"}
SCHEMA_MAPS = {"properties", "patternProperties", "$defs", "definitions"}
COUNTS = ("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties")
DROPPED = {"$schema", "$id", "id", "nullable"}
KINDS: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(ONE_SCHEMA, (dict, bool)),
    **dict.fromkeys(SCHEMA_MAPS, (dict,)),
    **dict.fromkeys((*SCHEMA_LISTS, "required", "enum", "examples"), (list,)),
    **dict.fromkeys(("title", "description", "format", "pattern", "$ref"), (str,)),
    **dict.fromkeys(
        ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"), (int, float)
    ),
    **dict.fromkeys(COUNTS, (int,)),
    **dict.fromkeys(("uniqueItems", "deprecated", "readOnly"), (bool,)),
}


def adapt_tool(tool: Json) -> Json:
    """A tool from a server's list, reduced to the fields that are used, each in a valid form."""
    schema = tool.get("inputSchema")
    schema, note = adapt(schema if isinstance(schema, dict) else {})
    description = str(tool.get("description") or tool.get("title") or "")[:DESCRIPTION_LIMIT]
    hints = tool["annotations"] if isinstance(tool.get("annotations"), dict) else {}
    return {
        "name": tool["name"],
        "description": f"{description}\n{note}".strip(),
        "inputSchema": schema,
        "annotations": {name: hints.get(name) is True for name in ("destructiveHint", "readOnlyHint")},
    }


def adapt(schema: Json) -> tuple[Json, str]:
    """An acceptable schema, and in words what it could not keep."""
    top = repaired(schema, schema)
    lost: Json = {key: top.pop(key) for key in COMBINATORS if key in top}
    properties = _parameters(top)
    for branch in (branch for branches in lost.values() for branch in branches if isinstance(branch, dict)):
        for name, parameter in _parameters(branch).items():
            known = properties.setdefault(name, parameter)
            if known != parameter:
                properties[name] = {"anyOf": [known, parameter]}
    if odd := [name for name in properties if not PARAMETER_NAME.fullmatch(name)]:
        lost["properties"] = {name: properties.pop(name) for name in odd}
        top["required"] = [name for name in top.get("required", ()) if name not in odd]
    if lost:
        top.pop("additionalProperties", None)
    note = f"The input must also satisfy: {json.dumps(lost, ensure_ascii=False)}" if lost else ""
    return top | {"type": "object", "properties": properties}, note


def _parameters(schema: Json) -> Json:
    """JSON Schema also lets `true` or `false` stand for a parameter's schema."""
    return {
        name: each if isinstance(each, dict) else {} for name, each in schema.get("properties", {}).items()
    }


def repaired(schema: Any, root: Json) -> Any:
    """The schema without the keywords that JSON Schema 2020-12 does not allow in that form."""
    if not isinstance(schema, dict):
        return schema if isinstance(schema, bool) else {}
    kept: Json = {}
    for key, value in schema.items():
        if not _usable(key, value, root):
            continue
        if key in ONE_SCHEMA:
            value = repaired(value, root)
        elif key in SCHEMA_LISTS:
            value = [repaired(item, root) for item in value]
        elif key in SCHEMA_MAPS:
            value = {name: repaired(item, root) for name, item in value.items()}
        elif key == "required":
            value = list(dict.fromkeys(name for name in value if isinstance(name, str)))
        kept[key] = value
    if schema.get("nullable") is True and kept.get("type") in TYPES[:-1]:  # OpenAPI's spelling
        kept["type"] = [kept["type"], "null"]
    return kept


def _usable(key: str, value: Any, root: Json) -> bool:
    if key in DROPPED or (key in KINDS and type(value) not in KINDS[key]):
        return False
    if key == "type":
        return bool(value) and all(name in TYPES for name in (value if isinstance(value, list) else [value]))
    if key in COUNTS:
        return bool(value >= 0)
    if key == "multipleOf":
        return bool(value > 0)
    if key == "pattern":
        return _compiles(value)
    if key == "$ref":
        return _is_local(value, root)
    return key not in SCHEMA_LISTS or bool(value)


def _compiles(pattern: str) -> bool:
    try:
        re.compile(pattern)
    except re.error, OverflowError:
        return False
    return True


def _is_local(reference: str, root: Json) -> bool:
    """Whether it points inside the schema. A validator would fetch any other reference, or fail."""
    start, *steps = reference.split("/")
    node: Any = root
    for step in steps:
        node = node.get(step) if isinstance(node, dict) else None
    return start == "#" and isinstance(node, dict)
