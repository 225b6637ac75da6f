"""The Agent Client Protocol, through the installed program."""

import asyncio
import statistics
import time
from pathlib import Path

import psutil

from tests.support.editor import diffs, launched
from tests.support.fake_api import FakeApi, Reply, call
from tests.support.git import commit, git

ROUNDS = 9


async def _milliseconds(work):
    started = time.monotonic()
    await work
    return (time.monotonic() - started) * 1000


def turn(scale: int, scratch: Path) -> dict[str, float]:
    """A reply of 4 KB in 200 pieces at scale 1, from the prompt to its response."""

    async def run():
        started = time.monotonic()
        async with launched(scratch) as editor:
            session = await editor.new(scratch)
            ready = time.monotonic() - started
            times = [await _milliseconds(editor.prompt(session, "Go")) for _ in range(ROUNDS)]
            assert len(editor.text()) == ROUNDS * 4_000 * scale
            memory = psutil.Process(editor.process.pid).memory_info().rss / 2**20
        return {
            "launch_s": ready,
            "first_ms": times[0],
            "turn_ms": statistics.median(times),
            "rss_mib": memory,
        }

    with FakeApi([Reply("word " * 800 * scale, chunk=20)] * ROUNDS, strict=False):
        return asyncio.run(run())


def edit(scale: int, scratch: Path) -> dict[str, float]:
    """A whole turn with one Edit in 2,000 lines at scale 1: its diff, the draft's request and the landing."""
    git(scratch, "init", "-q")
    (scratch / "big.py").write_text("".join(f"value_{n} = compute({n})\n" for n in range(2_000 * scale)))
    commit(scratch)
    script = [call("Read", file_path="big.py", limit=ROUNDS), "Read."]
    for n in range(ROUNDS):
        script += [call("Edit", file_path="big.py", old_string=f"compute({n})", new_string="None"), "Done."]

    async def run():
        async with launched(scratch) as editor:
            session = await editor.new(scratch)
            await editor.prompt(session, "Read")
            times = [
                await _milliseconds(editor.prompt(session, "Go", answers=["accept"])) for _ in range(ROUNDS)
            ]
        assert (scratch / "big.py").read_text().count("None") == ROUNDS
        return {"turn_ms": statistics.median(times)}

    with FakeApi(script, strict=False):
        return asyncio.run(run())


def large_draft(scale: int, scratch: Path) -> dict[str, float]:
    """200 changed files of 60 lines at scale 1: the last reply to the request, then yes to the end."""
    git(scratch, "init", "-q")
    for n in range(200 * scale):
        (scratch / f"module{n}.py").write_text("import old\n" + f"value_{n} = compute({n})\n" * 59)
    commit(scratch)
    moments = []

    def noting(answer):
        return lambda _: moments.append(time.monotonic()) or answer

    async def run():
        async with launched(scratch, "--trust") as editor:
            await editor.prompt(await editor.new(scratch), "Go", answers=[noting("accept")])
            moments.append(time.monotonic())
        assert len(diffs(editor.requests[0]["toolCall"])) == 200 * scale
        assert (scratch / "module0.py").read_text().startswith("import new")
        return {
            "request_ms": (moments[1] - moments[0]) * 1000,
            "landing_ms": (moments[2] - moments[1]) * 1000,
        }

    with FakeApi([call("Bash", command="sed -i s/old/new/ *.py"), noting("Done.")], strict=False):
        return asyncio.run(run())


BENCHMARKS = [turn, edit, large_draft]
