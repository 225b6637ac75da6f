"""Dialogs, the editor and the clipboard, in an app that holds nothing else."""

import asyncio
import contextlib
from dataclasses import replace

import pytest
from textual.app import App

from etabli.core.intents import Action, Intent
from etabli.core.policy.decision import Decision
from etabli.core.protocol.events import Approval, Approve, ApprovePlan, Choose, PlanVerdict
from etabli.core.protocol.forms import PickerRow
from etabli.core.shell.verdict import Consequence
from etabli.tui.desktop.clipboard import copy
from etabli.tui.desktop.editor import edit
from etabli.tui.dialogs.approval import ApprovalDialog
from etabli.tui.dialogs.base import show_dialog
from etabli.tui.dialogs.choice import ChoiceDialog
from etabli.tui.dialogs.picker import Picker
from etabli.tui.dialogs.plan import PlanDialog
from etabli.tui.widgets.base import GuardedApp
from tests.support.driver import until
from tests.support.picture import screen_text

OPTIONS = (("SQLite", "One file"), ("Postgres [x", "A server"), ("Redis", ""))


@contextlib.asynccontextmanager
async def showing(dialog):
    app = GuardedApp()  # which keeps a key for a dialog that is still opening
    async with app.run_test() as pilot:
        result = asyncio.create_task(show_dialog(app, dialog))
        await until(lambda: app.screen is dialog)
        await pilot.pause()
        yield pilot, result


async def answered(dialog, *keys):
    async with showing(dialog) as (pilot, result):
        await pilot.press(*keys)
        return await result


@pytest.mark.parametrize(
    ("several", "keys", "answer"),
    [
        (False, ["down", "enter"], ("Postgres [x",)),
        (True, ["space", "j", "j", "space", "enter"], ("SQLite", "Redis")),
        (False, ["o", "n", "o", "enter"], ("no",)),
        (False, ["9", "3"], ("Redis",)),
        (True, ["1", "3", "2", "1", "enter"], ("Postgres [x", "Redis")),
        (False, ["escape"], None),
    ],
)
async def test_choosing(several, keys, answer):
    assert await answered(ChoiceDialog(Choose("call", "Which [/store]?", OPTIONS, several)), *keys) == answer


async def test_a_sign_marks_the_highlighted_choice():
    async with showing(ChoiceDialog(Choose("call", "Which?", OPTIONS, False))) as (pilot, _):
        await until(lambda: "› 1. SQLite" in screen_text(pilot.app))
        await pilot.press("down")
        await until(lambda: "› 2. Postgres [x" in screen_text(pilot.app))
        assert screen_text(pilot.app).count("›") == 1


async def test_a_long_question_can_be_read_to_its_end():
    text = "\n".join(f"point {number}." for number in range(12))
    async with showing(ChoiceDialog(Choose("call", text, OPTIONS, False))) as (pilot, result):
        await until(lambda: "pgdn read on" in screen_text(pilot.app))
        await pilot.press("pagedown")
        await until(lambda: "point 11." in screen_text(pilot.app))
        await pilot.press("enter")
        assert await result == ("SQLite",)


async def test_a_plan_is_approved_as_amended_or_refused_with_a_reason(monkeypatch):
    monkeypatch.setenv("EDITOR", "echo 'Then test.' >>")
    question = ApprovePlan("call", "# Plan\n\nEdit.\n\n")
    async with showing(PlanDialog(question)) as (pilot, result):
        await pilot.press("enter", "e")
        await until(lambda: "Then test." in screen_text(pilot.app))
        await pilot.press("a")
        assert await result == PlanVerdict("acceptEdits", question.plan + "Then test.\n")
    assert await answered(PlanDialog(question), "c", "n", "o", "enter") == PlanVerdict(
        None, question.plan, "no"
    )


async def test_an_action_shows_details_warnings_and_consequences_as_they_come(tmp_path):
    first, second = Consequence("First [/fact]", ("an item",)), Consequence("Second fact")
    action = Action("", (("Audience", "you alone"),), ("It holds a token",))
    decision = Decision("ask", "Publishing asks.", "mode")
    question = Approve(
        "call", "Artifact", "a.html", Intent(action=action), decision, tmp_path, (first,), True
    )
    async with showing(ApprovalDialog(question, tmp_path)) as (pilot, result):
        await until(lambda: "First [/fact]" in screen_text(pilot.app))
        text = screen_text(pilot.app)
        assert all(
            part in text for part in ("Audience  you alone", "! It holds a token", "an item", "a.html")
        )
        assert not any(part in text for part in ("Second fact", "always", "e edit"))
        pilot.app.screen.update_question(replace(question, consequences=(first, second), assessing=False))
        await until(lambda: "Second fact" in screen_text(pilot.app))
        await pilot.press("escape")
        assert await result == Approval("refuse")


async def test_a_picker_searches_and_reports_the_key():
    rows = [PickerRow(str(number), f"row [{number}", "junk" if number % 2 else "") for number in range(2000)]
    assert await answered(Picker("Rows", rows[:5], {"enter": "open", "d": "delete"}), "j", "d") == ("d", "1")
    searchable = Picker("Rows", rows, {"enter": "open"}, searchable=True)
    assert await answered(searchable, *"junk 199", "down", "enter") == ("enter", "1199")
    assert await answered(Picker("Rows", [], {"enter": "open"}), "enter", "escape") is None


async def test_the_editor_keeps_line_endings_and_a_failure_changes_nothing(monkeypatch):
    app = App()
    async with app.run_test():
        monkeypatch.setenv("EDITOR", "true")
        assert await edit(app, "a\r\nb\udce9", ".txt") == "a\r\nb\udce9"
        monkeypatch.setenv("EDITOR", "false")
        assert await edit(app, "a", ".txt") is None


@pytest.mark.parametrize(("script", "message"), [("/bin/cat > $0.got", "Copied"), ("exit 1", "Sent")])
async def test_copying_claims_success_only_when_it_is_known(tmp_path, monkeypatch, script, message):
    (tmp_path / "pbcopy").write_text(f"#!/bin/sh\n{script}\n")
    (tmp_path / "pbcopy").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    app = App()
    app.NOTIFICATION_TIMEOUT = 600
    async with app.run_test(notifications=True):
        await copy(app, "déjà\n")
        await until(lambda: message in screen_text(app))
    assert [path.read_text() for path in tmp_path.glob("*.got")] == ["déjà\n"] * (message == "Copied")
