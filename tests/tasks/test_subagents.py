"""Subagents that edit."""

import pytest

from tests.support.driver import drive
from tests.support.fake_api import call

WRITE = call("Write", file_path="b.py", content="b = 1\n")


def delegate(kind):
    return call("Agent", prompt="Add b", subagent_type=kind)


@pytest.mark.parametrize("kind", ["general-purpose", "writer"])
async def test_a_subagent_edits_in_its_parents_draft(project, home, kind):
    (home / ".claude/agents").mkdir(parents=True)
    (home / ".claude/agents/writer.md").write_text(
        "---\ndescription: Writes\ntools: Read, Write\n---\nWrite."
    )
    async with drive(project, [delegate(kind), WRITE, "Added.", call("Read", file_path="b.py")]) as run:
        await run.say()
        report, read = run.api.results()
        assert report["text"].endswith("before you do: b.py") and "b = 1" in read["text"]
        assert "no effect" not in run.api.told() and not (project / "b.py").exists()
        run.accept_all()
    assert (project / "b.py").read_text() == "b = 1\n"


@pytest.mark.parametrize(("kind", "mode"), [("Explore", "default"), ("general-purpose", "plan")])
async def test_an_explorer_or_a_planner_changes_nothing(project, kind, mode):
    async with drive(project, [delegate(kind), WRITE, "Refused."], mode=mode) as run:
        await run.say()
        assert run.api.results(2)[0]["is_error"] and not run.session.workspace.draft.waiting
