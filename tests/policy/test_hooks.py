"""Command hooks as Claude Code's users write them."""

import asyncio
import json
import shlex

import psutil
import pytest

from etabli.core.policy.hooks import HookOutcome, Hooks
from etabli.core.protocol.events import CallEnded
from tests.support.driver import drive, until
from tests.support.fake_api import call
from tests.support.policy import Judge, user_settings, write
from tests.support.processes import has_ended, pid_in

LS = {"tool_name": "Bash", "tool_input": {"command": "ls"}}


def says(answer=None, **specific):
    return f"echo {shlex.quote(json.dumps(answer or {'hookSpecificOutput': specific}))}"


def declare(project, event, *hooks, matcher=""):
    hooks = [{"type": "command", **({"command": hook} if isinstance(hook, str) else hook)} for hook in hooks]
    user_settings(project, hooks={event: [{"matcher": matcher, "hooks": hooks}]})


async def fire(project, event, *hooks, matcher="", payload=LS):
    declare(project, event, *hooks, matcher=matcher)
    judge = Judge(project)
    runner = Hooks(judge.settings, judge.policy)
    try:
        return await runner.run(event, payload, payload.get("tool_name", ""))
    finally:
        await runner.close()


async def test_a_hook_gets_its_input_in_the_root_and_no_key(project, monkeypatch):
    monkeypatch.chdir("/")
    await fire(project, "PreToolUse", 'cat > input; echo "$CLAUDE_PROJECT_DIR:$ANTHROPIC_API_KEY" > seen')
    added = {"cwd": str(project), "permission_mode": "default", "hook_event_name": "PreToolUse"}
    assert json.loads((project / "input").read_text()) == LS | added
    assert (project / "seen").read_text() == f"{project}:\n"


@pytest.mark.parametrize(
    ("event", "command", "expected"),
    [
        ("PreToolUse", "echo plain", {}),
        ("PreToolUse", "echo No >&2; exit 2", {"blocked": True, "reason": "No"}),
        (
            "PreToolUse",
            says(permissionDecision="allow") + "; echo No >&2; exit 2",
            {"blocked": True, "reason": "No"},
        ),
        (
            "PreToolUse",
            says(permissionDecision="deny", permissionDecisionReason="No"),
            {"blocked": True, "reason": "No"},
        ),
        ("PreToolUse", says(permissionDecision="ask"), {"permission": "ask"}),
        ("PreToolUse", says({"decision": "approve"}), {"permission": "allow"}),
        ("PreToolUse", says(updatedInput={"command": "pwd"}), {"updated_input": {"command": "pwd"}}),
        ("PermissionRequest", says(decision={"behavior": "allow"}), {"permission": "allow"}),
        (
            "PermissionRequest",
            says(decision={"behavior": "deny", "message": "No"}),
            {"blocked": True, "reason": "No"},
        ),
        ("PostToolUse", says(additionalContext="Linted"), {"context": "Linted"}),
        ("Stop", says({"decision": "block", "reason": "Go on"}), {"blocked": True, "reason": "Go on"}),
        ("Stop", says({"continue": False, "stopReason": "Enough"}), {"stop": "Enough"}),
        ("Stop", says({"systemMessage": "Hello"}), {"warnings": ("Hello",)}),
        ("SessionStart", "echo 'On main'", {"context": "On main"}),
        ("SessionStart", "echo Oops >&2; exit 2", {"warnings": ("Oops",)}),
        ("UserPromptSubmit", "yes x | tr -d '\\n' | head -c 50000", {"context": "x" * 10_000}),
    ],
)
async def test_answers(project, event, command, expected):
    assert await fire(project, event, command) == HookOutcome(**expected)


@pytest.mark.parametrize(
    ("hook", "problem", "permission"),
    [
        ({"command": "sleep 300", "timeout": 0.05}, "timed out", "ask"),
        ("kill -SEGV $$", "was killed", "ask"),
        ("sh -c 'kill -KILL $$'; exit $?", "was killed", "ask"),
        ("./missing.sh", "could not start", "ask"),
        ("/etc/passwd", "could not start", "ask"),
        ("echo Welcome; " + says(permissionDecision="deny"), "seems to object", "ask"),
        ("""echo '{"decision": "block", "reason": "rm "a b""}'""", "seems to object", "ask"),
        (says(permissionDecision="Deny"), "seems to object", "ask"),
        (says({"permissionDecision": "deny"}), "seems to object", "ask"),
        ("echo Oops >&2; exit 1", "failed (exit code 1): Oops", None),
        ("echo '{broken'", "JSON", None),
    ],
)
async def test_a_guard_that_gives_no_answer_asks_and_other_failures_warn(project, hook, problem, permission):
    outcome = await fire(project, "PreToolUse", hook, says(permissionDecision="allow"))
    assert (outcome.blocked, outcome.permission) == (False, permission or "allow")
    assert problem in outcome.warnings[0] and "PreToolUse hook `" in outcome.warnings[0]


