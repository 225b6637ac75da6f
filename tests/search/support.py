"""Glob and Grep over a real folder, without the engine."""

import dataclasses
import stat
from types import SimpleNamespace

from etabli.core.checkpoints.store import Entry
from etabli.core.policy.policy import Policy
from etabli.core.settings import Options, Settings
from etabli.core.tools.base import Call
from etabli.core.tools.glob import Glob
from etabli.core.tools.grep import Grep
from tests.support.context import tool_context


class Searcher:
    def __init__(self, root, workspace=None):
        self.root, self.events = root, []
        settings = Settings(root)
        policy = Policy(settings, Options(root, disallowed_tools=("Read(./private/**)",)))
        self.context = tool_context(root, SimpleNamespace(show=self.events.append, can_ask=True), policy)
        self.workspace = workspace or self.context.workspace
        self.context = dataclasses.replace(self.context, workspace=self.workspace)

    def draft(self, files):
        """None deletes."""
        draft = self.workspace.draft
        draft.acquire()
        for name, data in files.items():
            entry = None if data is None else Entry(stat.S_IFREG | 0o644, draft.store.put(data), len(data))
            draft.put({self.root / name: entry})

    def files(self, files):
        for name, data in files.items():
            if data is None:
                (self.root / name).unlink()
                continue
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_bytes(data.encode() if isinstance(data, str) else data)

    async def run(self, kind, arguments):
        tool = kind(self.context)
        return (await tool.run(Call("1", arguments, await tool.intent(arguments), None))).content

    def glob(self, pattern, **more):
        return self.run(Glob, {"pattern": pattern, **more})

    def grep(self, pattern, output_mode="content", **more):
        return self.run(Grep, {"pattern": pattern, "output_mode": output_mode, **more})
