"""Judging commands, and working out what a destructive one would lose."""

import json
import statistics
import subprocess
import time
from pathlib import Path

from etabli.core.shell.consequences import consequences
from etabli.core.shell.judge import judge
from etabli.core.shell.verdict import LEVELS
from tests.support.git import commit, git
from tests.support.labelled import labelled


def milliseconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return (time.perf_counter() - start) * 1000


def verdicts(scale: int, scratch: Path) -> dict[str, float]:
    """The labelled commands, one by one and through `etabli explain`; 100 commands times the scale."""
    git(scratch, "init", "-q")
    commands = [command for level in LEVELS for command in labelled(level)]
    for command in commands:  # the tables' patterns are compiled on first use
        judge(command, scratch, scratch)
    times = [milliseconds(judge, command, scratch, scratch) for command in commands]
    script = "\n".join(f"grep -n {number} a.py | head" for number in range(50 * scale))
    lines = "".join(json.dumps(command) + "\n" for command in labelled("read") * scale).encode()
    explain = ["etabli", "explain", "--json", "-"]
    piped = milliseconds(
        lambda: subprocess.run(explain, input=lines, cwd=scratch, capture_output=True, check=True)
    )
    return {
        "median_ms": statistics.median(times),
        "p95_ms": statistics.quantiles(times, n=20)[-1],
        "script_ms": milliseconds(judge, script, scratch, scratch),
        "explain_ms_a_line": piped / lines.count(b"\n"),
    }


def losses(scale: int, scratch: Path) -> dict[str, float]:
    """1,000 tracked and 3,000 ignored files times the scale, and a remote that is 20 commits ahead."""
    root, remote = scratch / "project", scratch / "remote.git"
    for folder, files in (("src", 1_000), ("build", 3_000)):
        for number in range(files * scale):
            path = root / folder / str(number // 50) / f"{number}.js"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(str(number))
    (root / ".gitignore").write_text("build\n")
    git(root, "init", "-q", "-b", "main")
    git(scratch, "init", "-q", "--bare", str(remote))
    for number in range(21):
        commit(root, f"Step {number}")
    git(root, "remote", "add", "origin", str(remote))
    git(root, "push", "-qu", "origin", "main")
    git(root, "reset", "-q", "HEAD~20")
    (root / "src/0/0.js").write_text("edited")

    def foretell(command):
        assert all(found.items for found in consequences(judge(command, root, root), root))

    commands = {
        "rm_file_ms": "rm src/0/0.js",
        "rm_tracked_tree_ms": "rm -rf src",
        "rm_ignored_tree_ms": "rm -rf build",
        "find_delete_ms": "find . -name '*1.js' -delete",
        "git_clean_ms": "git clean -fdx",
        "git_reset_ms": "git reset --hard",
        "force_push_ms": "git push --force",
    }
    return {
        name: statistics.median(milliseconds(foretell, command) for _ in range(3))
        for name, command in commands.items()
    }


BENCHMARKS = [verdicts, losses]
