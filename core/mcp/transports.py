"""The ways to reach an MCP server: a child process, streamable HTTP, or the older SSE."""

import asyncio
import os
import shutil
import tempfile
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, contextmanager
from pathlib import Path
from typing import Any

import httpx2
from mcp.client.sse import sse_client
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from etabli.core.base import EtabliError, Json
from etabli.core.mcp.http import MESSAGE_BYTES, http_client, tls_context
from etabli.core.mcp.oauth import authenticator
from etabli.core.mcp.sdk import on_oversized_line
from etabli.core.mcp.server import OpenUrl, Server
from etabli.core.shell.running.process import environment

CLOSED = "the connection closed"
# The SDK ends a server's process group only if the server itself fails to exit. This ends the group
# whenever the server ends, and soon after the lifeline closes, which it does even if etabli is killed.
# A word on the lifeline asks the group to end at once.
SUPERVISOR = """
lifeline=$1; shift
(
  trap '' TERM
  exec 3<>"$lifeline" <"$lifeline" 3>&-  # with no writer, as when etabli is already gone, opening would block
  read -r hurry; rm -f "$lifeline"
  [ "$hurry" ] && kill -s TERM 0; sleep 1; kill -s KILL 0
) >/dev/null 2>&1 &
(exec "$@"); echo "exited with status $?" >&2; kill -s KILL 0
"""
Lost = Callable[[str], None]  # takes the reason


def open_transport(
    server: Server, entry: Json, open_url: OpenUrl | None, lost: Lost
) -> AbstractAsyncContextManager[Any]:
    if server.config.transport == "stdio":
        return _child(server, entry, lost)
    return _remote(server, entry, open_url)


@asynccontextmanager
async def _child(server: Server, entry: Json, lost: Lost) -> AsyncIterator[Any]:
    root = server.config.folder or server.settings.root
    env = environment(server.settings) | {"CLAUDE_PROJECT_DIR": str(root)} | _strings(entry.get("env", {}))
    command = os.path.expanduser(entry["command"])
    folder = root / os.path.expanduser(entry.get("cwd", ""))
    if not folder.is_dir():
        raise EtabliError(f"the folder {folder} does not exist")
    if not shutil.which(folder / command if "/" in command else command, path=env.get("PATH")):
        advice = '; its arguments belong in "args"' if " " in command else ""
        raise EtabliError(f"the command {command} was not found{advice}")
    on_oversized_line.set(lost)
    async with AsyncExitStack() as stack:
        lifeline, descriptor = stack.enter_context(_lifeline())
        arguments = ["-c", SUPERVISOR, "etabli-mcp", lifeline, command, *map(str, entry.get("args", []))]
        parameters = StdioServerParameters(command="/bin/sh", args=arguments, env=env, cwd=folder)
        with open(stack.enter_context(_log_pipe(server, lost)), "w") as log:
            async with server.spawning:
                streams = await stack.enter_async_context(stdio_client(parameters, errlog=log))
        try:
            yield streams
        finally:
            if (
                server.state == "starting" and not server.tools
            ):  # it has no work to finish, and may not be reading
                os.write(descriptor, b"hurry\n")


@contextmanager
def _lifeline() -> Iterator[tuple[str, int]]:
    """A pipe that only etabli holds open for writing. Named, since the SDK passes on no descriptor."""
    path = Path(tempfile.gettempdir(), f"etabli-mcp-{os.urandom(8).hex()}")
    os.mkfifo(path, 0o600)
    descriptor = os.open(path, os.O_RDWR)
    try:
        yield str(path), descriptor
    finally:
        path.unlink(missing_ok=True)
        os.close(descriptor)


@contextmanager
def _log_pipe(server: Server, lost: Lost) -> Iterator[int]:
    """The end to write to, for the caller to close. What comes through goes to the server's log."""
    loop = asyncio.get_running_loop()
    reading, writing = os.pipe()

    def read_log() -> None:
        if data := os.read(reading, 65_536):
            server.record(data)
        else:  # the supervisor holds the pipe for as long as the server lives
            loop.remove_reader(reading)
            lost(CLOSED)

    loop.add_reader(reading, read_log)
    try:
        yield writing
    finally:
        loop.remove_reader(reading)
        os.close(reading)


@asynccontextmanager
async def _remote(server: Server, entry: Json, open_url: OpenUrl | None) -> AsyncIterator[Any]:
    url = entry["url"]
    headers = _strings(entry.get("headers", {}))
    async with server.spawning:  # in turn, so that only the first server loads it
        await asyncio.to_thread(tls_context)
    has_token = "authorization" in map(str.lower, headers)
    auth = None if has_token else await authenticator(url, entry.get("oauth", {}), open_url)
    if server.config.transport == "sse":
        async with sse_client(
            url, headers, auth=auth, httpx_client_factory=http_client, max_sse_event_size=MESSAGE_BYTES
        ) as streams:
            yield streams
        return

    async def log_refusal(response: httpx2.Response) -> None:
        """The SDK's own error does not say which status it was."""
        if response.request.method == "POST" and not response.is_success:
            server.record(f"HTTP {response.status_code} {response.reason_phrase}\n".encode())

    client = http_client(
        headers=headers,
        auth=auth,
        timeout=httpx2.Timeout(30, read=None),  # calls have their own limit
        event_hooks={"response": [log_refusal]},
    )
    async with (
        client,
        streamable_http_client(
            url, http_client=client, max_sse_event_size=MESSAGE_BYTES, keep_open_on_network_error=True
        ) as streams,
    ):
        yield streams


def _strings(values: Json) -> dict[str, str]:
    return {name: str(value) for name, value in values.items()}
