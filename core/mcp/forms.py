"""Elicitation: during a call, a server has the user fill in a form. It is asked field by field."""

import contextlib
import json
from typing import Any

from jsonschema import Draft202012Validator

from etabli.core.base import Json
from etabli.core.mcp.schemas import repaired
from etabli.core.mcp.server import Ask

MOST_FIELDS = 30
TYPE = "Type an answer"
SKIP = "Leave it out"
DECLINE = "Decline the request"
SEND = "Accept and send"


class _Refused(Exception):
    """Its text is the protocol's word for how the user refused."""


async def fill(ask: Ask, heading: str, form: Json) -> Json:
    """The answer for the server. Nothing is sent until the user has seen all of it and accepted."""
    form = repaired(form, root={})  # with no root, references are dropped: a form is flat
    fields = form.get("properties", {})
    if len(fields) > MOST_FIELDS:
        return {"action": "cancel"}
    content: Json = {}
    try:
        for name, schema in fields.items():
            field = {"title": name} | (schema if isinstance(schema, dict) else {})
            value = await _value(ask, heading, field, name in form.get("required", ()))
            if value is not None:
                content[name] = value
        review = "\n".join(f"{name}: {_label(value)}" for name, value in content.items())
        # Declining is listed first, so that Enter alone never accepts.
        if await _answer(ask, f"{heading}\n\n{review}".strip(), [DECLINE, SEND]) != (SEND,):
            raise _Refused("decline")
    except _Refused as refusal:
        return {"action": str(refusal)}
    return {"action": "accept", "content": content}


async def _value(ask: Ask, heading: str, field: Json, required: bool) -> Any:
    """Asks until the value suits the field. None leaves it out."""
    text = f"{heading}\n\n{field['title']}\n{field.get('description', '')}".strip()
    several = field.get("type") == "array"
    offered = _choices(field.get("items") if several else field)
    choices = offered if several else _default(field, offered) | offered
    if several and field.get("default"):
        text += f"\nSuggested: {_label(field['default'])}"
    labels = [*choices, *([] if offered else [TYPE]), *([] if required else [SKIP]), DECLINE]
    validator = Draft202012Validator(field, format_checker=Draft202012Validator.FORMAT_CHECKER)
    problem = ""
    while (answer := await _answer(ask, text + problem, labels, several)) != (SKIP,) or required:
        if answer == (TYPE,):  # asked apart, so that a typed 2 is not taken for the second option
            answer = await ask(field["title"], [], False) or ()
        if not answer:
            continue
        values = [choices[label] if label in choices else _typed(label, field) for label in answer]
        value = values if several else values[0]
        error = next(validator.iter_errors(value), None)
        if error is None:
            return value
        problem = f"\n\n{error.message}."
    return None


async def _answer(ask: Ask, text: str, labels: list[str], several: bool = False) -> tuple[str, ...]:
    answer = await ask(text, labels, several)
    if not answer:
        raise _Refused("cancel")
    if DECLINE in answer:
        raise _Refused("decline")
    return answer


def _choices(field: Any) -> Json:
    """The values that it allows, by label. None are listed if it takes any text or number."""
    if not isinstance(field, dict):
        return {}
    values = [False, True] if field.get("type") == "boolean" else field.get("enum", [])
    titles = field.get("enumNames")  # the protocol's older way to title them
    if not isinstance(titles, list) or len(titles) != len(values):
        titles = values
    branches = [*field.get("oneOf", ()), *field.get("anyOf", ())]
    constants = [each for each in branches if isinstance(each, dict) and "const" in each]
    titled = [(each.get("title", each["const"]), each["const"]) for each in constants]
    choices: Json = {}
    for title, value in titled or zip(titles, values, strict=True):
        label = _label(title)
        is_taken = label in choices or label in (TYPE, SKIP, DECLINE)
        choices[f"{label} ({_label(value)})" if is_taken else label] = value
    return choices


def _default(field: Json, offered: Json) -> Json:
    """The server's suggestion, under the label that it has among the choices, if any."""
    default = field.get("default")
    if default in (None, ""):
        return {}
    return {next((label for label, value in offered.items() if value == default), _label(default)): default}


def _typed(words: str, field: Json) -> Any:
    """Words stay words if the field takes them. Otherwise they may spell a number."""
    if field.get("type") != "string" and not Draft202012Validator(field).is_valid(words):
        with contextlib.suppress(ValueError):
            value = json.loads(words)
            json.dumps(value, allow_nan=False)  # NaN and 1e999 would be sent as null
            return value
    return words


def _label(value: Any) -> str:
    if isinstance(value, bool):
        return "Yes" if value else "No"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
