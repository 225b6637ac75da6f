"""What is foretold is compared with what then really happens in scratch repositories."""

import os
import subprocess

from etabli.core.shell.consequences import consequences
from etabli.core.shell.judge import judge


def write(root, contents):
    for name, text in contents.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def snapshot(root):
    found = (path for path in root.rglob("*") if ".git" not in path.relative_to(root).parts)
    return {
        p: os.readlink(p) if p.is_symlink() else p.read_text() for p in found if p.is_symlink() or p.is_file()
    }


def foretell(command, root):
    return list(consequences(judge(command, root, root), root))


def really_run(command, root):
    subprocess.run(["bash", "-c", command], cwd=root, capture_output=True, stdin=subprocess.DEVNULL)
