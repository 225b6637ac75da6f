"""The table of modes, explicit authorisation, and the places that always ask."""

import pytest

from etabli.core.base import EtabliError
from etabli.core.intents import Action, Intent
from tests.support.policy import Judge, break_sandbox, needs_sandbox, user_settings, write


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("default", "allow review allow allow ask ask"),
        ("acceptEdits", "allow allow allow allow ask ask"),
        ("plan", "allow deny allow allow deny deny"),
        ("dontAsk", "allow deny allow allow deny deny"),
        ("bypassPermissions", "allow allow allow allow allow allow"),
    ],
)
def test_the_table_of_modes(project, mode, expected):
    judge = Judge(project, mode=mode, trust=True)
    commands = map(judge.bash, ["git status && ls", "pytest", "npm install", "rm -rf src"])
    assert " ".join(d.outcome for d in [judge.read("a.py"), judge.edit("a.py"), *commands]) == expected


@pytest.mark.parametrize(
    ("mode", "expected"),
    [("default", "allow allow ask"), ("dontAsk", "allow allow deny"), ("plan", "deny deny deny")],
)
def test_bare_rules_allow_everything_short_of_destruction(project, mode, expected):
    judge = Judge(project, "Bash,Edit", mode=mode)
    decisions = [
        judge.edit("a.py", tool="Write"),
        judge.bash("make install > log"),
        judge.bash("git reset --hard"),
    ]
    assert " ".join(decision.outcome for decision in decisions) == expected


@pytest.mark.parametrize(
    ("rule", "command", "outcome"),
    [
        ("Bash(rm -rf build)", "rm -rf build", "allow"),
        ("Bash(rm -rf build)", "rm -rf build && ls", "allow"),
        ("Bash(rm -rf build)", "rm -rf build src", "ask"),
        ("Bash(rm -rf build)", "rm -rf build; rm -rf src", "ask"),
        ("Bash(rm -rf build)", "sudo rm -rf build", "ask"),
        ("Bash(rm -rf build/*)", "rm -rf build/a", "allow"),
        ("Bash(rm -rf build/*)", "rm -rf build/a src", "ask"),
        ("Bash(rm -rf build/*)", "rm -rf build/../src", "ask"),
        ("Bash(rm -rf *)", "rm -rf src", "allow"),
        ("Bash(rm -rf *)", "rm -rf $TARGET", "ask"),
        ("Bash(rm -rf *)", "rm -rf .git", "ask"),
        ("Bash(rm -rf *)", "rm -rf ~/work", "ask"),
        ("Bash(rm *)", "rm -rf src", "ask"),
        ("Bash(git push --force-with-lease *)", "git push --force-with-lease origin main", "allow"),
        ("Bash(git push --force-with-lease *)", "git push --force-with-lease --force origin main", "ask"),
        ("Bash(git push *)", "git push origin main", "allow"),
        ("Bash(git push *)", "git push origin +main", "ask"),
        ("Bash(git *)", "git push --force", "ask"),
        ("Bash(git *)", "git stash drop", "ask"),
        ("Bash(git checkout *)", "git checkout -- .", "ask"),
        ("Bash(find *)", "find . -delete", "ask"),
        ("Bash(xargs *)", "ls | xargs rm", "ask"),
        ("Bash(*)", "rm -rf src", "ask"),
        ("Bash(npm run clean)", "npm run clean", "ask"),
    ],
)
def test_only_a_rule_that_spells_a_destruction_authorises_it(project, rule, command, outcome):
    write(project / "package.json", {"scripts": {"clean": "rm -rf src"}})
    assert Judge(project, rule).bash(command).outcome == outcome


@pytest.mark.parametrize("mode", ["default", "acceptEdits"])
def test_no_bare_rule_or_hook_opens_a_guarded_place(project, mode):
    outside = write(project.parent / "outside.txt")
    write(project / ".env")
    (project / "notes").symlink_to(outside)
    (project / "innocent").symlink_to(".env")
    (project / "hooks").symlink_to(".git/hooks")
    judge = Judge(project, "Read,Edit,Write,Bash,Read(**),Edit(**)", mode=mode)
    for path in (
        outside,
        "../outside.txt",
        "notes",
        ".env",
        "innocent",
        "deep/id_rsa",
        "~x/../../outside.txt",
    ):
        assert judge.read(path, "allow").outcome == judge.edit(path, "allow").outcome == "ask", path
    for path in (".git/config", ".GIT/config", "hooks/pre-commit", ".etabli/x", "sub/.claude/x", ".mcp.json"):
        assert (judge.read(path).outcome, judge.edit(path, "allow").outcome) == ("allow", "ask"), path
    for command in (
        "cat .env",
        "cat notes",
        "git show HEAD:.env",
        "echo x > .git/config",
        "cp a ../b",
        "frobnicate .env",
        "cd .. && ls",
    ):
        assert judge.bash(command, "allow").outcome == "ask", command
    assert judge.bash("frobnicate /api/users 2>/dev/null").outcome == "allow"


def test_a_rule_that_names_the_path_opens_it(project):
    outside = write(project.parent / "docs/a.txt")
    write(project / ".env")
    judge = Judge(
        project, f"Read(.env) Read(/{outside.parent}/**) Edit(.git/info/exclude) Bash(cat ../other)"
    )
    assert judge.read(".env").outcome == judge.read(outside).outcome == "allow"
    assert judge.edit(".git/info/exclude").outcome == "allow"
    assert judge.edit(outside).outcome == judge.read(outside.parent / "id_rsa").outcome == "ask"
    for command in ("cat .env", f"wc {outside}", "cat ../other"):
        assert (judge.bash(command).outcome, judge.bash(command).confinement) == ("allow", None)
    assert judge.policy.may_read(project / ".env") and judge.policy.is_secret(project / ".env")


