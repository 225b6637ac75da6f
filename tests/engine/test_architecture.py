"""The examples in docs/architecture.md work as they are printed."""

import re
from pathlib import Path

from etabli.core.protocol.events import CallEnded, Notice
from etabli.core.tools import builtin
from tests.support.driver import drive
from tests.support.fake_api import call
from tests.support.policy import user_settings

PAGE = Path(__file__).parents[2] / "docs/architecture.md"


def example(name):
    names = {}
    for code in re.findall(r"```python\n(# core/.*?)```", PAGE.read_text(), re.DOTALL):
        exec(code, names)
    return names[name]


async def test_new_tools_see_the_draft_and_obey_the_rules(project, monkeypatch):
    tools = [*builtin.builtin_tools(), example("Append"), example("WordCount")]
    monkeypatch.setattr(builtin, "builtin_tools", lambda: tools)
    user_settings(project, permissions={"deny": ["Edit(b.txt)"]})
    (project / "a.txt").write_text("one\n")
    script = [
        call("ToolSearch", query="select:Append,WordCount"),
        call("CallTool", name="Append", arguments={"file_path": "b.txt", "line": "no"}),
        call("CallTool", name="Append", arguments={"file_path": "a.txt", "line": "two three"}),
        call("CallTool", name="WordCount", arguments={"file_path": "a.txt"}),
        "Done.",
    ]
    async with drive(project, script) as run:
        await run.say()
        assert [event.status for event in run.of(CallEnded)] == ["done", "refused", "done", "done"]
        assert "3 words" in str(run.api.results())
        assert (project / "a.txt").read_text() == "one\n"
        run.accept_all()
    assert (project / "a.txt").read_text() == "one\ntwo three\n"


async def test_a_new_command_asks_for_what_is_missing(project):
    async with drive(project, answers=["Ann"]) as run:
        await example("greet")(run.session, "")
    assert Notice("Hello, Ann.") in run.of(Notice)
