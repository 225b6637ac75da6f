"""A project set up for Claude Code works unchanged: settings, hooks, a command, instructions and a server."""

import json
import subprocess
import sys
from pathlib import Path

from tests.support.fake_api import FakeApi, call

GUARD = """\
#!/usr/bin/env python3
import json, sys
if json.load(sys.stdin)["tool_input"]["file_path"].endswith(".lock"):
    print("Lock files are generated", file=sys.stderr)
    sys.exit(2)
"""
FORMAT = (
    """python3 -c 'import json, sys; print(json.load(sys.stdin)["tool_input"]["file_path"])' >> formatted"""
)
SETTINGS = {
    "permissions": {"allow": ["Bash(touch:*)", "Edit(src/**)"], "deny": ["Read(./private/**)"]},
    "hooks": {
        "PreToolUse": [
            {
                "matcher": "Edit|Write",
                "hooks": [{"type": "command", "command": '"$CLAUDE_PROJECT_DIR"/.claude/guard.py'}],
            }
        ],
        "PostToolUse": [{"matcher": "Write", "hooks": [{"type": "command", "command": FORMAT}]}],
    },
}
SERVER = {"command": sys.executable, "args": [str(Path(__file__).parents[1] / "faults/frail_server.py")]}
FILES = {
    ".claude/settings.json": json.dumps(SETTINGS),
    ".claude/guard.py": GUARD,
    ".claude/commands/fix.md": "---\ndescription: Fix\n---\nFix issue $0 on !`git branch --show-current`.",
    ".mcp.json": json.dumps({"mcpServers": {"tracker": SERVER}}),
    "CLAUDE.md": "Follow @docs/style.md",
    "docs/style.md": "Indent with tabs.",
    "private/pay.csv": "salaries",
}
SCRIPT = [
    call("Read", file_path="private/pay.csv"),
    call("Write", file_path="src/deps.lock", content="x"),
    call("Write", file_path="src/app.py", content="x"),
    call("Bash", command="touch made"),
    call("ToolSearch", query="poke"),
]


def run_in_sample(project, *arguments):
    for name, text in FILES.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text)
    (project / ".claude/guard.py").chmod(0o755)
    with FakeApi(SCRIPT) as api:
        subprocess.run(["etabli", "-p", *arguments], stdin=subprocess.DEVNULL, check=True)
    assert all((project / name).read_text() == text for name, text in FILES.items())
    return api


def test_everything_works_once_it_is_trusted(project):
    api = run_in_sample(project, "/fix 12", "--trust")
    assert "Indent with tabs." in api.told() and "Fix issue 12 on main." in api.told()
    private, lock, source, touch, search = api.results()
    assert private["is_error"] and "Lock files are generated" in lock["text"]
    assert not source["is_error"] and not touch["is_error"] and "mcp__tracker__poke" in search["text"]
    assert (project / "formatted").read_text() == f"{project}/src/app.py\n"


def test_before_that_only_what_restricts_counts(project):
    api = run_in_sample(project, "Go")
    *refused, search = api.results()
    assert all(result["is_error"] for result in refused) and "tracker" not in search["text"]
    assert not any((project / name).exists() for name in ("src", "made", "formatted"))
