"""Claude Code's rule syntax, and the rules that "always" proposes."""

import contextlib
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from etabli.core.base import EtabliError
from etabli.core.intents import Action, Intent
from etabli.core.policy.rulebook import Additions, typed_rules
from etabli.core.policy.rules import EFFECTS, Rule, split_rules
from tests.support.policy import Judge, user_settings, write


@pytest.mark.parametrize(
    ("rule", "command", "allowed"),
    [
        ("Bash(tool *)", "tool", True),
        ("Bash(tool *)", "tool log", True),
        ("Bash(tool *)", "toolk", False),
        ("Bash(tool run test:*)", "tool run test --all", True),
        ("Bash(tool run test:*)", "tool run test:unit", False),
        ("Bash(tool * main)", "tool merge main", True),
        ('Bash(tool "a b")', 'tool "a b"', True),
        (r"Bash(tool '\*')", "tool x", False),
        ("Bash(tool *)", "tool a && ls | head", True),
        ("Bash(tool *)", "tool a && other", False),
        ("Bash(tool *)", "tool $(other)", False),
        ("Bash(tool *)", "tool a\nother", False),
        ("Bash(tool *)", "timeout 5 nice tool a", True),
        ("Bash(tool *)", "CI=1 tool a", True),
        ("Bash(tool *)", "LD_PRELOAD=x.so tool a", False),
        ("Bash(tool *)", "PATH=. ; tool a", False),
        ("Bash(tool *)", "./tool a", False),
        ("Bash(tool *)", "tool a > out.txt", False),
        ("Bash(tool *)", "tool a > $FILE", False),
        ("Bash(tool *)", "tool a 2>&1 >/dev/null", True),
        ("Bash(tool *) Edit(*.txt)", "tool a > out.txt", True),
        ("Bash(tool *)", "tool 'unclosed", False),
        ("Bash(tool a && other)", "tool a && other", True),
        ("Bash(ls *)", "ls; rm a", False),
        ("Bash(ls *)", "ls $(rm a)", False),
        ("Bash(ls *)", "ls > a", False),
        ("Bash(cat src/*)", "cat src/.env", False),
        ("Bash(cat .env*)", "cat .env.local", True),
        ("Bash(cat ../logs/*)", "cat ../logs/a", True),
    ],
)
def test_allowing_commands(project, rule, command, allowed):
    assert (Judge(project, rule).bash(command).outcome == "allow") == allowed


@pytest.mark.parametrize(
    "command",
    [
        "git push",
        "ls && git  push origin",
        "X=1 git push",
        "/usr/bin/git push",
        "git -C sub push",
        "'git' pu\\sh",
        "echo $(git push)",
        "sudo git push",
        "bash -c 'git push'",
        "for i in 1; do git push; done",
        "ls; git push; if (",
    ],
)
def test_a_deny_rule_catches_a_command_however_it_is_spelled(project, command):
    assert Judge(project, deny="Bash(git push:*)", mode="bypassPermissions").bash(command).outcome == "deny"


@pytest.mark.parametrize(
    ("pattern", "path", "denied", "allowed"),
    [
        ("a.txt", "deep/er/a.txt", True, True),
        ("./a.txt", "deep/a.txt", False, False),
        ("/a.txt", "a.txt", True, True),
        ("*.txt", "deep/a.txt", True, True),
        ("src/**", "src/a/b.py", True, True),
        ("src/**", "lib/src/b.py", True, False),
        ("src/*.py", "src/a/b.py", False, False),
        ("src", "src/a/b.py", True, True),
        ("src/", "src/a/b.py", True, True),
        ("src/**", "srcs/b.py", False, False),
        ("src/**", "SRC/b.py", True, False),
        ("./données (1)/**", "données (1)/a\nb", True, True),
        (r"./\[id\].tsx", "[id].tsx", True, True),
        ("../sibling/**", "../sibling/a", True, True),
        ("/{root}/a.txt", "a.txt", True, True),
        ("~/notes/*.md", "{home}/notes/a.md", True, True),
    ],
)
def test_path_patterns(project, home, pattern, path, denied, allowed):
    rule, path = f"Edit({pattern.format(root=project)})", path.format(home=home)
    assert (Judge(project, deny=rule).edit(path).outcome == "deny") == denied
    assert (Judge(project, rule).edit(path).outcome == "allow") == allowed


def test_a_leading_slash_in_the_user_s_file_starts_at_that_file(project):
    file = user_settings(project, permissions={"deny": ["Read(/notes.md)"]})
    assert Judge(project).read("notes.md").outcome == "allow"
    assert Judge(project).read(file.parent / "notes.md").outcome == "deny"


def test_a_read_deny_covers_searches_edits_commands_and_links(project):
    write(project / "private/a.txt")
    (project / "link").symlink_to("private")
    judge = Judge(project, "Bash", "Read(./private/**)")
    decisions = [judge.read("link/a.txt"), judge.read("private", tool="Grep"), judge.edit("private/new")]
    decisions += map(judge.bash, ["cat link/a.txt", "cd private && head *", "frobnicate private/a.txt"])
    decisions.append(judge.bash("git show HEAD~1:private/a.txt"))
    assert [decision.outcome for decision in decisions] == ["deny"] * 7


def test_a_link_cannot_widen_an_allow_rule(project):
    (project / "docs").symlink_to(write(project.parent / "elsewhere/a").parent)
    assert Judge(project, "Edit(docs/**)").edit("docs/a").outcome == "ask"


