"""Seeded conversations with faults injected, then a resume, then a check that nothing was lost."""

import collections
import contextlib
import json
import multiprocessing
import os
import random
import re
import signal
import sys
import time
from pathlib import Path
from unittest import mock

import psutil

from etabli.core.model.conversation import UNKNOWN_OUTCOME
from etabli.core.workspace.landing import finish_interrupted
from etabli.core.workspace.saved import all_drafts
from tests.faults.actor import NAMES, Plan, act, markers
from tests.support.environment import scrubbed
from tests.support.fake_api import Fail, FakeApi, Reply, call, thinking
from tests.support.git import git

PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["tests.faults.preload"])
LINES = 40
HOOKS = ("true", "exit 1", "kill -9 $$", "exit 127", "echo '{not json'", "echo no >&2; exit 2")


def original(name):
    return "".join(f"{name} line {number:02} old\n" for number in range(LINES))


def some_calls(rng, serial, with_server):
    name, line = rng.choice(NAMES), rng.randrange(LINES - 8)
    edit = call("Edit", file_path=name, old_string=f"line {line:02} old", new_string=f"line {line:02} new")
    served = [call("ToolSearch", query="select:mcp__frail__poke"), call("mcp__frail__poke")]
    return rng.choice(
        [
            [call("Read", file_path=name), edit],
            [call("Read", file_path=name), edit],
            [call("Write", file_path=f"new{serial}.txt", content=original("new"))],
            [call("Bash", command=f"echo once >> ran{serial}.log; sleep 0.0{rng.randrange(3)}")],
            [call("Bash", command=f"git hash-object -w {name}")],  # needs the real project
            [call("Bash", command="sleep 300 & echo up")],
            [call("Grep", pattern="line 0", output_mode="content"), call("Glob", pattern="*.txt")],
            [call("Nonesuch"), call("Read", file_path=7)],
            served if with_server else [call("Read", file_path="missing")],
        ]
    )


def script(rng, with_server):
    for serial in range(0, 3 * rng.randint(4, 9), 3):
        calls = [each for n in range(rng.randint(0, 3)) for each in some_calls(rng, serial + n, with_server)]
        content = [thinking(f"Step {serial}"), "Some words. " * rng.randint(0, 5), *calls]
        match rng.choice(["", "", "", "status", "stream", "stream", "cut", "slow"]):
            case "status":
                yield Fail(rng.choice([429, 529, 500]))
            case "stream":
                yield Reply(
                    content,
                    chunk=40,
                    fault=rng.choice(["drop", "end", "error", "garbage"]),
                    at=rng.randrange(99),
                )
            case "cut":
                yield Reply(content, stop=rng.choice(["max_tokens", "refusal"]))
            case "slow":
                yield Reply(content, fault="stall", at=rng.randrange(99), hold=_Brief())
                continue
        yield Reply(content, chunk=rng.choice([40, 4096]))


class _Brief:
    """A stall that ends by itself."""

    def wait(self, timeout):
        time.sleep(0.03)


def perform(plan):
    receiver, sender = PROCESSES.Pipe(duplex=False)
    process = PROCESSES.Process(target=act, args=(plan, sender))
    process.start()
    sender.close()
    reports = collections.defaultdict(list)
    try:
        with contextlib.suppress(EOFError, OSError):
            while receiver.poll(60):
                kind, value = receiver.recv()
                reports[kind].append(value)
        process.join(30)
        assert process.exitcode in (0, -signal.SIGALRM * (plan.mishap == "kill")), f"exit {process.exitcode}"
    finally:
        process.kill()
    assert not reports["bug"], reports["bug"]
    return reports


def processes_in(root):
    found = psutil.process_iter(["cwd", "cmdline", "status"])
    return [
        each.info["cmdline"]
        for each in found
        if (each.info["cwd"] == str(root) or str(root) in " ".join(each.info["cmdline"] or ()))
        and each.info["status"] != "zombie"
    ]


