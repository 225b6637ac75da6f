"""The evidence: real checks on a real draft, and again on only what is accepted."""

import sys

import pytest

from etabli.core.base import EtabliError
from etabli.core.protocol.review import RerunChecks
from etabli.core.review.checks import CheckRun, _result
from etabli.core.shell.judge import judge
from etabli.tui.review.wording import evidence
from tests.review.support import lines, reviewing, write
from tests.support.fake_api import call
from tests.support.needs import needs

pytestmark = [needs("bwrap", "make"), pytest.mark.skipif(sys.platform != "linux", reason="needs a mount")]
MAKEFILE = "test:\n\t@touch left-behind; cmp a b && echo '1 passed' || { echo no; exit 1; }\n"


def said(user):
    return [(each.verdict, each.words) for each in evidence(user.cursor)]


async def test_a_check_counts_only_for_the_files_that_it_ran_on(project):
    write(project, {"Makefile": MAKEFILE, "a": lines(), "b": lines()})
    script = [
        call("Bash", command="make test | tail -1"),
        "Red.",
        call("Bash", command="make test"),
        "Green.",
    ]
    async with reviewing(project, script, trust=True) as user:
        await user.propose({"a": lines(_5="five")})
        await user.run.say()
        await user.load()
        assert said(user) == [("failed", "failed on exactly this draft")]
        await user.propose({"b": lines(_5="five")})
        assert said(user) == [("failed", "failed on an earlier draft")]
        await user.run.say()
        await user.load()
        assert said(user) == [("passed", "passed on exactly this draft")]
        assert user.state.checks[0].summary == "1 passed"

        user.cursor.to_first_undecided()
        await user.press("yn")
        assert said(user) == [("unsure", "passed on all the changes, not on your selection")]
        await user.do(RerunChecks())
        assert said(user) == [("failed", "failed on exactly what you accepted")]
        await user.press("ky")
        assert said(user) == [("failed", "failed on what you had accepted earlier")]
        await user.do(RerunChecks())
        assert said(user) == [("passed", "passed on exactly what you accepted")]
        assert sorted(path.name for path in project.iterdir()) == [".git", "Makefile", "a", "b"]
        assert (project / "a").read_text() == lines()


async def test_what_has_landed_is_hidden_from_a_rerun_unless_it_is_kept(project):
    write(project, {"a": lines()})
    script = [
        call("Read", file_path="a"),
        call("Write", file_path="a", content=lines(_5="x", _30="y")),
        "Done.",
    ]
    async with reviewing(project, script, mode="acceptEdits") as user:
        await user.run.say()
        await user.load()
        with pytest.raises(EtabliError, match="Nothing is accepted"):
            await user.do(RerunChecks("true"))
        await user.press("y")
        await user.do(RerunChecks("grep -v line a"))
        assert (user.state.checks[0].output, user.state.checks[0].passed) == ("x", True)


@pytest.mark.parametrize(
    ("command", "failed", "pipelines", "output", "passed"),
    [
        ("pytest -k 'a|b; c' 2>&1", False, [], "", True),
        ("cd . ; ruff check && pytest", False, [], "", True),
        ("pytest 2>&1 | tail; git status", False, [(0, 0)], "", True),
        ("pytest | grep FAILED", True, [(0, 1)], "", True),
        ("pytest | tail", False, [(1, 0)], "", False),
        ("pytest | head -1", False, [(141, 0)], "", None),
        ("pytest || true", False, [], "", None),
        ("pytest; echo done", False, [], "", None),
        ("pytest; echo done", False, [], "1 failed, 2 passed", False),
        ("(pytest | tail)", False, [], "", None),
        ("bash -c 'pytest | tail'", False, [], "", None),
        ("echo $(pytest)", False, [], "", None),
        ("! pytest", False, [], "", None),
        ("pytest &", False, [], "", None),
    ],
)
def test_only_a_checks_own_status_earns_a_tick(project, command, failed, pipelines, output, passed):
    run = CheckRun(command, project, judge(command, project, project), failed, pipelines, output)
    assert _result(run, output)[0] is passed
    assert _result(run._replace(connections_refused=True), output)[0] is not True


async def test_a_check_after_an_edit_in_one_command_counts_but_the_edit_is_not_repeated(project):
    write(project, {"Makefile": MAKEFILE, "a": lines(), "b": lines()})
    script = [call("Bash", command="sed -i 's/line 5/five/' a b && make test"), "Green."]
    async with reviewing(project, script, trust=True) as user:
        await user.run.say()
        await user.load()
        assert said(user) == [("passed", "passed on exactly this draft")]
        await user.press("yn")
        with pytest.raises(EtabliError, match="Name a command"):
            await user.do(RerunChecks())
        await user.do(RerunChecks(user.state.checks[0].check_alone))
        assert said(user) == [("failed", "failed on exactly what you accepted")]
