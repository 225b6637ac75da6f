"""A workspace with real commands on its mount, and no session."""

import os
import stat
import subprocess
from pathlib import Path

from etabli.core.workspace import editing
from etabli.core.workspace.workspace import Workspace


def tree(root):
    """Every file, link and folder below `root`, but git's own."""
    found = {}
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if name != ".git"]
        for path in (Path(folder, name) for name in folders + names):
            mode = path.lstat().st_mode
            content = (
                os.readlink(path) if stat.S_ISLNK(mode) else None if path.is_dir() else path.read_bytes()
            )
            found[str(path.relative_to(root))] = (oct(mode), content)
    return found


def save(path, content):
    """As editors do: a new file that takes the old one's place."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(".saving")
    temporary.write_bytes(content.encode() if isinstance(content, str) else content)
    if path.exists():
        temporary.chmod(stat.S_IMODE(path.stat().st_mode))
    temporary.replace(path)


def lines(count=12, **changed):
    return "".join(f"{changed.get(f'_{n}', f'line {n}')}\n" for n in range(1, count + 1))


class Bench:
    def __init__(self, root, guard=lambda path: "", checkpoints=None):
        self.root = root
        self.workspace = Workspace(root, guard, checkpoints=checkpoints)
        self.workspace.open("one")

    @property
    def draft(self):
        return self.workspace.draft

    def reopen(self):
        self.workspace.close()
        self.workspace.open("one")

    def edit(self, name, old, new):
        def propose(before):
            assert before is None or old.encode() in before
            return new.encode() if before is None else before.replace(old.encode(), new.encode(), 1)

        return editing.edit(self.workspace, self.root / name, propose, rewrites=False, record=None)

    def start(self, script, origin="unasked"):
        self.draft.begin_command(origin)
        command = [*self.draft.mount.wrapper(self.root), "/bin/sh", "-ec", script]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def run(self, script, origin="unasked"):
        with self.start(script, origin) as process:
            output = process.communicate()[0]
        self.draft.end_command()
        assert process.returncode == 0, script
        return output

    def read(self, name):
        data = self.workspace.load(self.root / name)
        return data if data is None else data.decode()

    def listed(self):
        return {
            self.workspace.name(change.path)
            + "/" * bool(change.files)
            + " " * bool(change.hold)
            + change.hold
            for change in self.draft.changes()
        }

    def change(self, name):
        return next(change for change in self.draft.changes() if change.path == self.root / name)

    def accept(self):
        self.workspace.land([change for change in self.draft.changes() if not change.hold])

    def discard(self):
        self.workspace.drop(self.draft.changes())
