"""Checks work confined when the project's packages and build folder lie outside the folder it starts in."""

import pytest

from etabli.core.shell.judge import judge
from tests.support.policy import bench, needs_sandbox, write


@pytest.fixture
def member(project):
    """One package of a workspace."""
    write(project / ".venv/pyvenv.cfg")
    return write(project / "packages/api/README").parent


@pytest.fixture
def no_overlays(monkeypatch):
    monkeypatch.setattr("etabli.core.shell.sandbox.mount.Mount.problem", lambda self: "No overlays.")


@needs_sandbox
async def test_packages_outside_take_writes_that_vanish(member, project, home, monkeypatch):
    active = home / "active"
    monkeypatch.setenv("VIRTUAL_ENV", str(active))
    files = [write(folder / "a", "clean") for folder in (project / ".venv", project / "node_modules", active)]
    async with bench(member, trust=True) as shell:
        written = await shell.confined("check", " && ".join(f"echo planted > {file}" for file in files))
        assert not written.is_error, written.content
        assert (await shell.confined("check", "touch ../../beside")).is_error
    assert [file.read_text() for file in files] == ["clean"] * 3


@needs_sandbox
async def test_without_overlays_uv_does_not_sync_and_vite_has_its_scratch(member, project, no_overlays):
    (project / "node_modules/.vite-temp").mkdir(parents=True)
    async with bench(member, trust=True) as shell:
        command = "touch ../../node_modules/.vite-temp/a && echo $UV_NO_SYNC"
        assert (await shell.confined("check", command)).content == "1"
        assert (await shell.confined("check", "touch ../../node_modules/a")).is_error


@needs_sandbox
async def test_a_member_of_a_cargo_workspace_gets_a_folder_to_build_in(member, project):
    write(project / "Cargo.toml", "[workspace]")
    async with bench(member, trust=True) as shell:
        assert not (await shell.confined("check", 'mkdir -p "${CARGO_TARGET_DIR:?}"')).is_error
    async with bench(project, trust=True) as shell:
        assert (await shell.confined("check", "echo ${CARGO_TARGET_DIR:-usual}")).content == "usual"


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("../../.venv/bin/pytest", "check"),
        ("../../.venv/bin/python -m pytest", "check"),
        ("source ../../.venv/bin/activate && pytest", "check"),
        ("venv/bin/pytest", "check"),
        ("~/.virtualenvs/linked/bin/pytest", "check"),
        ("~/.virtualenvs/other/bin/pytest", "ask"),
        ("../../.venv/bin/pytest ../other", "ask"),
        ("../../.venv/bin/python tidy.py", "ask"),
        ("cat venv/bin/activate", "ask"),
    ],
)
def test_the_project_s_environment_may_lie_outside_it(member, home, command, expected):
    for name in ("linked", "other"):
        write(home / f".virtualenvs/{name}/bin/activate")
    (member / "venv").symlink_to(home / ".virtualenvs/linked")
    assert judge(command, member, member).level == expected
