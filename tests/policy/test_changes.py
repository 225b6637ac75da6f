"""Settings and hook scripts that change while etabli runs."""

import stat

import pytest

from etabli.core.policy.hook_scripts import scripts_of
from etabli.core.protocol.events import Approval, Notice
from tests.support.driver import drive
from tests.support.fake_api import call
from tests.support.policy import Judge, bench, needs_sandbox, user_settings, write

GUARD = {"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"command": "sh tools/guard.sh"}]}]}}


def after(change, step):
    """A step of the model's script, before which the user changes something."""
    return lambda request: (change(), step)[1]


@pytest.fixture
def guard(project):
    write(project / ".claude/settings.json", GUARD)
    return write(project / "tools/guard.sh", "true")


async def test_a_deny_rule_counts_from_the_next_call_and_outlasts_a_broken_file(project):
    file, echo = project / ".etabli/settings.json", call("Bash", command="echo hi")
    script = [
        echo,
        after(lambda: write(file, {"permissions": {"deny": ["Bash(echo *)"]}}), echo),
        after(lambda: write(file, '{\n"permissions": '), echo),
        after(file.unlink, echo),
    ]
    async with drive(project, script) as run:
        await run.say()
    assert [result["is_error"] for result in run.api.results()] == [False, True, True, False]
    [notice] = run.of(Notice)
    assert notice.text.startswith(f"{file}, line 2") and "earlier rules" in notice.text


def test_a_new_allow_rule_waits_for_trust_and_a_new_default_leaves_the_mode(project):
    judge = Judge(project, trust=True)
    write(project / ".etabli/settings.json", {"permissions": {"allow": ["Bash(tool)"]}})
    user_settings(project, permissions={"defaultMode": "acceptEdits"})
    judge.policy.refresh()
    assert (judge.bash("tool").outcome, judge.policy.mode) == ("ask", "default")
    assert "/trust" in judge.policy.take_warnings()[0]
    judge.policy.trust.grant()
    assert judge.bash("tool").outcome == "allow"


async def test_a_guard_whose_script_changed_does_not_run_and_its_calls_ask(project, guard):
    echo = call("Bash", command="echo hi")
    script = [echo, after(lambda: write(guard, "touch ran"), echo), "Done.", echo]
    async with drive(project, script, answers=[Approval("once")], trust=True) as run:
        await run.say()
        assert not (project / "ran").exists()
        run.session.policy.trust.grant()
        await run.say()
    [question] = run.questions
    assert "has changed" in question.decision.reason and (project / "ran").exists()


def test_a_hook_s_script_is_protected(project, guard):
    judge = Judge(project, "Edit,Bash", mode="acceptEdits", trust=True)
    for decision in (judge.edit("tools/guard.sh"), judge.bash("echo true >> tools/guard.sh")):
        assert (decision.outcome, decision.rules) == ("ask", ()) and "run by a hook" in decision.reason
    assert judge.edit("tools/other.sh").outcome == judge.bash("sh tools/guard.sh").outcome == "allow"
    assert Judge(project, "Edit(tools/guard.sh)", trust=True).edit("tools/guard.sh").outcome == "allow"


@needs_sandbox
async def test_a_check_cannot_write_to_a_hook_s_script(project, guard):
    async with bench(project, trust=True) as shell:
        assert (await shell.confined("check", "echo planted > tools/guard.sh")).is_error
    assert guard.read_text() == "true"


@pytest.mark.parametrize(
    ("line", "scripts"),
    [
        ('"$CLAUDE_PROJECT_DIR"/a.sh', ["a.sh"]),
        ('python3 "${CLAUDE_PROJECT_DIR}/my hooks/a.py"', ["my hooks/a.py", "hooks/a.py"]),
        ("jq . | bin/guard && sh -c 'node b.js'", ["bin/guard", "node b.js", "b.js"]),
        ("sh ROOT/a.sh /elsewhere/b.sh", ["a.sh"]),
        ("uv run pytest tests/test_a.py; cat >> log.sh; ls bin", []),
    ],
)
def test_which_files_belong_to_a_hook(project, line, scripts):
    write(project / "bin/guard").chmod(0o755)
    found = scripts_of(line.replace("ROOT", str(project)), project)
    assert [str(path.relative_to(project)) for path in found] == scripts


def test_trust_can_be_taken_back(project, guard):
    judge = Judge(project)
    judge.policy.trust.grant()
    judge.policy.distrust()
    for each in (judge, Judge(project)):
        assert (each.bash("pytest").outcome, each.policy.book.hooks) == ("ask", [])


def test_removing_a_rule_leaves_a_shared_file_as_it_was(project):
    file = write(project / ".etabli/settings.json", {"permissions": {"deny": ["Bash(a)", "Read(café)"]}})
    file.chmod(0o644)
    policy = Judge(project).policy
    policy.forget(policy.rules()[0][0])
    assert "Bash" not in file.read_text() and "café" in file.read_text()
    assert stat.S_IMODE(file.stat().st_mode) == 0o644
