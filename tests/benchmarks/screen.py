"""The installed program on a pty: launch to typing, and the cost of doing nothing."""

import statistics
import subprocess
import termios
import time
from pathlib import Path

import psutil

from tests.support.terminal import Terminal

PROBE = "ж"  # nothing else on the screen shows it


def _project(scale: int, scratch: Path) -> Path:
    for folder in range(70 * scale):
        (scratch / f"package{folder}").mkdir()
        for number in range(100):
            (scratch / f"package{folder}/module{number}.py").touch()
    subprocess.run(["git", "init", "-q", scratch], check=True)
    return scratch


def _type_first_key(terminal: Terminal) -> None:
    terminal.until(lambda: b"etabli" in terminal.output and not terminal.modes[3] & termios.ECHO)
    terminal.type(PROBE)
    terminal.until(lambda: PROBE.encode() in terminal.output)


def launch(scale: int, scratch: Path) -> dict[str, float]:
    """In a project of 7,000 files at scale 1."""
    project, walls, cpus = _project(scale, scratch), [], []
    for _ in range(5):
        started = time.monotonic()
        with Terminal(project) as terminal:
            _type_first_key(terminal)
            walls.append(time.monotonic() - started)
            cpus.append(sum(psutil.Process(terminal.process.pid).cpu_times()[:2]))
    return {"to_typing_s": statistics.median(walls), "to_typing_cpu_s": statistics.median(cpus)}


def idle(scale: int, scratch: Path) -> dict[str, float]:
    with Terminal(_project(scale, scratch)) as terminal:
        terminal.sees("etabli")
        terminal.say("!echo $((6 * 7))")
        terminal.sees("✓")
        process = psutil.Process(terminal.process.pid)
        terminal.until(lambda: process.cpu_percent(0.5) < 2)
        return {"cpu_percent": process.cpu_percent(5), "rss_mib": process.memory_info().rss / 2**20}


BENCHMARKS = [launch, idle]
