"""Seeded random rules, commands and paths, against properties and against independent references."""

import os
import random
import re
import shlex
import subprocess
from typing import get_args

from hypothesis import given
from hypothesis import strategies as st

from etabli.core.base import Mode
from etabli.core.policy.rules import Rule, matches
from tests.support.policy import Judge, user_settings, write

STRUCTURES = [
    *("ls; {}", "{} && ls", "true || {}", "ls | {}", "{} &\nls", "( {} )", "{{ {}; }}", "echo $( {} )"),
    *('echo "$( {} )"', "x=$( {} )", "cat <( {} )", "if true; then {}; fi", "for i in 1 2; do {}; done"),
    *("while {}; do break; done", "case a in a) {};; esac", "f() {{ {}; }}; f", "tool a; {}", "tool $( {} )"),
    *("bash -c {quoted}", "timeout 5 sh -c {quoted}", "eval {quoted}", "ls | xargs sh -c {quoted}"),
]
PREFIXES = ["", "", "A=1 ", "env A=1 ", "timeout 5 ", "nice -n 5 ", "command ", "nohup ", "sudo ", "time "]
BROAD_RULES = ["Bash", "Bash(git *)", "Bash(bash *)", "Bash(eval *)", "Bash(* a)", "Bash(sudo *)", "Edit(**)"]
STRICTNESS = ["allow", "review", "ask", "deny"]


def buried(chance, command):
    line = chance.choice(PREFIXES) + command
    for structure in chance.choices(STRUCTURES, k=chance.randint(0, 3)):
        line = structure.format(line, quoted=shlex.quote(line))
    return line


def test_a_deny_rule_catches_its_command_in_any_structure_and_mode(project):
    chance = random.Random(1)
    judges = [Judge(project, "Bash", "Bash(deploy prod *)", mode=mode) for mode in get_args(Mode)]
    spellings = ["deploy prod", "deploy  prod now", "./bin/deploy prod", "'deploy' \"prod\"", "de\\ploy prod"]
    lines = [buried(chance, chance.choice(spellings)) for _ in range(400)]
    assert [line for line in lines if "rule Bash(deploy" not in chance.choice(judges).bash(line).reason] == []


def test_an_allow_rule_carries_no_other_command_along(project):
    chance, judge = random.Random(2), Judge(project, "Bash(tool *),Bash(ls *),Bash(echo *)", trust=True)
    lines = [buried(chance, chance.choice(["other a", "toolkit a", "npm install"])) for _ in range(400)]
    assert [line for line in lines if judge.bash(line).outcome != "ask"] == []


def test_no_broad_rule_or_hook_authorises_a_destruction(project):
    chance, judge = random.Random(3), Judge(project, ",".join(BROAD_RULES), mode="acceptEdits", trust=True)
    write(project / "a/file")
    commands = ["rm -rf a", "git reset --hard", "git push -f origin a", "git clean -fdx", "git branch -D a"]
    lines = [buried(chance, chance.choice(commands)) for _ in range(400)]
    decisions = {line: judge.bash(line, chance.choice([None, "allow"])) for line in lines}
    assert [line for line, decision in decisions.items() if decision.outcome != "ask" or decision.rules] == []


def test_a_deny_rule_never_loosens_and_always_settles_the_question(project):
    chance = random.Random(4)
    commands = ["tool a", "tool 'a  b' '*'", "git commit -m 'x (y), z'", "cat .env", "ls ..", "mkdir -p a/b"]
    settled = 0
    for _ in range(150):
        line, allowed = buried(chance, chance.choice(commands)), chance.choice(["", *BROAD_RULES])
        before = Judge(project, allowed).bash(line)
        denied = chance.choice(["Read(.env)", "Bash(tool *)", "Edit(a/**)", "WebFetch"])
        after = Judge(project, allowed, denied).bash(line)
        assert STRICTNESS.index(after.outcome) >= STRICTNESS.index(before.outcome), line
        if before.rules:
            settled += 1
            saved = user_settings(project, permissions={"allow": before.rules})
            assert Judge(project, allowed).bash(line).outcome == "allow", line
            saved.unlink()
    assert settled > 30


@given(st.text("ab *", max_size=8), st.text("ab \n", max_size=10))
def test_wildcards_agree_with_a_regular_expression(pattern, text):
    assert matches(pattern, text) == bool(re.fullmatch(pattern.replace("*", ".*"), text, re.DOTALL))


def test_path_patterns_agree_with_git(project):
    chance = random.Random(5)
    names, globs = ["a", "b", "a.py", "é b"], ["*", "**", "*.py", "?", "[ab]"]
    paths = {"/".join([*chance.choices(names, k=chance.randint(0, 3)), "f.py"]) for _ in range(80)}
    for path in paths:
        write(project / path)
    for _ in range(40):
        pattern = "/" + "/".join(chance.choices(names + globs, k=chance.randint(1, 3)))
        write(project / ".gitignore", pattern)
        asked = ["git", "check-ignore", "-z", "--stdin"]
        ignored = subprocess.run(asked, input=os.fsencode("\0".join(paths)), capture_output=True).stdout
        rules = [Rule.parse(effect, f"Edit({pattern})", project) for effect in ("allow", "deny")]
        allowed, denied = (
            {path for path in paths if rule.matches_path(f"{project}/{path}")} for rule in rules
        )
        assert denied == paths & set(os.fsdecode(ignored).split("\0")), pattern
        assert allowed <= denied if pattern.endswith("/*") else allowed == denied, pattern
