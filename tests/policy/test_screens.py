"""/permissions, /jobs and leaving the sandbox, in the real app."""

import json

from tests.support.fake_api import call
from tests.support.pilot import launch
from tests.support.policy import needs_sandbox, user_settings, write

SERVER = "echo ready-$((1+1)); until [ -e go ]; do sleep .01; done; seq -f line-%g 300; sleep 300"


async def test_permissions_takes_trust_back(project):
    async with launch(project, size=(80, 24), trust=True) as user:
        await user.say("/permissions")
        await user.sees("trust  this project")
        await user.press("d")
        await user.sees("Remove this trust?")
        await user.press("y")
        await user.sees("No rules yet")
        assert not user.app.session.policy.trust.granted


async def test_permissions_lists_and_removes_rules(project, home):
    file = user_settings(project, permissions={"allow": ["Bash(make *)", "Read([/x])"]})
    write(home / ".claude/settings.json", {"permissions": {"deny": ["Bash(curl *)"]}})
    async with launch(project, size=(80, 24)) as user:
        await user.say("/permissions")
        await user.sees("deny   Bash(curl *)", "~/.claude/settings.json", "allow  Read([/x])")
        await user.press("d")
        await user.sees("Not removed")
        await user.press("escape")
        await user.sees("allow  Bash(make *)")
        await user.press("down", "d")
        await user.sees("Remove this allow rule?")
        await user.press("y")
        await user.until(lambda: "make" not in file.read_text())
        assert len(user.app.session.policy.rules()) == 2
    assert json.loads(file.read_text()) == {"permissions": {"allow": ["Read([/x])"]}}


async def test_jobs_shows_output_and_stops_a_command(project):
    script = [
        call("Bash", command=SERVER, run_in_background=True),
        "Started.",
        "Oh.",
    ]
    async with launch(project, script, size=(80, 24), mode="bypassPermissions") as user:
        await user.say("Serve")
        await user.sees("Started.")
        await user.until(lambda: user.app.session.shell.jobs["job1"].output.pending)
        await user.say("/jobs")
        await user.sees("job1  running")
        await user.press("enter")
        await user.sees("ready-2")
        write(project / "go")
        await user.sees("line-300")  # it follows the end
        await user.press("escape")
        await user.sees("job1  running")
        await user.press("s")
        await user.sees("job1  stopped")
        await user.press("escape")
        await user.say("And now?")
        await user.sees("Oh.")
        assert "stopped the background command job1" in user.api.told()


@needs_sandbox
async def test_leaving_the_sandbox_is_said_once(project):
    retry = call("Bash", command="pytest tests/db", dangerouslyDisableSandbox=True)
    async with launch(project, [retry], trust=True) as user:
        await user.say("Test it")
        await user.sees("outside the sandbox", "Always saves Bash(pytest tests/db)")
        assert user.text.count("outside the sandbox") == 1
