"""Plans, questions, subagents, mentions and the user's own commands, each through the gate."""

import asyncio
import io
import json
import os
import subprocess
import threading

import psutil
import pytest
from PIL import Image

from etabli.core.model.replay import replay
from etabli.core.protocol.events import (
    Approval,
    Approve,
    CallEnded,
    CallStarted,
    Notice,
    PlanVerdict,
    TextDelta,
)
from tests.support.driver import drive, until
from tests.support.fake_api import call


def load(name):
    return call("ToolSearch", query=f"select:{name}")


def hook(project, event, command, matcher=""):
    (project / ".etabli").mkdir(exist_ok=True)
    hooks = {event: [{"matcher": matcher, "hooks": [{"type": "command", "command": command}]}]}
    (project / ".etabli/settings.json").write_text(json.dumps({"hooks": hooks}))


async def test_plan_mode_ends_in_a_plan_that_the_user_amends(project):
    write, plan = call("Write", file_path="a", content="x"), call("ExitPlanMode", plan="# Do it")
    answers = [PlanVerdict(None, "# Do it", "Too vague"), PlanVerdict("acceptEdits", "# Do it well")]
    async with drive(
        project, [write, load("ExitPlanMode"), plan, plan, write], answers=answers, mode="plan"
    ) as run:
        await run.say()
    early, _, refused, approved, landed = run.api.results()
    assert early["is_error"] and "Too vague" in refused["text"] and "# Do it well" in approved["text"]
    assert not landed["is_error"] and (project / "a").read_text() == "x"


async def test_the_model_asks_the_user_to_choose(project):
    question = {"question": "Which?", "options": [{"label": "Red"}, {"label": "Blue"}]}
    async with drive(
        project, [load("AskUserQuestion"), call("AskUserQuestion", questions=[question])], answers=[("Blue",)]
    ) as run:
        await run.say()
    assert run.api.results()[-1]["text"].endswith("Blue")


async def test_subagents_run_together_and_their_questions_reach_the_user(project):
    (project / "a.txt").write_text("needle\n")
    both_started = threading.Barrier(2, timeout=60)

    def answer(body):
        if "Agent" in json.dumps(body["tools"]):
            return "Both reported."
        if len(body["messages"]) > 1:
            return "Found in a.txt:1"
        both_started.wait()
        return [call("Read", file_path="a.txt"), call("Bash", command="rm a.txt")]

    edit = call("Write", file_path="a.txt", content="x")
    script = [[call("Agent", prompt="One"), call("Agent", prompt="Two")], *[answer] * 4, edit]
    async with drive(project, script) as run:
        await run.say()
    first, second, unread = run.api.results()
    assert first["text"] == second["text"] == "Found in a.txt:1" and unread["is_error"]
    assert [type(question) for question in run.questions] == [Approve, Approve]
    assert not any("Found in" in event.text for event in run.of(TextDelta))
    for events in (run.events, replay(run.session.conversation.records)):
        assert sum(bool(event.parent) for event in events if isinstance(event, CallStarted)) == 4


async def test_interrupted_subagents_leave_no_process_and_none_of_their_output(project):
    before = set(psutil.Process().children())
    slow = call("Bash", command="echo private; echo >> begun; sleep 300")
    async with drive(
        project, [[call("Agent", prompt="Look")] * 2, slow, slow], mode="bypassPermissions"
    ) as run:
        run.session.send("Go")
        await until(lambda: (project / "begun").exists() and (project / "begun").read_text() == "\n\n")
        run.session.interrupt()
        await run.session.wait()
        await run.say()
    await until(lambda: set(psutil.Process().children()) <= before)
    assert [event.status for event in run.of(CallEnded)] == ["interrupted"] * 4
    assert ["private" in result["text"] for result in run.api.results()] == [False, False]


async def test_a_hook_that_stops_a_subagent_ends_the_whole_turn(project):
    hook(project, "PreToolUse", """echo '{"continue": false, "stopReason": "Enough"}'""", matcher="Glob")
    async with drive(project, [call("Agent", prompt="Look"), call("Glob", pattern="*")], trust=True) as run:
        await run.say()
    assert len(run.api.requests) == 2 and run.of(Notice)[-1].text == "Enough"


async def test_mentions_attach_files_and_images_but_no_secret(project):
    (project / "a b.txt").write_text("spaced\n")
    (project / ".env").write_text("TOKEN=hush\n")
    picture = io.BytesIO()
    Image.new("RGB", (4, 4)).save(picture, "PNG")
    (project / "shot.png").write_bytes(picture.getvalue())
    edit = call("Write", file_path="a b.txt", content="edited\n")
    async with drive(project, [edit]) as run:
        await run.say('See @"a b.txt", @.env and @shot.png, not me@example.com')
        run.accept_all()
    assert "spaced" in run.api.told(0) and "hush" not in run.api.told(0) and run.api.blocks("image", 0)
    assert (project / "a b.txt").read_text() == "edited\n"
    told = [notice.text[:21] for notice in run.of(Notice)]
    assert told == ["Attached a b.txt.", ".env was not attached", "Attached shot.png."]


async def test_mentions_take_odd_names_and_say_what_is_left_out(project):
    names = ['a "b".txt', *(f"f{number}" for number in range(20))]
    for name in names:
        (project / name).write_text(f"in {name}.\n")
    async with drive(project) as run:
        await run.say(r'@"a \"b\".txt" @' + " @".join(names[1:]))
    assert sum("The user attached" in block["text"] for block in run.api.blocks("text", 0)) == 20
    assert "f19 and those after it" in run.of(Notice)[-1].text


