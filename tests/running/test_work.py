"""Commands on a draft: what local work may see, what it is told, and /tmp."""

import os
import re
import shlex
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from etabli.core.base import EtabliError
from etabli.core.protocol.events import Notice
from etabli.core.shell.sandbox.toolchains import without_credentials
from etabli.core.tools.background import BashOutput
from tests.support.driver import drive
from tests.support.fake_api import call
from tests.support.git import commit, git
from tests.support.policy import needs_sandbox, write

pytestmark = [needs_sandbox, pytest.mark.skipif(sys.platform != "linux", reason="only Linux mounts drafts")]


def python(code):
    return shlex.join([sys.executable, "-I", "-S", "-c", code])


@pytest.fixture
def name():
    """Of a file that the machine's /tmp lacks, and must still lack afterwards."""
    made = f"etabli-test-{os.urandom(4).hex()}"
    yield made
    left = [path for path in Path("/tmp").glob(f"{made}*") if path.unlink() or True]
    assert not left


async def test_work_changes_only_the_draft(draft, project, home):
    write(project / "a", "old\n")
    await draft.work(f"sed -i s/old/new/ a; mkdir made; cd made; touch {home}/x ../../beside ../.git/x")
    assert await draft.work("pwd; cat ../a") == f"{project}/made\nnew"
    assert (await draft.run_as("read", "cat ../a")).content == "new"
    assert (await draft.run_as("read", "echo hi")).content == "hi"
    assert sorted(os.listdir(project)) == [".git", "a"] and (project / "a").read_text() == "old\n"
    assert not any(path.exists() for path in (home / "x", project.parent / "beside", project / ".git/x"))


async def test_a_check_in_plan_mode_keeps_nothing(open_draft, project):
    write(project / "data.csv")
    draft = open_draft(project, mode="plan")
    assert await draft.check("rm data.csv; touch made; ls") == "made"
    assert os.listdir(draft.upper) == [] and (project / "data.csv").exists()


async def test_work_reads_no_secret(open_draft, project, home, monkeypatch):
    root = project / "packages/api"
    for path in (root / ".env", root / "a/key.pem", project / "other/.env", project.parent / ".env"):
        write(path, "made-up\n")
    for path in (
        "Documents/diary",
        ".cache/browser/page",
        ".cargo/credentials.toml",
        ".ssh/id",
        "notes",
    ):
        write(home / path, "made-up\n")
    write(home / ".npmrc", "fund=false\n//registry.example/:_authToken=made-up\n")
    write(home / "bin/tool", "#!/bin/sh\necho tool").chmod(0o755)
    monkeypatch.setenv("PATH", f"{home}/bin:{os.environ['PATH']}")
    monkeypatch.setenv("API_TOKEN", "made-up")
    git(project, "remote", "add", "origin", "https://user:made-up@host/repository")
    monkeypatch.setenv("QUEUE", "amqp://user:made-up@host")
    draft = open_draft(root)
    await draft.check("cp .env copy.pem")
    script = (
        f"find {project.parent} {home} -type f -not -path '*/.git/*' | xargs cat; env; git remote -v; tool"
    )
    printed = await draft.work(f"sh -c {shlex.quote(script)}")
    assert "made-up" not in printed and "fund=false" in printed and "\ntool" in printed
    assert await draft.check("cat .env; echo $API_TOKEN") == "made-up\nmade-up"
    assert "made-up" not in await draft.check(f"cat {home}/Documents/diary")


async def test_work_does_not_see_the_projects_beside_this_one(open_draft, monkeypatch):
    """/var/tmp stands in for a folder such as /srv."""
    monkeypatch.setattr("etabli.core.shell.sandbox.sandbox._SYSTEM_TREES", ())
    monkeypatch.setattr("etabli.core.shell.sandbox.bubblewrap._ALWAYS_EMPTIED", ("/tmp",))
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        write(Path(folder, "other/.env"), "made-up")
        draft = open_draft(write(Path(folder, "project/a")).parent)
        assert await draft.check("cat ../other/.env") == "made-up"
        assert await draft.work("ls ..") == "project"


async def test_only_a_check_follows_a_link_to_the_project_s_secrets(draft, project, home):
    (project / ".env").symlink_to(write(home / "private/shop", "made-up"))
    assert await draft.check("cat .env") == "made-up"
    assert "made-up" not in await draft.work("cat .env")


