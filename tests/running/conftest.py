from dataclasses import replace

import pytest

from etabli.core.intents import Command, Intent
from etabli.core.tools.base import Call
from etabli.core.tools.bash import Bash
from tests.support.policy import Bench


class DraftBench(Bench):
    """Runs a command where and how it is told to, whatever the policy would decide."""

    def __init__(self, root, **options):
        super().__init__(root, trust=True, mount=True, **options)
        self.workspace = self.context.workspace

    async def run_as(self, level, command, runs_in="draft", **arguments):
        tool = Bash(self.context)
        intent = await tool.intent({"command": command})
        decision = self.policy.decide("Bash", {}, Intent(command=Command(command, self.root)))
        decision = replace(decision, confinement=level, runs_in=runs_in)
        self.workspace.draft.begin_command("unasked")
        try:
            return await tool.run(Call("call", arguments, intent, decision))
        finally:
            self.workspace.draft.end_command()

    async def work(self, command):
        return (await self.run_as("work", command)).content

    async def check(self, command):
        return (await self.run_as("check", command)).content

    @property
    def upper(self):
        return self.workspace.draft.mount.layers[0].upper


@pytest.fixture
async def open_draft():
    made = []
    yield lambda root, **options: made.append(DraftBench(root, **options)) or made[-1]
    for each in made:
        await each.shell.close()
        each.workspace.close()


@pytest.fixture
def draft(open_draft, project):
    return open_draft(project)
