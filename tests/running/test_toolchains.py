"""Real toolchains work on a draft at the first try, and test the draft's code."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support.git import commit, git
from tests.support.needs import needs
from tests.support.policy import needs_sandbox, write

pytestmark = [needs_sandbox, pytest.mark.skipif(sys.platform != "linux", reason="only Linux mounts drafts")]


@pytest.mark.skipif(not shutil.which("uv"), reason="needs uv")
async def test_an_editable_install_imports_the_draft(draft, project):
    build = '[build-system]\nrequires = ["uv_build"]\nbuild-backend = "uv_build"'
    write(project / "pyproject.toml", f'[project]\nname = "shop"\nversion = "1"\n{build}\n')
    write(project / "src/shop/__init__.py", "print('project')")
    subprocess.run(["uv", "sync", "-q", "--offline", "--python", sys.executable], check=True)
    await draft.work("sed -i s/project/draft/ src/shop/__init__.py; echo >> pyproject.toml")
    assert await draft.check("uv run -q python -c 'import shop'") == "draft"
    # As `uv pip install -e .` leaves it: locking would need packages that were never fetched.
    (project / "uv.lock").unlink()
    with (project / "pyproject.toml").open("a") as file:
        file.write('\n[project.optional-dependencies]\nextra = ["never-fetched"]\n')
    assert await draft.check("uv run -q python -c 'import shop'") == "draft"


@needs("npm")
async def test_an_npm_workspace_loads_the_draft_s_packages(draft, project):
    write(project / "package.json", {"workspaces": ["lib"], "scripts": {"test": "node -e 'require(`lib`)'"}})
    write(project / "lib/package.json", {"name": "lib"})
    write(project / "lib/index.js", "console.log('project')")
    (project / "node_modules").mkdir()
    (project / "node_modules/lib").symlink_to("../lib")
    assert await draft.work("sed -i s/project/draft/ lib/index.js; npm -s test") == "draft"


@pytest.mark.skipif(not shutil.which("go"), reason="needs go")
async def test_go_starts_from_the_user_s_cache_and_keeps_what_it_builds(draft, project):
    write(project / "go.mod", "module shop\n")
    write(project / "a.go", "package shop\nconst A = 1\n")
    subprocess.run(["go", "build"], check=True)
    assert await draft.check("go build -v") == "(no output)"
    assert await draft.work("sed -i s/1/2/ a.go; go build -v") == "shop"
    assert await draft.check("go build -v") == "(no output)"


@needs("cargo")
async def test_cargo_finds_the_project_s_build_fresh(draft, project, monkeypatch):
    rustup = os.path.join(os.path.dirname(shutil.which("cargo")), "../../.rustup")
    monkeypatch.setenv("RUSTUP_HOME", os.path.normpath(rustup))
    write(project / "Cargo.toml", '[package]\nname = "shop"\nversion = "1.0.0"\nedition = "2021"\n')
    write(project / "src/lib.rs")
    subprocess.run(["cargo", "check", "-q", "--offline"], check=True)
    assert "Fresh shop" in await draft.check("cargo check -v")
    assert "unknown_name" in await draft.work("echo unknown_name > src/lib.rs; cargo check")


@needs("git-lfs")
async def test_git_status_works_under_git_lfs(draft, project):
    git(project, "lfs", "install")
    git(project, "lfs", "track", "*.bin")
    write(project / "a.bin", "one")
    commit(project)
    write(project / "a.bin", "two")
    assert (await draft.run("git status --short")).content == " M a.bin"
