import contextlib
import os
from pathlib import Path

import pytest

from etabli.core.mcp.config import ServerConfig
from etabli.core.mcp.servers import McpServers
from etabli.core.settings import Settings


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """However slow the machine, a server that will come up is waited for."""
    monkeypatch.setattr("etabli.core.mcp.servers.START_WAIT_SECONDS", 600)


@pytest.fixture
def connect(project):
    """`async with connect(entry) as server`: one server, once it has connected or failed."""

    @contextlib.asynccontextmanager
    async def connected(entry, open_url=None):
        servers = McpServers(Settings(project), may_ask=True)
        servers.connect({"s": ServerConfig("s", project / ".mcp.json", entry)}, open_url)
        try:
            await servers.servers["s"].settled.wait()
            yield servers.servers["s"]
        finally:
            await servers.close()

    return connected


@pytest.fixture
def node_programs():
    folder = Path(__file__).parent / "node/node_modules/.bin"
    if not folder.exists() and not os.environ.get("CI"):
        pytest.skip("needs `npm ci` in tests/mcp/node")
    return folder
