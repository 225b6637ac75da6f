"""An agent that edits and runs commands under real checkpoints, and exact pictures of a tree."""

import asyncio
import os
import stat

from etabli.core.changes.change import FileChange
from etabli.core.changes.write import write_file
from etabli.core.checkpoints import Checkpoints
from etabli.core.workspace.undo import open_draft


def picture(root, with_git=False):
    found = {}
    for folder, folders, files in os.walk(root):
        if not with_git and ".git" in folders:
            folders.remove(".git")
        for name in folders + files:
            path = os.path.join(folder, name)
            mode = os.lstat(path).st_mode
            content = os.readlink(path) if stat.S_ISLNK(mode) else None
            if stat.S_ISREG(mode):
                with open(path, "rb") as file:
                    content = file.read()
            found[os.path.relpath(path, root)] = (oct(mode), content)
    return found


async def shell(root, script, variables=()):
    process = await asyncio.create_subprocess_exec(
        "bash", "-c", script, cwd=root, env=os.environ | dict(variables)
    )
    await process.wait()


class Agent:
    def __init__(self, root, conversation="talk", shared=None):
        self.root, self.conversation = root, conversation
        self.shared = shared or Checkpoints(root, open_draft)
        self.checkpoints = self.shared.recorder()
        self.turn("first")

    async def close(self):
        await self.shared.close()

    def turn(self, name):
        self.checkpoints.begin_turn(self.conversation, name, f"Prompt {name}")

    def edit(self, name, data, reviewed=True):
        path = self.root / name
        self.checkpoints.record_edit(
            FileChange(path, path.read_bytes() if path.exists() else None, data), reviewed
        )
        write_file(path, data)

    async def run(self, script, also=(), label="./script"):
        async with self.checkpoints.around_command(label, [self.root / name for name in also]) as watch:
            await shell(self.root, script, watch.environment())
        return watch

    def undo(self, overwrite=False):
        history = self.checkpoints.history()
        return history.apply(history.undo(self.conversation), overwrite)

    def redo(self, overwrite=False):
        history = self.checkpoints.history()
        return history.apply(history.redo(self.conversation), overwrite)
