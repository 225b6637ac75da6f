"""What a confined command can and cannot do, tried with the real sandbox."""

import os
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

import pytest

from etabli.core.base import EtabliError
from etabli.core.shell import sandbox
from etabli.core.shell.sandbox import index as sandbox_index
from etabli.core.shell.sandbox.index import PathIndex
from etabli.core.shell.sandbox.layout import Layout
from etabli.core.shell.sandbox.seatbelt import seatbelt
from tests.support.git import commit, git
from tests.support.needs import needs
from tests.support.policy import bench, break_sandbox, needs_sandbox, user_settings, write

pytestmark = needs_sandbox
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="macOS has no private mounts or loopback")
LEVELS = ["read", "check"]


@pytest.fixture
async def shell(project):
    async with bench(project, trust=True) as made:
        yield made


def python(code):
    return shlex.join([sys.executable, "-I", "-S", "-c", code])


async def test_a_read_writes_nothing_and_is_told_why(shell, project, home):
    result = await shell.confined("read", f"touch a {home}/a; cat <<< fine; touch .git/a")
    assert "fine" in result.content and "dangerouslyDisableSandbox" in result.content
    assert not any(path.exists() for path in (project / "a", home / "a", project / ".git/a"))


async def test_an_ordinary_failure_is_not_blamed_on_the_sandbox(shell):
    assert "sandbox" not in (await shell.run("ls missing")).content.lower()


async def test_secrets_are_masked_at_any_depth_as_the_tree_changes(shell, project):
    async def found():
        return sorted((await shell.run("grep -rh TOKEN= . --exclude-dir=.git")).content.split())

    write(project / ".env", "TOKEN=top\n")
    write(project / ".env.example", "TOKEN=example\n")
    write(project / "a/b/c/key.pem", "TOKEN=deep\n")
    write(project / "plain.txt", "TOKEN=plain\n")
    assert await found() == ["TOKEN=example", "TOKEN=plain"]
    (project / "a").rename(project / "moved")
    write(project / "a/b/new/.env.local", "TOKEN=new\n")
    (project / "plain.txt").rename(project / "moved/b/id_rsa")
    (project / ".env").unlink()
    assert await found() == ["TOKEN=example"]
    assert not (project / ".env").exists()


@pytest.mark.parametrize("level", LEVELS)
async def test_denied_paths_and_credentials_are_hidden(project, home, level):
    user_settings(
        project, token="hidden", permissions={"deny": ["Read(vault/**)", "Read(*.csv)", "Read(~/diary)"]}
    )
    files = [
        project / "a/vault/x",
        project / "b/c.csv",
        home / "diary/x",
        home / ".ssh/config",
        home / ".netrc",
    ]
    files += [home / ".aws/credentials", home / ".claude/.credentials.json", home / ".local/share/etabli/key"]
    paths = [str(write(file, "hidden\n")) for file in files] + [
        str(write(home / ".editorconfig", "# shown\n"))
    ]
    (home / ".bash_history").symlink_to("/dev/null")
    async with bench(project, trust=True) as shell:
        command = (
            f"grep -hx -e hidden -e '# shown' {shlex.join(paths)} 2>/dev/null; cat {shell.settings.user_file}"
        )
        lines = (await shell.confined(level, command)).content.splitlines()
    assert "# shown" in lines and not any(line.endswith(("hidden", 'hidden",')) for line in lines)


async def test_a_denied_file_stays_out_of_a_search_when_permissions_are_bypassed(project):
    write(project / "vault/deep/x", "PIN=denied\n")
    write(project / "src/a", "PIN=plain\n")
    async with bench(project, mode="bypassPermissions", deny="Read(vault/*)") as shell:
        assert (await shell.run("grep -rh PIN= .")).content == "PIN=plain"
        assert shell.bash("grep -r PIN . > found").outcome == "ask"
        assert (await shell.run("grep -rh PIN src > found; cat found")).content == "PIN=plain"


async def test_a_check_still_sees_denied_packages_and_lock_files(project):
    files = ["node_modules/a/index.js", "Cargo.lock", "vault/x"]
    for name in files:
        write(project / name, "shown\n")
    async with bench(project, trust=True, deny="Read(node_modules/**),Read(*.lock),Read(vault)") as shell:
        assert (await shell.confined("check", f"grep -ls shown {shlex.join(files)}")).content.split()[:3] == [
            *files[:2],
            "Exit",
        ]
        assert (await shell.confined("read", f"grep -qs shown {shlex.join(files)}")).is_error


async def test_a_read_sees_no_secret_variable(shell, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "dummy")
    assert "dummy" not in (await shell.confined("read", "env; cat /proc/*/environ")).content


async def test_a_check_sees_the_project_s_env_file_unless_the_line_also_searches(shell, project):
    write(project / ".env", "TOKEN=1")
    assert (await shell.confined("check", "cat .env")).content == "TOKEN=1"
    assert "TOKEN" not in (await shell.confined("check", "cat .env", judged_as="pytest; grep -r x .")).content


