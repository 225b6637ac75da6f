"""A tool of an MCP server."""

from __future__ import annotations

import asyncio
import base64
import json
import tempfile
from collections.abc import Iterator

from core.base import EtabliError, Json, count
from core.catalog.server import Listed, Server
from core.disk import data_folder
from core.events import CallPrinted
from core.intents import Action, Intent
from core.tools.base import Call, Result, Tool, Workspace

TEXT_LIMIT = 75_000  # bytes: about 25,000 tokens in any script
IMAGE_LIMIT = 10


class McpTool(Tool):
    deferred = True

    def __init__(self, workspace: Workspace, server: Server, listed: Listed) -> None:
        super().__init__(workspace)
        self.name, self.description, self.schema = listed.alias, listed.description, listed.schema
        self._server = server
        self._listed = listed

    def subject(self, arguments: Json) -> str:
        return next((value for value in arguments.values() if isinstance(value, str)), "")

    async def intent(self, arguments: Json) -> Intent:
        details = tuple(
            (name, value if isinstance(value, str) else _as_text(value)) for name, value in arguments.items()
        )
        warnings = ("The server says that this tool may destroy data.",) if self._listed.destructive else ()
        reason = f"It calls {self._listed.name} on the MCP server {self._server.name}."
        return Intent(action=Action(reason, details, warnings))

    async def run(self, call: Call) -> Result:
        def progress(text: str) -> None:
            self.workspace.client.show(CallPrinted(call.id, text + "\n"))

        return await asyncio.to_thread(
            _result, await self._server.call(self._listed.name, call.arguments, progress)
        )


def _result(reply: Json) -> Result:
    parts = list(_parts(reply))
    images = [part for part in parts if isinstance(part, dict)]
    text = "\n".join(part for part in parts if isinstance(part, str) and part.strip())
    sizes = [count(len(text.splitlines()), "line")] * bool(text) + [count(len(images), "image")] * bool(
        images
    )
    text = _bounded(text)
    if len(images) > IMAGE_LIMIT:
        text += f"\n[Only the first {IMAGE_LIMIT} of {len(images)} images are shown.]"
    blocks = [{"type": "text", "text": text}] * bool(text) + images[:IMAGE_LIMIT]
    return Result(blocks if images else text or "(no output)", ", ".join(sizes), reply.get("isError", False))


def _parts(reply: Json) -> Iterator[str | Json]:
    """Text, and image blocks."""
    content = reply.get("content", [])
    for block in content:
        item = block.get("resource", block)
        kind, uri = item.get("mimeType", "unknown type"), item.get("uri", "")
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
    values = (
        [structured, *structured.values()]
        if isinstance(structured, dict) and len(structured) == 1
        else [structured]
    )
    try:
        return text in values or json.loads(text) in values
    except ValueError:
        return False


def _image(encoded: str) -> str | Json:
    from core.tools.read import image_block

    try:
        return image_block(base64.b64decode(encoded))
    except (EtabliError, OSError, ValueError) as error:
        return f"[Left out: an image that cannot be read: {error}]"


def _bounded(text: str) -> str:
    data = text.encode()
    if len(data) <= TEXT_LIMIT:
        return text
    with tempfile.NamedTemporaryFile(
        dir=data_folder("output"), prefix="mcp-", suffix=".txt", delete=False
    ) as file:
        file.write(data)
    head = data[:TEXT_LIMIT].decode(errors="ignore")
    return f"{head}\n[Cut after {TEXT_LIMIT:,} of {len(data):,} bytes. All of it is in {file.name}]"


def _as_text(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
