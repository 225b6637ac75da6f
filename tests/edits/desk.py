"""The file tools over a real folder, without the engine."""

import asyncio
from types import SimpleNamespace

from etabli.core.intents import Intent
from etabli.core.policy.decision import Decision
from etabli.core.tools.base import Call
from etabli.core.tools.edit import Edit
from etabli.core.tools.read import Read
from etabli.core.tools.write import Write
from tests.support.context import tool_context


def numbered_file(lines, **changed):
    """`line 1`, `line 2`...; `_5="five"` replaces one."""
    return "".join(f"{changed.get(f'_{n}', f'line {n}')}\n" for n in range(1, lines + 1))


class Desk:
    def __init__(self, root):
        self.root, self.events = root, []
        self.context = tool_context(root, SimpleNamespace(show=self.events.append, can_ask=True))
        self.seen = self.context.workspace.reads

    def read(self, name, **range_):
        return Read(self.context).read(self.root / name, **range_).content

    def given(self, name, content):
        """A file that the model knows."""
        path, data = self.root / name, content.encode() if isinstance(content, str) else content
        path.write_bytes(data)
        self.seen.saw(path, data)
        return path

    def run(self, kind, **arguments):
        """An edit that lands at once."""
        tool = kind(self.context)
        call = Call("call", arguments, Intent(change=tool.path(arguments)), Decision("allow", "", "rule"))
        return asyncio.run(tool.run(call))

    def edit(self, name, old, new, **more):
        return self.run(Edit, file_path=name, old_string=old, new_string=new, **more)

    def write(self, name, content):
        return self.run(Write, file_path=name, content=content)
