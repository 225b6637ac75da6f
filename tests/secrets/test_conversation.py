"""No secret reaches the model unasked, and no mark reaches a file."""

import json
import re

from etabli.core.protocol.events import Approval
from tests.secrets.test_values import NOISE, TOKEN
from tests.support.driver import drive
from tests.support.fake_api import call
from tests.support.git import git
from tests.support.policy import user_settings, write

PASSWORD = "plum-Orchard-77"


def sent(run):
    return json.dumps(run.api.requests)


def with_mark(tool, **arguments):
    """A step of the model that puts the first mark it has seen in place of MARK."""

    def step(request):
        mark = re.search(r"\[redacted:[\w.-]+:\w{4}\]", json.dumps(request))[0]
        return call(tool, **{key: value.replace("MARK", mark) for key, value in arguments.items()})

    return step


async def test_git_and_tests_print_no_secret(project, home, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", NOISE[100:140])
    git(project, "remote", "add", "origin", f"https://me:{NOISE[50:70]}@example.com/a.git")
    write(project / ".env", "OLD_PASSWORD=staged-only-9\nDEBUG=true\n")
    git(project, "add", ".env")
    write(project / ".env", "DEBUG=true\n")
    write(project / "api/.env", f"DB_PASSWORD={PASSWORD}\n")
    test = "import os; print(os.environ['AWS_SECRET_ACCESS_KEY'], open('api/.env').read().split('=')[1])"
    write(project / "test_a.py", test)
    write(project / "app.log", f"login with {PASSWORD}\n")
    commands = ["git remote -v", "git config --list", "git diff --cached", "python -m unittest"]
    script = [call("Bash", command=command) for command in commands]
    script += [call("Read", file_path=".git/config"), call("Grep", pattern="login", output_mode="content")]
    async with drive(project, script, trust=True) as run:
        await run.say()
    assert [each["text"] for each in run.api.results() if "etabli replaced secrets" not in each["text"]] == []
    assert "+DEBUG=true" in sent(run) and not run.questions
    stored = "".join(path.read_text() for path in home.rglob("*.jsonl"))
    for secret in (NOISE[100:140], NOISE[50:70], "staged-only-9", PASSWORD):
        assert secret not in sent(run) and secret not in stored


async def test_mentions_own_commands_hooks_and_subagents_are_redacted(project):
    write(project / ".env", f"DB_PASSWORD={PASSWORD}\n")
    write(project / "config.py", f"TOKEN = '{TOKEN}'\n")
    hooks = {
        "UserPromptSubmit": [{"hooks": [{"command": "echo context; cat .env"}]}],
        "PostToolUse": [{"matcher": "Agent", "hooks": [{"command": "cat config.py >&2; exit 2"}]}],
    }
    user_settings(project, hooks=hooks)
    script = [call("Agent", prompt="Look"), call("Read", file_path="config.py"), "Found.", "Done."]
    async with drive(project, script) as run:
        run.session.run_shell("cat .env")
        await run.session.wait()
        await run.say("See @config.py")
    assert PASSWORD not in sent(run) and TOKEN not in sent(run)
    assert (
        run.api.told().count("[redacted:DB_PASSWORD") == 2 and run.api.told().count("[redacted:github") == 2
    )


async def test_a_secret_that_the_user_agreed_to_show_is_shown_and_no_other(project, monkeypatch):
    monkeypatch.setenv("SHOWN_TOKEN", "shown-4-token")
    write(project / ".env", f"DB_PASSWORD={PASSWORD}\n")
    write(project / ".env.local", f"GITHUB={TOKEN}\n")
    write(project / ".env.prod", "PROD_PASSWORD=only-for-the-program-1\n")
    script = [
        call("Read", file_path=".env"),
        call("Bash", command="cat .env.local"),
        call("Bash", command="echo $SHOWN_TOKEN"),
        call("Bash", command="set -a; . ./.env.prod; env | grep PROD_"),
    ]
    async with drive(project, script, answers=[Approval("once")] * 4) as run:
        await run.say()
    read, printed, variable, used = (result["text"] for result in run.api.results())
    assert PASSWORD in read and TOKEN in printed and variable == "shown-4-token"
    assert used.startswith("PROD_PASSWORD=[redacted:")


async def test_a_mark_is_never_written(project):
    write(project / "config.py", f"TOKEN = '{TOKEN}'\nDEBUG = 0\n")
    script = [
        call("Read", file_path="config.py"),
        with_mark("Write", file_path="config.py", content="TOKEN = 'MARK'\nDEBUG = 1\n"),
        with_mark("Edit", file_path="config.py", old_string="TOKEN = 'MARK'", new_string="KEY = 'MARK'"),
        with_mark("Write", file_path="copy.py", content="MARK"),
        with_mark("Bash", command="echo 'MARK' > copy.py"),
        call("Write", file_path="copy.py", content="[redacted:github-token]"),
        call("Write", file_path="copy.py", content="[redacted:from-before-a-resume:00ff]"),
        call("Write", file_path="logger.py", content="'[redacted:email]'"),
    ]
    async with drive(project, script, mode="acceptEdits") as run:
        await run.say()
    assert [result["is_error"] for result in run.api.results()] == [False] * 3 + [True] * 4 + [False]
    assert (project / "config.py").read_text() == f"KEY = '{TOKEN}'\nDEBUG = 1\n"
    assert not (project / "copy.py").exists() and TOKEN not in sent(run) and not run.questions


async def test_a_secret_entry_of_an_ordinary_configuration_is_hidden(project):
    git(project, "config", "sendemail.smtppass", PASSWORD)
    git(project, "config", "branch.main.description", "a1b2c3d4e5f6a7b8")
    servers = {"a": {"command": "a", "env": {"JIRA_API_TOKEN": NOISE[:20]}}}
    write(project / ".mcp.json", json.dumps({"mcpServers": servers}))
    script = [call("Bash", command="git config --list"), call("Read", file_path=".mcp.json")]
    async with drive(project, script) as run:
        await run.say()
    assert PASSWORD not in sent(run) and NOISE[:20] not in sent(run) and "a1b2c3d4e5f6a7b8" in sent(run)
