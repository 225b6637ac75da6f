"""The installed program in print mode and plain mode, and its small subcommands."""

import json
import signal
import subprocess
import sys
import threading

import psutil
import pytest

from tests.support.fake_api import Fail, FakeApi, Reply, call, thinking
from tests.support.terminal import Terminal


def etabli(*arguments, feed=""):
    return subprocess.run(["etabli", *arguments], input=feed, capture_output=True, text=True, timeout=90)


def test_text_joins_piped_input_and_never_imports_from_the_project(project):
    for package in ("core", "tui", "anthropic"):
        (project / package).mkdir()
        (project / package / "__init__.py").write_text("raise SystemExit('imported from the project')")
    with FakeApi(
        [["Looking.", call("Glob", pattern="*")], Reply("It is ", stop="max_tokens"), "fine."]
    ) as api:
        done = etabli("-p", "Explain", feed="a log")
    assert (done.returncode, done.stdout) == (0, "It is fine.\n")
    assert "Explain\n\na log" in api.told()


def test_a_project_on_pythonpath_is_there_for_its_commands_only(project, monkeypatch):
    for module in ("core", "anthropic", "argparse"):
        (project / f"{module}.py").write_text("raise SystemExit('imported from the project')")
    monkeypatch.setenv("PYTHONPATH", ".")
    with FakeApi([call("Bash", command='echo "[$PYTHONPATH]"')]) as api:
        assert etabli("-p", "Go", "--dangerously-skip-permissions").returncode == 0
    assert api.results()[0]["text"] == "[.]"


def test_what_would_ask_is_denied_and_the_run_goes_on(project):
    (project / "a").write_text("keep")
    script = [call("Bash", command="rm a"), call("Write", file_path="b", content=""), "Could not."]
    with FakeApi(script) as api:
        done = etabli("-p", "Tidy", "--output-format", "json")
        result = json.loads(done.stdout)
        command, edit = (each["text"] for each in api.results())
        assert "spells the command out" in command and "acceptEdits" in edit
        api.script = [call("Write", file_path="b", content="new")]
        again = etabli("-p", "-c", "Again", "--allowedTools", "Edit,Read", "--output-format", "json")
    assert done.returncode == 0 and (result["subtype"], result["result"], result["num_turns"]) == (
        "success",
        "Could not.",
        3,
    )
    assert [denial["tool_name"] for denial in result["permission_denials"]] == ["Bash", "Write"]
    assert json.loads(again.stdout)["session_id"] == result["session_id"] and "Tidy" in api.told()
    assert (project / "a").exists() and (project / "b").read_text() == "new"


def test_the_model_hears_once_of_an_undo_from_the_command_line(project):
    with FakeApi([call("Write", file_path="notes.md", content="new")]) as api:
        etabli("-p", "Write", "--permission-mode", "acceptEdits")
        etabli("undo", "--yes")
        etabli("-p", "-c", "Go on")
        etabli("-p", "-c", "And on")
    assert api.told(-2).count("notes.md (deleted)") == api.told().count("notes.md (deleted)") == 1


def test_stream_json_gives_each_message_then_the_result(project):
    with FakeApi([[thinking("Hm"), call("Glob", pattern="*")]] * 3):
        done = etabli("-p", "Go", "--output-format", "stream-json", "--max-turns", "2")
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert [line["type"] for line in lines] == ["system", "assistant", "user", "assistant", "user", "result"]
    assert done.returncode == 1 and lines[-1]["subtype"] == "error_max_turns"


def test_a_bad_key_fails_with_advice(project):
    with FakeApi([Fail(401, "authentication_error", "invalid key")]):
        done = etabli("-p", "Go")
    assert done.returncode == 1 and "ANTHROPIC_API_KEY" in done.stderr and not done.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-p"], "needs a prompt"),
        (["-p", "x", "-c"], "no conversation"),
        (["-p", "x", "--add-dir", "nowhere"], "no folder nowhere"),
        (["-p", "x", "--max-turns", "0"], "--max-turns"),
        (["-p", "/revew src"], "no command /revew"),
        (["hello"], "needs a terminal"),
    ],
)
def test_bad_arguments_name_their_cause(project, arguments, cause):
    done = etabli(*arguments)
    assert done.returncode and cause in done.stderr and "Traceback" not in done.stderr


def test_a_signal_ends_the_command_and_leaves_a_conversation_that_resumes(project):
    subprocess.run(["mkfifo", "begun"], check=True)
    with FakeApi([call("Bash", command="echo $$ > begun; sleep 300")]) as api:
        command = ["etabli", "-p", "Go", "--dangerously-skip-permissions"]
        with subprocess.Popen(command, stdin=subprocess.DEVNULL) as process:
            shell = psutil.Process(int((project / "begun").read_text()))
            process.send_signal(signal.SIGTERM)
        assert process.returncode == 128 + signal.SIGTERM
        assert not shell.is_running() or shell.status() == psutil.STATUS_ZOMBIE
        assert etabli("-p", "-c", "Well?").returncode == 0
    assert "interrupted" in api.results()[0]["text"]


def test_print_mode_loads_no_screen_and_no_mcp(project):
    probe = (
        "import sys; from etabli.tui.cli import main; main()\n"
        "print(*{'textual', 'mcp', 'starlette'} & set(sys.modules))"
    )
    with FakeApi(["Hello"]):
        done = subprocess.run(
            [sys.executable, "-I", "-c", probe, "-p", "Hi"], input="", capture_output=True, text=True
        )
    assert done.stdout.split() == ["Hello"]


