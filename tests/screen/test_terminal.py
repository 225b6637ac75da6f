"""The installed program on a pseudo-terminal."""

import base64
import os
import re
import signal
import subprocess
import sys
import threading

import psutil
import pytest

from etabli.core.disk import data_folder
from etabli.tui.widgets.base import CLEAR_SCREEN
from tests.support.fake_api import FakeApi, Reply, call
from tests.support.git import commit
from tests.support.pilot import personal
from tests.support.terminal import PROGRAM, Terminal

LEAVES_SCREEN, KITTY_KEYS = b"\x1b[?1049l", re.compile(rb"\x1b\[>\d+u")


def test_search_read_review_accept_and_refuse_an_rm(project):
    (project / "core").mkdir()  # a project's own `core` must not be imported
    (project / "core/__init__.py").write_text("raise SystemExit('imported from the project')\n")
    (project / "cart.py").write_text("def total(prices):\n    return round(sum(prices))\n")
    commit(project)
    script = [
        call("Grep", pattern="round"),
        call("Read", file_path="cart.py"),
        call("Edit", file_path="cart.py", old_string="(prices))", new_string="(prices), 2)"),
        call("Bash", command="rm cart.py"),
        "Rounded to cents. \x1b[2J[/b]",
    ]
    with FakeApi(script) as api, Terminal(project) as terminal:
        terminal.sees("etabli")
        terminal.say("Fix the rounding")
        terminal.answer("Run this destructive command?", "n")
        terminal.sees("round(sum(prices), 2)", "y accept")
        assert ", 2)" not in (project / "cart.py").read_text()
        terminal.answer("y accept", "y\x13")
        terminal.sees("Rounded to cents.", "[/b]", "Fix the rounding", "Landed 1 file")
        terminal.type("\x11")
        assert terminal.exit_status() == 0
        assert terminal.modes == terminal.modes_before
        assert LEAVES_SCREEN in terminal.output
    assert (project / "cart.py").read_text() == "def total(prices):\n    return round(sum(prices), 2)\n"
    assert [result["is_error"] for result in api.results()] == [False, False, False, True]


def test_typing_ahead_an_input_method_a_stray_byte_alt_enter_a_paste_and_a_copy_over_ssh(project):
    pasted = "\n".join(f"line {number}" for number in range(300))
    with (
        FakeApi(["A reply."]) as api,
        Terminal(project, typed_ahead="early ", SSH_TTY="/dev/pts/0") as terminal,
    ):
        terminal.sees("etabli")
        terminal.type("日本語 \udce9\x1b\r\x1b[200~" + pasted.replace("\n", "\r") + "\x1b[201~ end")
        terminal.sees(" end")
        assert not api.requests
        terminal.type("\r")
        terminal.sees("A reply.")
        assert api.told().count("日本語") == 1
        assert all(part in api.told() for part in ("early 日本語 �\n", pasted))
        assert KITTY_KEYS.search(terminal.output)
        terminal.say("/copy ")
        terminal.has_written("Sent 8 characters")
        assert b"\x1b]52;c;" + base64.b64encode(b"A reply.") in terminal.output


def test_a_message_sent_before_the_first_frame_goes_and_the_rest_stays_a_draft(project):
    with FakeApi(["A reply."]) as api, Terminal(project, typed_ahead="déjà sent\rstill typing") as terminal:
        terminal.sees("A reply.", "› still typing")
    assert "déjà sent" in api.told()
    assert "still typing" not in api.told()


def test_the_palette_keeps_up_with_a_burst_of_keys(project):
    with FakeApi(["Hello."]), Terminal(project, "Hi") as terminal:
        terminal.sees("Hello.")
        terminal.type("\x10/re\x1b[B\x1b[B\r")  # the third of /redo, /rewind and /resume
        terminal.sees("No earlier conversation")


@pytest.mark.parametrize(
    ("step", "question"),
    [
        (call("Bash", command="touch made"), "Run this command?"),
        (call("Write", file_path="made", content="text\n"), "y accept"),
    ],
)
def test_a_comment_typed_in_one_burst_decides_nothing(project, step, question):
    script = [step, *["Written."] * (question == "y accept"), "Understood."]
    with FakeApi(script) as api, Terminal(project, "Go") as terminal:
        terminal.asked(question)
        terminal.type("cany other way\r")
        if question == "y accept":
            terminal.sees("any other way")
            terminal.type("\x13")
        terminal.sees("Understood.")
    assert not (project / "made").exists()
    assert "any other way" in str(api.requests[-1]["messages"][-1])


