"""The process around the agent: its standard streams, its signals and its end."""

import asyncio
import contextlib
import gc
import os
import signal
from typing import cast

import acp
from acp.core import AgentSideConnection

from etabli.core.settings import Options
from etabli.tui.acp.agent import Agent

READ_BUFFER = 2**24  # a longer message is read in pieces
LAST_WRITE_SECONDS = 2


async def serve(options: Options) -> None:
    reader, writer = await acp.stdio_streams(READ_BUFFER)
    # Those are copies. From here on no library or child process can write into the protocol, or read it.
    os.dup2(2, 1)
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    gc.freeze()
    agent = Agent(options)
    connection = AgentSideConnection(cast("acp.Agent", agent), writer, reader, listening=False)
    loop = asyncio.get_running_loop()
    listening = asyncio.create_task(connection.listen())
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        loop.add_signal_handler(number, listening.cancel)
    try:
        with contextlib.suppress(asyncio.CancelledError):
            await listening
    finally:
        loop.call_later(LAST_WRITE_SECONDS, _stop_writing, writer)
        await connection.close()
        await agent.close()
        writer.close()
        with contextlib.suppress(OSError):
            await writer.wait_closed()


def _stop_writing(writer: asyncio.StreamWriter) -> None:
    """An editor that has stopped reading must not keep the process, and its drafts, for ever."""
    if writer.transport.get_write_buffer_size():
        writer.transport.abort()
