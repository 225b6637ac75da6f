"""A conversation's records as the events that once showed them, and as Markdown."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from core.base import Json
from core.events import CallEnded, CallStarted, Event, Notice, ReplyStarted, TextGrew, ThinkingGrew, UserSpoke
from core.model.reply import FINISHED

EXPORTED_INPUT = {
    "old_string": "Old",
    "new_string": "New",
    "content": "Content",
    "plan": "Plan",
    "prompt": "Prompt",
}


def plain_text(content: str | list[Json]) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(block.get("text") or f"[{block.get('tool_name', block['type'])}]" for block in content)


def final_answer(records: Iterable[Json]) -> str:
    """What the model said after its last call, in one piece even if it was cut off on the way."""
    answer, unfinished = "", False
    for record in records:
        if record["kind"] == "reply":
            text = plain_text([block for block in record["content"] if block["type"] == "text"])
            calls = any(block["type"] == "tool_use" for block in record["content"])
            answer = "" if calls else answer + text if unfinished else text
            unfinished = record.get("stop") not in FINISHED
    return answer


def replay(records: Iterable[Json]) -> Iterator[Event]:
    calls: dict[str, Json] = {}
    children: dict[str, list[Event]] = {}  # a subagent's calls are saved before its own result
    for record in records:
        match record["kind"]:
            case "said":
                yield UserSpoke(record["typed"])
            case "notice":
                yield Notice(record["text"], record["severity"])
            case "reply":
                yield ReplyStarted()
                for block in record["content"]:
                    if block["type"] == "text":
                        yield TextGrew(block["text"])
                    elif block["type"] == "thinking" and block["thinking"]:
                        yield ThinkingGrew(block["thinking"])
                    elif block["type"] == "tool_use":
                        calls[block["id"]] = block
            case "result":
                call, parent = calls.pop(record["call"], {}), record.get("parent", "")
                tool, output = record.get("tool") or call.get("name", ""), plain_text(record["content"])
                subject, arguments = record.get("subject", ""), call.get("input", {})
                events = [
                    CallStarted(record["call"], tool, subject, arguments, parent, "typed" in record),
                    *children.pop(record["call"], ()),
                    CallEnded(record["call"], record["status"], record["summary"], output),
                ]
                if parent:
                    children.setdefault(parent, []).extend(events)
                else:
                    yield from events


def as_markdown(records: Iterable[Json]) -> str:
    parts = []
    for event in replay(records):
        match event:
            case UserSpoke(text):
                parts.append(f"## You\n\n{text}\n\n## etabli")
            case TextGrew(text):
                parts.append(text)
            case Notice(text):
                parts.append(f"> {text}")
            case CallStarted(tool=tool, subject=subject, arguments=arguments):
                parts += [f"**{tool}**", _fenced(subject)]
                for key, label in EXPORTED_INPUT.items():
                    parts += [f"{label}:", _fenced(str(arguments[key]))] if key in arguments else []
            case CallEnded(status=status, output=output):
                parts.append(f"*{status.capitalize()}:*\n\n{_fenced(output)}")
    return "\n\n".join(parts) + "\n"


def _fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text}\n{fence}"
