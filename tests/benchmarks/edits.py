"""Read, Edit and the review. On a pty, a key is timed from its sending until its effect has been printed."""

import contextlib
import itertools
import statistics
import time
import tracemalloc
from collections.abc import Iterator
from pathlib import Path

import psutil

from tests.edits.desk import Desk
from tests.support.fake_api import FakeApi, Reply, call
from tests.support.terminal import Terminal

SIZE = (200, 60)
KEYS = "yynujkyy" * 10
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


def key_time(terminal: Terminal, key: str, effect: str) -> float:
    """Searches the raw output, since emulating the screen would take longer than the key."""
    printed, start = len(terminal.output), time.perf_counter()
    terminal.type(key)
    terminal.until(lambda: terminal.output.find(effect.encode(), printed) >= 0)
    elapsed = milliseconds_since(start)
    while terminal._read():  # the rest of the frame, which must not pass for the next key's
        pass
    return elapsed


def cpu_seconds(terminal: Terminal) -> float:
    return sum(psutil.Process(terminal.process.pid).cpu_times()[:4])  # with that of its finished children


@contextlib.contextmanager
def session(scratch: Path, *script: object) -> Iterator[Terminal]:
    """The program with a message typed and not yet sent."""
    with FakeApi([*WARM_UP, *script]), Terminal(scratch, "--trust", size=SIZE) as terminal:
        terminal.sees("etabli")
        terminal.say("Warm up")
        terminal.answer("y accept", "y\x13")
        terminal.sees("Landed 1 file")
        terminal.type("Go on")
        terminal.sees("Go on")
        yield terminal


def large_review(scale: int, scratch: Path) -> dict[str, float]:
    """20,000 lines with 500 hunks, from the request that is answered by the Edit."""
    lines = code(20_000 * scale)
    lines[20::40] = [f"    log.debug({number})\n" for number in range(500 * scale)]
    (scratch / "big.py").write_text("".join(lines))

    edit = call("Edit", file_path="big.py", old_string="debug", new_string="info", replace_all=True)
    return timed_review(scratch, 500 * scale, call("Read", file_path="big.py", limit=50), edit, "Done.")


def large_draft(scale: int, scratch: Path) -> dict[str, float]:
    """200 files with 2,000 different hunks, which a command wrote, from the request that ends the turn."""
    for file in range(200 * scale):
        lines = code(200)
        lines[10::20] = [f"    log({file}_{number})\n" for number in range(10)]
        lines[192] = f"    log({file}_more)\n"  # so the last hunk can be split
        (scratch / f"module_{file}.py").write_text("".join(lines))
    rewrite = call("Bash", command=r"sed -i -E 's/log\((.*)\)/note_\1()/' module_*.py")
    return timed_review(scratch, 2_000 * scale, rewrite, "Done.", in_each_file=10)


def timed_review(scratch: Path, hunks: int, *script: object, in_each_file: int = 0) -> dict[str, float]:
    """From the second request."""
    asked_at = []

    def timed(_: object) -> object:
        asked_at.extend((time.perf_counter(), cpu_seconds(terminal)))
        return script[1]

    with session(scratch, script[0], timed, *script[2:]) as terminal:
        cpu = cpu_seconds(terminal)
        terminal.type("\r")
        terminal.until(lambda: f"hunk 1 of {hunks:,}".encode() in terminal.output)
        on_screen = milliseconds_since(asked_at[0])
        on_screen_cpu = cpu_seconds(terminal) - asked_at[1]
        turn_cpu = cpu_seconds(terminal) - cpu
        terminal.asked("y accept")
        cpu = cpu_seconds(terminal)
        numbers = itertools.accumulate(-1 if key in "ku" else 1 for key in KEYS)
        keys = [key_time(terminal, key, f"hunk {n + 1} of") for key, n in zip(KEYS, numbers, strict=True)]
        key_cpu = (cpu_seconds(terminal) - cpu) / len(keys)
        by_file = file_keys(terminal, hunks, in_each_file) if in_each_file else {}
        accept_all = key_time(terminal, "A", "accepted")
    return {
        "on_screen_ms": on_screen,
        "on_screen_cpu_ms": on_screen_cpu * 1000,
        "turn_cpu_ms": turn_cpu * 1000,
        "key_median_ms": statistics.median(keys),
        "key_p95_ms": p95(keys),
        "key_cpu_ms": key_cpu * 1000,
        "accept_all_ms": accept_all,
    } | by_file


def file_keys(terminal: Terminal, hunks: int, in_each_file: int) -> dict[str, float]:
    """From the fifth file on: go to the next file, back to the last hunk of this one, and split that."""
    jumps, splits = [], []
    for done in range(10):
        first = (5 + 2 * done) * in_each_file + done + 1
        jumps.append(key_time(terminal, "J", f"hunk {first} of"))
        key_time(terminal, "k", f"hunk {first - 1} of")
        splits.append(key_time(terminal, "s", f"of {hunks + done + 1:,}"))
        for files in (0, 1):
            jumps.append(key_time(terminal, "J", f"hunk {first + 1 + files * in_each_file} of"))
    return {"next_file_p95_ms": p95(jumps), "split_median_ms": statistics.median(splits)}


def stream(scratch: Path, content: str, fragment: int) -> dict[str, float]:
    """The user types all the while, and then scrolls through the review."""
    write = Reply(call("Write", file_path="big.py", content=content), chunk=fragment, pause=0.0005)
    with session(scratch, write, "Done.") as terminal:
        cpu, printed, echoes = cpu_seconds(terminal), len(terminal.output), []
        key_time(terminal, "\r", "being written")
        while terminal.output.find(b"waiting for you", printed) < 0:
            letter = chr(ord("一") + len(echoes))
            echoes.append(key_time(terminal, letter, letter))
        cpu = cpu_seconds(terminal) - cpu
        terminal.asked("y accept")
        keys = [key_time(terminal, key, "big.py") for key in " G g" * 3]
    return {
        "cpu_s": cpu,
        "echo_p95_ms": p95(echoes),
        "echo_worst_ms": max(echoes),
        "review_key_worst_ms": max(keys),
    }


def streamed_write(scale: int, scratch: Path) -> dict[str, float]:
    """A Write of 1 MB."""
    return stream(scratch, "".join(code(30_000 * scale)), fragment=1024)


def long_line(scale: int, scratch: Path) -> dict[str, float]:
    """A Write of one line of 500 kB, and so of 5 MB at ten times that."""
    return stream(scratch, "[1, 2], 3," * 50_000 * scale, fragment=1024)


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
    """A sparse file of 2 GB: its start, its millionth line, and the rest as one endless line."""
    desk, figures = Desk(scratch), {}
    with (scratch / "huge.log").open("wb") as file:
        file.write(b"a line of a log, of the usual length or so\n" * 1_002_000)
        file.truncate(2 * 1024**3 * scale)
    desk.read("huge.log", limit=1)
    for name, offset in (("start_ms", 1), ("millionth_line_ms", 1_000_000)):
        start = time.perf_counter()
        assert desk.read("huge.log", offset=offset).startswith(f"{offset}\t")
        figures[name] = milliseconds_since(start)
    tracemalloc.start()
    desk.read("huge.log", offset=1_002_000)
    figures["peak_mib"] = tracemalloc.get_traced_memory()[1] / 2**20
    return figures


BENCHMARKS = [large_draft, large_review, streamed_write, long_line, read_and_edit, huge_read]
