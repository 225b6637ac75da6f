"""The draft's mount, tried for real: as the current user, and as an ordinary one."""

import contextlib
import os
import shutil
import subprocess
import sys

import pytest

from etabli.core.base import EtabliError
from etabli.core.shell.sandbox import Layer, Mount
from tests.support.git import commit, git
from tests.support.policy import break_sandbox, needs_sandbox, write

pytestmark = [needs_sandbox, pytest.mark.skipif(sys.platform != "linux", reason="only Linux mounts drafts")]
ORDINARY_USER = ["bwrap", "--unshare-user", "--uid", "1000", "--gid", "1000", "--dev-bind", "/", "/"]
RENAME = f"{sys.executable} -IS -c 'import os, sys; os.rename(*sys.argv[1:])'"


@pytest.fixture
def mount(project, tmp_path):
    return Mount([Layer(project, tmp_path / "upper, odd:name", tmp_path / "work")])


def run(mount, script, user=(), **options):
    command = [*user, *mount.wrapper(mount.layers[0].lower, **options), "sh", "-ec", script]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@contextlib.contextmanager
def running(mount, cwd=None):
    """A shell on the draft. Yields a function that runs a line in it and returns a line of its output."""
    command = [*mount.wrapper(cwd or mount.layers[0].lower), "sh"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as shell:

        def ask(line):
            print(line, file=shell.stdin, flush=True)
            return shell.stdout.readline().strip()

        assert ask("echo ready") == "ready"
        yield ask


@pytest.mark.parametrize("user", [(), ORDINARY_USER], ids=["current", "ordinary"])
def test_changes_and_folder_renames_stay_in_the_draft(mount, project, user):
    for name in ("a/deep/f", "b/g", "gone"):
        write(project / name, name)
    (project / "a/deep").chmod(0o750)
    (project / "a/link").symlink_to("deep/f")
    commit(project)
    run(mount, f"git mv a moved; {RENAME} b moved/b; rm gone; echo new > new", user)
    listing = run(mount, "find * ! -type d | sort; stat -c %a moved/deep; cat moved/link", user)
    assert listing.split() == ["moved/b/g", "moved/deep/f", "moved/link", "new", "750", "a/deep/f"]
    assert not git(project, "status", "--porcelain")
    shutil.rmtree(mount.state)


def test_a_rename_that_must_fail_changes_nothing(mount, project):
    write(project / "a/f")
    write(project / "b/g")
    run(mount, f"! {RENAME} a b")
    assert not os.listdir(mount.layers[0].upper)


def test_git_s_writes_neither_last_nor_hide_a_later_commit(mount, project):
    commit(project, "First")
    run(mount, "touch a; git add a; git status; git branch planted")
    commit(project, "Second")
    assert run(mount, "git log -1 --format=%s; git branch --list planted; git status -s") == "Second\n?? a"
    assert os.listdir(mount.layers[0].upper) == ["a"]


def test_commands_share_the_mount_and_see_the_user_s_saves(mount, project):
    write(project / "saved", "old\n")
    with running(mount) as ask:
        assert mount.live and ask("cat saved; test -e other") == "old"
        run(mount, "echo shared > other")
        assert ask("cat other") == "shared"
        assert ask("stat -c %d .") == run(mount, "stat -c %d .")
        write(project / "saved.tmp", "new\n").rename(project / "saved")
        assert ask("until grep new saved; do sleep 0.01; done") == "new"
        write(project / "saved.tmp", "newer\n").rename(project / "saved")
        mount.refresh()
        assert ask("cat saved") == "newer"
    assert not mount.live and not os.listdir(mount.state / "runs")


def test_a_write_through_the_mount_reaches_a_folder_and_a_file_in_use(mount, project):
    path = write(project / "web/a", "old\n")
    with mount.through(path) as target:
        assert target is None
    with running(mount, project / "web") as ask:
        assert ask("exec 5< a; cat a") == "old"
        with mount.through(path) as target:
            write(target.with_name("temporary"), "new\n").rename(target)
        assert ask("cat a") == "new"
    assert (path.read_text(), (mount.layers[0].upper / "web/a").read_text()) == ("old\n", "new\n")


def test_a_throwaway_layer_sees_the_draft_and_keeps_nothing(mount, project):
    write(project / "gone")
    run(mount, "echo drafted > a; rm gone")
    assert run(mount, "ls; cat a; rm a; touch b", throwaway=True) == "a\ndrafted"
    assert run(mount, "ls") == "a"


def test_the_data_folder_may_lie_in_the_project(home):
    data = home / ".local/share/etabli"
    write(data / "real", "shown")
    mount = Mount([Layer(home, data / "upper", data / "work")])
    assert mount.problem() == ""
    assert run(mount, f"touch made; ls {data}/upper; cat {data}/real") == "made\nshown"


def test_nothing_outlives_a_killed_owner(mount, project):
    code = f"""from pathlib import PosixPath; from etabli.core.shell.sandbox import Layer, Mount
Mount({mount.layers!r}).run(["sh", "-c", "setsid sleep 300 & echo started; sleep 300"], PosixPath.cwd())"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as owner:
        assert owner.stdout.readline() == b"started\n"
        owner.kill()
        assert owner.communicate(timeout=30)[0] == b""  # the pipe ends once every process has


def test_the_user_s_own_command_gets_its_status(mount, project):
    assert mount.run(["sh", "-c", "exit 3"], project) == 3
    assert mount.run(["no-such-program"], project) == 127


def test_a_mount_inside_the_project_is_named(mount, project):
    (project / "a volume").mkdir()
    code = f"""from pathlib import PosixPath; from etabli.core.shell.sandbox import Layer, Mount
print(Mount({mount.layers!r}).problem())"""
    command = [*ORDINARY_USER, "--tmpfs", project / "a volume", sys.executable, "-c", code]
    assert f"{project}/a volume is a mount" in subprocess.check_output(command, text=True)


def test_without_namespaces_the_remedy_is_given(mount, project, tmp_path, monkeypatch):
    break_sandbox(tmp_path / "bin", monkeypatch)
    with pytest.raises(EtabliError, match="AppArmor"):
        mount.run(["true"], project)
