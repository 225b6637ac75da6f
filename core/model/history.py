"""The messages as the model sees them, worked out from the conversation's records.

The same `apply` builds them live and on resume, so a resumed history is the very one that was sent.
"""

import json
import re

from etabli.core.base import Json

THINKING = ("thinking", "redacted_thinking")
OUR_TAG = re.compile(r"<(?=/?etabli\b)", re.IGNORECASE)
IMAGE_TOKENS = 1_600
NO_IMAGE = "[An image, which the server refused.]"


def text_block(text: str) -> Json:
    return {"type": "text", "text": text}


def reminder_block(text: str) -> Json:
    """From etabli, not the user. What it quotes, such as a command's output, cannot close the tag."""
    return text_block(f"<etabli>\n{OUR_TAG.sub('&lt;', text)}\n</etabli>")


def result_block(record: Json) -> Json:
    block = {"type": "tool_result", "tool_use_id": record["call"], "content": record["content"]}
    if record["status"] == "done":
        return block
    if isinstance(content := record["content"], list):  # the API refuses an error that holds anything else
        block["content"] = [
            each if each["type"] == "text" else text_block(f"[{each['type']} left out of this error]")
            for each in content
        ]
    return block | {"is_error": True}


def without(kind: str, messages: list[Json]) -> list[Json]:
    """With text for each image or summary, if that is the `kind`. Thinking always goes: a change voids it."""

    def replaced(block: Json) -> Json:
        if block["type"] == kind:
            return text_block(block["content"] if kind == "compaction" else NO_IMAGE)
        if block["type"] == "tool_result" and isinstance(block["content"], list):
            return block | {"content": list(map(replaced, block["content"]))}
        return block

    kept = []
    for message in messages:
        role = "user" if message["content"][0]["type"] == kind == "compaction" else message["role"]
        if content := [replaced(block) for block in message["content"] if block["type"] not in THINKING]:
            kept.append({"role": role, "content": content})
    return kept


def estimate_tokens(value: object) -> int:
    """About four bytes a token; an image costs by its area, not by its bytes."""
    if isinstance(value, list):
        return sum(map(estimate_tokens, value))
    if isinstance(value, dict) and value.get("type") == "image":
        return IMAGE_TOKENS
    if isinstance(value, dict) and "content" in value:
        return 8 + estimate_tokens(value["content"])
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return len(text.encode(errors="replace")) // 4


class MessageHistory:
    def __init__(self) -> None:
        self.system = ""
        self.tools: list[Json] = []
        self.messages: list[Json] = []
        self.open_calls: dict[str, int] = {}  # the calls without a result yet, and their place in the reply
        self.request: list[Json] = []  # what the user has said in the last turn
        self.earlier_requests: list[str] = []  # the user's messages before that, without attachments
        self._request_texts: list[str] = []
        self.state: Json = {}  # what other parts keep with the conversation
        self.reminded: Json = {}  # what the messages already say, until a compaction
        self.compacted_to = 0  # tokens, just after the last compaction
        self._measured = (0, 0)  # the last count of tokens, and how many messages it covered

    @property
    def tokens(self) -> int:
        tokens, covered = self._measured
        known = tokens or estimate_tokens([self.system, self.tools])
        return known + estimate_tokens(self.messages[covered:])

    @property
    def tokens_sent(self) -> int:
        return self._measured[0]

    def apply(self, record: Json) -> None:
        match record["kind"]:
            case "setup":
                self.system = record["system"]
                self.tools = record["tools"]
            case "said":
                self._add_said(record)
            case "news":
                self._user_content(record).extend(record["content"])
            case "reply":
                self._add_reply(record)
            case "result" if record["call"] in self.open_calls:
                self._add_result(record)
            case "compaction":
                # Copied, since a message may grow and its record must not.
                self.messages = [each | {"content": list(each["content"])} for each in record["messages"]]
                self.reminded = {}
                self._measured = (0, 0)
                self.compacted_to = self.tokens
            case "dropped":
                self.messages = without(record["blocks"], self.messages)
                self._measured = (0, 0)
            case "state" if isinstance(record["value"], dict):
                self.state[record["key"]] = self.state.get(record["key"], {}) | record["value"]
            case "state":
                self.state[record["key"]] = record["value"]
            case "told":
                self.reminded[record["key"]] = record["value"]

    def _user_content(self, record: Json) -> list[Json]:
        """A message that has been sent never grows: a record made after that stands `apart`."""
        if record.get("apart") or not self.messages or self.messages[-1]["role"] != "user":
            self.messages.append({"role": "user", "content": []})
        content: list[Json] = self.messages[-1]["content"]
        return content

    def user_texts(self) -> list[str]:
        return self.earlier_requests + self._request_texts

    def _add_said(self, record: Json) -> None:
        if "turn" in record:
            self.earlier_requests += self._request_texts
            self.request, self._request_texts = [], []
        self.request = [*self.request, *record["content"]]
        # Attachments come first, and the model can read those again.
        self._request_texts += (block["text"] for block in record["content"][-1:] if block["type"] == "text")
        self._user_content(record).extend(record["content"])

    def _add_reply(self, record: Json) -> None:
        self.messages.append({"role": "assistant", "content": record["content"]})
        calls = [block["id"] for block in record["content"] if block["type"] == "tool_use"]
        self.open_calls = {call_id: place for place, call_id in enumerate(calls)}
        # Where the server counts nothing our estimate is kept, or every step would go over all again.
        self._measured = (record.get("tokens") or self.tokens, len(self.messages))

    def _add_result(self, record: Json) -> None:
        place = self.open_calls.pop(record["call"])
        # Results arrive as they finish, and are sent in the order of their calls.
        position = place - sum(other < place for other in self.open_calls.values())
        self._user_content(record).insert(position, result_block(record))
