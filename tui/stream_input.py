"""`--input-format stream-json`: user messages and control requests on standard input."""

import asyncio
import base64
import json
import mimetypes
import sys
import tempfile
import threading
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from pathlib import Path
from typing import get_args

from etabli.core.base import EtabliError, Json, Mode
from etabli.core.protocol.operations import Connection, Interrupt, SetMode, Submit
from etabli.core.protocol.scripting import SetModel


async def messages(session: Connection, emit: Callable[[Json], None]) -> AsyncGenerator[Submit]:
    """Control requests are answered at once, even during a turn. Messages wait for theirs."""
    waiting: asyncio.Queue[Submit | Exception | None] = asyncio.Queue()

    async def read(images: Path) -> None:
        try:
            number = 0
            async for line in _lines():
                number += 1
                try:
                    match json.loads(line) if line.strip() else None:
                        case None | {"type": "keep_alive"}:
                            pass
                        case {"type": "control_request", "request_id": request_id, "request": dict(request)}:
                            response = await _control(session, request) | {"request_id": request_id}
                            emit({"type": "control_response", "response": response})
                        case {"type": "user", "message": {"content": content}}:
                            waiting.put_nowait(_submit(content, images))
                        case _:
                            raise ValueError('expected {"type": "user", "message": {"content": …}}')
                except ValueError as error:
                    raise EtabliError(f"Line {number} of the input cannot be used: {error}") from error
            waiting.put_nowait(None)
        except Exception as error:
            waiting.put_nowait(error)

    with tempfile.TemporaryDirectory(prefix="etabli-input-") as images:
        reader = asyncio.create_task(read(Path(images)))
        try:
            while message := await waiting.get():
                if isinstance(message, Exception):
                    raise message
                yield message
        finally:
            reader.cancel()


async def _lines() -> AsyncIterator[bytes]:
    loop = asyncio.get_running_loop()
    lines: asyncio.Queue[bytes] = asyncio.Queue()

    def read() -> None:
        # A reader of its own: the exit would wait for the lock of `sys.stdin`.
        with open(sys.stdin.fileno(), "rb", closefd=False) as stdin:
            for line in stdin:
                loop.call_soon_threadsafe(lines.put_nowait, line)
        loop.call_soon_threadsafe(lines.put_nowait, b"")

    threading.Thread(target=read, daemon=True).start()
    while line := await lines.get():
        yield line


def _submit(content: object, folder: Path) -> Submit:
    texts, images = [], []
    for block in content if isinstance(content, list) else [content]:
        match block:
            case str(text) | {"type": "text", "text": str(text)}:
                texts.append(text)
            case {"type": "image", "source": {"media_type": str(kind), "data": str(data)}}:
                suffix = mimetypes.guess_extension(kind)
                with tempfile.NamedTemporaryFile(suffix=suffix, dir=folder, delete=False) as file:
                    file.write(base64.b64decode(data))
                images.append(Path(file.name))
            case _:
                raise ValueError("a message may hold only text and base64 images")
    if not (images or "".join(texts).strip()):
        raise ValueError("the message is empty")
    return Submit("\n\n".join(texts), tuple(images))


async def _control(session: Connection, request: Json) -> Json:
    try:
        match request:
            case {"subtype": "initialize"}:
                if request.get("hooks") or request.get("agents"):  # ignoring a hook would skip a guard
                    raise EtabliError("etabli takes hooks and agents from its settings and files only.")
            case {"subtype": "interrupt"}:
                await session.request(Interrupt())
            case {"subtype": "set_model"}:
                await session.request(SetModel(str(request.get("model") or "")))
            case {"subtype": "set_permission_mode", "mode": mode} if mode in get_args(Mode):
                if mode == "bypassPermissions":
                    raise EtabliError("Only a flag can choose bypassPermissions.")
                await session.request(SetMode(mode))
            case _:
                raise EtabliError(f"etabli does not support this request: {request.get('subtype')}")
    except EtabliError as error:
        return {"subtype": "error", "error": str(error)}
    return {"subtype": "success", "response": {}}
