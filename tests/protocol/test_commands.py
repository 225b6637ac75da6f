"""Slash commands as any client meets them."""

import subprocess

import pytest

from etabli.core.protocol.events import CommandsChanged, Notice, PromptReturned, UserMessage
from etabli.core.protocol.operations import Submit, WaitUntilIdle
from etabli.core.session.commands.table import COMMANDS, load_command
from tests.support.driver import drive
from tests.support.fake_api import FakeApi, call


def test_every_listed_command_exists():
    assert all(callable(load_command(each.name)) for commands in COMMANDS.values() for each in commands)


async def test_a_sentence_that_starts_with_a_slash_is_a_message(project):
    sentences = ["/users returns 500", "/posts is slow today", "/login returns 500", "/clear does nothing"]
    sentences += ["/models answers with 404", "/api/v1 is down", "/jobs 404"]
    async with drive(project) as run:
        for line in sentences:
            await run.session.request(Submit(line))
            await run.session.request(WaitUntilIdle())
    assert [event.text for event in run.of(UserMessage)] == sentences


@pytest.mark.parametrize(
    ("line", "hint"),
    [("/modle opus", "/model?"), ("/compcat keep the tests", "/compact?"), ("/zzz", "/help lists them.")],
)
async def test_a_mistyped_command_is_given_back(project, line, hint):
    async with drive(project) as run:
        await run.session.request(Submit(line))
    assert run.of(Notice)[-1].text.endswith(hint) and run.of(PromptReturned) == [PromptReturned(line)]
    assert not run.api.requests and run.of(CommandsChanged)


def test_plain_mode_has_the_commands_of_the_app(project):
    lines = "Hello; /context; /explain rm -r x; /jobs; /effort; 2; /rewind; 1 c; /help"
    with FakeApi():
        done = subprocess.run(
            ["etabli", "--plain"], input=lines.replace("; ", "\n"), capture_output=True, text=True
        )
    expected = ["Deferral saves", "destructive", "No background", "now low", "back 1 turn", "/permissions: "]
    assert [text for text in expected if text not in done.stdout] == []


@pytest.mark.parametrize(
    ("mention", "lines"),
    [
        ("@a.py#L2", [2]),
        ("@a.py#L2-L3,", [2, 3]),
        ("@a.py:3-2", [2, 3]),
        ('@"b c.py"#L4.', [4]),
        ("@a.py:3:7", [3]),
    ],
)
async def test_a_mention_can_name_lines(project, mention, lines):
    for name in ("a.py", "b c.py"):
        (project / name).write_text("".join(f"value_{n}\n" for n in range(1, 6)))
    async with drive(project) as run:
        await run.say(f"See {mention} and @gone.py, says @ada")
    assert [n for n in range(1, 6) if f"value_{n}" in run.api.told()] == lines
    assert [each.text for each in run.of(Notice) if "not attached" in each.text] == [
        "gone.py was not attached: there is no such file."
    ]


async def test_the_resume_list_tells_conversations_apart(project):
    template = "You are working in the shop repository. Follow the team's conventions and then fix "
    for messages in (
        ["hi", "Why is the cart total wrong?", 'Now add a "test"'],
        [f"{template}the login page"],
        [f"{template}the refund rounding"],
    ):
        async with drive(project, [call("Write", file_path="src/cart.py", content="")], answers=None) as run:
            for message in messages:
                await run.say(message)
    async with drive(project) as run:
        await run.session.request(Submit("/resume"))
    refund, login, cart = run.questions[0].rows
    assert refund.label.endswith("… refund rounding")
    assert login.label.endswith("login page") and cart.label.endswith("Why is the cart total wrong?")
    assert cart.detail.startswith('cart.py · last: Now add a "test"')
