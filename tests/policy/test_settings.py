"""Settings files: their order, and errors that name the file and the line."""

import os
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from etabli.core import settings as settings_module
from etabli.core.base import EtabliError
from etabli.core.settings import MANAGED_KEYS, PERSONAL_KEYS, SHARED_KEYS, Settings
from tests.support.policy import Judge, user_settings, write

DENY = '{\n"permissions": {"deny": ["Bash(café *)"]}\n}'


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ('{\n"permissions": {\n"deny": ["Bash"] "x"\n}}', 3, "Expecting ','"),
        ('{\n// careful\n"permissions": {}}', 2, "JSON has no comments"),
        ('{"permissions": {\n"deny": ["Bash",]}}', 2, "comma"),
        ('{"permissions": {"deny": [\n"Bahs(rm *)"]}}', 2, "did you mean Bash"),
        ("[]", 1, "expected a JSON object"),
        ('{\n"permissions": []}', 2, "permissions must be an object"),
        ('{"permissions": {\n"allow": [],\n"deny": "Bash"}}', 3, "permissions.deny must be a list"),
        ('{"permissions": {"deny": [\n"Read",\n7]}}', 3, "permissions.deny[1] must be text"),
        ('{"x": ["]", {}],\n"permissions": {"deny": ["Read",\n"Bash(rm *"]}}', 3, "is not a rule"),
        ('{"permissions": {"deny": [\n"rm -rf"]}}', 2, "is not a rule"),
        ('{"permissions": {"deny": [\n"WebFetch(https://example.com)"]}}', 2, "domain:example.com"),
        ('{"permissions": {"deny": ["Bash"],\n"deny": []}}', 2, '"deny" is given twice'),
        ('{"permissions": {\n"Deny": ["Bash"]}}', 2, 'did you mean "deny"'),
        ('{\n"permission": {}}', 2, 'did you mean "permissions"'),
        ('{\n"deny": ["Bash"]}', 2, 'belongs inside "permissions"'),
        ('{"permissions": {\n"defaultMode": "yolo"}}', 2, "is not a mode"),
        ('{"hooks": {\n"preToolUse": []}}', 2, 'did you mean "PreToolUse"'),
        ('{"hooks": {"Stop": [\n{"command": "x"}]}}', 2, 'needs a "hooks" list'),
        ('{"hooks": {"Stop": [{"hooks": [\n{"type": "command"}]}]}}', 2, 'needs a "command"'),
        ('{"hooks": {"Stop": [{"hooks": [{"command": "x",\n"timeout": "5"}]}]}}', 2, "must be a number"),
        (
            '{"hooks": {"PreToolUse": [{"hooks": [{"command": "x"}],\n"matcher": "("}]}}',
            2,
            "regular expression",
        ),
    ],
)
def test_a_bad_file_is_an_error_with_its_line(project, text, line, cause):
    file = write(project / ".claude/settings.json", text)
    with pytest.raises(EtabliError) as raised:
        Judge(project)
    assert str(raised.value).startswith(f"{file}, line {line}: ") and cause in str(raised.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_saved_on_windows_work(project, encoding):
    write(project / ".etabli/settings.json").write_text(DENY, encoding, newline="\r\n")
    assert Judge(project).bash("café x").outcome == "deny"


def test_what_cannot_be_read_is_refused_quickly(project):
    file = write(project / ".etabli/settings.json")
    file.write_text(DENY, "latin-1")
    with pytest.raises(EtabliError, match="line 2: this is not UTF-8"):
        Settings(project)
    file.unlink()
    os.mkfifo(file)
    with pytest.raises(EtabliError, match="not a regular file"):
        Settings(project)


def test_what_only_claude_code_knows_is_left_alone(project, home):
    hooks = {"FileChanged": [], "SubagentStart": [], "Stop": [{"hooks": [{"type": "prompt", "prompt": "?"}]}]}
    write(
        home / ".claude/settings.json",
        {"model": "x", "env": {}, "permissions": {"defaultMode": "auto"}, "hooks": hooks},
    )
    judge = Judge(project)
    assert (judge.policy.mode, judge.settings.model()) == ("default", "x")
    assert len(judge.settings.warnings) == 3


def test_a_rule_with_odd_spaces_still_denies(project):
    user_settings(project, permissions={"deny": ["Bash(git\u00a0push  *)", "WebSearch", "NotebookEdit"]})
    assert Judge(project).bash("git push origin").outcome == "deny"


def test_what_would_silently_do_nothing_is_pointed_out(project):
    user_settings(project, modle="x", hooks={"PreToolUse": [{"matcher": "Edit|bash", "hooks": []}]})
    key, matcher = Judge(project).settings.warnings
    assert '"modle" is not a setting' in key and "never matches: write Bash" in matcher


def test_every_setting_is_known_and_documented(pytestconfig):
    top = pytestconfig.rootpath
    sources = "".join(path.read_text() for name in ("core", "tui") for path in (top / name).rglob("*.py"))
    read = set(re.findall(r'(?:settings\.get|\.personal|layer\.read)\("(\w+)"', sources))
    known = {*SHARED_KEYS, *PERSONAL_KEYS, *MANAGED_KEYS}
    manual = (top / "docs/settings.md").read_text()
    assert read - known == set() and [key for key in known if f"`{key}`" not in manual] == []


def test_precedence_and_the_kind_of_a_value(project):
    user_settings(project, model="user", effort="low", theme=3)
    write(project / ".etabli/settings.json", {"model": "project"})
    settings = Settings(project)
    assert (settings.get("model"), settings.personal("model"), settings.get("effort")) == (
        "project",
        "user",
        "low",
    )
    with pytest.raises(EtabliError, match="line 4: theme must be text"):
        settings.personal("theme", "dark")


def test_managed_settings_bind_the_user(project, tmp_path, monkeypatch):
    permissions = {"deny": ["Bash(curl *)"], "disableBypassPermissionsMode": "disable"}
    managed = write(
        tmp_path / "managed.json", {"permissions": permissions, "allowManagedPermissionRulesOnly": True}
    )
    monkeypatch.setattr(settings_module, "MANAGED_FILES", (tmp_path / "none.json", managed))
    user_settings(project, permissions={"allow": ["Bash"]})
    judge = Judge(project, "Bash")
    assert (judge.bash("curl localhost").outcome, judge.bash("tool").outcome) == ("deny", "ask")
    with pytest.raises(EtabliError, match="never writes"):
        judge.policy.forget(judge.policy.rules()[0][0])
    with pytest.raises(EtabliError, match="disabled by"):
        Judge(project, mode="bypassPermissions")


KEYS = st.sampled_from(
    ["permissions", "deny", "hooks", "Stop", "command", "args", "if", "timeout", "matcher"]
)
VALUES = st.recursive(
    st.sampled_from([None, True, 1, "", "Bash", "("]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
)


@given(st.sampled_from(["permissions", "hooks", "hook"]), VALUES)
def test_any_shape_loads_or_names_its_line(project, where, value):
    data = {"hooks": {"Stop": [{"hooks": [value]}]}} if where == "hook" else {where: value}
    write(project / ".etabli/settings.json", data)
    try:
        Judge(project, trust=True)
    except EtabliError as error:
        assert ", line " in str(error)
