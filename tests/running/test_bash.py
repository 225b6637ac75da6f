"""The Bash tool, with real shells."""

import asyncio
import shlex
import sys
import tracemalloc

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from etabli.core.base import EtabliError
from etabli.core.shell.running.output import Output
from etabli.core.shell.running.runner import Shell
from etabli.core.tools.background import BashOutput, KillShell
from tests.support.driver import drive, until
from tests.support.fake_api import call
from tests.support.policy import bench, user_settings, write
from tests.support.processes import has_ended, pid_in

# It leaves the process group and the session, loses its parent, and drops its environment.
DAEMON = "(env -i setsid sh -c 'echo $$ > pid; exec sleep 300' &); until [ -s pid ]; do sleep .01; done"
CHILD = "sleep 300 & echo $! > pid"
SURVIVORS = [
    CHILD,
    pytest.param(DAEMON, marks=pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")),
]


@pytest.fixture
async def shell(project):
    async with bench(project, mode="bypassPermissions") as made:
        yield made


async def test_both_outputs_come_in_order_with_the_exit_code(shell):
    result = await shell.run("echo a; echo b >&2; echo c; exit 3")
    assert (result.content, result.is_error, result.summary) == ("a\nb\nc\nExit code 3.", True, "exit code 3")
    assert (await shell.run("true")).content == "(no output)"
    assert "Killed by signal 9" in (await shell.run("kill -9 $$")).content
    assert "syntax error" in (await shell.run("if then")).content


@pytest.mark.parametrize(
    "command",
    [
        "cat",
        "read -p Password: x",
        "cat /dev/tty",
        "git -c user.name=a -c user.email=a@b commit --allow-empty",
    ],
)
async def test_nothing_waits_for_the_user(shell, command):
    assert "timed out" not in (await shell.run(command, timeout=30_000)).summary


@pytest.mark.parametrize("command", SURVIVORS)
async def test_it_returns_when_the_shell_exits_and_leaves_nothing(shell, project, command):
    first, note = (await shell.run(f"{command}; echo up")).content.split("\n")
    assert first == "up" and "killed" in note and "run_in_background" in note
    pid = await pid_in(project / "pid")
    await until(lambda: has_ended(pid))


async def test_a_timeout_keeps_the_output_and_ends_even_what_ignores_it(shell, project):
    result = await shell.run(f"trap '' TERM; echo partial; {CHILD}; wait", timeout=1000)
    assert result.is_error and result.content.startswith("partial\nThe command timed out after 1 s")
    pid = await pid_in(project / "pid")
    await until(lambda: has_ended(pid))


async def test_output_streams_and_an_interrupt_keeps_it(project):
    script = [call("Bash", command=f"echo part$((1+1)); {CHILD}; wait"), "Fine."]
    async with drive(project, script, mode="bypassPermissions") as run:
        run.session.send("Go")
        await until(lambda: any(getattr(event, "text", "") == "part2\n" for event in run.events))
        pid = await pid_in(project / "pid")
        run.session.interrupt()
        await run.session.wait()
        await until(lambda: has_ended(pid))
        await run.say("Go on")
    assert "part2" in run.api.results()[0]["text"]


@pytest.mark.parametrize("command", SURVIVORS)
async def test_commands_end_when_etabli_is_killed(project, pytestconfig, command):
    program = f"""
import asyncio, pathlib, sys
sys.path.insert(0, {str(pytestconfig.rootpath)!r})
from etabli.core.shell.running.runner import Shell
async def main():
    job = await Shell(pathlib.Path.cwd()).start({f"{command}; sleep 300"!r}, pathlib.Path.cwd(), {{}})
    print(flush=True)
    await job.wait()
asyncio.run(main())"""
    etabli = await asyncio.create_subprocess_exec(sys.executable, "-I", "-c", program, stdout=-1)
    await etabli.stdout.readline()
    pids = [
        await pid_in(project / "pid"),
        *(child.pid for child in psutil.Process(etabli.pid).children(True)),
    ]
    etabli.kill()
    await etabli.wait()
    await until(lambda: all(map(has_ended, pids)))


async def test_a_flood_takes_bounded_memory_and_keeps_head_and_tail(shell):
    tracemalloc.start()
    result = await shell.run("echo first; yes | head -c 100000000; echo last")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.content.startswith("first\ny\n") and "y\nlast\nUp to 64 MiB" in result.content
    assert "95.3 MiB of output left out" in result.content
    assert len(result.content) < 31_000 and peak < 10_000_000
    assert max(len(event.text) for event in shell.events) < 9_000


@given(st.lists(st.binary(max_size=12) | st.text(max_size=4).map(str.encode), max_size=8))
def test_any_bytes_become_valid_text(chunks):
    output = Output(7, 9)
    for chunk in chunks:
        output.add(chunk)
    assert b"\0" not in output.take().encode()


def test_a_character_may_straddle_two_reads_or_the_head_s_end():
    output = Output(2, 20)
    output.add("\x1b[31mé😀".encode()[:-1])
    first = output.take(final=False)
    output.add("😀".encode()[-1:])
    assert first + output.take() == "é😀"


async def test_the_working_directory_lasts_and_changes_are_reported(shell, project):
    folder = write(project / "a b\n'c/file").parent
    assert f"is now {folder}" in (await shell.run(f"cd {shlex.quote(folder.name)}; X=1; exit 1")).content
    assert (await shell.run("ls; echo $X")).content == "file"
    assert "outside the project" in (await shell.run("cd /")).content
    await shell.run("rm -r ../a*")
    result = await shell.run("pwd")
    assert result.content.startswith(f"{project}\n") and "no longer exists" in result.content
    assert (await shell.run("pwd")).content == str(project)


async def test_a_warning_of_the_shell_is_not_taken_for_a_directory(shell, project, monkeypatch):
    monkeypatch.setenv("LC_ALL", "xx_XX.UTF-8")
    (project / "sub").mkdir()
    await shell.run("set -x; cd sub")
    assert shell.shell.cwd == project / "sub"


async def test_no_model_credential_is_in_the_environment(project, monkeypatch):
    names = [
        "ANTHROPIC_AUTH_TOKEN",
        "ANTHROPIC_FOUNDRY_API_KEY",
        "AWS_BEARER_TOKEN_BEDROCK",
        "AWS_SECRET_ACCESS_KEY",
    ]
    for name in names:
        monkeypatch.setenv(name, "dummy")
    monkeypatch.setenv("KEPT", "yes")
    user_settings(project, provider="bedrock")
    async with bench(project, mode="bypassPermissions") as shell:
        printed = (await shell.run("env")).content
    assert "KEPT=yes" in printed and "dummy" not in printed


async def test_a_command_may_be_long_but_not_empty_or_hold_nul(shell):
    assert (await shell.run(f"wc -c <<EOF\n{'x' * 200_000}\nEOF")).content.strip() == "200001"
    for command, cause in ((" ", "empty"), ("echo a\0b", "NUL")):
        with pytest.raises(EtabliError, match=cause):
            await shell.run(command)


async def test_a_background_command_gives_its_output_once_and_can_be_stopped(shell, project):
    command = f"echo one; {CHILD}; until [ -e go ]; do sleep .01; done; echo two; echo 1 > said; wait"
    assert "job1" in (await shell.run(command, run_in_background=True)).content
    pid = await pid_in(project / "pid")
    await shell.run("true")  # the end of another command leaves it alone
    assert (await shell.call(BashOutput, bash_id="job1")).content == "one\njob1: running."
    write(project / "go")
    await pid_in(project / "said")
    assert (await shell.call(KillShell, shell_id="job1")).content == "two\njob1: stopped."
    await until(lambda: has_ended(pid))
    with pytest.raises(EtabliError, match="Known: job1"):
        await shell.call(BashOutput, bash_id="job2")


async def test_waiting_for_a_background_command(shell):
    await shell.run("echo done; exit 4", run_in_background=True)
    assert (
        await shell.call(BashOutput, bash_id="job1", timeout=30_000)
    ).content == "done\njob1: exit code 4."


async def test_a_command_that_is_interrupted_as_it_starts_leaves_nothing(project):
    shell, before = Shell(project), set(psutil.Process().children())
    starting = asyncio.create_task(shell.start("touch ran; sleep 300", project, {}))
    await asyncio.sleep(0)
    starting.cancel()
    with pytest.raises(asyncio.CancelledError):
        await starting
    await shell.close()
    await until(lambda: set(psutil.Process().children()) <= before)
    assert not (project / "ran").exists()


async def test_a_background_command_that_ends_by_itself_is_announced(project):
    notices = []
    shell = Shell(project, notices.append)
    await (await shell.start("sleep 300", project, {}, background=True)).stop()
    await shell.start("exit 3", project, {}, background=True)
    await until(lambda: notices)
    await shell.close()
    assert notices == ["The background command job2 has ended: exit code 3."]


async def test_a_timeout_below_zero_means_the_default(shell):
    assert (await shell.run("echo hi", timeout=-5)).content == "hi"


async def test_closing_leaves_no_process_and_no_descriptor(project):
    me = psutil.Process()
    children, descriptors = set(me.children()), me.num_fds()
    async with bench(project, mode="bypassPermissions") as shell:
        await shell.run(f"{CHILD}; wait", run_in_background=True)
        pid = await pid_in(project / "pid")
    await until(lambda: has_ended(pid))
    assert set(me.children()) <= children and me.num_fds() <= descriptors


async def test_a_kill_just_as_a_command_starts_leaves_nothing(project, pytestconfig):
    program = f"""
import asyncio, os, pathlib, sys
sys.path.insert(0, {str(pytestconfig.rootpath)!r})
from etabli.core.shell.running import process, runner
begin = process.Process.__init__
def begin_and_die(*arguments):
    begin(*arguments)
    sys.stdin.read()
    os.kill(os.getpid(), 9)
process.Process.__init__ = begin_and_die
async def main():
    await runner.Shell(pathlib.Path.cwd()).start({f"{CHILD}; wait"!r}, pathlib.Path.cwd(), {{}})
asyncio.run(main())"""
    etabli = await asyncio.create_subprocess_exec(sys.executable, "-I", "-c", program, stdin=-1)
    pid = await pid_in(project / "pid")
    await etabli.communicate(b"now")
    await until(lambda: has_ended(pid))


async def test_a_progress_bar_keeps_only_its_last_state(shell):
    command = r"printf '%s of 20000\r' $(seq 9999); echo; echo warning; printf '%s\r\033[K' $(seq 20000)"
    assert (await shell.run(command)).content == "9999 of 20000\nwarning\n20000"


@pytest.mark.parametrize(
    ("printed", "left"),
    [
        (b"".join(b"\router %d\n\rinner %d\x1b[A" % (n, n) for n in range(999)), "outer 998\ninner 998"),
        (b"".join(b"a %d\nb %d\n\x1b[2F" % (n, n) for n in range(999)) + b"\n\nend", "a 998\nb 998\nend"),
        (b"".join(b"\x1b[2K\x1b[1Gstep %d" % n for n in range(999)), "step 998"),
        ("sent é0%\b\b\b99%\b\b\b\nnext".encode(), "sent 99%\nnext"),
    ],
    ids=["nested bars", "several lines", "column", "backspaces"],
)
@pytest.mark.parametrize("step", [1, 7, 1 << 20])
def test_other_ways_to_redraw_keep_the_last_state_too(printed, left, step):
    earlier = "warning\n" * 80
    data = earlier.encode() + printed
    output = Output(redraws=True)
    for start in range(0, len(data), step):
        output.add(data[start : start + step])
    assert output.take() == earlier + left


@given(st.lists(st.sampled_from([b"\r", b"\n", b"\r\n", b"x\n" * 60, b"a", b"bc", b"d\re"]), max_size=12))
def test_redrawn_lines_do_not_depend_on_how_the_output_is_split(chunks):
    output = Output(redraws=True)
    for chunk in chunks:
        output.add(chunk)
    lines = b"".join(chunks).decode().split("\n")
    assert output.take() == "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines)


async def test_cut_output_is_kept_whole_without_its_secrets(shell, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "made-up-value-1234")
    result = await shell.run("seq 20000; echo $API_TOKEN; seq 20000")
    [log] = shell.context.workspace.scratch.iterdir()
    assert result.content.endswith(f"The whole output is in /tmp/{log.name}, for Read and Grep.")
    lines = log.read_text().splitlines()
    assert len(lines) == 40_001 and lines[20_000].startswith("[redacted:API_TOKEN")