def run_seed(seed, folder):
    """Raises AssertionError if anything was lost."""
    rng, root, home = random.Random(seed), folder.resolve() / "project", folder.resolve() / "home"
    (root / ".etabli").mkdir(parents=True)
    home.mkdir()
    git(root, "init", "-q")
    for name in NAMES:
        (root / name).write_text(original(name))
    if rng.random() < 0.25:
        event = rng.choice(["PreToolUse", "PostToolUse"])
        hooks = {
            event: [{"matcher": "Bash|Edit", "hooks": [{"type": "command", "command": rng.choice(HOOKS)}]}]
        }
        (root / ".etabli/settings.json").write_text(json.dumps({"hooks": hooks}))
    configs = (home / "mcp.json",) if rng.random() < 0.15 else ()
    for config in configs:
        server = {"command": sys.executable, "args": ["-I", str(Path(__file__).with_name("frail_server.py"))]}
        config.write_text(json.dumps({"mcpServers": {"frail": server}}))
    mishap = rng.choice(["kill", "kill", "interrupt", "interrupt", "full", None])
    with FakeApi(script(rng, bool(configs))) as api:
        environment = scrubbed(os.environ, home) | {"ANTHROPIC_BASE_URL": api.url}
        mode = rng.choice(["default", "default", "default", "acceptEdits", "bypassPermissions"])
        first = perform(
            Plan(seed, root, environment, mode, configs, None, mishap, rng.randint(4, 60), rng.randint(1, 3))
        )
        api.script.clear()
        reports = [first]
        done = [call_id for conversation, call_id in first["done"] if conversation == first["id"][0]]
        if any(path.stat().st_size for path in home.rglob(f"{first['id'][0]}.jsonl")):
            reports.append(perform(Plan(seed, root, environment, mode, (), first["id"][0])))
            assert reports[1]["ended"] == ["finished"]
            results = {result["tool_use_id"]: result["text"] for result in api.results()}
            lost = [each for each in done if results.get(each, UNKNOWN_OUTCOME) == UNKNOWN_OUTCOME]
            assert not lost, f"shown as done, then lost: {lost}"
        else:
            assert not done
    deadline = time.monotonic() + 15
    while left := processes_in(root):
        assert time.monotonic() < deadline, f"left running: {left}"
        time.sleep(0.01)
    assert str(root) not in Path("/proc/self/mountinfo").read_text(), "a mount is left"
    with mock.patch.dict(os.environ, HOME=str(home)):
        finish_interrupted(root)
        drafts = [change for draft in all_drafts(root) for change in draft.changes()]
        drafted = {change.path.name: change.after.read() for change in drafts if change.path.suffix == ".log"}
        waiting = {each for change in drafts for each in markers(change.path.name, change.after.read())}
    told = {
        kind: [each for report in reports for each in report[kind]]
        for kind in ("wrote", "edited", "accepted", "rejected")
    }
    check_files(root, told["wrote"], drafted)
    files = (path for path in root.iterdir() if path.is_file())
    landed = {each for path in files for each in markers(path.name, path.read_bytes())}
    edited, accepted, rejected = (set().union(*told[kind]) for kind in ("edited", "accepted", "rejected"))
    assert not (lost := edited - landed - waiting - rejected), f"edited, then lost: {lost}"
    assert mode != "default" or landed <= accepted, f"landed unaccepted: {landed - accepted}"


def check_files(root, user_lines, drafted):
    for name in NAMES:
        text = re.sub(r"user [\d ]+\n", "", (root / name).read_text())
        assert text.replace(" new\n", " old\n") == original(name), f"{name} is corrupt"
    for path in root.glob("new*.txt"):
        assert path.read_text() == original("new"), f"{path.name} is half written"
    for path, line in user_lines:
        assert path.read_text().count(line) == 1, f"the user's change to {path.name} is lost"
    logs = [*drafted.values(), *(path.read_bytes() for path in root.glob("ran*.log"))]
    assert all(log.count(b"once") <= 1 for log in logs), "a command ran twice"
    assert not list(root.glob(".etabli-*")), "a temporary file is left"