async def test_a_denied_file_cannot_be_renamed_into_sight(open_draft, project):
    write(project / "a/denied.txt", "made-up")
    draft = open_draft(project, deny="Read(./a/denied.txt)")
    assert "cannot rename a folder" in await draft.work("mv a b")
    assert "made-up" not in await draft.work("cat */denied.txt")
    assert os.listdir(draft.upper) == []


async def test_a_mask_does_not_bring_back_a_deleted_secret(draft, project):
    write(project / "a/.env")
    write(project / ".env")
    await draft.check("rm -r a .env")
    assert await draft.work("ls -A") == ".git"


async def test_a_failure_is_explained_only_by_evidence(draft, project, home, monkeypatch):
    write(project / ".env", "A=1")
    write(home / "notes.txt")
    monkeypatch.setenv("API_TOKEN", "made-up")
    assert "sandbox" not in await draft.work("echo 'Connection refused: offline'; exit 1")
    assert "placeholder for a secret file (.env)" in await draft.work("grep -q A=1 .e*")
    assert "withholds $API_TOKEN" in await draft.work(": ${API_TOKEN?}")
    assert f"hides {home}/notes.txt" in await draft.work(f"cat {home}/notes.txt")


async def test_refused_connections_are_reported_whatever_the_status(draft, home):
    with socket.create_server(("127.0.0.1", 0)) as server, socket.socket(socket.AF_UNIX) as database:
        database.bind(str(home / "db"))
        database.listen()
        port = server.getsockname()[1]
        code = f"""from socket import *
socket().connect_ex(("127.0.0.1", {port})); socket(AF_UNIX).connect_ex("{home}/db"); print("1 skipped")"""
        result = await draft.run_as("check", python(code))
        assert not result.is_error and result.refused_connections == f"{home}/db, localhost:{port}"
        assert f"sandbox refused its connections to {result.refused_connections}" in result.content
        assert any(isinstance(event, Notice) and f":{port}" in event.text for event in draft.events)
        await draft.run_as("check", python(code), run_in_background=True)
        assert "sandbox refused" in (await draft.call(BashOutput, bash_id="job1", timeout=30_000)).content
        lifted = await draft.run_as(None, f": > /dev/tcp/127.0.0.1/{port}")
        assert lifted.content == "(no output)"


async def test_waiting_for_its_own_server_is_not_blamed_on_the_sandbox(draft):
    code = """from socket import *
s = socket(); s.bind(("127.0.0.1", 0)); assert socket().connect_ex(s.getsockname())
s.listen(); create_connection(s.getsockname())"""
    assert await draft.check(python(code)) == "(no output)"


async def test_lifted_it_has_the_home_folder_but_the_project_through_the_draft(draft, project, home):
    await draft.work("echo drafted > a")
    await draft.run_as(None, f"cp a {home}/copy; touch b")
    assert (home / "copy").read_text() == "drafted\n" and os.listdir(project) == [".git"]


@pytest.mark.parametrize("level", ["read", "work", None])
async def test_a_killed_child_is_reported(draft, level):
    assert "run_in_background" in (await draft.run_as(level, "(sleep 300 &); ls")).content
    assert "run_in_background" not in (await draft.run_as(level, "ls | cat; ls & wait")).content


async def test_tmp_lasts_and_is_shared_with_commands_in_the_project(draft, name):
    async def in_project(command):
        return (await draft.run_as(None, command, runs_in="project")).content

    await draft.work(f"echo one > /tmp/{name}")
    assert (draft.workspace.scratch / name).read_text() == "one\n"
    assert await in_project(f"cat /tmp/{name}; echo two > /tmp/{name}.b") == "one"
    assert (await draft.run_as(None, f"cat /tmp/{name}.b; echo three > /tmp/{name}.c")).content == "two"
    await in_project(f"sed -i s/one/1/ /tmp/{name}; cd /tmp; rm {name}.b")
    assert (await draft.run_as("read", f"cat /tmp/{name}*")).content == "1\nthree"


async def test_a_link_planted_in_tmp_is_not_handed_to_an_approved_command(draft, home, name):
    await draft.work(f"ln -s {write(home / 'private')} /tmp/{name}")
    with pytest.raises(EtabliError, match="is a link to"):
        await draft.run_as(None, f"cat /tmp/{name}", runs_in="project")


