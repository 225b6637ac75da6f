"""Real language servers, confined and on the draft. Those that are not on ETABLI_TEST_SERVERS are skipped."""

import json
import os
import shutil
import sys
from pathlib import Path

import psutil
import pytest

from etabli.core.protocol.events import Notice
from etabli.core.shell.sandbox import systems
from tests.support.driver import drive, until
from tests.support.fake_api import call

SERVERS = os.environ.get("ETABLI_TEST_SERVERS", "")  # folders, as in PATH
pytestmark = pytest.mark.skipif(not systems.works(), reason="needs the sandbox")

# In each project the first file has an old error, and the second calls its function.
PYTHON = {
    "shop/tax.py": 'old: int = "a"\n\n\ndef rate(a: int) -> int:\n    return 1\n',
    "shop/cart.py": "from shop.tax import rate\n\nrate(1)\n",
    "shop/__init__.py": "",
    "pyproject.toml": '[project]\nname = "shop"\nversion = "1"\n',
}
TYPESCRIPT = {
    "src/tax.ts": 'export const old: number = "a";\nexport function rate(a: number) { return 1; }\n',
    "src/cart.ts": 'import { rate } from "./tax";\n\nrate(1);\n',
    "tsconfig.json": "{}",
}
GO = {
    "shop/tax.go": 'package shop\n\nvar old int = "a"\n\nfunc rate(a int) int { return 1 }\n',
    "shop/cart.go": "package shop\n\nvar total = rate(1)\n",
    "go.mod": "module shop\n\ngo 1.22\n",
}
RUST = {
    "src/tax.rs": "pub fn old() -> i32 { true }\npub fn rate(a: i32) -> i32 { 1 }\n",
    "src/lib.rs": "mod tax;\n\npub fn total() -> i32 { tax::rate(1) }\n",
    "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
}


def write(project, files):
    for name, text in files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text)


def program(folder, name, script):
    write(folder, {name: f"#!/bin/sh\n{script}\n"})
    (folder / name).chmod(0o755)


def edit(name, old, new):
    return call("Edit", file_path=name, old_string=old, new_string=new)


async def settled(run):
    diagnostics = run.session.engine.gate.effects.diagnostics
    await until(lambda: not diagnostics.pending(), timeout=100)
    return diagnostics.introduced()


def last_message(run):
    return json.dumps(run.api.requests[-1]["messages"][-1])


@pytest.mark.parametrize(
    ("server", "files", "second"),
    [
        *((name, PYTHON, ", b: int") for name in ("pyright-langserver", "basedpyright-langserver", "ty")),
        *((name, TYPESCRIPT, ", b: number") for name in ("tsc", "typescript-language-server")),
        ("gopls", GO, ", b int"),
        ("rust-analyzer", RUST, ", b: i32"),
    ],
    ids=lambda value: value if isinstance(value, str) and value[0] != "," else "",
)
async def test_a_broken_caller_is_reported_and_an_old_error_is_not(
    project, monkeypatch, server, files, second
):
    if not (found := shutil.which(server, path=SERVERS)):
        pytest.skip(f"needs {server}")
    monkeypatch.setenv("PATH", f"{SERVERS}{os.pathsep}{os.environ['PATH']}")
    for name in ("RUSTUP_HOME", "RUST_SRC_PATH"):
        if value := os.environ.get(f"ETABLI_TEST_{name}"):
            monkeypatch.setenv(name, value)
    program(project / "venv/bin", server, f'exec {found} "$@"')  # the project's own comes first
    write(project, files)
    edited, caller, *_ = files
    first = f"(a{second.removeprefix(', b')}"
    script = [edit(edited, first, first + second), "Done.", edit(edited, second, ""), "Fixed."]
    async with drive(project, script) as run:
        run.session.policy.trust.grant()
        await run.say()
        errors = await settled(run)
        assert [(error.path, error.line) for error in errors] == [(project / caller, 3)], run.of(Notice)
        assert server.startswith(errors[0].source)
        await run.say()
        assert await settled(run) == [] and not run.session.workspace.draft.waiting
    assert json.dumps(run.api.requests[-1]["messages"]).count(f"introduced 1 error:\\n{caller}:3:") == 1


@pytest.fixture
def slow_server(project):
    shutil.copy(Path(__file__).with_name("slow_server.py"), project / "server.txt")
    program(project / ".venv/bin", "pylsp", f"exec {sys.executable} {project}/server.txt")
    write(project, {"a.py": "bad = 1\nx = 1\n", ".env": "TOKEN=abc\n"})


async def test_an_edit_does_not_wait_and_the_server_is_confined_to_the_draft(project, slow_server):
    script = [
        edit("a.py", "x", "y"),
        edit("a.py", "y", "bad"),
        "Done.",
        edit("a.py", "bad = 1\nbad", "bad = 1\nrelease_bad"),
        "Done.",
        "Oh.",
    ]
    async with drive(project, script) as run:
        run.session.policy.trust.grant()
        await run.say()
        assert run.session.engine.gate.effects.diagnostics.pending() and "introduced" not in last_message(run)
        await run.say()
        messages = {error.message: error.line for error in await settled(run)}
        assert messages.pop("bad word") == 2 and messages.pop(r"disk has 'bad = 1\nrelease_bad = 1\n'")
        assert "abc" not in str(messages)
        await run.say()
        assert "a.py:2:1: bad word (pylsp)" in last_message(run)
        assert run.session.workspace.load(project / "left-by-server") is None
        processes = psutil.Process().children(recursive=True)
    assert processes and not (project / "left-by-server").exists()
    await until(lambda: not any(each.is_running() and each.status() != "zombie" for each in processes))


async def test_no_server_runs_in_an_untrusted_project(project, slow_server):
    async with drive(project, [edit("a.py", "x", "release_bad"), "Done."]) as run:
        await run.say()
        assert not run.session.engine.gate.effects.diagnostics.pending() and await settled(run) == []


async def test_a_server_that_cannot_start_is_named_once(project):
    program(project / ".venv/bin", "pylsp", "echo No module named pylsp >&2; exit 1")
    write(project, {"a.py": "x = 1\n"})
    async with drive(project, [edit("a.py", "x", "y"), "Done.", edit("a.py", "y", "("), "Done."]) as run:
        run.session.policy.trust.grant()
        await run.say()
        await settled(run)
        await run.say()
    assert "(syntax)" in last_message(run)
    told = [notice.text for notice in run.of(Notice) if "diagnostics" in notice.text]
    assert told == ["pylsp gives no diagnostics: it ended: No module named pylsp"]
