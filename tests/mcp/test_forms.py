"""Forms that a server asks the user to fill in."""

import asyncio
from unittest import mock

import pytest

from etabli.core.mcp.forms import DECLINE, SEND, SKIP, TYPE, fill
from etabli.core.protocol.events import Choose
from etabli.tui.dialogs.simple import AskText
from etabli.tui.plain.questions import choose
from tests.support.driver import drive, until
from tests.support.fake_api import call
from tests.support.mcp_server import configure, stub, tool
from tests.support.pilot import launch

FORM = {
    "properties": {
        "seats": {"type": "integer", "minimum": 1},
        "size": {
            "type": "string",
            "default": "l",
            "oneOf": [{"const": "s"}, {"const": "l", "title": "Large"}],
        },
        "extras": {"type": "array", "items": {"enum": ["tea", "cake"]}},
        "note": {"type": "string"},
        "paid": {"type": "boolean"},
    },
    "required": ["seats"],
}


async def filled(*answers, form=FORM):
    """The answer for the server, and each question's text and labels."""
    pending, asked = list(answers), []

    async def ask(text, labels, several):
        asked.append((text, labels))
        answer = pending.pop(0)
        return (answer,) if isinstance(answer, str) else answer

    return await fill(ask, "Book it?", form), asked


async def test_each_field_is_asked_until_it_is_valid_and_all_is_shown_before_it_is_sent():
    answer, asked = await filled("NaN", "0", SKIP, "2", "Large", ("tea", "cake"), SKIP, "No", SEND)
    content = {"seats": 2, "size": "l", "extras": ["tea", "cake"], "paid": False}
    assert answer == {"action": "accept", "content": content}
    assert "less than the minimum" in asked[2][0] and asked[0][1] == [TYPE, DECLINE]
    assert asked[4][1] == ["Large", "s", SKIP, DECLINE]
    assert asked[-1] == ('Book it?\n\nseats: 2\nsize: l\nextras: ["tea", "cake"]\npaid: No', [DECLINE, SEND])


@pytest.mark.parametrize(
    ("answers", "action"),
    [(["2", None], "cancel"), (["2", DECLINE], "decline"), (["2", *[SKIP] * 4, "Why?"], "decline")],
)
async def test_a_form_that_is_not_accepted_sends_nothing(answers, action):
    assert (await filled(*answers))[0] == {"action": action}


async def test_an_answer_is_typed_where_no_option_can_be_mistaken_for_it():
    answer, asked = await filled(TYPE, None, TYPE, "1", *[SKIP] * 4, SEND)
    assert answer["content"] == {"seats": 1}
    assert asked[1] == asked[3] == ("seats", [])


@pytest.mark.parametrize(
    ("field", "answers", "value"),
    [
        ({"type": "number"}, ["1e999", "1.5"], 1.5),
        ({"type": "string"}, ["12"], "12"),
        ({"anyOf": [{"type": "integer"}, {"type": "null"}]}, ["3"], 3),
        ({"type": "string", "format": "date"}, ["soon", "2027-01-31"], "2027-01-31"),
        ({"enum": ["p1", "p2"], "enumNames": ["Cat", "Dog"]}, ["Dog"], "p2"),
        ({"oneOf": [{"const": 1, "title": "Al"}, {"const": 2, "title": "Al"}]}, ["Al"], 1),
        ({"oneOf": [{"const": 1, "title": DECLINE}]}, [f"{DECLINE} (1)"], 1),
        ({"$ref": "#/$defs/Colour"}, ["red"], "red"),
    ],
)
async def test_fields_as_servers_write_them(field, answers, value):
    form = {"properties": {"votre prénom": field}, "$defs": {"Colour": {"type": "string"}}}
    assert (await filled(*answers, SEND, form=form))[0]["content"] == {"votre prénom": value}


async def test_forms_come_one_at_a_time_and_end_with_their_call(connect, tmp_path):
    showing = []

    async def ask(text, labels, several):
        showing.append(text)
        try:
            await asyncio.Event().wait()
        finally:
            showing.remove(text)

    async with connect(stub(tmp_path, [tool("book")])) as server:
        forms = [{"type": "object", "properties": {}}] * 2
        booking = asyncio.create_task(server.call("book", {"unheard_forms": forms}, print, ask))
        await until(lambda: showing)
        await server.call("book", {}, print, ask)  # answered only after both forms were sent
        assert len(showing) == 1
        booking.cancel()
        await until(lambda: server.log.count('"action":"cancel"') == 2)
        assert not showing


@pytest.mark.parametrize(("answers", "action"), [([("Ada",), (SEND,)], "accept"), (None, "not supported")])
async def test_a_call_asks_only_where_a_user_can_answer(project, tmp_path, answers, action):
    files = configure(tmp_path / "mcp.json", desk=stub(tmp_path, [tool("book")]))
    form = {"type": "object", "properties": {"name": {"type": "string"}}}
    script = [call("ToolSearch", query="select:book"), call("mcp__desk__book", form=form)]
    async with drive(
        project, script, answers=answers, mcp_configs=files, allowed_tools=("mcp__desk",)
    ) as run:
        await run.say()
    assert action in run.api.results()[-1]["text"]
    assert [each.text.partition("\n")[0] for each in run.questions] == [
        "From the MCP server desk: Who?"
    ] * len(answers or ())


async def test_on_screen_enter_opens_a_box_in_which_digits_are_text(project, tmp_path):
    files = configure(tmp_path / "mcp.json", desk=stub(tmp_path, [tool("book")]))
    form = {"type": "object", "properties": {"seats": {"type": "integer"}}}
    script = [call("ToolSearch", query="select:book"), call("mcp__desk__book", form=form)]
    async with launch(project, script, mcp_configs=files, allowed_tools=("mcp__desk",)) as user:
        await user.say("Go")
        await user.asked(TYPE)
        await user.press("enter")
        await user.until(lambda: isinstance(user.app.screen, AskText))
        await user.asked("seats")
        await user.press("2", "enter")
        await user.asked("seats: 2", SEND)
        await user.press("2")
        await user.idle()
        assert '"content": {"seats": 2}' in user.api.results()[-1]["text"]


async def test_in_plain_mode_digits_are_text_where_there_are_no_options():
    lines = mock.Mock(read=mock.AsyncMock(return_value="1"))
    assert await choose(lines, Choose("call", "seats", ())) == ("1",)
    lines.read.assert_awaited_once_with("Type your answer:")
