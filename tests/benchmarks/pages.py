"""Pages: publishing, fan-out to viewers, contention on shared state, and a killed server."""

import asyncio
import contextlib
import itertools
import json
import os
import signal
import statistics
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed

from etabli.core.pages import daemon
from etabli.core.pages.server import allow_open_files
from tests.pages.support import ETABLI, SAMPLES, Channel, own_server, publish, publisher
from tests.support.fake_api import FakeApi, call


@contextlib.contextmanager
def _project(scratch):
    root = scratch.resolve() / "project"
    root.mkdir()
    with own_server(scratch):
        yield root, publisher(root)


def _milliseconds(act):
    start = time.perf_counter()
    act()
    return (time.perf_counter() - start) * 1000


def publishing(scale: int, scratch: Path) -> dict[str, float]:
    """An Artifact call in print mode, from one request to the next: 10 KB of Markdown, 100 KB of HTML."""
    with _project(scratch) as (root, _):
        figures = {"server_start_ms": _milliseconds(lambda: daemon.start(None))}
        row = "<tr><td>A line of the table</td><td>12,345</td></tr>\n"
        texts = {"md": (SAMPLES / "report.md").read_text() * 10 * scale, "html": row * 1900 * scale}
        for kind, text in texts.items():
            first, *later = _publications(f"page.{kind}", text, root)
            figures |= {f"{kind}_first_ms": first, f"{kind}_median_ms": statistics.median(later)}
        return figures


def _publications(name, text, root):
    """The time of each of six publications by one process. The first loads the renderer."""
    moments = []

    def timed(step):
        def answer(request):
            moments.append(time.perf_counter())
            return step

        return answer

    write = call("Write", file_path=name, content=text)
    steps = [*[call("Artifact", file_path=name)] * 6, "Done."]
    with FakeApi([write, *map(timed, steps)], strict=False) as api:
        subprocess.run(
            [*ETABLI, "-p", "Publish it", "--allowedTools", "Artifact,Write"],
            cwd=root,
            env=os.environ | {"ANTHROPIC_API_KEY": "dummy-key"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            check=True,
        )
    assert "version 6" in api.results()[-1]["text"]
    return [(end - start) * 1000 for start, end in itertools.pairwise(moments)]


def viewers(scale: int, scratch: Path) -> dict[str, float]:
    """Until the last of 200 connections has an update: the worst of three rounds."""
    allow_open_files()
    with _project(scratch) as (root, author):
        (root / "n.json").write_text("0")
        page = publish(root, "board.html", shared_state=True, live_data=["n.json"])
        address = author.host.share(page, "collaborate", None)[0].replace("http", "ws", 1) + "/channel"

        async def hear(socket, kind):
            while json.loads(await socket.recv())["type"] != kind:
                pass

        async def measure():
            async with contextlib.AsyncExitStack() as stack:
                sockets = [
                    await stack.enter_async_context(connect(address, proxy=None)) for _ in range(200 * scale)
                ]

                async def until_all_hear(kind, change):
                    start = time.perf_counter()
                    await asyncio.gather(change, *(hear(socket, kind) for socket in sockets))
                    return (time.perf_counter() - start) * 1000

                await until_all_hear("live", asyncio.sleep(0))
                write = json.dumps({"id": 1, "key": "n", "json": "1"})
                changes = {
                    "state": ("entry", lambda: sockets[0].send(write)),
                    "file": ("live", lambda: asyncio.to_thread((root / "n.json").write_text, "1")),
                    "version": ("page", lambda: asyncio.to_thread(publish, root, "board.html")),
                }
                return {
                    f"{name}_worst_ms": max([await until_all_hear(kind, change()) for _ in range(3)])
                    for name, (kind, change) in changes.items()
                }

        return asyncio.run(measure())


def writers(scale: int, scratch: Path) -> dict[str, float]:
    """Twenty connections each add to one counter, by compare-and-set."""
    each = 2 * scale
    with _project(scratch) as (root, author):
        page = publish(root, "board.html", shared_state=True)
        link, _ = author.host.share(page, "collaborate", None)

        def add(_):
            with Channel(link) as channel:
                for _ in range(each):
                    channel.increment("n")

        with ThreadPoolExecutor(20) as pool:
            elapsed = _milliseconds(lambda: list(pool.map(add, range(20))))
        lost = 20 * each - int(author.host.state(page)["n"])
        return {"updates": 20 * each, "lost_updates": lost, "updates_per_s": 20_000 * each / elapsed}


def killed_server(scale: int, scratch: Path) -> dict[str, float]:
    """SIGKILL in the middle of a stream of writes."""
    acknowledged = set()
    with _project(scratch) as (root, author):
        page = publish(root, "board.html", shared_state=True)
        link, _ = author.host.share(page, "collaborate", None)
        for _ in range(scale):
            server = daemon.running()
            with contextlib.suppress(ConnectionClosed), Channel(link) as channel:
                threading.Timer(0.1, os.kill, [server.pid, signal.SIGKILL]).start()
                while channel.write(key := str(len(acknowledged)), 1)["written"]:
                    acknowledged.add(key)
            daemon.await_exit(server)
            stored = author.host.state(page)
        return {
            "kills": scale,
            "acknowledged_writes": len(acknowledged),
            "lost_writes": len(acknowledged - set(stored)),
        }


BENCHMARKS = [publishing, viewers, writers, killed_server]
