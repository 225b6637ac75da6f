"""What many MCP tools and servers cost: context, search time, and launch to typing."""

import asyncio
import json
import random
import statistics
import time
from pathlib import Path

from etabli.core.mcp import words
from etabli.core.protocol.events import CallEnded, CallStarted
from tests.benchmarks.screen import _type_first_key
from tests.support.driver import drive, until
from tests.support.fake_api import call
from tests.support.mcp_server import configure, stub, tool
from tests.support.terminal import Terminal

MODEL_SECONDS = 2
VERBS = ("get", "list", "create", "update", "delete", "search", "send", "run")


def _words(chance: random.Random, number: int) -> list[str]:
    """Made-up words, of which a few are very common, as in real prose."""
    ranks = (int(5_000 ** chance.random()) for _ in range(number))
    return ["".join("bakodilumeneripasotu"[2 * int(digit) :][:2] for digit in f"{rank:03}") for rank in ranks]


def _servers(scratch: Path, servers: int, tools: int) -> tuple[Path, ...]:
    chance = random.Random(0)

    def made_up(number: int) -> dict:
        name = "_".join([chance.choice(VERBS), *_words(chance, 1), str(number)])
        parameters = {word: {"description": " ".join(_words(chance, 6))} for word in _words(chance, 3)}
        return tool(name, " ".join(_words(chance, 30)), **parameters)

    entries = {f"s{number}": stub(scratch, list(map(made_up, range(tools)))) for number in range(servers)}
    return configure(scratch / "mcp.json", **entries)


async def _converse(scratch: Path, files: tuple[Path, ...], script: list) -> tuple[int, list[float]]:
    """The bytes of the first request, and the seconds that each call took."""
    async with drive(scratch, script, answers=None, mcp_configs=files) as run:
        await until(lambda: not run.session.project.servers.starting())
        times = []
        run.show = lambda event: (
            isinstance(event, CallStarted | CallEnded) and times.append(time.perf_counter())
        )
        await run.say()
    seconds = [end - start for start, end in zip(times[::2], times[1::2], strict=True)]
    return len(json.dumps(run.api.requests[0])), seconds


def context(scale: int, scratch: Path) -> dict[str, float]:
    """200 tools at scale 1."""
    bare, full = (
        asyncio.run(_converse(scratch, files, []))[0] for files in ((), _servers(scratch, 4 * scale, 50))
    )
    return {"added_kb": (full - bare) / 1000}


def search(scale: int, scratch: Path) -> dict[str, float]:
    """1,000 tools at scale 1, and queries of twelve words. A first search waits for the index if it must."""
    chance = random.Random(1)
    script = [
        call("ToolSearch", query=" ".join([chance.choice(VERBS), *_words(chance, 11)])) for _ in range(41)
    ]

    def after_thinking(request: dict) -> dict:
        time.sleep(MODEL_SECONDS)
        return script[0]

    files = _servers(scratch, scale, 1_000)
    first, *others = asyncio.run(_converse(scratch, files, script))[1]
    words._piece_terms.cache_clear()  # as in a new process
    words._word_terms.cache_clear()
    [first_after_thinking] = asyncio.run(_converse(scratch, files, [after_thinking]))[1]
    return {
        "first_at_once_ms": first * 1000,
        "first_after_2s_ms": first_after_thinking * 1000,
        "median_ms": statistics.median(others) * 1000,
        "p95_ms": statistics.quantiles(others, n=20)[-1] * 1000,
    }


def launch(scale: int, scratch: Path) -> dict[str, float]:
    """With 7 servers at scale 1, and with none."""
    runs = {"without_s": (), "with_servers_s": ("--mcp-config", *_servers(scratch, 7 * scale, 8))}
    seconds: dict[str, list[float]] = {name: [] for name in runs}
    for name, arguments in [*runs.items()] * 5:
        started = time.monotonic()
        with Terminal(scratch, *arguments) as terminal:
            _type_first_key(terminal)
            seconds[name].append(time.monotonic() - started)
    return {name: statistics.median(each) for name, each in seconds.items()}


BENCHMARKS = [context, search, launch]
