"""Finding and running ripgrep, and the wording that Glob and Grep share."""

import asyncio
import contextlib
import logging
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from etabli.core.base import EtabliError, Json, count
from etabli.core.repository import records, top_folder
lazy from etabli.core.workspace.workspace import Workspace

SMALL_BYTES = 50_000
_ALWAYS = ("--no-config", "--hidden", "--no-ignore-messages", "--null", "--glob=!.git")

# Ending ripgrep can reap it before asyncio does, whose warning about that would reach the terminal.
logging.getLogger("asyncio").setLevel(logging.ERROR)


@cache
def program() -> str:
    found = shutil.which("rg", path=os.path.dirname(sys.executable)) or shutil.which("rg")
    if found is None:
        raise EtabliError("ripgrep (rg) was found neither beside Python nor on PATH.")
    return found


@dataclass(frozen=True)
class Limits:
    seconds: float = 20.0
    most_bytes: int = 16 << 20


FULL = Limits()
GLANCE = Limits(seconds=0.5)  # for a look at ignored files, which may be very many


@dataclass(frozen=True)
class RipgrepOutput:
    data: bytes
    cut: bool  # ripgrep was stopped, for time or for size
    complaint: str

    def paths(self) -> list[str]:
        return [path.removeprefix("./") for path in records(os.fsdecode(self.data))]

    def caveats(self) -> list[str]:
        notes = ["The search was stopped early, so these results are partial. Narrow it."] if self.cut else []
        return notes + ([f"Not everything could be read: {self.complaint}"] if self.complaint else [])


NOTHING = RipgrepOutput(b"", False, "")


class _Collector(asyncio.SubprocessProtocol):
    def __init__(self, most_bytes: int) -> None:
        self.streams = {1: bytearray(), 2: bytearray()}
        self.most_bytes = most_bytes
        self.enough = asyncio.Event()
        self.exited = asyncio.Event()

    def pipe_data_received(self, fd: int, data: bytes | str) -> None:
        assert isinstance(data, bytes)
        self.streams[fd] += data
        if len(self.streams[fd]) > self.most_bytes:
            self.enough.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.enough.set()
        self.exited.set()


async def run(folder: Path, arguments: Sequence[str], limits: Limits = FULL) -> RipgrepOutput:
    """Run ripgrep in `folder`. It is ended at either limit, and on cancellation."""
    if any("\0" in argument for argument in arguments):
        raise EtabliError(r"A NUL character cannot be passed to ripgrep; in a pattern, write \x00.")
    # Inside a repository this option would also bring in the .gitignore files above it.
    anywhere = () if top_folder(folder.resolve()) else ("--no-require-git",)
    command = (program(), *_ALWAYS, *anywhere, *arguments)
    transport, collector = await asyncio.get_running_loop().subprocess_exec(
        lambda: _Collector(limits.most_bytes), *command, cwd=folder, stdin=subprocess.DEVNULL
    )
    try:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(limits.seconds):
                await collector.enough.wait()
        cut = not collector.exited.is_set()
    finally:
        transport.close()
        await collector.exited.wait()
    complaint = collector.streams[2][:600].decode(errors="replace").strip()
    if "No files were searched" in complaint:
        complaint = ""
    return RipgrepOutput(bytes(collector.streams[1]), cut, complaint)


async def digest[T](outputs: Sequence[RipgrepOutput], work: Callable[[], T]) -> T:
    """Work on outputs: at once if they are small, else off the event loop."""
    small = sum(len(output.data) for output in outputs) < SMALL_BYTES
    return work() if small else await asyncio.to_thread(work)


def tidy(path: Path) -> Path:
    return path.resolve() if ".." in path.parts else path


def subject(workspace: Workspace, arguments: Json) -> str:
    place = workspace.name(workspace.locate(arguments.get("path", "")))
    return str(arguments.get("pattern", "")) + (f" in {place}" if place != "." else "")


def printable(name: str) -> str:
    """A name on one line, in valid text: quoted and escaped if it holds controls or undecodable bytes."""
    return repr(name) if re.search("[\x00-\x1f\udc80-\udcff]", name) else name


def only_ignored(names: Sequence[str]) -> list[str]:
    """What to tell the model when nothing but these ignored files matched."""
    if not names:
        return []
    skipped = f"{count(len(names), 'ignored file')} that would match ({', '.join(map(printable, names[:3]))})"
    return [f"Skipped {skipped}; set include_ignored to search them."]


def in_tree_order(path: str) -> str:
    """A sort key that keeps the files of a folder together."""
    return path.replace("/", "\0")
