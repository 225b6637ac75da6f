"""Search through a draft, the syntax check after an edit, and parsing a Write as it streams."""

import asyncio
import itertools
import json
import statistics
import time
from pathlib import Path

from etabli.core.changes.partial_input import PartialToolInput
from etabli.core.diagnostics.syntax import new_syntax_error
from tests.search.support import Searcher
from tests.support.driver import drive
from tests.support.fake_api import call
from tests.support.git import git

FUNCTION = 'def total(cart):\n    """The sum."""\n    return sum(line.price for line in cart)\n\n\n'


def milliseconds(work, repeats=15):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append((time.perf_counter() - start) * 1000)
    return statistics.median(times)


def search_in_draft(scale: int, scratch: Path) -> dict[str, float]:
    """A tree of 7,000 files, under a draft of none, of 10 and of 1,000."""
    git(scratch, "init", "-q")
    search = Searcher(scratch)
    names = [f"app{number % 50}/part{number % 700}/file{number}.py" for number in range(7_000 * scale)]
    search.files(dict.fromkeys(names, FUNCTION * 10) | {".gitignore": "*.pyc\nbuild/\n", "a.py": "needle"})
    figures = {}
    with asyncio.Runner() as runner:
        for size in (0, 10, 1_000):
            if size:
                search.draft(dict.fromkeys(names[:size], b"changed\n"))
            figures[f"grep_{size}_changed_ms"] = milliseconds(lambda: runner.run(search.grep("needle")))
            figures[f"glob_{size}_changed_ms"] = milliseconds(lambda: runner.run(search.glob("file1?.py")))
    return figures


def syntax_check(scale: int, scratch: Path) -> dict[str, float]:
    """Files of 300 lines."""
    texts = {
        "py": FUNCTION * 60 * scale,
        "json": json.dumps([{"name": "a", "price": 1}] * 75 * scale, indent=1),
        "toml": '[[item]]\nname = "a"\nprice = 1\n' * 100 * scale,
        "yaml": "- name: a\n  price: 1\n" * 150 * scale,
    }
    return {
        f"{kind}_ms": milliseconds(lambda kind=kind: new_syntax_error(Path(f"a.{kind}"), str, texts[kind]))
        for kind in texts
    }


def edit_turn(scale: int, scratch: Path) -> dict[str, float]:
    """CPU time of a turn that edits 300 lines: unchecked, parsed, and beside a server that never answers."""
    server = scratch / ".venv/bin/pylsp"
    server.parent.mkdir(parents=True)
    server.write_text("#!/bin/sh\ncat > /dev/null\n")
    server.chmod(0o755)

    async def turns(name, trusted):
        (scratch / name).write_text("STEP = 0\n" + FUNCTION * 60 * scale)
        edits = [
            call("Edit", file_path=name, old_string=f"= {step}\n", new_string=f"= {step + 1}\n")
            for step in range(60)
        ]
        times = []

        def script():
            for reply in [*edits, "Done."]:
                yield lambda *_, reply=reply: times.append(time.process_time()) or reply

        async with drive(scratch, list(script())) as run:
            if trusted:
                run.session.policy.trust.grant()
            await run.say()
        return statistics.median(later - earlier for earlier, later in itertools.pairwise(times)) * 1000

    kinds = {"unchecked": ("a.txt", False), "parsed": ("a.py", False), "silent_server": ("b.py", True)}
    return {f"{kind}_ms": asyncio.run(turns(*case)) for kind, case in kinds.items()}


def partial_input(scale: int, scratch: Path) -> dict[str, float]:
    """The last frame of a Write of 500 kB, which is about the most that a model writes in one reply."""
    partial = PartialToolInput()
    partial.add(json.dumps({"content": FUNCTION * 6_000 * scale}).removesuffix('"}'))
    return {"frame_ms": milliseconds(lambda: (partial.add("more\\n"), partial.catch_up()))}


BENCHMARKS = [search_in_draft, syntax_check, edit_turn, partial_input]
