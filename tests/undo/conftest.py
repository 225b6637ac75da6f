import os

import pytest

from etabli.core.checkpoints import hints
from tests.undo.support import Agent


@pytest.fixture(autouse=True)
def usual_umask():
    """These tests name modes, which must not depend on the caller or on an earlier test."""
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.fixture
async def start():
    """Starts an agent in a folder, as a new process would."""
    agents = []

    def started(root, conversation="talk"):
        agents.append(Agent(root, conversation))
        return agents[-1]

    yield started
    for agent in agents:
        await agent.close()


@pytest.fixture
def agent(project, start):
    return start(project)


@pytest.fixture(params=["hinted", "full scans"])
def scanning(request, monkeypatch):
    if request.param == "full scans":
        monkeypatch.setattr(hints, "_LOCAL", set())
