"""Several tasks in the installed program: the echo of keys while all are busy, and the memory of idle ones.

ETABLI_TEST_TREE names a git repository to work in, and ETABLI_TEST_COMMAND the command that tests it.
Without them, a tree of 7,000 files is made. Commands run in drafts, so the tree is not changed.
"""

import os
import statistics
import subprocess
import threading
from pathlib import Path

from tests.benchmarks.talk import SECTION, Typist
from tests.support.fake_api import FakeApi, Reply, call
from tests.support.terminal import Terminal

NEW_TASK = "\x14"
SUITE = """import unittest
class Suite(unittest.TestCase):
    def test_sum(self):
        for number in range(40):
            print(number, sum(range(500_000)))
"""


def _tree(scratch: Path) -> Path:
    if given := os.environ.get("ETABLI_TEST_TREE"):
        return Path(given)
    for folder in range(70):
        (scratch / f"package{folder}").mkdir()
        for number in range(100):
            (scratch / f"package{folder}/module{number}.py").touch()
    (scratch / "test_suite.py").write_text(SUITE)
    subprocess.run(["git", "init", "-q", scratch], check=True)
    return scratch


def _open_task(terminal: Terminal, message: str) -> None:
    terminal.type(f"{NEW_TASK}{message}\r")


def busy_tasks(scale: int, scratch: Path) -> dict[str, float]:
    """Eight tasks stream 100 deltas a second each and run tests: for 2 rounds at scale 1, and 11 at 10."""
    rounds, ended, outputs = scale + 1, threading.Semaphore(0), []
    text = "".join(SECTION.format(n=n) for n in range(30))
    test = call("Bash", command=os.environ.get("ETABLI_TEST_COMMAND", "python3 -m unittest"))

    def step(request: dict) -> object:
        if len(request["messages"]) > 2 * rounds:
            outputs.append(str(request["messages"][-1]))
            ended.release()
            return "Done."
        return Reply([text, test], chunk=30, pause=0.01)

    with FakeApi([step] * 8 * (rounds + 1)), Terminal(_tree(scratch), "--trust") as terminal:
        typist, echoes = Typist(terminal), []
        before = typist.cpu
        terminal.type("Go\r")
        for _ in range(7):
            _open_task(terminal, "Go")
        terminal.sees(" 8 Go")
        while len(outputs) < 8:
            key = chr(0x430 + len(echoes) % 32)
            echoes.append(typist.press(key if len(echoes) % 32 else f"\x15{key}", key))
        assert all("OK" in output for output in outputs), outputs[0][-2000:]
        p95 = statistics.quantiles(echoes, n=20, method="inclusive")[-1]
        keys = {"key_median_ms": statistics.median(echoes), "key_p95_ms": p95, "key_worst_ms": max(echoes)}
        return keys | {"cpu_s": typist.cpu - before}


def idle_tasks(scale: int, scratch: Path) -> dict[str, float]:
    """Each has had one turn, with a command. Seven are added at scale 1, and 16 at scale 10."""
    added = 6 + scale
    script = [step for n in range(added + 1) for step in (call("Bash", command="ls"), f"Reply {n}.")]
    with FakeApi(script), Terminal(_tree(scratch), "--trust") as terminal:
        typist = Typist(terminal)

        def mebibytes() -> float:
            typist.settle()
            family = [typist.process, *typist.process.children(recursive=True)]
            return sum(process.memory_info().rss for process in family) / 2**20

        terminal.say("Go")
        terminal.sees("Reply 0.")
        before = mebibytes()
        for number in range(1, added + 1):
            _open_task(terminal, "Go")
            terminal.sees(f"Reply {number}.")
        return {"mib_each": (mebibytes() - before) / added, "cpu_percent": typist.process.cpu_percent(3)}


BENCHMARKS = [busy_tasks, idle_tasks]
