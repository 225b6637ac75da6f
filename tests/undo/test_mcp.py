"""What the official filesystem server changes is shown and undone, like the work of a command."""

from etabli.core.protocol.events import Approval
from tests.mcp.conftest import node_programs, patient  # noqa: F401
from tests.support.driver import drive
from tests.support.fake_api import call
from tests.support.mcp_server import configure
from tests.undo.support import picture, shell


async def test_an_mcp_tools_changes_are_shown_and_undone(project, tmp_path, node_programs):  # noqa: F811
    await shell(project, "echo build > .gitignore; mkdir build; echo 1 | tee a > build/only")
    before = picture(project)
    server = {"command": str(node_programs / "mcp-server-filesystem"), "args": [str(project)]}
    script = [
        call("ToolSearch", query="select:mcp__files__write_file,mcp__files__move_file"),
        call("mcp__files__write_file", path=str(project / "build/only"), content="2"),
        call("mcp__files__move_file", source=str(project / "a"), destination=str(project / "b")),
    ]
    configs = configure(tmp_path / "mcp.json", files=server)
    async with drive(project, script, answers=[Approval("once")] * 2, mcp_configs=configs) as run:
        await run.say()
        assert "Undo covers only" in run.questions[0].intent.action.warnings[-1]
        checkpoints = run.session.checkpoints
        assert [change.path.name for change in checkpoints.unreviewed()] == ["a", "b", "only"]
        history = checkpoints.history()
        history.apply(history.undo())
    assert picture(project) == before
