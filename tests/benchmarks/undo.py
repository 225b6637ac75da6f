"""Checkpoints, Glob, Grep and the Files pane, in a tree of 7,000 files or ten times that."""

import asyncio
import collections
import operator
import statistics
import time

from textual.app import App

from etabli.core.changes.change import FileChange
from etabli.core.protocol.events import CallEnded, CallStarted
from etabli.core.session import Session
from etabli.core.settings import Options
from etabli.tui.panes.files import FilesPane
from tests.drafts.support import Bench
from tests.support.driver import Run, drive, until
from tests.support.fake_api import call
from tests.support.git import git
from tests.undo.support import Agent

REPEATS = 15


def plant(root, scale):
    """Few distinct contents, so a real project's first snapshot takes longer than this one's."""
    git(root, "init", "-q")
    for number in range(7_000 * scale):
        folder = root / f"part{number // 700}/package{number // 35}/module{number // 5}"
        if number % 5 == 0:
            folder.mkdir(parents=True)
        (folder / f"file{number}.py").write_text(f"class Name{number % 500}:\n" + "    value = 1\n" * 50)


def median_ms(seconds):
    return statistics.median(seconds) * 1000


def checkpoints(scratch):
    async def measure():
        agent, figures = Agent(scratch), {"command_ms": [], "command_with_new_file_ms": [], "edit_ms": []}
        start = time.perf_counter()
        await agent.run("true")
        figures["first_snapshot_ms"] = [time.perf_counter() - start]
        for number in range(REPEATS):
            for figure, name in (("command_ms", "changed"), ("command_with_new_file_ms", f"new{number}")):
                start = time.perf_counter()
                async with agent.checkpoints.around_command("write"):
                    (scratch / name).write_text(str(number))
                figures[figure].append(time.perf_counter() - start)
            start = time.perf_counter()
            agent.checkpoints.record_edit(
                FileChange(scratch / "changed", b"%d" % number, b"%d!" % number), True
            )
            figures["edit_ms"].append(time.perf_counter() - start)
        start = time.perf_counter()
        agent.undo()
        figures["undo_ms"] = [time.perf_counter() - start]
        await agent.close()
        return {figure: median_ms(seconds) for figure, seconds in figures.items()}

    return asyncio.run(measure())


class Clock:
    """Stands in for a run's list of events, and notes when each kind came."""

    def __init__(self):
        self.times = collections.defaultdict(list)

    def append(self, event):
        self.times[type(event)].append(time.perf_counter())


def search(scratch):
    async def measure(tool, pattern):
        script = [*(call(tool, pattern=pattern.format(number)) for number in range(REPEATS // 3)), "Done."]
        async with drive(scratch, script) as run:
            run.events = clock = Clock()
            await run.say()
        return median_ms(map(operator.sub, clock.times[CallEnded], clock.times[CallStarted], strict=False))

    return {
        "glob_ms": asyncio.run(measure("Glob", "**/file{}.py")),
        "grep_ms": asyncio.run(measure("Grep", r"class Name{}\b")),
        "grep_matching_every_file_ms": asyncio.run(measure("Grep", "class|{}")),
    }


def files_pane(scratch):
    async def measure():
        session = Session(Options(scratch), Run(None, None))
        app, pane = App(), FilesPane(scratch, session)
        async with app.run_test():
            await app.mount(pane)
            start = last = time.perf_counter()
            stalls = []

            def listed():
                nonlocal last
                stalls.append(time.perf_counter() - last)
                last = time.perf_counter()
                return str(pane.border_title).endswith("all")

            pane.action_whole()
            await until(listed)
            return {"whole_project_ms": (last - start) * 1000, "longest_stall_ms": max(stalls) * 1000}

    return asyncio.run(measure())


def tree(scale, scratch):
    """One tree for all, since planting it takes longer than they do."""
    plant(scratch, scale)
    return search(scratch) | files_pane(scratch) | checkpoints(scratch)


def landing(scale, scratch):
    """A draft that changes 5,000 files: landing it, taking that back, and taking back its turn."""

    async def measure():
        plant(scratch, 1)
        agent = Agent(scratch, "one")
        bench = Bench(scratch, checkpoints=agent.checkpoints)
        bench.run("find . -name '*.py' | head -5000 | xargs sed -i s/value/amount/")
        figures = {}
        steps = {"land_ms": bench.accept, "undo_landing_ms": agent.undo, "undo_in_draft_ms": agent.undo}
        for figure, step in steps.items():
            start = time.perf_counter()
            step()
            figures[figure] = (time.perf_counter() - start) * 1000
        assert not bench.listed()
        bench.workspace.close()
        await agent.close()
        return figures

    return asyncio.run(measure())


BENCHMARKS = [tree, landing]
