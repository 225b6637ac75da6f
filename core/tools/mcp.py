"""A tool of an MCP server."""

import asyncio
import base64
import functools
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from etabli.core.base import EtabliError, Json, count
from etabli.core.checkpoints.endangered import mentioned
from etabli.core.intents import Action, Intent
from etabli.core.mcp.server import ListedTool, Server
from etabli.core.model.history import text_block
from etabli.core.protocol.events import CallOutput, Choose
from etabli.core.tools.base import Call, Result, Tool, ToolContext
from etabli.core.tools.support.images import image_block, without_damaged_chunks

TEXT_LIMIT = 75_000  # bytes: about 25,000 tokens in any script
IMAGE_LIMIT = 10


class McpTool(Tool):
    deferred = True
    automatic = False

    def __init__(self, context: ToolContext, server: Server, listed: ListedTool) -> None:
        super().__init__(context)
        self.name = listed.alias
        self.description = listed.description
        self.schema = listed.schema
        self._server = server
        self._listed = listed

    @property
    def other_names(self) -> list[str]:
        """What a model may call it: without the server, as the server spells it, or as all of that server."""
        prefix = self._server.prefix
        own = self._listed.name
        return [self.name.removeprefix(prefix), own, prefix + own, f"{prefix}*"]

    def validate(self, arguments: Json) -> Json:
        """The server checks its own schemas, which can hold anything, remote references included."""
        return arguments

    def subject(self, arguments: Json) -> str:
        texts = [value for value in arguments.values() if isinstance(value, str)]
        if texts:
            return texts[0]
        return ", ".join(f"{name}={_as_text(value)}" for name, value in arguments.items())[:200]

    async def intent(self, arguments: Json) -> Intent:
        details = tuple(
            (name, value if isinstance(value, str) else _as_text(value)) for name, value in arguments.items()
        )
        warnings = ["The server says that this tool may destroy data."] if self._listed.destructive else []
        if not self._listed.read_only:
            warnings.append("Undo covers only what it changes in the project's files.")
        reason = f"It calls {self._listed.name} on the MCP server {self._server.name}."
        read_only = self._listed.read_only
        needs_project = self._server.config.transport == "stdio" and not read_only
        return Intent(
            action=Action(reason, details, tuple(warnings), read_only=read_only, needs_project=needs_project)
        )

    async def endangered(self, call: Call) -> list[Path] | None:
        if self._listed.read_only:
            return None
        return list(await asyncio.to_thread(mentioned, call.arguments, self.workspace.root))

    async def run(self, call: Call) -> Result:
        def progress(text: str) -> None:
            self.context.client.show(CallOutput(call.id, text + "\n"))

        async def ask(text: str, labels: list[str], several: bool) -> tuple[str, ...] | None:
            options = tuple((label, "") for label in labels)
            return await self.context.client.ask(Choose(call.id, text, options, several))

        reply = await self._server.call(self._listed.name, call.arguments, progress, ask)
        return await asyncio.to_thread(_result, reply)


def _result(reply: Json) -> Result:
    parts = [part for part in _parts(reply) if isinstance(part, dict) or part.strip()]
    images = [part for part in parts if isinstance(part, dict)]
    text = "\n".join(part for part in parts if isinstance(part, str))
    summary = count(len(images), "image") if images else count(len(text.splitlines()), "line")
    if len(text.encode()) > TEXT_LIMIT or len(images) > IMAGE_LIMIT:
        parts = [_bounded(text), *images[:IMAGE_LIMIT]] if text else [*images[:IMAGE_LIMIT]]
    if len(images) > IMAGE_LIMIT:
        parts.append(f"[{len(images) - IMAGE_LIMIT} more images were left out.]")
    if reply.get("isError") and text:
        summary = text.strip().partition("\n")[0][:200]
    blocks = [text_block(part) if isinstance(part, str) else part for part in parts or ["(no output)"]]
    content = blocks if images else "\n".join(block["text"] for block in blocks)
    return Result(content, summary, reply.get("isError", False))


def _parts(reply: Json) -> Iterator[str | Json]:
    """Text, and image blocks."""
    content = reply.get("content", [])
    for block in content:
        item = block.get("resource", block)
        kind = item.get("mimeType", "unknown type")
        uri = item.get("uri", "")
        if "text" in item:
            yield f"[Resource {uri}]\n{item['text']}" if uri else item["text"]
        elif block["type"] == "resource_link":
            yield f"[Link to the resource {item['name']}: {uri}] {item.get('description', '')}"
        elif block["type"] == "image" or kind.startswith("image/"):
            yield _image(item.get("data") or item.get("blob", ""))
        else:
            yield f"[Left out: {uri or block['type']} ({kind}), which is neither text nor an image.]"
    if "structuredContent" in reply:
        structured = reply["structuredContent"]
        if not any(_repeats(block["text"], structured) for block in content if "text" in block):
            yield _as_text(structured)


def _repeats(text: str, structured: object) -> bool:
    """Servers are told to send structured content as text too; the model needs it once."""
    values = [structured]
    if isinstance(structured, dict) and len(structured) == 1:  # a plain value is sent wrapped in an object
        values += structured.values()
    try:
        return text in values or json.loads(text) in values
    except ValueError, RecursionError:
        return False


def _image(encoded: str) -> str | Json:
    try:
        return image_block(without_damaged_chunks(base64.b64decode(encoded)))
    except (EtabliError, OSError, ValueError) as error:
        return f"[Left out: an image that cannot be read: {error}]"


def _bounded(text: str) -> str:
    data = text.encode()
    if len(data) <= TEXT_LIMIT:
        return text
    with tempfile.NamedTemporaryFile(dir=_overflow_folder().name, suffix=".txt", delete=False) as file:
        file.write(data)
    head = data[:TEXT_LIMIT].decode(errors="ignore")
    return f"{head}\n[Cut after {TEXT_LIMIT:,} of {len(data):,} bytes. All of it is in {file.name}]"


@functools.cache
def _overflow_folder() -> tempfile.TemporaryDirectory[str]:
    """Only its owner can enter it, and it goes when etabli ends."""
    return tempfile.TemporaryDirectory(prefix="etabli-mcp-")


def _as_text(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
