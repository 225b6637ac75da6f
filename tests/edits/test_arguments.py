"""Input that can mean only one thing is taken, and no parameter is dropped without a word."""

import pytest

from etabli.core.base import EtabliError
from etabli.core.tools.builtin import builtin_tools


@pytest.fixture
def tools(desk):
    return {kind.name: kind(desk.context) for kind in builtin_tools()}


@pytest.mark.parametrize(
    ("tool", "given", "meant"),
    [
        ("Grep", {"pattern": "a", "context": "2"}, {"pattern": "a", "-C": 2, "output_mode": "content"}),
        ("Grep", {"query": "a", "i": "True", "path": None}, {"pattern": "a", "-i": True}),
        ("Grep", {"pattern": 404, "outputMode": "Count"}, {"pattern": "404", "output_mode": "count"}),
        (
            "Read",
            {"path": "a", "start_line": 3.0, "end_line": 5},
            {"file_path": "a", "offset": 3, "limit": 3},
        ),
        (
            "Edit",
            {"filePath": "a", "old_str": "null", "newString": "[1]", "replace_all": "false"},
            {"file_path": "a", "old_string": "null", "new_string": "[1]", "replace_all": False},
        ),
        (
            "Grep",
            {"pattern": "a", "output_mode": "files"},
            {"pattern": "a", "output_mode": "files_with_matches"},
        ),
        ("Grep", {"pattern": "f(a.b)", "literal": True}, {"pattern": r"f\(a\.b\)"}),
        ("Grep", {"pattern": "a", "case_sensitive": False}, {"pattern": "a", "-i": True}),
        (
            "Grep",
            {"pattern": "a", "glob": ["*.c", "*.h"], "path": ["."]},
            {"pattern": "a", "glob": "*.c,*.h", "path": "."},
        ),
        ("Glob", {"pattern": "a", "limit": 3}, {"pattern": "a", "head_limit": 3}),
        ("Read", {"path": "a", "view_range": [2, 4]}, {"file_path": "a", "offset": 2, "limit": 3}),
        ("Read", {"path": "a", "view_range": [2, -1]}, {"file_path": "a", "offset": 2}),
        ("KillShell", {"bash_id": "1"}, {"shell_id": "1"}),
        (
            "TodoWrite",
            {"todos": '[{"content": "a", "status": "in-progress"}]'},
            {"todos": [{"content": "a", "status": "in_progress"}]},
        ),
        (
            "AskUserQuestion",
            {"questions": {"question": "a", "options": ["b", "c"]}},
            {"questions": [{"question": "a", "options": [{"label": "b"}, {"label": "c"}]}]},
        ),
    ],
)
def test_an_unambiguous_spelling_is_taken(desk, tools, tool, given, meant):
    assert tools[tool].validate(given) == meant
    assert desk.context.reminders.take() == ""


@pytest.mark.parametrize(
    ("tool", "given", "told"),
    [
        ("Grep", {"pattern": "a", "-c": 1}, "no parameter '-c' (there are: pattern, path"),
        ("Grep", {"pattern": "a", "-C": 1, "context": 2}, "-C is given twice"),
        ("Read", {"file_path": "a", "limit": "1.5"}, "limit: 1.5 is not of type"),
        ("Write", {"file_path": "a", "content": None}, "content: None is not of type"),
        ("Grep", {"pattern": "a", "output_mode": "co"}, "'co' is not one of"),
        ("Grep", {"pattern": "a", "-i": True, "case_sensitive": True}, "does not agree"),
        ("Bash", {"command": "ls", "cwd": "sub"}, "no parameter 'cwd'"),
        ("TodoWrite", {"todos": [{"content": "a", "status": "pending", "due": 1}]}, "'todos.due'"),
    ],
)
def test_anything_else_is_refused_by_name(tools, tool, given, told):
    with pytest.raises(EtabliError) as error:
        tools[tool].validate(given)
    assert told in str(error.value)


def test_no_built_in_tool_swallows_an_unknown_parameter(tools):
    for tool in tools.values():
        with pytest.raises(EtabliError, match="no parameter 'dry_run'"):
            tool.validate({"dry_run": True})


@pytest.mark.parametrize(
    ("tool", "given", "name"),
    [
        ("Grep", {"pattern": "a", "-A": 1, "output_mode": "count"}, "-A"),
        ("Grep", {"pattern": "a", "path": "f", "glob": "*.py"}, "glob"),
        ("Read", {"file_path": "a.png", "offset": 2}, "offset"),
        ("Glob", {"pattern": "*", "description": "Look"}, "description"),
        ("WebFetch", {"url": "http://localhost/", "prompt": "Sum up"}, "prompt"),
        ("Agent", {"prompt": "a", "subagent_type": "Explore", "model": "haiku"}, "model"),
        ("TodoWrite", {"todos": [{"content": "a", "status": "pending", "activeForm": "A"}]}, "activeForm"),
    ],
)
def test_a_parameter_without_effect_is_named_and_the_call_goes_on(desk, tools, tool, given, name):
    desk.given("f", "a")
    tools[tool].validate(given)
    assert f"{name} had no effect" in desk.context.reminders.take()
