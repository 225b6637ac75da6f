"""A conversation's records as the events that once showed them, and as Markdown."""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from etabli.core.base import EtabliError, Json
from etabli.core.model.reply import FINISHED
from etabli.core.protocol.events import (
    CallEnded,
    CallStarted,
    Event,
    Notice,
    ReplyStarted,
    TextDelta,
    ThinkingDelta,
    UserMessage,
)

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


def replay(records: Sequence[Json]) -> Iterator[Event]:
    """Results are saved as they finish, and shown in the order of their calls."""
    results = _Results(records)
    for record in records:
        match record["kind"]:
            case "said":
                yield UserMessage(record["typed"])
            case "notice":
                yield Notice(record["text"], record["severity"])
            case "reply":
                yield ReplyStarted()
                for block in record["content"]:
                    if block["type"] == "text":
                        yield TextDelta(block["text"])
                    elif block["type"] == "thinking" and block["thinking"]:
                        yield ThinkingDelta(block["thinking"])
                    elif block["type"] == "tool_use":
                        yield from results.of_call(block)
            case "result" if not record.get("parent"):
                yield from results.if_unshown(record)  # such as that of a `!command`


class _Results:
    """The results that are yet to be shown. Some servers use a call's id again, so each id has a queue."""

    def __init__(self, records: Sequence[Json]) -> None:
        self._by_call: defaultdict[str, deque[tuple[Json, list[Json]]]] = defaultdict(deque)
        children: defaultdict[str, list[Json]] = defaultdict(list)  # saved before their subagent's result
        for record in records:
            if record["kind"] == "result" and record.get("parent"):
                children[record["parent"]].append(record)
            elif record["kind"] == "result":
                self._by_call[record["call"]].append((record, children.pop(record["call"], [])))

    def of_call(self, call: Json) -> Iterator[Event]:
        if queue := self._by_call[call["id"]]:
            yield from _call_events(call, *queue.popleft())

    def if_unshown(self, result: Json) -> Iterator[Event]:
        queue = self._by_call[result["call"]]
        if queue and queue[0][0] is result:
            yield from _call_events({}, *queue.popleft())


def _call_events(call: Json, result: Json, children: Sequence[Json] = ()) -> Iterator[Event]:
    yield CallStarted(
        result["call"],
        result.get("tool") or call.get("name", ""),
        result.get("subject", ""),
        call.get("input", {}),
        parent=result.get("parent", ""),
        by_user="typed" in result,
    )
    for child in children:
        yield from _call_events({}, child)
    yield CallEnded(result["call"], result["status"], result["summary"], plain_text(result["content"]))


def as_markdown(records: Sequence[Json]) -> str:
    parts = []
    for event in replay(records):
        match event:
            case UserMessage(text):
                parts.append(f"## You\n\n{text}\n\n## etabli")
            case TextDelta(text):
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


def write_markdown(records: Sequence[Json], path: Path) -> None:
    text = as_markdown(records)
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise EtabliError(f"{path} exists already. Give another name: /export NAME.md") from None
    except OSError as error:
        raise EtabliError(f"{path} cannot be written: {error.strerror}.") from error


def _fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text}\n{fence}"