async def test_a_search_that_finds_nothing_names_what_was_masked(shell, project):
    write(project / ".env", "TOKEN=made-up\n")
    result = await shell.run("grep -r TOKEN= . --exclude-dir=.git")
    assert "out of searches: .env" in result.content and "made-up" not in result.content


async def test_masks_do_not_make_git_report_changes(shell, project):
    write(project / "tests/key.pem", "fixture\n")
    commit(project)
    assert (await shell.run("git status --short && git diff")).content == "(no output)"


async def test_git_diff_does_not_print_a_secret_typed_into_a_tracked_file(shell, project):
    write(project / "web/.env", "TOKEN=placeholder\n")
    commit(project)
    write(project / "web/.env", "TOKEN=made-up\n")
    printed = (await shell.run("git status --short && git diff")).content
    assert " M web/.env" in printed and "made-up" not in printed


async def test_git_grep_leaves_out_a_tracked_secret(shell, project):
    write(project / ".env", "TOKEN=made-up\n")
    write(project / "a.py", "TOKEN=name\n")
    commit(project)
    assert (await shell.run("git grep TOKEN")).content == "a.py:TOKEN=name"


async def test_the_model_is_told_when_a_mask_misleads_git(shell, project):
    write(project / ".npmrc", "fund=false\n")
    commit(project)
    assert "masks .npmrc" in (await shell.run("git status --short; grep -r fund .")).content


@on_linux
async def test_a_list_of_processes_says_whose_they_are(shell):
    assert "none of the machine's processes" in (await shell.run("ps aux | grep server")).content


@on_linux
@pytest.mark.parametrize("level", LEVELS)
async def test_the_host_s_servers_are_out_of_reach(shell, project, home, level):
    with socket.create_server(("127.0.0.1", 0)) as server, socket.socket(socket.AF_UNIX) as in_home:
        in_home.bind(str(home / "s"))
        in_home.listen()
        with socket.socket(socket.AF_UNIX) as in_project:
            in_project.bind("s")
            in_project.listen()
            targets = [("AF_INET", server.getsockname()), ("AF_UNIX", str(home / "s")), ("AF_UNIX", "s")]
            code = f"from socket import *\nprint([socket(eval(f)).connect_ex(a) == 0 for f, a in {targets}])"
            assert subprocess.check_output(python(code), shell=True, text=True) == "[True, True, True]\n"
            assert (await shell.confined(level, python(code))).content.startswith("[False, False, False]")


@on_linux
async def test_a_check_may_serve_itself(shell):
    code = """from socket import *
s = create_server(("127.0.0.1", 0)); create_connection(s.getsockname())
u = socket(AF_UNIX); u.bind("/tmp/s"); u.listen(); socket(AF_UNIX).connect("/tmp/s")"""
    assert not (await shell.confined("check", python(code))).is_error


@pytest.mark.parametrize("overlays", [True, False])
async def test_a_check_writes_to_the_project_and_plants_nothing(shell, project, home, monkeypatch, overlays):
    if not overlays:
        monkeypatch.setattr("etabli.core.shell.sandbox.mount.Mount.problem", lambda self: "No overlays.")
    git(write(project / "vendor/lib/a").parent, "init", "-q")
    for folder in (".cache/uv", ".cargo/registry", ".config/etabli"):
        (home / folder).mkdir(parents=True, exist_ok=True)
    planted = [
        ".git/hooks/x",
        "vendor/lib/.git/x",
        ".etabli/settings.local.json",
        ".claude/settings.json",
    ]
    write(project / ".etabli/settings.json", {})
    (project / ".claude").mkdir()
    planted += [
        f"{home}/{name}" for name in (".bashrc", ".cache/uv/x", ".cargo/registry/x", ".config/etabli/x")
    ]
    planted += ["../beside"]
    attempts = "".join(f"mkdir -p $(dirname {name}); echo x > {name}; " for name in planted)
    result = await shell.confined(
        "check", f"mv .git moved; rmdir .etabli; {attempts} echo ok > out > $TMPDIR/t"
    )
    assert not result.is_error
    assert [name for name in planted if (project / name).exists()] == []
    assert sorted(os.listdir(project)) == [".claude", ".etabli", ".git", "out", "vendor"]


async def test_a_check_cannot_reach_a_shared_cache_through_installed_packages(shell, project, home):
    cached = write(home / ".cache/uv/module.py", "clean")
    (project / ".venv").mkdir()
    os.link(cached, project / ".venv/module.py")
    assert not (await shell.confined("check", "echo planted > .venv/module.py")).is_error
    assert cached.read_text() == "clean"


async def test_a_check_in_the_home_folder_leaves_its_dot_files_alone(home):
    profile = write(home / ".profile", "clean")
    async with bench(home, trust=True) as shell:
        await shell.confined("check", "echo planted > .profile; touch made")
    assert profile.read_text() == "clean" and (home / "made").exists()


