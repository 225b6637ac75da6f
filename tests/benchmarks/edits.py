"""Read, Edit and the review, in the real app. A key is timed until the screen has been laid out again."""

import asyncio
import statistics
import time
from pathlib import Path

from textual import events

from tests.edits.desk import Desk
from tests.support.fake_api import Reply, call
from tests.support.pilot import User, launch

SIZE = (200, 60)
# Imports are paid once a session, at its first review.
WARM_UP = [call("Write", file_path="warm.py", content="x = 1\n"), "Warm."]


def code(lines: int) -> list[str]:
    body = [
        "def total_{0}(cart):\n",
        '    """Price {0} of the cart."""\n',
        "    return round(cart[{0}].price)\n",
    ]
    return [body[number % 3].format(number) for number in range(lines)]


def milliseconds_since(start: float) -> float:
    return (time.perf_counter() - start) * 1000


def p95(times: list[float]) -> float:
    return statistics.quantiles(times, n=20, method="inclusive")[-1]


async def key_time(user: User, key: str) -> float:
    start, handled = time.perf_counter(), asyncio.Event()
    user.app.post_message(events.Key(key, key if len(key) == 1 else None))
    user.app.call_later(handled.set)
    await handled.wait()
    user.app.screen._compositor.render_strips()
    return milliseconds_since(start)


async def warm_up(user: User) -> None:
    await user.say("Warm up")
    await user.asked("hunk 1 of 1")
    await user.press("y")
    await user.idle()


async def stalls_until_review(user: User) -> list[float]:
    """Each is the longest that a key could have had to wait."""
    stalls = []
    while "hunk 1 of" not in str(user.app.changes.border_title) or not stalls:
        start = time.perf_counter()
        await asyncio.sleep(0.002)
        stalls.append(milliseconds_since(start))
    start = time.perf_counter()
    user.app.screen._compositor.render_strips()
    return [*stalls, milliseconds_since(start)]


def large_review(scale: int, scratch: Path) -> dict[str, float]:
    """20,000 lines with 500 hunks, from the request that is answered by the Edit."""
    lines, asked_at = code(20_000 * scale), []
    lines[20::40] = [f"    log.debug({number})\n" for number in range(500 * scale)]
    (scratch / "big.py").write_text("".join(lines))

    def edit(_: object) -> object:
        asked_at.append(time.perf_counter())
        return call("Edit", file_path="big.py", old_string="debug", new_string="info", replace_all=True)

    async def measure() -> dict[str, float]:
        script = [*WARM_UP, call("Read", file_path="big.py", limit=50), edit]
        async with launch(scratch, script, size=SIZE) as user:
            await warm_up(user)
            await user.say("Go")
            await stalls_until_review(user)
            on_screen = milliseconds_since(asked_at[0])
            await user.asked(f"hunk 1 of {500 * scale:,}", "log.info(0)")
            keys = [await key_time(user, key) for key in "yynjjkuy" * 10]
            await user.sees("hunk 41 of")
        return {"on_screen_ms": on_screen, "key_median_ms": statistics.median(keys), "key_p95_ms": p95(keys)}

    return asyncio.run(measure())


def stream(scratch: Path, content: str, fragment: int) -> dict[str, float]:
    async def measure() -> dict[str, float]:
        write = Reply(call("Write", file_path="big.py", content=content), chunk=fragment)
        async with launch(scratch, [*WARM_UP, write], size=SIZE) as user:
            await warm_up(user)
            await user.say("Go")
            cpu = time.thread_time()  # the fake API has threads of its own
            stalls = await stalls_until_review(user)
            cpu = time.thread_time() - cpu
            await user.asked("big.py", "hunk 1 of 1")
            keys = [await key_time(user, key) for key in ("space", "down", "end", "v", "home") * 4]
        return {
            "cpu_s": cpu,
            "stall_p95_ms": p95(stalls),
            "worst_stall_ms": max(stalls),
            "worst_key_ms": max(keys),
        }

    return asyncio.run(measure())


def streamed_write(scale: int, scratch: Path) -> dict[str, float]:
    """A Write of 1 MB, up to its review, and then keys."""
    return stream(scratch, "".join(code(30_000 * scale)), fragment=500)


def long_line(scale: int, scratch: Path) -> dict[str, float]:
    """A Write of one line of 2.5 MB; ten times that is near the limit of a file."""
    return stream(scratch, "[1, 2], 3," * 250_000 * scale, fragment=4096)


def read_and_edit(scale: int, scratch: Path) -> dict[str, float]:
    """The tools alone, on a file of 300 lines, the write and its sync included."""
    desk, reads, edits = Desk(scratch), [], []
    desk.given("small.py", "STEP = 0\n" + "".join(code(300 * scale)))
    for step in range(100):
        start = time.perf_counter()
        desk.read("small.py")
        reads.append(milliseconds_since(start))
        start = time.perf_counter()
        assert desk.edit("small.py", f"STEP = {step}\n", f"STEP = {step + 1}\n").whole
        edits.append(milliseconds_since(start))
    return {"read_ms": statistics.median(reads), "edit_ms": statistics.median(edits)}


def huge_read(scale: int, scratch: Path) -> dict[str, float]:
    """The start of a sparse file of 2 GB, and its millionth line."""
    desk, figures = Desk(scratch), {}
    with (scratch / "huge.log").open("wb") as file:
        file.write(b"a line of a log, of the usual length or so\n" * 1_002_000)
        file.truncate(2 * 1024**3 * scale)
    desk.read("huge.log", limit=1)
    for name, offset in (("start_ms", 1), ("millionth_line_ms", 1_000_000)):
        start = time.perf_counter()
        assert desk.read("huge.log", offset=offset).startswith(f"{offset}\t")
        figures[name] = milliseconds_since(start)
    return figures


BENCHMARKS = [large_review, streamed_write, long_line, read_and_edit, huge_read]
