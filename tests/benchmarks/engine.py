"""The loop and the saved conversation, through the installed program."""

import statistics
import subprocess
import time
from pathlib import Path

import psutil

from etabli.core.model.conversation import Conversation
from etabli.core.model.history import text_block
from tests.support.fake_api import FakeApi, call
from tests.support.terminal import Terminal

END = "ΩΩΩ"


def print_mode(scale: int, scratch: Path) -> dict[str, float]:
    """One reply to 100 KB of piped input at scale 1."""
    walls = []
    with FakeApi(strict=False):
        for _ in range(3):
            started = time.monotonic()
            piped = b"a line of some log\n" * 5_300 * scale
            subprocess.run(
                ["etabli", "-p", "Read"], cwd=scratch, input=piped, stdout=subprocess.DEVNULL, check=True
            )
            walls.append(time.monotonic() - started)
    return {"wall_s": statistics.median(walls)}


class _Stopwatch(FakeApi):
    """Times the gap from the end of each reply to the next request, and keeps no request."""

    def __init__(self, script):
        super().__init__(strict=False)
        self.steps, self.gaps, self.sizes, self.finished = iter(script), [], [], None

    def answer(self, exchange, request):
        if self.finished:
            self.gaps.append((time.monotonic() - self.finished) * 1000)
            self.sizes.append(len(request))
        self.script = [next(self.steps)]
        super().answer(exchange, b"{}")
        self.finished = time.monotonic()


def tool_turns(scale: int, scratch: Path) -> dict[str, float]:
    """100 turns at scale 1, each reading a file of 2 KB, in the full-screen app."""
    for number in range(100 * scale):
        (scratch / f"module{number}.py").write_text(f"value_{number} = compute({number})  # remark\n" * 60)
    script = [*(call("Read", file_path=f"module{number}.py") for number in range(100 * scale)), END]
    with _Stopwatch(script) as api, Terminal(scratch, "Go") as terminal:
        terminal.until(lambda: END.encode() in terminal.output[-20_000:], timeout=120)
        memory = psutil.Process(terminal.process.pid).memory_info().rss / 2**20
    first, last = statistics.median(api.gaps[1:21]), statistics.median(api.gaps[-20:])
    return {
        "first_turns_ms": first,
        "last_turns_ms": last,
        "last_request_kb": api.sizes[-1] / 1000,
        "rss_mib": memory,
    }


def resume(scale: int, scratch: Path) -> dict[str, float]:
    """2,000 messages at scale 1: from launch until the last of them is on the screen."""
    conversation = Conversation(scratch, print)
    for number in range(500 * scale):
        question, name = f"Question {number}: what does this part do?", f"toolu_{number}"
        conversation.add("said", typed=question, content=[text_block(question)], turn=str(number))
        conversation.add("reply", content=[{"id": name, **call("Read", file_path="a.py")}])
        conversation.add(
            "result",
            call=name,
            tool="Read",
            subject="a.py",
            status="done",
            summary="40 lines",
            content="     1\tcode()\n" * 40,
        )
        conversation.add("reply", content=[text_block("It **checks** the `input`, then goes on.\n\n" * 5)])
    conversation.add("notice", text=END, severity="info")
    conversation.close()
    shown, loaded = [], []
    for _ in range(3):
        started = time.monotonic()
        with Terminal(scratch, "-c") as terminal:
            terminal.until(lambda: END.encode() in terminal.output)
            shown.append(time.monotonic() - started)
            terminal.until(lambda: b"% context" in terminal.output)  # which takes the whole history
            loaded.append(time.monotonic() - started)
    return {"on_screen_s": statistics.median(shown), "all_loaded_s": statistics.median(loaded)}


BENCHMARKS = [print_mode, tool_turns, resume]
