"""One reply, put together from its stream at a cost linear in its size."""

import json
import uuid
from collections.abc import Callable

from etabli.core.base import Json
from etabli.core.protocol.events import Event, TextDelta, ThinkingDelta, ToolInputDelta

FINISHED = ("end_turn", "stop_sequence")


class Reply:
    def __init__(
        self,
        model: str,
        show: Callable[[Event], None],
        call_ids: set[str],
        on_event: Callable[[Json], None] | None = None,
    ) -> None:
        """`call_ids` are those in use, to which this reply's are added."""
        self.model = model
        self.id = ""
        self.stop_reason: str | None = None
        self.stop_details: Json = {}
        self.usage: Json = {}
        self.complete = False
        self.unreadable: dict[str, str] = {}  # by call id: why its input is not a JSON object
        self._show = show
        self._on_event = on_event
        self._call_ids = call_ids
        self._blocks: dict[int, Json] = {}
        self._pieces: dict[int, list[str]] = {}

    def take(self, event: Json) -> None:
        match event["type"]:
            case "content_block_delta":
                self._grow(event["index"], event["delta"])
            case "content_block_start":
                self._start(event["index"], event["content_block"])
            case "message_start":
                self.id = event["message"].get("id", "")
                self._count(event["message"])
            case "message_delta":
                self.stop_reason = event["delta"].get("stop_reason")
                self.stop_details = event["delta"].get("stop_details") or {}
                self._count(event)
            case "message_stop":
                self.complete = True
        if self._on_event:
            self._on_event(event)

    @property
    def text(self) -> str:
        return "".join(
            "".join(self._pieces[i]) for i, block in self._blocks.items() if block["type"] == "text"
        )

    @property
    def has_calls(self) -> bool:
        return any(block["type"] == "tool_use" for block in self._blocks.values())

    def content(self) -> list[Json]:
        """Every block as it came, empty thinking included, but for blank text, which the API refuses."""
        blocks = [self._finish(block, "".join(self._pieces[index])) for index, block in self._blocks.items()]
        return [block for block in blocks if block["type"] != "text" or block["text"].strip()]

    @property
    def tokens(self) -> int:
        """Estimated, of what has arrived."""
        return sum(len(piece) for pieces in self._pieces.values() for piece in pieces) // 4

    def billed(self) -> Json:
        """The output is counted only at the end, which a broken or interrupted reply never reaches."""
        if self.stop_reason or not self.usage:
            return self.usage
        return self.usage | {"output_tokens": max(self.usage.get("output_tokens", 0), self.tokens)}

    def _count(self, holder: Json) -> None:
        """Some servers end with a zero for what they counted at the start."""
        self.usage |= {name: value for name, value in (holder.get("usage") or {}).items() if value}

    def _start(self, index: int, block: Json) -> None:
        kind = block["type"]
        self._blocks[index] = block
        self._pieces[index] = []
        if kind == "tool_use":
            if not block.get("id") or block["id"] in self._call_ids:  # some servers give every call the same
                block["id"] = f"call_{uuid.uuid4().hex}"
            self._call_ids.add(block["id"])
            self._show(ToolInputDelta(block["id"], block["name"], ""))
        elif kind in ("text", "thinking") and block.get(kind):
            self._grow(index, {"type": f"{kind}_delta", kind: block[kind]})

    def _grow(self, index: int, delta: Json) -> None:
        block = self._blocks[index]
        pieces = self._pieces[index]
        match delta["type"]:
            case "text_delta":
                pieces.append(delta["text"])
                self._show(TextDelta(delta["text"]))
            case "thinking_delta":
                pieces.append(delta["thinking"])
                self._show(ThinkingDelta(delta["thinking"]))
            case "input_json_delta":
                pieces.append(delta["partial_json"])
                if block["type"] == "tool_use":
                    self._show(ToolInputDelta(block["id"], block["name"], delta["partial_json"]))
            case "citations_delta":
                block["citations"] = [*(block.get("citations") or ()), delta["citation"]]
            case "signature_delta" | "compaction_delta":
                block |= {name: value for name, value in delta.items() if name != "type"}

    def _finish(self, block: Json, grown: str) -> Json:
        if block["type"] in ("text", "thinking"):
            return block | {block["type"]: grown}
        if block["type"] != "tool_use" and not grown:
            return block
        whole = grown.strip() or block.get("input") or {}  # some servers send it with the block's start
        try:
            # NaN could not be sent back.
            arguments = json.loads(whole, parse_constant=str) if isinstance(whole, str) else whole
        except (ValueError, RecursionError) as error:
            arguments = error
        if isinstance(arguments, dict):
            return block | {"input": arguments}
        self.unreadable[block["id"]] = f"The input is not a JSON object ({str(arguments)[:200]})."
        return block | {"input": {}}
