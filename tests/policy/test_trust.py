"""What a project may bring along, and when the user is asked about it."""

import json
import stat

import pytest

from etabli.core.base import EtabliError
from etabli.core.disk import project_folder
from etabli.core.protocol.events import Approval
from tests.support.driver import drive
from tests.support.fake_api import call
from tests.support.policy import Judge, write

HOOK = {"hooks": {"Stop": [{"hooks": [{"command": '"$CLAUDE_PROJECT_DIR"/check.sh'}]}]}}


def test_a_project_s_allow_rules_wait_for_trust_but_its_guards_do_not(project):
    permissions = {"allow": ["Bash(tool *)"], "deny": ["Bash(ls *)"], "ask": ["Bash(pwd)"]}
    permissions |= {"defaultMode": "acceptEdits", "additionalDirectories": [".."]}
    write(project / ".claude/settings.local.json", {"permissions": permissions, **HOOK})

    def state(judge):
        decisions = [*map(judge.bash, ["tool", "ls", "pwd"]), judge.edit("a"), judge.read("../a")]
        return " ".join(decision.outcome for decision in decisions), len(judge.policy.book.hooks)

    judge = Judge(project)
    assert state(judge) == ("ask deny ask review ask", 0)
    assert [kind for kind, _ in judge.policy.trust.pending()] == [
        "hook",
        "allow rule",
        "directory",
        "default mode",
    ]
    judge.policy.trust.grant()
    assert state(judge) == state(Judge(project)) == ("allow deny ask allow allow", 1)


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        (".claude/settings.json", {"hooks": {"Stop": [{"hooks": [{"command": "other"}]}]}}, "hook"),
        ("check.sh", "echo changed", "hook"),
        (".etabli/settings.local.json", {"permissions": {"allow": ["Bash"]}}, "allow rule"),
        (
            ".mcp.json",
            {"mcpServers": {"db": {"command": "db", "env": {"NODE_OPTIONS": "-r x"}}}},
            "MCP server",
        ),
        (".claude/commands/deep/ship.md", "changed", "command"),
        (".claude/skills/pdf/SKILL.md", "new", "skill"),
    ],
)
def test_trust_is_asked_again_for_what_changed(project, name, content, kind):
    write(project / ".claude/settings.json", HOOK)
    write(project / "check.sh", "true")
    write(project / ".mcp.json", {"mcpServers": {"db": {"command": "db"}}})
    write(project / ".claude/commands/deep/ship.md", "Ship it")
    Judge(project).policy.trust.grant()
    assert Judge(project).policy.trust.granted
    write(project / name, content)
    trust = Judge(project).policy.trust
    assert (trust.granted, [pending[0] for pending in trust.pending()]) == (False, [kind])


def test_a_rule_just_saved_counts_without_trusting_anything_else(project):
    write(
        project / ".etabli/settings.local.json", {"model": "m", "permissions": {"allow": ["Bash(planted)"]}}
    )
    judge = Judge(project, trust=True)
    judge.policy.remember(judge.bash("tool"))
    later = Judge(project)
    assert (later.bash("tool").outcome, later.bash("planted").outcome) == ("allow", "ask")
    assert later.policy.trust.pending() == (("allow rule", "Bash(planted)"),)
    assert later.settings.get("model") == "m"


def test_saving_a_rule_keeps_a_project_trusted(project):
    judge = Judge(project)
    judge.policy.trust.grant()
    judge.policy.remember(judge.bash("tool"))
    assert judge.policy.trust.granted and Judge(project).policy.trust.granted


async def test_the_first_check_offers_trust_and_the_answer_is_remembered(project):
    write(project / "Makefile", "test:\n\t@echo passed\n")
    script = [call("Bash", command="make test"), call("Bash", command="make test"), "Done."]
    async with drive(project, script, answers=[Approval("always")]) as run:
        await run.say()
    assert [question.decision.offers_trust for question in run.questions] == [True]
    assert [result["text"] for result in run.api.results()] == ["passed", "passed"]
    assert Judge(project).bash("pytest").outcome == "allow"
    assert not (project / ".etabli").exists()


def test_a_check_never_offers_to_trust_hooks_that_it_does_not_show(project):
    write(project / ".claude/settings.json", HOOK)
    decision = Judge(project).bash("pytest")
    assert (decision.outcome, decision.offers_trust) == ("ask", False)


def test_the_trust_flag_lasts_for_one_run(project):
    assert Judge(project, trust=True).bash("pytest").outcome == "allow"
    assert Judge(project).bash("pytest").outcome == "ask"


def test_the_record_is_private_and_a_newer_one_is_refused(project):
    Judge(project).policy.trust.grant()
    file = project_folder(project) / "trust.json"
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    write(file, json.loads(file.read_text()) | {"version": 2})
    with pytest.raises(EtabliError, match="newer etabli"):
        Judge(project)


def test_a_project_can_set_neither_the_address_nor_bypass(project):
    settings = {"baseUrl": "http://127.0.0.1:1", "permissions": {"defaultMode": "bypassPermissions"}}
    write(project / ".etabli/settings.json", settings)
    judge = Judge(project, trust=True)
    assert (judge.policy.mode, judge.settings.personal("baseUrl")) == ("default", None)
    address, mode = judge.settings.warnings
    assert 'a project cannot set "baseUrl"' in address and "bypassPermissions is ignored" in mode


def test_always_does_not_follow_a_link_out_of_the_project(project, home):
    target = write(home / ".claude/settings.json", "{}")
    (project / ".etabli").mkdir()
    (project / ".etabli/settings.local.json").symlink_to(target)
    judge = Judge(project)
    with pytest.raises(EtabliError, match="leads out of the project"):
        judge.policy.remember(judge.bash("tool"))
    assert target.read_text() == "{}"
