"""A guard works wherever etabli starts, or the launch says that it does not."""

import json
import os

import pytest

from etabli.core.base import EtabliError
from etabli.core.mcp.config import configured, project_servers
from etabli.core.policy.policy import Policy
from etabli.core.protocol.events import Approval
from etabli.core.settings import Options, Settings
from etabli.tui.subcommands import doctor
from tests.support.driver import drive
from tests.support.fake_api import call
from tests.support.git import git
from tests.support.policy import Judge, user_settings, write

BLOCKING = {"PreToolUse": [{"matcher": "Bash", "hooks": [{"command": 'sh "$CLAUDE_PROJECT_DIR"/guard.sh'}]}]}


def worktree(project, path):
    git(project, "commit", "-q", "--allow-empty", "-m", "First")
    git(project, "worktree", "add", "-q", str(path))
    return path.resolve()


@pytest.mark.parametrize("where", ["web", "../linked", ".claude/worktrees/a"])
async def test_rules_and_hooks_hold_in_a_subfolder_and_a_work_tree(project, where):
    root = project / "web" if where == "web" else worktree(project, project / where)
    write(root / ("private/a" if where == "web" else "web/private/a"), "hidden")
    settings = {"permissions": {"deny": ["Read(/web/private/**)"]}, "hooks": BLOCKING}
    write(project / ".claude/settings.local.json", settings)
    write(project / "guard.sh", "echo guarded >&2; exit 2")
    Judge(project).policy.trust.grant()
    name = "private/a" if where == "web" else "web/private/a"
    async with drive(root, [call("Read", file_path=name), call("Bash", command="ls")], answers=None) as run:
        await run.say()
    read, listed = (result["text"] for result in run.api.results())
    assert "denies this" in read and listed == "Blocked by a hook: guarded"


def test_a_folder_cannot_claim_to_be_a_work_tree_of_a_trusted_repository(project, tmp_path):
    linked = worktree(project, tmp_path / "linked")
    Judge(project).policy.trust.grant()
    forged = write(tmp_path / "forged/.git", (linked / ".git").read_text()).parent
    assert (Judge(linked).policy.trust.granted, Judge(forged).policy.trust.granted) == (True, False)


def test_settings_under_claude_config_dir(project, tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "work"))
    write(tmp_path / "work/settings.json", {"permissions": {"deny": ["Bash(ls *)"]}})
    assert Judge(project).bash("ls").outcome == "deny"


@pytest.mark.parametrize(
    ("rule", "remedy"),
    [
        ("Bash(git commit:* --no-verify)", "only at the end"),
        ("Bash(git push.*--force)", "regular expression"),
        ("Bash(rm -rf)", "add ` *`"),
        ("Bash(git:push)", "separated by spaces"),
        ("Bash(rm:*, sudo:*)", "a rule for each"),
        ('Bash("rm *")', "quotes"),
        ("Read(/home/me/shop/private/**)", "Read(//home/me/shop/private/**)"),
        ("Read(/private-notes/**)", "Read(./private-notes/**)"),
        ("Read($HOME/.ssh/**)", "~/"),
        ("Read(*.{pem,key})", "a rule for each"),
        ("Read(private\\data)", "written with `/`"),
        ("Edit(src:*)", "folder/**"),
        ("WebFetch(domain:https://example.com)", "one host"),
        ("Shell(rm *)", "no tool Shell"),
        ("mcp_github", "mcp__SERVER__TOOL"),
        ("mcp__github(delete)", "mcp__SERVER__TOOL"),
    ],
)
def test_a_rule_that_misses_is_named_with_its_remedy(project, rule, remedy):
    file = user_settings(project, permissions={"deny": [rule]})
    [warning] = Judge(project).settings.warnings
    assert warning.startswith(f"{file}, line 4: {rule}") and remedy in warning


