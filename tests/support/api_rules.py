"""What the real Messages API refuses, so that the fake one can refuse it too."""

import hashlib
import json
import re

THINKING = ("thinking", "redacted_thinking")
FIELDS = {"model", "max_tokens", "messages", "system", "tools", "stream"}
FIELDS |= {"thinking", "output_config", "cache_control"}


class Refused(Exception):
    pass


def require(condition, message):
    if not condition:
        raise Refused(message)


def blocks(message):
    content = message["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def nested(block):
    return blocks(block) if block["type"] == "tool_result" and "content" in block else []


def unmarked(block):
    return {name: value for name, value in block.items() if name != "cache_control"}


class Prefix:
    """A running digest of all that a thinking signature is bound to."""

    def __init__(self, body):
        self.tools = {tool["name"]: tool for tool in body.get("tools", [])}
        self.digest = hashlib.sha256()
        self.last_thought = ""
        self.add(body.get("system"), [tool for tool in self.tools.values() if not tool.get("defer_loading")])

    def add(self, *values):
        self.digest.update(json.dumps(values, sort_keys=True).encode())

    def sign(self, thinking):
        digest = self.digest.copy()
        digest.update(thinking.encode())
        return f"{digest.hexdigest()[:24]}.{self.last_thought}"

    def take(self, message):
        for block in blocks(message):
            if block["type"] == "thinking":
                own, earlier = self.sign(block["thinking"]).split(".")
                given, _, given_earlier = block["signature"].partition(".")
                # The oldest blocks may be dropped, but not one in the middle.
                bound = given == own and earlier in ("", given_earlier)
                require(bound, "Invalid `signature` in `thinking` block: bound to a different conversation")
        for block in blocks(message):
            if block["type"] == "thinking":
                self.last_thought = block["signature"].partition(".")[0]
            elif block["type"] not in THINKING:
                loaded = [self.tools[b["tool_name"]] for b in nested(block) if b["type"] == "tool_reference"]
                self.add(message["role"], unmarked(block), loaded)


def check(body, betas="", paused=False):
    """Raise `Refused`, or return the prefix that the reply's thinking is signed with."""
    allowed = FIELDS | ({"compaction"} if "compact-2026-09-04" in betas else set())
    require(set(body) <= allowed, f"{set(body) - allowed}: Extra inputs are not permitted")
    require(body.get("max_tokens", 0) > 0, "max_tokens: Field required")
    check_tools(body.get("tools", []))
    messages = body["messages"]
    require(messages, "messages: at least one message is required")
    ends_well = messages[-1]["role"] == "user" or paused or "compaction" in body
    require(ends_well, "This model does not support assistant message prefill")
    require(json.dumps(body).count('"cache_control":') <= 4, "A maximum of 4 blocks with cache_control")
    prefix, calls, used = Prefix(body), [], set()
    for index, message in enumerate(messages):
        content = blocks(message)
        require(content, f"messages.{index}: all messages must have non-empty content")
        results = [block["tool_use_id"] for block in content if block["type"] == "tool_result"]
        require(sorted(results) == sorted(calls), f"messages.{index}: `tool_use` ids without `tool_result`")
        first = all(block["type"] == "tool_result" for block in content[: len(results)])
        require(first, f"messages.{index}: `tool_result` blocks must come first")
        calls = [block["id"] for block in content if block["type"] == "tool_use"]
        require(not used & set(calls), f"messages.{index}: `tool_use` ids must be unique")
        used |= set(calls)
        for block in content:
            check_block(block, prefix.tools)
            if block["type"] == "compaction":
                require(index == 0 and "compact-2026-09-04" in betas, "compaction block out of place")
        prefix.take(message)
    require(not calls, "`tool_use` ids without `tool_result`")
    return prefix


def check_tools(tools):
    require(len({tool["name"] for tool in tools}) == len(tools), "tools: Tool names must be unique")
    require(not tools or not all(tool.get("defer_loading") for tool in tools), "tools: all are deferred")
    for tool in tools:
        require(re.fullmatch(r"[a-zA-Z0-9_-]{1,128}", tool["name"]), f"tools: bad name {tool['name']!r}")
        if tool.get("type", "").startswith("web_search_"):
            require(not {"allowed_domains", "blocked_domains"} <= set(tool), "tools: one domain list only")
            continue
        schema = tool["input_schema"]
        require(schema.get("type") == "object", "tools: input_schema must be of type object")
        require(not {"oneOf", "anyOf", "allOf"} & set(schema), "tools: no oneOf, allOf or anyOf at the top")
        require(not (tool.get("defer_loading") and "cache_control" in tool), "tools: deferred and cached")


def check_block(block, tools):
    if block["type"] == "text":
        require(block["text"].strip(), "text content blocks must contain non-whitespace text")
    elif block["type"] == "tool_use":
        require(isinstance(block["input"], dict), "tool_use.input: Input should be a valid dictionary")
        require(re.fullmatch(r"[a-zA-Z0-9_-]+", block["id"]), "tool_use.id: should match pattern")
    elif block["type"] == "tool_reference":
        require(block["tool_name"] in tools, f"Tool reference {block['tool_name']!r} not found")
    elif block["type"] == "image":
        kinds = ("image/jpeg", "image/png", "image/gif", "image/webp")
        require(block["source"]["media_type"] in kinds, "image: unsupported media type")
        require(len(block["source"]["data"]) <= 10 * 2**20, "image exceeds 10 MB maximum")
    kinds = {inner["type"] for inner in nested(block)}
    require("tool_reference" not in kinds or len(kinds) == 1, "tool_reference cannot be mixed with text")
    require(
        not block.get("is_error") or kinds <= {"text"},
        "all content must be type `text` if `is_error` is true",
    )
    for inner in nested(block):
        check_block(inner, tools)
