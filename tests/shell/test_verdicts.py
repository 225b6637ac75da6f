"""Commands get the verdict they should. None of them is run."""

import json

import pytest

from etabli.core.shell.judge import MAX_CHARACTERS, judge
from etabli.core.shell.verdict import LEVELS
from tests.support.labelled import labelled


def level(command, root):
    return judge(command, root, root).level


@pytest.mark.parametrize("label", LEVELS)
def test_labelled_commands(project, label):
    commands = labelled(label)
    assert len(commands) > 100
    assert {command: found for command in commands if (found := level(command, project)) != label} == {}


def test_the_risky_part_is_located_by_character(project):
    line = "echo 'é…' && ls | xargs rm -f; pwd"
    assert [line[slice(*part.span)] for part in judge(line, project, project).worst] == ["xargs rm -f"]


def test_a_link_is_judged_by_its_target(project, tmp_path):
    (project / ".env").touch()
    for name, target in {"out": tmp_path, "notes": ".env", "here": "."}.items():
        (project / name).symlink_to(target)
    assert level("cat here/a", project) == "read"
    assert {level(line, project) for line in ("cat out/a", "cat notes", "cat n*", "cat out/../a")} == {"ask"}


def test_a_file_named_like_a_flag_makes_a_wildcard_ask(project):
    assert level("find * -name a", project) == "read"
    (project / "-delete").touch()
    assert level("find * -name a", project) == "ask"


def test_cd_is_followed_through_folders_that_exist(project):
    line = "cd api && pytest; cd ../web && npm test"
    assert level(line, project) == "ask"  # the first cd fails, so the second leaves the project
    (project / "api").mkdir()
    assert level(line, project) == "check"


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("npm test", "check"),
        ("npm run verify", "check"),
        ("npm run where", "check"),
        ("npm run lint", "ask"),
        ("npm run check", "destructive"),
        ("npm run tidy", "destructive"),
        ("make test", "check"),
        ("make lint", "destructive"),
        ("just test", "destructive"),
    ],
)
def test_a_task_is_judged_by_its_recipe(project, command, expected):
    scripts = {
        "test": "tsc && jest",
        "verify": "npm run verify && npm test",
        "where": "pwd",
        "lint": "eslint --fix .",
        "precheck": "git reset --hard",
        "check": "jest",
        "tidy": "rimraf dist",
    }
    (project / "package.json").write_text("\ufeff" + json.dumps({"scripts": scripts}))
    (project / "Makefile").write_bytes(
        b"T = pytest\r\ntest:\r\n\t@$(T) -q\r\nlint: wipe\r\nwipe:\r\n\t$(RM) a\r\n"
    )
    (project / "justfile").write_text("test:\n    pytest\n    dropdb shop\n")
    assert level(command, project) == expected


def test_a_task_of_the_same_name_in_another_folder_is_judged_too(project):
    (project / "web").mkdir()
    (project / "Makefile").write_text("test:\n\tcd web && make test\n")
    (project / "web/Makefile").write_text("test:\n\tgit clean -fd\n")
    assert level("make test", project) == "destructive"


def test_dirname_and_basename_are_worked_out(project):
    (part,) = judge("rm -r $(dirname a/b/c) $(basename d/e)", project, project).worst
    assert part.writes == (project / "a/b", project / "e")


@pytest.mark.parametrize(
    "command",
    [
        "x='" + "a[" * 45_000 + "'",
        "echo " + "[" * 90_000,
        "echo " + "{a,b}" * 18_000,
        "awk " + "print\\ " * 12_000,
    ],
    ids=["indexes", "brackets", "braces", "awk"],
)
def test_a_huge_word_is_judged_without_backtracking(project, command):
    assert level(command, project) in ("read", "ask")


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("echo " + "a" * MAX_CHARACTERS, "too long"),
        ("ls; " * 3_000, "too complex"),
        ("echo " + "$(echo " * 100 + ")" * 100, "too complex"),
        ("for a in {1..20}; do " * 3 + "pwd; " + "done; " * 3, "too complex"),
    ],
    ids=["length", "commands", "depth", "loops"],
)
def test_a_line_past_the_limits_asks(project, command, reason):
    verdict = judge(command, project, project)
    assert verdict.level == "ask" and reason in verdict.worst[-1].reason