def test_ctrl_c_in_the_editor_ends_only_the_editor(project):
    hold = threading.Event()
    script = [Reply(call("Bash", command="touch made"), fault="stall", at=1, hold=hold)]
    editor = "echo in-the-editor; read line; true"
    with FakeApi(script) as api, Terminal(project, "Go", EDITOR=editor) as terminal:
        terminal.until(api.stalled.is_set)
        terminal.type("\x07")
        terminal.has_written("in-the-editor")
        terminal.type("\x03")
        terminal.has_written(CLEAR_SCREEN)  # the app is back
        hold.set()
        terminal.answer("Run this command?", "y")
        terminal.until(lambda: len(api.requests) == 2)
        assert not api.results()[0]["is_error"]
    assert terminal.output.count(LEAVES_SCREEN) == 2  # for the editor, and at the end


@pytest.mark.parametrize("ending", ["terminated", "window closed"])
def test_however_it_ends_no_command_is_left_running(project, ending):
    script = [call("Bash", command="echo $$ > pid; exec sleep 300")]
    with FakeApi(script), Terminal(project, "--permission-mode", "bypassPermissions", "Go") as terminal:
        terminal.until(lambda: (project / "pid").exists() and (project / "pid").read_text())
        sleeper = psutil.Process(int((project / "pid").read_text()))
        if ending == "terminated":
            terminal.process.send_signal(signal.SIGCONT)  # as `timeout` does
            terminal.process.terminate()
            assert terminal.exit_status() == 128 + signal.SIGTERM
            assert terminal.modes == terminal.modes_before
            assert LEAVES_SCREEN in terminal.output
        else:
            terminal.hang_up()
            assert terminal.exit_status() == 128 + signal.SIGHUP
        terminal.until(lambda: not sleeper.is_running() or sleeper.status() == psutil.STATUS_ZOMBIE)
    assert not list(data_folder("crashes").iterdir())


def test_no_color_plain_keys_a_notification_and_suspending(project):
    personal(extendedKeys=False, notifications="desktop")
    script = ["Hello.", call("Bash", command="touch a")]
    launcher = ("-c", "trap 'kill $!' TERM; \"$0\" </dev/tty & wait; wait", PROGRAM)  # it must stop too
    with (
        FakeApi(script),
        Terminal(project, *launcher, program="/bin/sh", NO_COLOR="1", COLORTERM="truecolor") as terminal,
    ):
        terminal.sees("etabli")
        terminal.say("Hi")
        terminal.type("\x1b[O")  # the window loses the focus
        terminal.sees("Hello.")
        terminal.until(lambda: b"\x1b]9;etabli: " in terminal.output)
        assert not KITTY_KEYS.search(terminal.output)
        styles = b";".join(re.findall(rb"\x1b\[([\d;]+)m", terminal.output))
        assert set(map(int, styles.split(b";"))) <= {*range(30), 39, 49}  # none of these is a colour
        terminal.type("\x1b[I\x1a")
        terminal.until(lambda: psutil.Process(terminal.process.pid).status() == psutil.STATUS_STOPPED)
        assert terminal.modes == terminal.modes_before
        before = len(terminal.output)
        os.killpg(terminal.process.pid, signal.SIGCONT)
        terminal.until(lambda: b"Hello." in terminal.output[before:].partition(b"\x1b[?1049h")[2])
        terminal.say("back again")
        terminal.answer("Run this command?", "n")


def test_a_crash_restores_the_terminal_and_keeps_the_key_off_it(project):
    broken = (
        "import os, sys, etabli.tui.app.app, etabli.tui.cli\n"
        "def fail(app): key = os.environ['ANTHROPIC_API_KEY']; raise RuntimeError(key)\n"
        "etabli.tui.app.app.EtabliApp.action_zoom = fail\n"
        "sys.argv[1:] = []; sys.exit(etabli.tui.cli.main())"
    )
    with Terminal(project, "-I", "-c", broken, program=sys.executable) as terminal:
        terminal.sees("etabli")
        terminal.type("\x1b[15~")
        assert terminal.exit_status() == 1
        assert terminal.modes == terminal.modes_before
    [log] = data_folder("crashes").iterdir()
    assert os.fsencode(log) in terminal.output
    assert "RuntimeError" in log.read_text()
    assert os.environb[b"ANTHROPIC_API_KEY"] not in terminal.output + log.read_bytes()


def test_the_first_frame_needs_nothing_heavy():
    code = "import sys, etabli.tui.app.app, etabli.tui.app.terminal; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-I", "-c", code], text=True).split())
    assert not loaded & {
        "anthropic",
        "mcp",
        "git",
        "etabli.core.protocol.events",
        "etabli.tui.panes.changes",
        "markdown_it",
    }