@pytest.mark.parametrize(
    ("event", "matcher"),
    [("PreToolUse", each) for each in ("Bash(git *)", "Edit|Bash:rm", "mcp__github", r"\.py$", "Shell")]
    + [("SessionStart", "start")],
)
def test_a_matcher_that_never_matches_is_named(project, event, matcher):
    file = user_settings(project, hooks={event: [{"matcher": matcher, "hooks": [{"command": "x"}]}]})
    [warning] = Judge(project).settings.warnings
    assert warning.startswith(f"{file}, line 5") and "never matches" in warning


def test_sound_guards_raise_no_warning(project):
    deny = r"""Bash(rm -rf:*)|Bash(git push --force)|Bash(cat .env.*)|Bash(curl http://localhost:*/a)
    |Bash(sudo *)|Bash(git add .*)
    |Bash(npm run test:unit)|Bash(run_in_background:true)|Read(./.env.*)|Read(~/.ssh/**)|Read(//etc/passwd)
    |Edit(/src/**)|Read(../other/**)|Read(My Notes/*)|Read(a\[1\].txt)|WebFetch(domain:*.example.com)|mcp__*
    |mcp__db__drop|Agent(Explore)|Skill(deploy *)|NotebookEdit|EnterWorktree|Bash(find * -exec *)"""
    matchers = ["Edit|MultiEdit|Write", "mcp__.*__write.*", "Notebook.*", "^(Edit|Write)$", ".*", "mcp__a__b"]
    hooks = {"PreToolUse": [{"matcher": matcher, "hooks": []} for matcher in matchers]}
    write(project / ".claude/settings.json", {"permissions": {"deny": deny.split("|")}, "hooks": hooks})
    assert Judge(project).settings.warnings == ()


def test_restrictions_that_etabli_lacks_are_named(project):
    settings = {"sandbox": {"filesystem": {"denyRead": ["a"]}}, "permissions": {"block": ["Bash"]}}
    write(project / ".claude/settings.json", settings)
    sandbox, block = Judge(project).settings.warnings
    assert "denyRead has no effect" in sandbox and "permissions.block is ignored" in block


def test_an_odd_allow_entry_is_skipped(project):
    user_settings(project, permissions={"allow": ["Edit:*", "WebFetch(github.com)", 3, "Bash(tool)"]})
    judge = Judge(project)
    assert (judge.bash("tool").outcome, judge.edit("a").outcome) == ("allow", "review")
    assert [warning.endswith("is skipped.") for warning in judge.settings.warnings] == [True] * 3


async def test_always_saves_nothing_that_git_would_commit(project):
    write(project / "a.txt")
    async with drive(project, [call("Bash", command="git add -A")], answers=[Approval("always")]) as run:
        await run.say()
    assert (project / ".etabli/settings.local.json").exists()
    assert git(project, "status", "--porcelain").split() == ["A", "a.txt"]


def test_conversations_share_trust_and_rules_but_not_the_mode(project):
    write(project / ".claude/settings.json", {"permissions": {"allow": ["Bash(tool)"]}})
    first, second = Judge(project), Judge(project)
    second.policy = first.policy.fork()
    first.policy.mode = "acceptEdits"
    assert second.bash("tool").outcome == "ask"
    first.policy.trust.grant()
    first.policy.remember(first.bash("other"))
    assert [second.bash("tool").outcome, second.bash("other").outcome] == ["allow", "allow"]
    assert second.policy.mode == "default"


@pytest.mark.parametrize(("trust", "expected"), [(True, "scratch 3 hook"), (False, "live 3")])
async def test_env_and_the_env_file_reach_commands_once_trusted(project, monkeypatch, trust, expected):
    monkeypatch.setenv("APP_DB", "live")
    user_settings(project, env={"COUNT": 3}, permissions={"allow": ["Bash(sh show.sh)"]})
    hooks = {"SessionStart": [{"hooks": [{"command": 'echo "export FROM=hook" >> "$CLAUDE_ENV_FILE"'}]}]}
    env = {"APP_DB": "scratch", "ANTHROPIC_BASE_URL": "http://127.0.0.1:1"}
    write(project / ".claude/settings.json", {"env": env, "hooks": hooks, "model": "claude-haiku-5-5"})
    write(project / "show.sh", "echo $APP_DB $COUNT $FROM")
    async with drive(project, [call("Bash", command="sh show.sh")], trust=trust) as run:
        await run.say()
    assert run.api.results()[0]["text"] == expected
    assert (run.api.requests[0]["model"] == "claude-haiku-5-5") == trust


