import asyncio
import contextlib
import os
import socket

import acp
import pytest

from etabli.core.settings import Options
from etabli.tui.acp.agent import Agent
from tests.support.editor import LONGEST_LINE, SCHEMA, Editor, validate
from tests.support.fake_api import FakeApi
from tests.support.git import commit


@pytest.fixture(autouse=True)
def node_tools():
    if not SCHEMA.exists() and not os.environ.get("CI"):
        pytest.skip("needs `npm ci` in tests/mcp/node")


@pytest.fixture
def shop(project):
    (project / "cart.py").write_text("def total():\n    return 1\n")
    commit(project)
    return project


@pytest.fixture
def serving(shop):
    """The agent in this process, behind a socket. Every message is checked against the schema at the end."""

    @contextlib.asynccontextmanager
    async def serve(script=(), capabilities=None, **options):
        ours, theirs = [
            await asyncio.open_connection(sock=s, limit=LONGEST_LINE) for s in socket.socketpair()
        ]
        agent = Agent(Options(shop, **options))
        listening = asyncio.create_task(acp.run_agent(agent, theirs[1], theirs[0]))
        editor = Editor(*ours)
        with FakeApi(script) as editor.api:
            try:
                await editor.call("initialize", protocolVersion=1, clientCapabilities=capabilities or {})
                yield editor
            finally:
                ours[1].close()
                await listening
                await agent.close()
                theirs[1].close()
        validate(editor.log)

    return serve
