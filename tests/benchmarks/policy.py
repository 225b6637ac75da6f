"""Deciding, running a command with and without the sandbox, and a flood of output."""

import asyncio
import statistics
import time
import tracemalloc
from pathlib import Path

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
    """`echo` in a project of 2,000 folders times the scale, with secrets to mask."""
    root = scratch.resolve() / "project"
    for number in range(2_000 * scale):
        write(root / f"{number % 40}/{number}" / (".env" if number < 3 else "a.py"))

    async def measure():
        async with bench(root, allow="Bash") as free, bench(root) as confined:
            return {
                "unconfined_ms": await command_ms(free, "echo hi", 60),
                "first_confined_ms": await command_ms(confined, "echo hi", 1),
                "confined_ms": await command_ms(confined, "echo hi", 60),
            }

    return asyncio.run(measure())


def flood(scale: int, scratch: Path) -> dict[str, float]:
    """100 MB of output times the scale."""

    async def measure():
        async with bench(scratch.resolve(), allow="Bash") as shell:
            tracemalloc.start()
            milliseconds = await command_ms(shell, f"yes | head -c {scale * 10**8}", 1)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
        return {"seconds": milliseconds / 1000, "peak_allocated_mib": peak / 2**20}

    return asyncio.run(measure())


BENCHMARKS = [decisions, commands, flood]
