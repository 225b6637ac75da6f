"""The conversation pane and the prompt: long replies, long histories and large projects, while typing."""

import statistics
import subprocess
import sys
import termios
import time
from collections.abc import Callable
from pathlib import Path

import psutil

from etabli.core.model.conversation import Conversation
from etabli.core.model.history import text_block
from tests.support.fake_api import FakeApi, Reply
from tests.support.terminal import Terminal

END = "ΩΩΩ"
PAGE_UP, PAGE_DOWN = "\x1b[5~", "\x1b[6~"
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


class Typist:
    """The installed program on a pty. Its output is searched as bytes, since emulating a screen is slow."""

    def __init__(self, terminal: Terminal) -> None:
        sys.setswitchinterval(0.0005)  # the fake API shares this process
        terminal.sees("etabli")
        terminal.say("!echo ready$((6 * 7))")
        terminal.sees("ready42")
        self.process = psutil.Process(terminal.process.pid)
        self.terminal = terminal
        self.ended = False
        self.settle()

    def settle(self) -> None:
        self.terminal.until(lambda: self.process.cpu_percent(0.2) < 5)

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
        typist, echoes = Typist(terminal), []
        before = typist.cpu
        terminal.type("Go\r")
        while not typist.ended:
            key = chr(0x430 + len(echoes) % 32)
            echoes.append(typist.press(key if len(echoes) % 32 else f"\x15{key}", key))
        p95 = statistics.quantiles(echoes, n=20, method="inclusive")[-1]
        return {"cpu_s": typist.cpu - before, "key_p95_ms": p95, "key_worst_ms": max(echoes)}


def long_reply(scale: int, scratch: Path) -> dict[str, float]:
    """100 KB of Markdown at scale 1, in 2,500 deltas."""
    text = "".join(SECTION.format(n=n) for n in range(100_000 * scale // len(SECTION)))
    return _while_streaming(scratch, text, 40 * scale)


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
        typist = Typist(terminal)
        first = typist.press("@", "package1")
        echoes = [typist.press(key, f"@{'pesomлмн'[: n + 1]}") for n, key in enumerate("pesomлмн")]
        found = typist.press("\x15@peбвг", "д_ж.txt")
        return {"first_list_ms": first, "key_worst_ms": max(echoes), "find_ms": found}


def long_conversation(scale: int, scratch: Path) -> dict[str, float]:
    """CPU time of an action after resuming 2,000 messages at scale 1, and after resuming 20."""
    short = {f"{name}_with_20": cost for name, cost in _action_costs(scratch / "short", 20).items()}
    return _action_costs(scratch / "long", 2_000 * scale) | short


def _action_costs(folder: Path, messages: int) -> dict[str, float]:
    folder.mkdir()
    conversation = Conversation(folder, print)
    for n in range(messages // 2):
        conversation.add("said", typed=f"Part {n}?", content=[text_block(f"Part {n}?")], turn=str(n))
        conversation.add("reply", content=[text_block(SECTION.format(n=n) * 3)])
    conversation.close()
    with Terminal(folder, "-c") as terminal:
        typist = Typist(terminal)

        def cost(action: Callable[[int], None], times: int) -> float:
            before = typist.cpu
            for n in range(times):
                terminal.output = b""
                action(n)
                terminal.until(lambda: terminal.output)
                terminal.until(lambda: not terminal._read())
            typist.settle()
            return (typist.cpu - before) * 1000 / times

        return {
            "key_ms": cost(lambda _: terminal.type("a"), 50),
            "page_ms": cost(lambda n: terminal.type(PAGE_UP if n % 10 < 5 else PAGE_DOWN), 30),
            "resize_ms": cost(lambda n: termios.tcsetwinsize(terminal._master, (40, 121 + n)), 10),
        }


BENCHMARKS = [long_reply, code_fence, long_line, mentions, long_conversation]
