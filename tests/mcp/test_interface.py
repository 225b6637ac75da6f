"""`etabli mcp`, `/mcp` and `/context`."""

import json

import pytest

from etabli.core.base import EtabliError
from etabli.core.mcp.config import configured
from etabli.core.settings import Settings
from etabli.tui.subcommands.mcp import main
from tests.support.mcp_server import configure, stub, tool
from tests.support.pilot import launch

DESK_TOOL = tool("close_ticket", "Ends [/] it.", id={"description": "Which one"})


def test_add_list_and_remove(project, tmp_path, capsys):
    entry = stub(tmp_path, [tool("work")])
    main(["mcp", "add", "-e", "A=b=c", "local", "--", entry["command"], *entry["args"]])
    main(["mcp", "add", "web", "-s", "project", "http://127.0.0.1:9/mcp", "-H", "X-Key: ${KEY}"])
    assert Settings(project).personal("mcpServers") == {"local": entry | {"env": {"A": "b=c"}}}
    web = {"type": "http", "url": "http://127.0.0.1:9/mcp", "headers": {"X-Key": "${KEY}"}}
    assert json.loads((project / ".mcp.json").read_text()) == {"mcpServers": {"web": web}}
    assert main(["mcp", "list"]) == 0
    listed = capsys.readouterr().out
    assert "local: connected: 1 tool" in listed and "web: not started" in listed
    main(["mcp", "remove", "local"])
    main(["mcp", "remove", "web"])
    main(["mcp", "list"])
    assert "No MCP server is configured" in capsys.readouterr().out


def test_a_commands_own_options_need_two_dashes(project, capsys):
    with pytest.raises(SystemExit):
        main(["mcp", "add", "files", "npx", "-y", "server"])
    assert "Put -- before" in capsys.readouterr().err


def test_claude_codes_servers_are_imported_into_their_scopes(project, home):
    projects = {
        str(project): {"mcpServers": {"here": {"command": "h"}}},
        "/other": {"mcpServers": {"no": {}}},
    }
    theirs = {"mcpServers": {"kept": {"command": "theirs"}, "all": {"command": "a"}}, "projects": projects}
    (home / ".claude.json").write_text(json.dumps(theirs))
    main(["mcp", "add-json", "kept", '{"command": "ours"}'])
    main(["mcp", "import"])
    targets = {name: config.target for name, config in configured(Settings(project), (), []).items()}
    assert targets == {"kept": "ours", "all": "a", "here": "h"}
    assert set(configured(Settings(home), (), [])) == {"kept", "all"}


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        ("add taken true", "already has"),
        ("add a.b true", "letters and digits"),
        ("add new", "Give a URL"),
        ("add new true -e A", "NAME=VALUE"),
        ("add new -t http nowhere", "must begin with http"),
        ("add-json new {", "not JSON"),
        ("add-json new {}", '"command" is missing'),
        ("import", "has no MCP server"),
        ("remove other", "no MCP server named"),
        ("login taken", "needs no sign-in"),
    ],
)
def test_mistakes_change_nothing(project, words, problem):
    [path] = configure(Settings(project).user_file, taken={"command": "true"})
    before = path.read_text()
    with pytest.raises(EtabliError, match=problem):
        main(["mcp", *words.split()])
    assert path.read_text() == before


async def test_the_screens(project, tmp_path):
    files = configure(
        tmp_path / "mcp.json",
        late={"command": "sh", "args": ["-c", "echo '[b]No token' >&2"]},
        desk=stub(tmp_path, [DESK_TOOL]),
    )
    (project / "CLAUDE.md").write_text("See @.env")
    (project / ".env").write_text("A=1")
    async with launch(project, size=(80, 24), mcp_configs=files) as user:
        servers = user.app.session.project.servers.servers
        await user.until(lambda: not user.app.session.project.servers.starting())
        await user.say("/context")
        await user.sees(
            "Instructions", "Messages", "known by name only", "CLAUDE.md", ".env was not included"
        )
        await user.press("escape")
        await user.say("/mcp")
        await user.sees("✗ late", "✓ desk", "connected: 1 tool")
        await servers["desk"].call("close_ticket", {"become": [DESK_TOOL, tool("merge")]}, print)
        await user.sees("connected: 2 tools")
        await user.press("l")
        await user.sees("From", "[b]No token")
        await user.press("escape")
        await user.sees("✓ desk")
        await user.press("down", "enter")
        await user.sees("Ends [/] it.")
        await user.press("enter")
        await user.sees("mcp__desk__close_ticket", "id  optional", "Which one")
        await user.press("escape")
        await user.sees("desk: 2 tools")
        await user.press("escape")
        await user.sees("✓ desk")
        await user.press("r")
        await user.until(lambda: servers["late"].log.count("No token") == 2)