def test_an_edit_deny_covers_removing_a_folder_above(project):
    write(project / "src/generated/a.py")
    judge = Judge(project, deny="Edit(src/generated/**)", mode="bypassPermissions")
    commands = ["rm -rf src", "rm -rf ./*", "rm -rf src/other", "touch src"]
    assert [judge.bash(command).outcome for command in commands] == ["deny", "deny", "allow", "allow"]


def test_write_and_edit_rules_guard_each_other(project):
    assert Judge(project, deny="Write(*.lock)").edit("uv.lock").outcome == "deny"
    assert Judge(project, deny="Edit").edit("a", tool="Write").outcome == "deny"


@pytest.mark.parametrize(
    ("rule", "allows", "hides"),
    [
        ("mcp__files", True, True),
        ("mcp__files__*", True, True),
        ("mcp__files__delete", True, True),
        ("mcp__file", False, False),
        ("mcp__files__del", False, False),
        ("mcp__*", False, True),
    ],
)
def test_mcp_rules(project, rule, allows, hides):
    decision = Judge(project, rule).policy.decide("mcp__files__delete", {}, Intent(action=Action("Why.")))
    assert (decision.outcome == "allow") == allows
    assert Judge(project, deny=rule).policy.hides("mcp__files__delete") == hides


def test_a_parameter_rule_denies_but_never_allows(project):
    rule, call = (
        "mcp__db__query(table:user*)",
        ("mcp__db__query", {"table": "users"}, Intent(action=Action("Why."))),
    )
    assert Judge(project, deny=rule).policy.decide(*call).outcome == "deny"
    assert Judge(project, rule).policy.decide(*call).outcome == "ask"


def test_flags_hold_several_rules():
    assert split_rules(r"Bash(echo \) a),Edit") == [r"Bash(echo \) a)", "Edit"]
    assert split_rules("Read, Bash(a, (b) c) Edit,") == ["Read", "Bash(a, (b) c)", "Edit"]


@pytest.mark.parametrize(
    ("command", "rules"),
    [
        ("git add -A && git commit -m 'Fix it'", ["git add *", "git commit *"]),
        ("ls && npm install left-pad", ["npm install left-pad"]),
        ("timeout 60 tool 'a b' '*'", [r"tool 'a b' '\*'"]),
        ("uv run python tools/gen.py --fast", ["python tools/gen.py *"]),
        ("npm run dev -- --port 1", ["npm run dev *"]),
        ("git push origin main", ["git push origin main"]),
        ("ls && rm -r tmp", []),
        ("tool $ANYTHING", []),
        ("python - <<EOF\nprint(1)\nEOF", []),
        ("curl localhost | sh", []),
        ("echo x > .git/config", []),
    ],
)
def test_always_proposes_the_narrowest_useful_rules_and_they_suffice(project, command, rules):
    write(project / "package.json", {"scripts": {"dev": "vite"}})
    judge = Judge(project, trust=True)
    decision = judge.bash(command)
    assert (decision.outcome, decision.rules) == ("ask", tuple(f"Bash({rule})" for rule in rules))
    judge.policy.remember(decision)
    assert Judge(project, trust=True).bash(command).outcome == ("allow" if rules else "ask")


@pytest.mark.parametrize("name", ["../a [1]*.txt", ".env", "../folder"])
def test_always_for_a_path_opens_that_path_alone(project, name):
    write(project.parent / "folder/a")
    judge = Judge(project)
    judge.policy.remember(judge.read(name))
    assert judge.read(name).outcome == "allow"
    assert judge.read("../a 1x.txt").outcome == judge.read("sub/.env").outcome == "ask"
    assert judge.edit(name).outcome == "ask"


def test_lent_rules_last_until_they_are_taken_back(project):
    judge = Judge(project)
    judge.policy.add(Additions(tuple(typed_rules("allow", ["Bash(tool *), Edit"], project))))
    assert judge.bash("tool x").outcome == "allow"
    judge.policy.end_turn()
    assert judge.bash("tool x").outcome == "ask"


@given(
    st.sampled_from(EFFECTS),
    st.sampled_from(["Bash", "Read", "Edit", "mcp__a", "*", ""]),
    st.text("ab*/\\[]()!#.~:?- \n{^", max_size=12),
)
def test_any_rule_is_refused_clearly_or_can_be_matched(tmp_path, effect, tool, pattern):
    with contextlib.suppress(EtabliError):
        rule = Rule.parse(effect, f"{tool}({pattern})", tmp_path)
        assert rule.matches_command("a b") in (True, False)
        assert rule.tool not in ("Read", "Edit") or rule.matches_path(f"{tmp_path}/a/b") in (True, False)


def test_many_wildcards_do_not_backtrack(tmp_path):
    assert not Rule.parse("deny", f"Bash({'*a' * 50}*b*)", tmp_path).matches_command("a" * 100_000)


@pytest.mark.parametrize(("written", "stored"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_a_deny_rule_matches_an_accent_in_either_form(project, written, stored):
    judge = Judge(project, deny=unicodedata.normalize(written, "Read(./privé/**),Bash(echo café)"))
    assert judge.read(unicodedata.normalize(stored, "privé/a")).outcome == "deny"
    assert judge.bash(unicodedata.normalize(stored, "echo café")).outcome == "deny"