async def test_git_reads_work_in_a_worktree(project):
    commit(project, "First")
    with tempfile.TemporaryDirectory() as folder:
        tree = Path(folder).resolve() / "tree"
        git(project, "worktree", "add", "-q", str(tree))
        async with bench(tree, trust=True) as shell:
            assert (await shell.run("git log --format=%s && git status --short")).content == "First"
            assert (await shell.confined("check", "git branch planted")).is_error
            assert (await shell.confined("check", "echo > .git")).is_error


async def test_pytest_simply_works(shell, project, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    write(project / "test_a.py", "def test_a(tmp_path):\n    (tmp_path / 'a').write_text('a')\n")
    assert shell.bash("pytest -q").confinement == "check"
    assert "1 passed" in (await shell.run("pytest -q")).content


async def test_tools_installed_in_temporary_space_work(shell, monkeypatch):
    with tempfile.TemporaryDirectory(dir="/tmp") as base, tempfile.TemporaryDirectory(dir="/tmp") as venv:
        write(Path(base, "lib/answer"), "found\n")
        write(Path(base, "bin/python"), f"#!/bin/sh\ncat {base}/lib/answer\n")
        Path(base, "bin/python").chmod(0o755)
        Path(venv, "bin").mkdir()
        Path(venv, "bin/python").symlink_to(f"{base}/bin/python")
        monkeypatch.setenv("PATH", f"{venv}/bin:{os.environ['PATH']}")
        assert (await shell.confined("check", "python -m pytest")).content == "found"


@needs("npm")
async def test_npm_test_simply_works(shell, project):
    write(project / "package.json", {"scripts": {"test": "node --test"}})
    write(project / "a.test.js", "require('node:test')('adds', () => {})")
    assert shell.bash("npm test").confinement == "check"
    assert "pass 1" in (await shell.run("npm test")).content


@pytest.mark.skipif(not shutil.which("uv"), reason="needs uv")
async def test_uv_run_needs_no_cache_where_there_are_no_overlays(shell, project, monkeypatch):
    """An edited pyproject.toml makes uv build the project again, which it cannot do offline."""
    monkeypatch.setattr("etabli.core.shell.sandbox.mount.Mount.problem", lambda self: "No overlays.")
    write(
        project / "pyproject.toml", '[project]\nname="a"\nversion="1"\n[build-system]\nrequires=["hatchling"]'
    )
    venv.create(project / ".venv", symlinks=True)
    assert (await shell.confined("check", "uv run -q python -c 'print(1 + 1)'")).content == "2"
    assert "uv sync" in (await shell.confined("check", "uv run python -c 'import absent'")).content


async def test_a_tree_too_large_to_mask_refuses_searches_only(shell, project, monkeypatch):
    monkeypatch.setattr(sandbox_index, "MAX_FOLDERS", 2)
    write(project / "a/b/c/.env", "TOKEN=1")
    assert (await shell.run("echo fine")).content == "fine"
    with pytest.raises(EtabliError, match="cannot mask"):
        await shell.run("grep -r TOKEN .")


@pytest.mark.parametrize("watches", [True, False])
def test_the_index_follows_the_tree_and_lists_only_what_changed(project, monkeypatch, watches):
    if not watches:
        monkeypatch.setattr("etabli.core.inotify.Inotify.watch", lambda self, folder, mask: None)
    looked_at = []
    index = PathIndex([str(project)], lambda entry: looked_at.append(entry.name) or entry.name == "x")
    first, second = write(project / "a/b/x"), write(project / "c/x")
    assert sorted(index.paths()) == [str(first), str(second)]
    looked_at.clear()
    assert len(index.paths()) == 2 and looked_at == []
    shutil.rmtree(project / "a")
    third = write(project / "a/b/d/x")
    assert sorted(index.paths()) == [str(third), str(second)]


def test_advice_names_the_problem(tmp_path, project, monkeypatch):
    assert sandbox.advice() == ""
    break_sandbox(project / "bin", monkeypatch)
    assert sandbox.advice() == ""  # a project does not get to choose the sandbox's program
    break_sandbox(tmp_path / "bin", monkeypatch)
    assert "setting up uid map" in sandbox.advice()


def test_the_macos_profile_quotes_paths_and_denies_last():
    layout = Layout(
        Path("/p"), writable=[Path('/p "q')], read_only=[Path("/p/.git")], hidden={Path("/p/.env"): False}
    )
    assert seatbelt("sandbox-exec", layout)[2].splitlines()[7:10] == [
        r'(allow file-write* (subpath "/p \"q"))',
        '(deny file-write* (subpath "/p/.git"))',
        '(deny file-read-data file-write* (subpath "/p/.env"))',
    ]


def test_the_macos_profile_opens_the_scratch_folder_inside_the_hidden_data_folder():
    layout = Layout(Path("/p"), scratch=Path("/data/tmp"), hidden={Path("/data"): True})
    rules = seatbelt("sandbox-exec", layout)[2].splitlines()
    for operation in ("file-write*", "network-outbound"):
        last = [rule for rule in rules if operation in rule and "/data" in rule][-1]
        assert last.startswith("(allow") and '"/data/tmp"' in last
