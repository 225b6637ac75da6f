"""Tasks in the real app."""

import threading

from tests.support.fake_api import Fail, Reply, call
from tests.support.pilot import launch


async def new_task(user):
    await user.press("ctrl+t")
    await user.until(user.app.tasks.current.ready.is_set)


async def test_a_question_in_the_background_takes_no_key_and_names_its_task(project):
    (project / "a").touch()
    hold = threading.Event()
    script = [Reply(call("Bash", command="rm a"), fault="stall", hold=hold), "Left alone."]
    async with launch(project, script) as user:
        await user.say("Tidy up")
        await user.until(user.api.stalled.is_set)
        await user.type("first unsent")
        await new_task(user)
        hold.set()
        await user.sees("1 Tidy up: needs you", "2 new task: idle", "f6 next task")
        await user.type("yes")
        assert user.app.prompt.text == "yes" and "rm a" not in user.text
        await user.press("f6")
        await user.asked("destructive command?", "task 1: Tidy up")
        await user.press("f6")  # the question is left open
        await user.until(lambda: not user.app.screen.is_modal and user.app.prompt.text == "yes")
        await user.until(lambda: not user.app.guard.is_ignoring)
        await user.press("f6")
        await user.asked("destructive command?", "Deletes")
        await user.press("n")
        await user.sees("Left alone.", "› first unsent")
    assert (project / "a").exists()


async def test_in_one_burst_each_message_reaches_its_own_task(project):
    async with launch(project) as user:
        await user.type("alpha", "<enter>", "<ctrl+t>", "beta", "<enter>")
        await user.sees("1 alpha: idle", "2 beta: idle", "in all")
        assert sorted(user.api.told(n).split()[-1] for n in (0, 1)) == ["alpha", "beta"]


async def test_quitting_names_what_runs_and_the_draft_is_found_again(project):
    script = [call("Write", file_path="b.py", content="b = 1\n"), Reply("…", fault="stall")]
    async with launch(project, script) as user:
        await user.say("Write the module")
        await user.until(user.api.stalled.is_set)
        await new_task(user)
        await user.press("escape", "ctrl+q")
        await user.sees("Quit, and stop these?", "task 1: Write the module (working")
        await user.press("y")
        await user.until(lambda: user.app._exit)
    stopped, drafts = user.app.tasks.exit_summary()
    assert stopped == "Stopped: Write the module" and drafts.startswith("1 draft waits")
    async with launch(project) as user:
        await user.sees("1 draft in /tasks")
        await user.press("f7")
        await user.sees("draft · 1 file")
        await user.press("down", "enter")
        await user.sees("2 Write the module: review", "b = 1")
        assert "in /tasks" not in user.text
        await user.say("/close")
        await user.sees("1 draft in /tasks")
        assert len(user.app.tasks.all) == 1 and not (project / "b.py").exists()


async def test_a_review_waits_for_its_task_and_a_failure_shows_in_the_strip(project):
    hold = threading.Event()
    write = Reply(call("Write", file_path="b.py", content="b = 1\n"), fault="stall", hold=hold)
    async with launch(project, [write, Fail(400, "invalid_request_error"), "Written."]) as user:
        await user.say("Write it")
        await user.until(user.api.stalled.is_set)
        await new_task(user)
        await user.say("Break")
        await user.sees("2 Break: failed")
        hold.set()
        await user.sees("1 Write it: review")
        assert user.app.focused is user.app.prompt and "b = 1" not in user.text
        await user.press("f6")
        await user.asked("b = 1")
        await user.press("A", "ctrl+s")
        await user.until((project / "b.py").exists)


async def test_a_review_that_was_left_comes_up_again_and_one_that_is_asked_names_its_task(project):
    write = call("Write", file_path="b.py", content="b = 1\n")
    async with launch(project, [write, "Written.", write, call("Bash", command="npm install")]) as user:
        await user.say("Write it")
        await user.asked("b = 1")
        await new_task(user)
        await user.say("Install it")
        await user.asked("task 2 · Waiting to run")
        await user.press("f6")
        await user.asked("Written.", "y accept")
        assert user.app.changes.has_focus_within and "Waiting to run" not in user.text


async def test_a_narrow_strip_keeps_every_title_and_a_click_goes_to_a_task(project):
    async with launch(project, size=(80, 24)) as user:
        for number in range(1, 7):
            await user.say(f"Job {number} of many, with a long title")
            await user.sees("Done.")
            await new_task(user)
        await user.sees(*(f"{number} Job {number} of" for number in range(1, 7)), "7 new task", "in all")
        await user.pilot.click(user.app.strip, offset=(5, 1))
        await user.sees("› Job 5 of many")
