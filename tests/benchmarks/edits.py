"""Read, Edit and the Changes pane. A key is timed from its arrival until the screen has been laid out again."""

import asyncio
import json
import statistics
import time
from pathlib import Path

from textual import events

from core.events import CallGrew
from tests.edits.desk import Desk, PaneApp, reviewing

SIZE = (120, 40)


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


async def key_time(app: PaneApp, key: str) -> float:
    start, handled = time.perf_counter(), asyncio.Event()
    app.post_message(events.Key(key, key))
    app.call_later(handled.set)
    await handled.wait()
    app.screen._compositor.render_strips()
    return milliseconds_since(start)


async def warm_up(desk: Desk) -> None:
    """Imports are paid once a session, at its first review."""
    desk.stage_write("warm.py", "x = 1\n")
    async with reviewing(desk):
        desk.land()


def large_review(scale: int, scratch: Path) -> dict[str, float]:
    """20,000 lines with 500 hunks."""
    desk, lines = Desk(scratch), code(20_000 * scale)
    edited = [
        line.replace("(", "_2(").replace("Price", "Cost") if n % 40 == 20 else line
        for n, line in enumerate(lines)
    ]

    async def measure() -> dict[str, float]:
        await warm_up(desk)
        desk.given("big.py", "".join(lines))
        app = PaneApp(scratch)
        async with app.run_test(size=SIZE):
            start = time.perf_counter()
            desk.stage_write("big.py", "".join(edited))
            answer = asyncio.create_task(app.pane.review(desk.review))
            await app.sees(f"hunk 1 of {500 * scale:,}", "_2(")
            on_screen = milliseconds_since(start)
            keys = [await key_time(app, key) for key in "yynjjkuy" * 10]
            await key_time(app, "A")
            await answer
        return {"on_screen_ms": on_screen, "key_median_ms": statistics.median(keys), "key_p95_ms": p95(keys)}

    return asyncio.run(measure())


def streamed_write(scale: int, scratch: Path) -> dict[str, float]:
    """A Write of 1 MB in fragments of 200 characters. A stall is the longest a key could have had to wait."""
    lines = code(30_000 * scale)
    source = json.dumps({"file_path": "big.py", "content": "".join(lines)})

    async def measure() -> dict[str, float]:
        await warm_up(Desk(scratch))
        app, stalls = PaneApp(scratch), []
        async with app.run_test(size=SIZE):
            cpu = time.process_time()
            for batch in range(0, len(source), 2000):
                start = time.perf_counter()
                for offset in range(batch, batch + 2000, 200):
                    app.pane.show(CallGrew("1", "Write", source[offset : offset + 200]))
                await asyncio.sleep(0.001)
                stalls.append(milliseconds_since(start))
            await app.sees(f"{len(lines):,} lines")
            return {"cpu_s": time.process_time() - cpu, "worst_stall_ms": max(stalls)}

    return asyncio.run(measure())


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


BENCHMARKS = [large_review, streamed_write, read_and_edit, huge_read]