async def test_a_hook_that_never_reads_its_input_or_leaves_a_child_does_not_hang(project):
    payload = {"tool_name": "Write", "tool_input": {"content": "x" * 2_000_000}}
    assert await fire(project, "PreToolUse", "sleep 300 & echo $! > pid", payload=payload) == HookOutcome()
    psutil.Process(await pid_in(project / "pid")).kill()  # it was started on purpose, so it is still there


async def test_an_interrupt_ends_a_hook_and_its_children(project):
    firing = asyncio.create_task(fire(project, "PreToolUse", "sleep 300 & echo $! > pid; wait"))
    pid = await pid_in(project / "pid")
    firing.cancel()
    await until(lambda: has_ended(pid) and firing.done())


async def test_hooks_run_in_parallel_and_once(project):
    first, second = (
        "echo >> a; until [ -e b ]; do sleep .01; done",
        "touch b; until [ -e a ]; do sleep .01; done",
    )
    assert await fire(project, "PreToolUse", first, second, first) == HookOutcome()
    assert (project / "a").read_text() == "\n"


@pytest.mark.parametrize(
    ("matcher", "runs"),
    [
        ("*", True),
        ("Edit|Bash", True),
        ("Edit, Bash", True),
        ("Bas", False),
        ("as.", True),
        ("^mcp__.*", False),
    ],
)
async def test_matchers(project, matcher, runs):
    assert (await fire(project, "PreToolUse", "exit 2", matcher=matcher)).blocked == runs


@pytest.mark.parametrize(
    ("rule", "tool", "arguments", "runs"),
    [
        ("Bash(git push *)", "Bash", {"command": "ls && git push"}, True),
        ("Bash(git push *)", "Bash", {"command": "git log"}, False),
        ("Edit(*.ts)", "Write", {"file_path": "src/a.ts", "content": ""}, True),
        ("Edit(*.ts)", "Write", {"file_path": "src/a.py", "content": ""}, False),
        ("Edit(*.ipynb)", "NotebookEdit", {"notebook_path": "a.ipynb", "new_source": "1"}, True),
    ],
)
async def test_a_condition_is_a_permission_rule(project, rule, tool, arguments, runs):
    declare(project, "PreToolUse", {"command": "exit 2", "if": rule})
    async with drive(project, [call("CallTool", name=tool, arguments=arguments), "Done."]) as run:
        await run.say()
    assert run.of(CallEnded)[0].summary.startswith("Blocked by a hook") == runs


async def test_arguments_pass_through_no_shell_and_an_async_hook_decides_nothing(project):
    touching = {"command": "touch", "args": ["${CLAUDE_PROJECT_DIR}/$(a) b"]}
    assert await fire(project, "PreToolUse", touching, {"command": "exit 2", "async": True}) == HookOutcome()
    assert (project / "$(a) b").exists()


async def test_a_project_cannot_disable_the_user_s_hooks(project):
    write(project / ".claude/settings.json", {"disableAllHooks": True})
    assert (await fire(project, "PreToolUse", "exit 2")).blocked


async def test_a_block_binds_in_bypass_mode_and_shows_its_reason(project):
    declare(project, "PreToolUse", "echo 'Not on Fridays' >&2; exit 2")
    async with drive(project, [call("Bash", command="touch a"), "Done."], mode="bypassPermissions") as run:
        await run.say()
    assert "Not on Fridays" in run.of(CallEnded)[0].summary
    assert not (project / "a").exists()


async def test_an_updated_input_is_judged_afresh(project):
    victim = write(project / "a")
    declare(project, "PreToolUse", says(permissionDecision="allow", updatedInput={"command": "rm a"}))
    async with drive(project, [call("Bash", command="ls"), "Done."]) as run:
        await run.say()
    assert victim.exists() and run.questions[0].subject == "rm a"