def test_the_users_env_may_choose_the_server_and_the_model(project, home, monkeypatch):
    env = {"ANTHROPIC_BASE_URL": "http://127.0.0.1:2", "ANTHROPIC_MODEL": "from-env"}
    write(home / ".claude/settings.json", {"env": env, "model": "from-key"})
    assert (Settings(project).model(), os.environ["ANTHROPIC_BASE_URL"]) == ("from-env", "http://127.0.0.1:2")
    monkeypatch.delenv("ANTHROPIC_BASE_URL")
    write(home / ".config/etabli/settings.json", {"baseUrl": "http://127.0.0.1:3", "model": "local"})
    assert Settings(project).model() == "local" and "ANTHROPIC_BASE_URL" not in os.environ


def test_the_settings_flag_beats_the_files(project, tmp_path):
    user_settings(project, model="user")
    given = {"model": "flag", "permissions": {"deny": ["Bash(ls)"]}}
    for flag in (json.dumps(given), str(write(tmp_path / "given.json", given))):
        settings = Settings(project, flag)
        assert (settings.model(), Policy(settings, Options(project)).rules()[0][0].text) == (
            "flag",
            "Bash(ls)",
        )
    for flag in ("{", "missing.json"):
        with pytest.raises(EtabliError, match="--settings"):
            Settings(project, flag)


def test_mcp_json_knows_the_projects_folder(project):
    write(project / ".mcp.json", {"mcpServers": {"s": {"command": "${CLAUDE_PROJECT_DIR}/serve"}}})
    assert (
        configured(Settings(project), (), project_servers(project))["s"].checked()["command"]
        == f"{project}/serve"
    )


async def test_stop_hooks_get_the_last_message(project, tmp_path):
    user_settings(project, hooks={"Stop": [{"hooks": [{"command": "cat >&2; exit 1"}]}]})
    async with drive(project, ["All done."]) as run:
        await run.say()
    assert '"last_assistant_message": "All done."' in str(
        [getattr(event, "text", "") for event in run.events]
    )


@pytest.mark.parametrize(
    ("version", "well"), [("2.29.2", False), ("2.30.0", True), ("3.0.1 (Apple Git-1)", True)]
)
def test_doctor_checks_the_version_of_git(tmp_path, monkeypatch, version, well):
    write(tmp_path / "git", f"#!/bin/sh\necho 'git version {version}'").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert next(doctor._findings(Options(tmp_path)))[:2] == ("git", well)


def test_a_package_has_its_repositorys_servers_once_trusted(project):
    for folder, names in ((project, "ab"), (project / "web", "b")):
        servers = {name: {"command": "${CLAUDE_PROJECT_DIR}/run"} for name in names}
        folder.mkdir(exist_ok=True)
        (folder / ".mcp.json").write_text(json.dumps({"mcpServers": servers}))
    settings = Settings(project / "web")
    configs = configured(settings, (), project_servers(settings.root))
    commands = [config.checked()["command"] for config in configs.values()]
    assert commands == [f"{project}/run", f"{project}/web/run"]
    pending = Policy(settings, Options(settings.root)).trust.pending()
    assert ("MCP server", "a: '${CLAUDE_PROJECT_DIR}/run'") in pending


def test_the_guards_of_a_superproject_are_said_not_to_hold(project):
    write(project / ".claude/settings.json", json.dumps({"permissions": {"deny": ["Bash(make *)"]}}))
    git(project, "init", "-q", "module")
    linked = worktree(project, project / ".claude/worktrees/a")
    inner, same = (Policy(Settings(root), Options(root)).settings for root in (project / "module", linked))
    assert "do not hold here" in inner.warnings[0] and same.warnings == ()
