"""Deciding, running a command with and without the sandbox, and a flood of output."""

import asyncio
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

from tests.support.fake_api import FakeApi, call
from tests.support.policy import Judge, bench, write


def median_ms(work, times):
    samples = []
    for _ in range(times):
        start = time.perf_counter()
        work()
        samples.append(time.perf_counter() - start)
    return statistics.median(samples) * 1000


async def command_ms(shell, command, times):
    samples = []
    for _ in range(times):
        start = time.perf_counter()
        assert not (await shell.run(command)).is_error
        samples.append(time.perf_counter() - start)
    return statistics.median(samples) * 1000


def decisions(scale: int, scratch: Path) -> dict[str, float]:
    """With 20 rules times the scale, none of which applies."""
    numbers = range(5 * scale)
    allow = ",".join(f"Bash(tool{n} *),Edit(docs{n}/**)" for n in numbers)
    deny = ",".join(f"Bash(danger{n} *),Read(private{n}/**)" for n in numbers)
    judge = Judge(write(scratch.resolve() / "project/src/a.py").parents[1], allow, deny)
    return {
        "read_ms": median_ms(lambda: judge.read("src/a.py"), 300),
        "edit_ms": median_ms(lambda: judge.edit("src/a.py"), 300),
        "command_ms": median_ms(lambda: judge.bash("git status --short"), 300),
    }


def commands(scale: int, scratch: Path) -> dict[str, float]:
    """`echo` and `ls` in a project of 2,000 folders times the scale, with secrets to mask."""
    root = scratch.resolve() / "project"
    for number in range(2_000 * scale):
        write(root / f"{number % 40}/{number}" / (".env" if number < 3 else "a.py"))

    async def measure():
        async with bench(root, allow="Bash") as free, bench(root) as confined:
            return {
                "unconfined_ms": await command_ms(free, "echo hi", 60),
                "first_confined_ms": await command_ms(confined, "ls", 1),
                "confined_ms": await command_ms(confined, "ls", 60),
                "confined_echo_ms": await command_ms(confined, "echo hi", 60),
            }

    return asyncio.run(measure())


def flood(scale: int, scratch: Path) -> dict[str, float]:
    """100 MB of output times the scale, so 1 GB at ten times, through the whole program in print mode."""
    with FakeApi([call("Bash", command=f"yes | head -c {scale * 10**8}"), "Done."]) as api:
        start = time.perf_counter()
        etabli = subprocess.Popen(
            ["etabli", "-p", "Go"], cwd=scratch, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL
        )
        _, etabli.returncode, usage = os.wait4(etabli.pid, 0)
        seconds = time.perf_counter() - start
        [result] = api.results()
    assert etabli.returncode == 0 and "of output left out" in result["text"], result["text"][-300:]
    return {
        "seconds": seconds,
        "peak_memory_mib": usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10),
        "sent_to_model_kib": len(result["text"].encode()) / 1024,
    }


BENCHMARKS = [decisions, commands, flood]
