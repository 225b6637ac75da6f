"""The conversation pane and the prompt: long replies, long histories and large projects, while typing."""

import asyncio
import statistics
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import psutil

from core.events import Replayed
from tests.support.fake_api import FakeApi, Reply
from tests.support.terminal import Terminal
from tests.talk.stage import exchanges, staged

END = "ΩΩΩ"
SECTION = """### Part {n}

A sentence with **weight**, a `name_{n}` and an *aside*, long enough to wrap at least once in any pane.

1. Look at `file_{n}.ts`
2. Change the [call](https://example.com/{n})

```ts
export function part{n}(items: Item[]): number {{
  return items.filter((item) => item.size > {n}).length; // count them
}}
```

"""


class _Typist:
    """The installed program on a pty. Its output is searched as bytes, since emulating a screen is slow."""

    def __init__(self, terminal: Terminal) -> None:
        sys.setswitchinterval(0.0005)  # the fake API shares this process
        terminal.sees("etabli")
        terminal.say("!echo $((6 * 7))")
        terminal.sees("42")
        self.process = psutil.Process(terminal.process.pid)
        terminal.until(lambda: self.process.cpu_percent(0.3) < 5)
        terminal._stream = SimpleNamespace(feed=len)
        self.terminal = terminal
        self.ended = False

    @property
    def cpu(self) -> float:
        return sum(self.process.cpu_times()[:2])

    def press(self, key: str, shows: str) -> float:
        """Milliseconds until it shows. The next key comes a tenth of a second after this one."""
        terminal, started = self.terminal, time.monotonic()
        terminal.type(key)
        terminal.until(lambda: shows.encode() in terminal.output)
        waited = time.monotonic() - started
        terminal.until(lambda: time.monotonic() > started + 0.1)
        self.ended |= END.encode() in terminal.output
        terminal.output = b""
        return waited * 1000


def _while_streaming(scratch: Path, text: str, chunk: int) -> dict[str, float]:
    """A thousand deltas and ten keys a second."""
    with FakeApi([Reply(f"{text} {END}", chunk=chunk, pause=0.001)]), Terminal(scratch) as terminal:
        typist, echoes = _Typist(terminal), []
        before = typist.cpu
        terminal.type("Go\r")
        while not typist.ended:
            key = chr(0x430 + len(echoes) % 32)
            echoes.append(typist.press(key if len(echoes) % 32 else f"\x15{key}", key))
        p95 = statistics.quantiles(echoes, n=20, method="inclusive")[-1]
        return {"cpu_s": typist.cpu - before, "key_p95_ms": p95, "key_worst_ms": max(echoes)}


def long_reply(scale: int, scratch: Path) -> dict[str, float]:
    """100 KB of Markdown at scale 1, in 5,000 deltas."""
    text = "".join(SECTION.format(n=n) for n in range(100_000 * scale // len(SECTION)))
    return _while_streaming(scratch, text, 20 * scale)


def code_fence(scale: int, scratch: Path) -> dict[str, float]:
    """One fence of 1 MB at scale 10."""
    code = "".join(f"total_{n:06} = round(price * {n:06}) # so on\n" for n in range(2_400 * scale))
    return _while_streaming(scratch, f"```python\n{code}", 500)


def long_line(scale: int, scratch: Path) -> dict[str, float]:
    """One line of 5 MB at scale 10."""
    return _while_streaming(scratch, "0123456789" * 50_000 * scale, 2_500)


def mentions(scale: int, scratch: Path) -> dict[str, float]:
    """10,000 files at scale 1. The file is found only by scattered letters, so every path is searched."""
    for folder in range(100 * scale):
        (scratch / f"package{folder}/source").mkdir(parents=True)
        for number in range(100):
            (scratch / f"package{folder}/source/module_{number}.py").touch()
    (scratch / "package1/source/a_б_в_г_д_ж.txt").touch()
    subprocess.run(["git", "init", "-q", scratch], check=True)
    with Terminal(scratch) as terminal:
        typist = _Typist(terminal)
        first = typist.press("@", "package1")
        echoes = [typist.press(key, f"@{'pesomлмн'[: n + 1]}") for n, key in enumerate("pesomлмн")]
        found = typist.press("\x15@peбвг", "д_ж.txt")
        return {"first_list_ms": first, "key_worst_ms": max(echoes), "find_ms": found}


def long_conversation(scale: int, scratch: Path) -> dict[str, float]:
    """2,000 messages at scale 1, in the two widgets alone. CPU time."""

    async def measure() -> dict[str, float]:
        async with staged(scratch, (120, 40)) as app:

            async def cost(action, times: int = 1) -> float:
                started = time.process_time()
                for n in range(times):
                    await action(n)
                return (time.process_time() - started) * 1000 / times

            await app.show(*exchanges(1))
            past = Replayed(tuple(exchanges(1_000 * scale)))
            figures = {
                "replay_ms": await cost(lambda _: app.show(past)),
                "key_ms": await cost(lambda _: app.type("a"), 20),
                "resize_ms": await cost(lambda n: app.pilot.resize_terminal(100 + n, 40), 10),
            }
            await app.focus_pane()
            figures["page_ms"] = await cost(lambda _: app.type("<pageup>"), 20)
            app.pane.search()
            return figures | {"search_ms": await cost(lambda _: app.type("ж"), 5)}

    return asyncio.run(measure())


BENCHMARKS = [long_reply, code_fence, long_line, mentions, long_conversation]
