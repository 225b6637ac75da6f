"""Drafts through a session: a large project, a large draft and a large build."""

import asyncio
import resource
import subprocess
import time

from etabli.core.protocol.events import CallEnded, CallStarted
from tests.support.driver import drive
from tests.support.fake_api import call
from tests.support.git import commit, git


def plant(root, files):
    git(root, "init", "-q", "-b", "main")
    for number in range(files):
        folder = root / f"part{number // 1000}/package{number // 50}/module{number // 5}"
        if number % 5 == 0:
            folder.mkdir(parents=True)
        (folder / f"file{number}.py").write_text(
            f"class Name{number}:\n" + "".join(f"    v{n} = 1\n" for n in range(30))
        )
    (root / ".gitignore").write_text("build/\n")
    commit(root)


def timed(work):
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1000


def timing_calls(run):
    """A list that gets each call's milliseconds."""
    times = []

    def observe(event):
        if isinstance(event, CallStarted):
            times.append(time.perf_counter())
        elif isinstance(event, CallEnded):
            assert event.status == "done", event.output
            times[-1] = (time.perf_counter() - times[-1]) * 1000

    run.session.observers.append(observe)
    return times


def edit(number):
    return call(
        "Edit",
        file_path="part0/package0/module0/file0.py",
        old_string=f"v{number} = 1",
        new_string=f"v{number} = 2",
    )


def first_command(scale, scratch):
    """In a project of 12,000 files."""

    async def measure():
        script = [call("Bash", command=f"touch new{number}") for number in range(2)]
        async with drive(root, [*script, edit(1), edit(2)], trust=True) as run:
            times = timing_calls(run)
            await run.say()
        return {"first_command_ms": times[0], "second_command_ms": times[1], "edit_ms": times[3]}

    (root := scratch / "project").mkdir()
    plant(root, 12_000 * scale)
    figures = asyncio.run(measure()) | {
        "memory_mib": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    }
    return figures | {"git_worktree_add_ms": timed(lambda: git(root, "worktree", "add", "-q", "../copy"))}


def large_draft(scale, scratch):
    """A command changes 500 files, and the user then saves a tenth of them."""

    async def measure():
        command = call("Bash", command="sed -i 's/v1 = 1/v1 = 3/' part*/*/*/*.py")
        async with drive(scratch, [command, call("Bash", command="touch new"), edit(2)], trust=True) as run:
            times = timing_calls(run)
            await run.say()
            draft = run.session.workspace.draft
            figures = dict(zip(("command_ms", "next_command_ms", "edit_ms"), times, strict=True))
            figures["listing_ms"] = timed(draft.changes)
            for path in sorted(scratch.glob("part*/*/*/*.py"))[::10]:
                path.write_text(path.read_text() + "mine = 1\n")
            figures["merging_saves_ms"] = timed(draft.refresh)
            figures["landing_ms"] = timed(run.accept_all)
        undo = ["etabli", "undo", "--yes"]
        return figures | {
            "etabli_undo_ms": timed(
                lambda: subprocess.run(undo, cwd=scratch, check=True, capture_output=True)
            )
        }

    plant(scratch, 500 * scale)
    return asyncio.run(measure())


def large_build(scale, scratch):
    """A build writes 100 MB of ignored output, in 1,000 files."""

    async def measure():
        script = [call("Bash", command=command) for command in ("sh build.sh", "touch new")]
        async with drive(scratch, script, trust=True) as run:
            times = timing_calls(run)
            await run.say()
            figures = {"build_ms": times[0], "next_command_ms": times[1]}
            figures["listing_ms"] = timed(run.session.workspace.draft.changes)
            return figures | {"landing_ms": timed(run.accept_all)}

    (scratch / "build.sh").write_text(
        f"mkdir build; head -c {100 * scale}M /dev/zero | split -a 4 -b 102400 - build/\n"
    )
    plant(scratch, 100)
    figures = asyncio.run(measure())
    subprocess.run(["rm", "-r", "build"], cwd=scratch, check=True)
    return figures | {
        "build_without_etabli_ms": timed(lambda: subprocess.run(["sh", "build.sh"], cwd=scratch, check=True))
    }


BENCHMARKS = [first_command, large_draft, large_build]
