"""`etabli explain`, /explain and the approval dialog, as a user meets them."""

import json
import subprocess

import pytest

from tests.support.fake_api import call
from tests.support.git import commit
from tests.support.pilot import launch


def explain(*arguments, stdin=""):
    return subprocess.run(["etabli", "explain", *arguments], input=stdin, capture_output=True, text=True)


@pytest.fixture
def shop(project):
    (project / "cart.py").write_text("old")
    commit(project)
    (project / "cart.py").write_text("new")
    (project / "build").mkdir()
    for number in range(20):
        (project / f"build/{number}.js").write_text("x")
    return project


def test_the_text_gives_each_part_and_what_would_be_lost(shop):
    text = explain("ls && rm cart.py # \x1b[2J").stdout
    assert text.startswith("destructive:") and "`rm` deletes files." in text
    assert "cart.py (3 B, uncommitted changes)" in text
    assert "\x1b" not in text and (shop / "cart.py").exists()


def test_json_answers_line_for_line_until_one_is_not_a_string(shop):
    commands = ["ls", "pytest", "git push", "git reset --hard", "", "echo \udce9"]
    done = explain(
        "--json", "-", stdin="".join(json.dumps(command) + "\r\n" for command in commands) + "ls\n"
    )
    rows = [json.loads(line) for line in done.stdout.splitlines()]
    assert [row["verdict"] for row in rows] == ["read", "check", "ask", "destructive", "read", "ask"]
    assert rows[3]["consequences"] == ["Discards the uncommitted changes in 1 file: cart.py"]
    assert done.returncode and "Line 7" in done.stderr


async def test_a_small_screen_shows_every_headline_and_the_word_on_undo(shop):
    command = "rm -r build cart.py; git reset --hard; dropdb shop"
    async with launch(shop, [call("Bash", command=command), "Done."], size=(80, 24)) as user:
        await user.say("Tidy up")
        await user.asked(command, "Deletes 21 files", "Discards the uncommitted", "Undo brings", "m more")
        assert "always" not in user.text and "and 13 more" not in user.text
        await user.press("enter", "a", "m")
        await user.sees("and 13 more")
        await user.press("n")
        await user.sees("Done.")
        assert (shop / "cart.py").read_text() == "new"

        await user.say("/explain git clean -n")
        await user.sees("read: runs without asking", "git clean -n only lists what it would delete")


async def test_a_long_command_leads_with_its_risky_part_and_shows_hidden_characters(shop):
    command = "echo '[b]\u202e'\n" + "ls\n" * 30 + "rm .env"
    async with launch(shop, [call("Bash", command=command)], size=(80, 24)) as user:
        await user.say("Tidy up")
        await user.asked("32 lines", "rm .env", "rm deletes files.", "hidden characters", "[b]‹U+202E›")