async def test_each_pipeline_s_statuses_are_kept(draft):
    result = await draft.run_as("check", "set -u; (exit 2) | tail -1; echo a b; echo $_; true | false | cat")
    assert result.content == "a b\nb" and not result.is_error
    assert result.pipelines == (("tail -1", (2, 0)), ("cat", (0, 1, 0)))
    assert (await draft.run_as("check", "true | (exit 3)")).summary == "exit code 3"
    assert (await draft.check("cat <<E | cat\nunfinished")).endswith("\nunfinished")


async def test_linked_packages_are_readable_without_their_secrets(draft, project, home):
    for name in ("python/src", "node", "rust", "go", "unrelated"):
        write(home / f"code/{name}/file", f"{name}\n")
    for path in ("python/pyproject.toml", "node/package.json", "rust/Cargo.toml", "go/go.mod"):
        write(home / "code" / path)
    write(home / "code/node/.env", "made-up")
    write(project / ".venv/lib/python3/site-packages/a.pth", f"{home}/code/python/src\n")
    (write(project / "node_modules/@scope/x").parent / "lib").symlink_to(home / "code/node")
    write(project / "Cargo.toml", f'lib = {{ path = "{os.path.relpath(home)}/code/rust" }}')
    write(project / "go.mod", f"replace example/lib => {home}/code/go")
    await draft.work(f"ln -s {home}/code/unrelated node_modules/planted")
    printed = await draft.work(f"sh -c 'find {home}/code -name file -o -name .env | xargs grep -hv ^#'")
    assert sorted(printed.split()) == ["go", "node", "python/src", "rust"]


async def test_caches_are_warm_and_stay_unspoilt(draft, home):
    files = [write(home / f".cache/{tool}/entry", "warm\n") for tool in ("uv", "go-build")]
    both = shlex.join(map(str, files))
    assert await draft.work(f"cat {both}; echo built | tee {both}") == "warm\nwarm\nbuilt"
    assert await draft.work(f"cat {both}") == "warm\nbuilt"
    assert [file.read_text() for file in files] == ["warm\n"] * 2


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (
            '[registry]\ntoken = "x" # y\nindex = "https://me:x@host/"',
            '[registry]\ntoken = "" \nindex = "https://host/"',
        ),
        (
            "<a><id>m</id><password>x</password><privateKey>x</privateKey></a>",
            "<a><id>m</id><password/><privateKey/></a>",
        ),
        (
            "npmAuthToken: x\nalways-auth=true\nsigning.password=x y",
            'npmAuthToken: ""\nalways-auth=true\nsigning.password=""',
        ),
        (
            '[http]\n\textraHeader = Basic x\n[url "ssh://git@host"]',
            '[http]\n\textraHeader = ""\n[url "ssh://git@host"]',
        ),
    ],
)
def test_settings_lose_their_credentials(settings, expected):
    assert without_credentials(settings).replace("# y", "") == expected


@pytest.mark.skipif(os.getuid() != 0, reason="only root can give a file away")
def test_an_ordinary_user_changes_files_of_another_group(project, pytestconfig):
    for name in ("named", "shared/unnamed"):
        write(project / name, "old\n")
    commit(project)
    for name in ("named", "shared", "shared/unnamed"):
        os.chown(project / name, 0, 4321)
    code = f"""import asyncio, pathlib, sys; sys.path.append({str(pytestconfig.rootpath)!r})
from tests.running.conftest import DraftBench
async def main():
    draft = DraftBench(pathlib.Path.cwd())
    print(await draft.work("echo new >> named; cat named"))
    for _ in range(2):
        print((await draft.work("f=$(find . -name unnamed); sed -i s/old/new/ $f && cat $f"))[-13:])
asyncio.run(main())"""
    user = ["bwrap", "--unshare-user", "--uid", "1000", "--gid", "1000", "--dev-bind", "/", "/"]
    assert (
        subprocess.check_output([*user, sys.executable, "-c", code], text=True)
        == "old\nnew\nRun it again.\nnew\n"
    )


@pytest.mark.parametrize("mode", ["default", "plan", "bypassPermissions"])
async def test_cut_output_is_searched_and_read_unasked(project, mode):
    def search(request):
        [path] = re.findall(r"/tmp/\S+\.log", run.api.results()[0]["text"])
        return [
            call("Grep", pattern="^12345$", path=path, output_mode="content"),
            call("Read", file_path=path),
        ]

    async with drive(project, [call("Bash", command="seq 30000"), search, "Done."], mode=mode) as run:
        await run.say()
    _, found, read = (result["text"] for result in run.api.results())
    assert "12345" in found and "\t1999\n" in read and not run.questions