@pytest.mark.parametrize("event", ["PostToolUse", "Stop"])
async def test_undo_covers_what_a_formatting_hook_changes(project, event):
    (project / "other").write_text("before\n")
    hook(project, event, "echo formatted | tee -a other >> new")
    script = [call("Write", file_path="new", content="written\n")]
    async with drive(project, script, mode="acceptEdits", trust=True) as run:
        await run.say()
    assert (project / "new").read_text() == "written\nformatted\n"
    subprocess.run(["etabli", "undo", "--yes"], cwd=project, check=True)
    assert (project / "other").read_text() == "before\n" and not (project / "new").exists()


async def test_the_users_own_command_asks_only_when_it_destroys(project):
    async with drive(project, answers=[Approval("refuse")]) as run:
        for command in ("touch made && echo hello", "rm made"):
            run.session.run_shell(command)
        await run.say("What happened?")
    assert [event.status for event in run.of(CallEnded)] == ["done", "refused"]
    assert (project / "made").exists() and len(run.api.requests) == 1 and "hello" in run.api.told()


async def test_the_question_on_an_unknown_program_says_what_undo_covers(project):
    async with drive(project, [call("Bash", command="sudo ./deploy.sh")], answers=[lambda _: None]) as run:
        await run.say()
        headlines = [each.headline for each in run.questions[0].consequences]
    assert headlines[-1].startswith("Undo covers only")


async def test_an_edited_command_is_judged_afresh(project):
    answers = [Approval("edit", "rm keep"), Approval("edit", "touch other")]
    (project / "keep").touch()
    async with drive(project, [call("Bash", command="touch first")], answers=answers) as run:
        await run.say()
        run.accept_all()
    assert run.questions[1].decision.verdict.level == "destructive"
    assert sorted(path.name for path in project.glob("[a-z]*")) == ["keep", "other"]
    assert "touch other" in run.api.told()


async def test_a_stop_hook_sends_the_model_back_at_most_eight_times(project):
    hook(project, "Stop", "echo 'Run the tests' >&2; exit 2")
    async with drive(project, trust=True) as run:
        await run.say()
    assert len(run.api.requests) == 9 and "Run the tests" in run.api.told()


@pytest.mark.parametrize(
    "refusal", ["echo 'No secrets' >&2; exit 2", """echo '{"continue": false, "stopReason": "No secrets"}'"""]
)
async def test_a_prompt_hook_can_keep_a_message_from_the_model(project, refusal):
    hook(project, "UserPromptSubmit", f"if grep -q password; then {refusal}; else echo Tuesday; fi")
    async with drive(project, trust=True) as run:
        await run.say("my password")
        await run.say("Which day?")
    assert "password" not in run.api.told() and "Tuesday" in run.api.told()
    assert "No secrets" in run.of(Notice)[0].text


async def test_a_custom_command_marks_what_was_not_run_and_an_empty_one_says_so(project):
    (project / ".claude/commands").mkdir(parents=True)
    (project / ".claude/commands/tidy.md").write_text("Tidy $0 after !`rm -r old`")
    (project / ".claude/commands/empty.md").touch()
    async with drive(project, trust=True) as run:
        await run.say("/tidy\tsrc\r\n")
        await run.say("/empty")
    assert "Tidy src after [`rm -r old` was not run: The user refused" in run.api.told()
    assert "nothing to send" in run.of(Notice)[-1].text


async def test_a_custom_command_typed_meanwhile_lends_nothing_to_the_running_turn(project):
    (project / ".claude/commands").mkdir(parents=True)
    (project / ".claude/commands/make.md").write_text("---\nallowed-tools: Bash(touch *)\n---\nMake it")
    script = [call("Bash", command="touch early"), "One.", call("Bash", command="touch late")]
    async with drive(project, script, trust=True, mode="dontAsk") as run:
        run.session.send("Go")
        await run.say("/make")
    assert [path.name for path in project.glob("[a-z]*")] == ["late"]


async def test_bad_input_names_the_parameter(project):
    async with drive(
        project, [[call("Read", file_path=[3]), call("Edit", file_path="a"), call("Nope")]]
    ) as run:
        await run.say()
    wrong_type, missing, unknown = (result["text"] for result in run.api.results())
    assert "file_path" in wrong_type and "old_string" in missing and "no tool named Nope" in unknown


async def test_a_resumed_conversation_hears_of_instructions_only_if_they_changed(project):
    resume, heard = None, []
    for text in ("Use tabs.", "Use tabs.", "Use spaces."):
        (project / "CLAUDE.md").write_text(text)
        async with drive(project, resume=resume) as run:
            await run.say("/init briefly")
            resume = run.session.conversation.id
        heard.append(json.dumps(run.api.requests[0]["messages"]).count("<instructions"))
    assert heard == [1, 1, 2] and "Study this project" in run.api.told()


async def test_the_end_of_a_background_command_is_told(project):
    script = [call("Bash", command="read -r < gate; exit 3", run_in_background=True), "Started."]
    os.mkfifo(project / "gate")
    async with drive(project, script, mode="bypassPermissions") as run:
        await run.say()
        await asyncio.to_thread((project / "gate").write_text, "go\n")
        await until(lambda: run.of(Notice))
        await run.say("And now?")
    assert "job1 has ended" in run.api.told()
