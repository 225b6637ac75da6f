"""Elicitation: during a call, a server has the user fill in a form. It is asked field by field."""

from __future__ import annotations

import contextlib
import json
from typing import Any

from jsonschema import Draft202012Validator

from core.base import Json
from core.catalog.schemas import adapt
from core.catalog.server import Ask

MOST_FIELDS = 30
DECLINE = "Decline the request"
SKIP = "Leave it out"
SEND = "Accept and send"


class _Refused(Exception):
    """Its text is the protocol's word for how the user refused."""


async def fill(ask: Ask, heading: str, form: Json) -> Json:
    """The answer for the server. Nothing is sent until the user has seen all of it and accepted."""
    fields = adapt(form)[0]["properties"]
    if len(fields) > MOST_FIELDS:
        return {"action": "cancel"}
    content: Json = {}
    try:
        for name, field in fields.items():
            text = f"{heading}\n\n{field.get('title', name)}\n{field.get('description', '')}".strip()
            value = await _value(ask, text, field, name in form.get("required", ()))
            if value is not None:
                content[name] = value
        review = "\n".join(f"{name}: {_label(value)}" for name, value in content.items())
        # Declining is listed first, so that Enter alone never accepts.
        if await _answer(ask, f"{heading}\n\n{review}".strip(), [DECLINE, SEND]) != (SEND,):
            raise _Refused("decline")
    except _Refused as refusal:
        return {"action": str(refusal)}
    return {"action": "accept", "content": content}


async def _value(ask: Ask, text: str, field: Json, required: bool) -> Any:
    """Asks until the value suits the field. None leaves it out."""
    several = field.get("type") == "array"
    offered = _choices(field.get("items") if several else field)
    choices = offered if several else _default(field, offered) | offered
    if several and field.get("default"):
        text += f"\nSuggested: {_label(field['default'])}"
    elif not offered:
        text += "\nAnswer in your own words."
    labels = [*choices, *([] if required else [SKIP]), DECLINE]
    problem = ""
    while (answer := await _answer(ask, text + problem, labels, several)) != (SKIP,) or required:
        values = [choices[label] if label in choices else _typed(label, field) for label in answer]
        value = values if several else values[0]
        error = next(Draft202012Validator(field).iter_errors(value), None)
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
    if field.get("type") == "boolean":
        return {_label(value): value for value in (False, True)}
    branches = [*field.get("oneOf", ()), *field.get("anyOf", ())]
    titled = [each for each in branches if isinstance(each, dict) and "const" in each]
    choices = {each.get("title", _label(each["const"])): each["const"] for each in titled}
    return choices or {_label(value): value for value in field.get("enum", ())}


def _default(field: Json, offered: Json) -> Json:
    """The server's suggestion, under the label that it has among the choices, if any."""
    default = field.get("default")
    if default in (None, ""):
        return {}
    return {next((label for label, value in offered.items() if value == default), _label(default)): default}


def _typed(words: str, field: Json) -> Any:
    if field.get("type") in ("number", "integer"):
        with contextlib.suppress(ValueError):
            return json.loads(words, parse_constant=str)
    return words


def _label(value: Any) -> str:
    if isinstance(value, bool):
        return "Yes" if value else "No"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