def test_plain_mode_reviews_hunks_and_shows_consequences_in_words(project):
    (project / "a.txt").write_text("one\n" + "-\n" * 20 + "two\n")
    edits = [
        call("Edit", file_path="a.txt", old_string=word, new_string=word.upper()) for word in ("one", "two")
    ]
    with FakeApi(
        [call("Read", file_path="a.txt"), edits, call("Bash", command="rm a.txt"), "Bye \x1b[2J"]
    ) as api:
        done = etabli("--plain", feed="Shout\nI need it\ny\nn\napply\n/quit\n")
    assert (project / "a.txt").read_text() == "ONE\n" + "-\n" * 20 + "two\n"
    assert "Removed: one\nAdded: ONE" in done.stdout and "1 file" in done.stdout and "\x1b" not in done.stdout
    assert "I need it" in api.results()[-1]["text"]


def test_plain_mode_resumes_exports_trusts_and_sets_the_effort(project):
    (project / ".claude/commands").mkdir(parents=True)
    (project / ".claude/commands/fix-it.md").write_text("Mend it")
    lines = "n; /tmp is full; /clear; /resume; 1; /effort low; /trust; y; /fix-ti; /fix-it; /export"
    with FakeApi() as api:
        done = etabli("--plain", feed=lines.replace("; ", "\n"))
    assert [block["text"] for block in api.blocks("text")[-3:]] == ["/tmp is full", "Done.", "Mend it"]
    assert api.requests[-1]["output_config"] == {"effort": "low"} and "Did you mean /fix-it?" in done.stdout
    assert "/tmp is full" in next(project.glob("conversation-*.md")).read_text()


@pytest.mark.parametrize("way", ["--plain", "--print"])
def test_a_signal_during_the_exit_does_not_cut_it_short(project, way):
    hooks = {"SessionEnd": [{"hooks": [{"type": "command", "command": "kill -TERM $PPID"}]}]}
    (project / ".etabli").mkdir()
    (project / ".etabli/settings.json").write_text(json.dumps({"hooks": hooks}))
    with FakeApi():
        done = etabli(way, "Go", "--trust")
    assert done.returncode == 0 and "Traceback" not in done.stderr


def test_a_closed_stream_or_a_deleted_folder_is_no_crash(project):
    script = "etabli -p Go 2>&-; mkdir gone; cd gone; rmdir ../gone; etabli -p Go"
    with FakeApi([Fail(529)]):
        done = subprocess.run(["bash", "-c", script], input="", capture_output=True, text=True)
    assert done.stdout == "Done.\n" and "current folder no longer exists" in done.stderr


def test_doctor_names_a_broken_settings_file(project):
    with FakeApi():
        assert "ok   ripgrep" in etabli("doctor").stdout
    (project / ".etabli").mkdir()
    (project / ".etabli/settings.json").write_text('{\n"permissions": }')
    done = etabli("doctor")
    assert done.returncode == 1 and "settings.json, line 2" in done.stdout


def test_bash_completes_flags_and_their_values():
    script = etabli("completion", "bash").stdout
    probe = 'COMP_WORDS=(etabli "$@"); COMP_CWORD=$#; _etabli; echo "${COMPREPLY[*]}"'
    for words, offered in ((["--effort", "m"], "medium max"), (["do"], "doctor"), (["--tr"], "--trust")):
        done = subprocess.run(
            ["bash", "-c", f"{script}\n{probe}", "bash", *words], capture_output=True, text=True
        )
        assert done.stdout.strip() == offered


def test_a_broken_server_file_stops_the_run(project):
    (project / "servers.json").write_text('{\n"mcpServers": {,}}')
    done = etabli("-p", "Go", "--mcp-config", "servers.json")
    assert done.returncode == 1 and "servers.json" in done.stderr and "2" in done.stderr


def test_several_rules_may_follow_one_flag(project):
    with FakeApi() as api:
        etabli("-p", "--disallowedTools", "Bash", "Write", "Read(a b)", "Tidy up")
    assert not {"Bash", "Write"} & {tool["name"] for tool in api.requests[0]["tools"]}
    assert api.blocks("text")[-1]["text"] == "Tidy up"


def test_piped_text_mentions_nothing_and_a_resumed_run_reports_its_own_cost(project):
    (project / "notes.txt").write_text("private")
    with FakeApi() as api:
        etabli("-p", "Review", feed="+ see @notes.txt")
        result = json.loads(etabli("-p", "-c", "More", "--output-format", "json").stdout)
    assert "private" not in api.told() and result["usage"]["output_tokens"] == 10


def test_a_command_of_the_app_is_refused_as_a_result(project):
    done = etabli("-p", "/cost", "--output-format", "json")
    assert done.returncode == 1 and "interactive" in json.loads(done.stdout)["result"]


def test_in_plain_mode_a_line_typed_meanwhile_steers_and_answers_nothing(project):
    (project / "a").touch()
    hold = threading.Event()
    removal = Reply(call("Bash", command="rm a"), fault="stall", hold=hold)
    with FakeApi([removal]) as api, Terminal(project, "--plain", "Go") as terminal:
        terminal.until(api.stalled.is_set)
        terminal.type("y\r/mode acceptEdits\r")
        terminal.sees("The mode is acceptEdits")
        hold.set()
        terminal.sees("type a reason to refuse")
        terminal.type("n\r")
        terminal.sees("Done.")
    assert (project / "a").exists() and api.blocks("text")[-1]["text"] == "y"
