"""New syntax errors reach the model with the edit's result, in every mode, and old ones never do."""

import json
from pathlib import Path

import pytest

from etabli.core.diagnostics.diagnostic import Diagnostic, new_errors
from etabli.core.diagnostics.syntax import new_syntax_error
from etabli.core.shell.sandbox import systems
from tests.support.driver import drive
from tests.support.fake_api import call


@pytest.mark.parametrize(
    ("name", "before", "after", "line"),
    [
        ("a.py", "x = 1\n", "x = 1\ndef f(:\n", 2),
        ("a.py", "def f():\r\n    return 1\r\n", "def f():\r\n    pass\r\nreturn 1\r\n", 3),
        ("a.py", "", "x = 1\n" * 5000 + "  y\n", 5001),
        ("a.py", "print 'a'\nx = 1\n", "y = 0\nprint 'a'\nx = 2\n", None),
        ("a.py", "print 'a'\nx = 1\nprint 'b'\n", "print('a')\nx = 1\nprint 'b'\n", None),
        ("a.py", "x = 1\nprint 'b'\n", "x = = 1\nprint 'b'\n", 1),
        ("a.json", '{"a": 1}', '{\n"a": 1,\n}', 2),
        ("a.json", "", "[" * 100_000, None),
        ("a.json", '// note\n{"a": 1}', '// note\n{"a": "//",\n}', None),
        ("a.json", '// note\n{"a": 1}', '// note\n{"a": 1\n"b": 2}', 3),
        ("tsconfig.json", "", '{/* note */ "a": [1,],}', None),
        ("a.toml", "a = 1\n", "a = 1\na = 2\n", 2),
        ("a.yml", "a: 1\n", "a: 1\n b: 2\n", 2),
        ("a.yaml", "", "a: !Ref b\n---\nc: ${{ d }}\n", None),
        ("a.yaml", "", "{{- if .Values.a }}\na: 1\n{{- end }}\n", None),
        ("a.xml", "<a/>", "<a>\n<b></a>", 2),
    ],
    ids=range(16),
)
def test_only_a_new_error_counts(name, before, after, line):
    error = new_syntax_error(Path("/project", name), lambda: before, after)
    assert (error and error.line) == line


def test_of_two_errors_with_one_message_the_new_one_is_named():
    def error(line, code):
        return Diagnostic(Path("a"), line, 1, "undefined", "server", code)

    assert new_errors([error(1, "old")], [error(1, "new"), error(5, "old")]) == [error(1, "new")]
    assert new_errors([error(1, "old")], [error(9, "old # reworded")]) == []


def last_messages(run):
    return [json.dumps(request["messages"][-1]) for request in run.api.requests]


@pytest.mark.parametrize("mode", ["default", "acceptEdits", "bypassPermissions"])
async def test_the_model_is_told_once_and_the_review_until_it_is_fixed(project, mode):
    (project / "a.toml").write_text("a = 1\nb = 2\n")
    script = [
        call("Edit", file_path="a.toml", old_string="2", new_string="two"),
        call("Edit", file_path="a.toml", old_string="a = 1", new_string="# note\na = 1"),
        "Done.",
        call("Edit", file_path="a.toml", old_string="two", new_string="3"),
        "Fixed.",
    ]
    async with drive(project, script, mode=mode) as run:
        await run.say()
        diagnostics = run.session.engine.gate.effects.diagnostics
        assert [(error.path.name, error.line) for error in diagnostics.introduced()] == [("a.toml", 3)]
        await run.say()
        assert diagnostics.introduced() == [] and diagnostics.checked(project / "a.toml")
    told = ["introduced 1 error:\\na.toml:2:5: Invalid value" in each for each in last_messages(run)]
    assert told == [False, True, False, False, False]


async def test_an_error_that_the_user_saved_is_not_the_models(project):
    path = project / "a.py"
    path.write_text("a = 1\n\n\n\nb = 2\n")
    edits = [call("Edit", file_path="a.py", old_string=old, new_string=new) for old, new in ("13", "34")]
    async with drive(project, [edits[0], "Done.", edits[1], "Done."], mode="acceptEdits") as run:
        await run.say()
        path.write_text("a = 3\n\n\n\nb = = 2\n")
        await run.say()
    assert path.read_text().startswith("a = 4") and "introduced" not in "".join(last_messages(run))


@pytest.mark.skipif(not systems.works(), reason="needs the sandbox")
@pytest.mark.parametrize("mode", ["default", "acceptEdits"])
async def test_what_a_command_breaks_in_the_draft_counts_too(project, mode):
    (project / "a.json").write_text("[1, 2]\n")
    async with drive(project, [call("Bash", command="sed -i s/,// a.json"), "Done."], mode=mode) as run:
        run.session.policy.trust.grant()
        await run.say()
    assert "introduced 1 error:\\na.json:1:4:" in last_messages(run)[-1]