def test_an_added_folder_is_like_the_project(project):
    extra = write(project.parent / "lib/a.py").parent
    judge = Judge(project, extra_folders=(extra,))
    assert (judge.read(extra / "a.py").outcome, judge.edit(extra / "a.py").outcome) == ("allow", "review")
    assert judge.bash("cat ../lib/a.py").outcome == "allow"
    assert judge.bash("cat ../lib/.env").outcome == judge.read("../library").outcome == "ask"
    with pytest.raises(EtabliError, match="nowhere is not a folder"):
        Judge(project, extra_folders=(project / "nowhere",))


def test_a_virtual_environment_named_like_a_secret_is_not_one(project):
    write(project / ".env/pyvenv.cfg")
    assert Judge(project).read(".env", tool="Glob").outcome == "allow"


def test_etabli_s_own_key_and_settings_are_secrets_when_it_runs_in_the_home_folder(home):
    judge = Judge(home, "Edit")
    assert judge.read(judge.settings.user_file).outcome == "ask"
    assert judge.edit(".local/share/etabli/projects/x/trust.json").outcome == "ask"


@pytest.mark.parametrize("mode", ["default", "acceptEdits", "plan", "dontAsk", "bypassPermissions"])
def test_deny_rules_bind_in_every_mode(project, mode):
    judge = Judge(project, "Bash,Edit", "Bash(git push *),Read(private/**)", mode=mode)
    decisions = [judge.bash("git push", "allow"), judge.read("private/a", "allow"), judge.edit("private/a")]
    assert {(decision.outcome, decision.by) for decision in decisions} == {("deny", "rule")}
    assert not judge.policy.may_read(project / "private/a")


@pytest.mark.parametrize("mode", ["default", "bypassPermissions"])
def test_an_ask_rule_beats_every_allow(project, mode):
    user_settings(project, permissions={"allow": ["Bash", "Bash(rm a)"], "ask": ["Bash(rm *)"]})
    decision = Judge(project, mode=mode).bash("ls; rm a", "allow")
    assert (decision.outcome, decision.by, decision.rules) == ("ask", "rule", ())


def test_what_a_hook_can_settle(project):
    judge = Judge(project)
    assert judge.bash("npm install", "allow").outcome == judge.edit("a.py", "allow").outcome == "allow"
    assert judge.bash("rm -rf src", "allow").outcome == judge.bash("ls", "ask").outcome == "ask"
    assert Judge(project, mode="plan").edit("a.py", "allow").outcome == "deny"
    assert Judge(project, mode="dontAsk").bash("ls", "ask").outcome == "deny"


def test_actions_ask_unless_a_rule_matches(project):
    def outcome(judge, subject, **more):
        action = Action("It reaches out.", subject=subject, **more)
        return judge.policy.decide("WebFetch", {}, Intent(action=action)).outcome

    judge = Judge(project, "WebFetch(domain:*.example.com),WebFetch(domain:127.0.0.1)")
    assert outcome(judge, "domain:docs.example.com") == "allow"
    assert outcome(judge, "domain:127.0.0.1", explicit=True) == "allow"
    assert outcome(judge, "domain:example.com.example.org") == "ask"
    assert outcome(Judge(project, "WebFetch,WebFetch(domain:*)"), "domain:127.0.0.1", explicit=True) == "ask"
    planning = Judge(project, "WebFetch(domain:a)", mode="plan")
    assert [outcome(planning, "domain:a"), outcome(planning, "domain:b", read_only=True)] == ["deny", "ask"]


@needs_sandbox
@pytest.mark.parametrize(
    ("rules", "command", "confinement"),
    [
        ("", "ls", "read"),
        ("", "ls; pytest", "check"),
        ("Bash", "ls", None),
        ("Bash", "grep -r TOKEN .", "read"),
        ("Bash(pytest *)", "pytest -q | tail", None),
        ("Bash(echo *)", "pytest; echo done", "check"),
        ("Bash(make *)", "make install && ls", None),
    ],
)
def test_what_runs_on_its_verdict_is_confined(project, rules, command, confinement):
    decision = Judge(project, rules, trust=True).bash(command)
    assert (decision.outcome, decision.confinement) == ("allow", confinement)


@needs_sandbox
def test_leaving_the_sandbox_asks(project):
    decision = Judge(project, trust=True).bash("pytest", unconfined=True)
    assert (decision.outcome, decision.rules) == ("ask", ("Bash(pytest)",))  # and not every pytest
    assert Judge(project, mode="plan").bash("ls", unconfined=True).outcome == "deny"


def test_without_a_sandbox_a_search_asks_if_it_could_reach_a_secret(project, tmp_path, monkeypatch):
    break_sandbox(tmp_path / "bin", monkeypatch)
    write(project / "src/a.py")
    judge = Judge(project)
    assert not judge.policy.sandbox_works
    assert judge.bash("grep -r TOKEN .").outcome == "allow"
    write(project / "deploy/prod/.env")
    for command in ("grep -r TOKEN .", "rg --hidden TOKEN", "find . -type f | xargs cat"):
        assert judge.bash(command).outcome == "ask", command
    assert "deploy/prod/.env" in judge.bash("grep -r TOKEN deploy").reason
    assert judge.bash("grep -r TOKEN src").outcome == judge.bash("ls -R").outcome == "allow"


def test_the_gravest_reason_is_the_one_given(project):
    assert "git push" in Judge(project).bash("mkdir out && git push && touch out/done").reason
