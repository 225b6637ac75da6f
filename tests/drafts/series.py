"""Seeded series of edits, commands and saves, checked against the same steps run directly.

Run as a script, so that it can be started as another user: `series.py FOLDER FIRST_SEED LAST_SEED`.
"""

import os
import random
import shlex
import signal
import subprocess
import sys
from pathlib import Path

from etabli.core.workspace import landing
from tests.drafts.support import Bench, lines, save, tree

FILES = ("a.txt", "b c.txt", "src/d.txt", "src/é.txt", "src/deep/f.txt", "lib/g.txt", "lib/h.txt")


class Series:
    """The agent changes odd lines and the user even ones, so that every save can be merged."""

    def __init__(self, folder, seed):
        self.random = random.Random(seed)
        self.project, self.direct, self.users = (
            folder / f"{seed}-{name}" for name in ("project", "direct", "user")
        )
        for root in (self.project, self.direct, self.users):
            for name in FILES:
                save(root / name, lines())
        self.bench = Bench(self.project)
        self.shared = set(FILES)  # the user leaves alone what the agent has moved or deleted
        self.count = 0

    def play(self, steps=10):
        for _ in range(steps):
            self.count += 1
            self.random.choice([self.edit, self.command, self.command, self.save, self.bench.reopen])()

    def names(self, wanted=lambda path: path.is_file() and not path.is_symlink()):
        return sorted(name for name in tree(self.direct) if wanted(self.direct / name))

    def changed_line(self, root, name, index):
        text = (root / name).read_text().splitlines(keepends=True)
        return text[index], f"{text[index].rstrip()} {self.count}.\n"

    def edit(self):
        if self.shared:
            name = self.random.choice(sorted(self.shared))
            old, new = self.changed_line(self.direct, name, self.random.randrange(2, 12, 2))
            self.bench.edit(name, old, new)
            save(self.direct / name, (self.direct / name).read_text().replace(old, new, 1))

    def save(self):
        name = self.random.choice([*sorted(self.shared), f"mine{self.count}.txt"])
        index = self.random.randrange(1, 12, 2)
        for root in (self.project, self.direct, self.users):
            if name in self.shared:
                save(root / name, (root / name).read_text().replace(*self.changed_line(root, name, index), 1))
            else:
                save(root / name, "mine\n")

    def command(self):
        file = self.random.choice(self.names() or ["gone"])
        folder = self.random.choice(
            self.names(lambda path: path.is_dir() and not path.is_symlink()) or ["gone"]
        )
        one, within, new = shlex.quote(file), shlex.quote(folder), f"new{self.count}"
        script, taken = self.random.choice(
            [
                (f"sed -i '1s/$/ {self.count}./' {one}", None),
                (f"chmod 755 {one}", None),
                (f"touch {one}", None),
                (f"mkdir -p {within}/{new}/empty; echo new > {new}", None),
                (f"ln -s {one} {new}", None),
                (f"chmod 700 {within}", None),
                (f"rm {one}", file),
                (f"mv {one} {new}", file),
                (f"printf '\\0\\377{self.count}' > {one}", file),
                (f"rm {one}; mkdir {one}; echo inside > {one}/x", file),
                (f"rm {one}; ln -s elsewhere {one}", file),
                (f"rm -r {within}", folder),
                (f"mv {within} {new}", folder),
                (f"rm -r {within}; mkdir {within}; echo again > {within}/g.txt", folder),
                (f"rm -r {within}; echo file > {within}", folder),
            ]
        )
        if "gone" not in script:
            subprocess.run(["/bin/sh", "-ec", script], cwd=self.direct, check=True)
            self.bench.run(script)
            self.shared -= {name for name in self.shared if taken and f"{name}/".startswith(f"{taken}/")}

    def killed(self, action):
        """Run it in a child that dies at a random one of its calls to the system."""
        self.bench.workspace.close()
        if (child := os.fork()) == 0:
            left = [self.random.randrange(1, 150)]

            def count(event, arguments):
                left[0] -= event == "open" or event.startswith("os.")
                if left[0] == 0:
                    left[0] = -1
                    os.kill(os.getpid(), signal.SIGKILL)

            try:
                landing._FINISH = ""  # what the next launch finds, not what the sleeper does
                self.bench.reopen()
                sys.addaudithook(count)
                action()
            finally:
                os._exit(0)
        os.waitpid(child, 0)
        self.bench.reopen()


def check(folder, seed):
    series = Series(folder, seed)
    bench = series.bench
    series.play()
    assert tree(series.project) == tree(series.users), seed
    if seed % 2:
        series.killed(bench.accept)
        assert tree(series.project) in (tree(series.users), tree(series.direct)), seed
    elif bench.draft.changes():
        bench.discard()
        assert not bench.draft.changes() and tree(series.project) == tree(series.users), seed
        assert (
            bench.run("find . | sort") == subprocess.getoutput(f"cd {series.users}; find . | sort") + "\n"
        ), seed
        bench.workspace.bring_back()
    bench.accept()
    assert tree(series.project) == tree(series.direct) and not bench.draft.changes(), seed
    bench.workspace.close()


if __name__ == "__main__":
    for number in range(int(sys.argv[2]), int(sys.argv[3])):
        check(Path(sys.argv[1]), number)
