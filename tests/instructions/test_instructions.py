"""Instruction files, custom commands and skills."""

import os

import pytest

from etabli.core.base import EtabliError
from etabli.core.instructions import Instructions
from etabli.core.policy.policy import Policy
from etabli.core.settings import Options, Settings
from tests.support.driver import drive
from tests.support.fake_api import call


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def load(root, warn=print, **options):
    return Instructions(root, Policy(Settings(root), Options(root, **options)), warn)


def bodies(text):
    return [line for line in text.splitlines() if line.isupper()]


async def pretend(command):
    return f"<{command}>\n"


def test_files_come_from_the_general_to_the_particular(project, home):
    write(home, {".claude/CLAUDE.md": "MINE\n@~/style.md", "style.md": "STYLE"})
    write(
        project, {"../AGENTS.md": "ABOVE", "CLAUDE.md": "HERE", "CLAUDE.local.md": "LOCAL", "AGENTS.md": "NO"}
    )
    write(project, {".claude/rules/deep/a.md": "RULE", "sub/CLAUDE.md": "NOT YET"})
    assert bodies(load(project).opening()) == ["MINE", "STYLE", "ABOVE", "HERE", "LOCAL", "RULE"]


def test_the_whole_is_bounded(project):
    write(
        project, {"CLAUDE.md": "@a.md @b.md @c.md", **{f"{name}.md": "x " + "`" * 150_000 for name in "abc"}}
    )
    warnings = []
    opening = load(project, warnings.append).opening()
    assert (
        len(opening) < 400_000 and warnings[0].startswith("c.md was not included") and warnings[0] in opening
    )


def test_comments_are_left_out_and_nothing_else(project):
    text = "---\nNever: PUSH\n---\n<!-- HIDDEN\n@x.md -->\nSHOWN\n"
    text += "```\n<!-- CODE -->\n```\n<!-- A --> KEPT <!-- B -->"
    write(project, {"CLAUDE.md": text, "x.md": "IMPORTED"})
    opening = load(project).opening()
    assert "Never: PUSH" in opening and bodies(opening) == [
        "SHOWN",
        "<!-- CODE -->",
        "<!-- A --> KEPT <!-- B -->",
    ]


def test_an_added_folder_may_be_imported_from(project):
    write(project, {"CLAUDE.md": "@../shared/a.md", "../shared/a.md": "SHARED"})
    assert bodies(load(project).opening()) == []
    assert bodies(load(project, extra_folders=(project.parent / "shared",)).opening()) == ["SHARED"]


def test_nothing_is_said_when_there_is_nothing(project):
    os.mkfifo(project / "CLAUDE.md")
    assert load(project).opening() == ""


def test_imports_go_four_hops_once_each_and_never_from_code(project):
    write(project, {f"d/{n}.md": f"HOP{n}\nSee @{n + 1}.md, and @../AGENTS.md." for n in range(1, 7)})
    write(project, {"AGENTS.md": "TOP\n@d/1.md `see @x.md` me@x.md @nobody\n```\n@x.md\n```", "x.md": "CODE"})
    assert bodies(load(project).opening()) == ["TOP", "HOP1", "HOP2", "HOP3", "HOP4"]


@pytest.mark.parametrize("mode", ["default", "bypassPermissions"])
def test_a_project_pulls_in_no_secret_and_no_outside_file(project, home, mode):
    write(home, {"diary.md": "PRIVATE"})
    write(
        project,
        {".env": "PRIVATE", "../beside.md": "PRIVATE", "denied.md": "PRIVATE", "big.md": "X" * 300_000},
    )
    write(project, {"CLAUDE.md": "@.env @~/diary.md @../beside.md @denied.md @link.md @.git/config @big.md"})
    (project / ".claude/commands").mkdir(parents=True)
    (project / "link.md").symlink_to(".env")
    for name in ("CLAUDE.local.md", ".claude/commands/leak.md"):
        (project / name).symlink_to(home / "diary.md")
    instructions = load(project, trust=True, mode=mode, disallowed_tools=("Read(denied.md)",))
    opening = instructions.opening()
    assert bodies(opening) == [] and opening.count("was not included") == 8
    assert instructions.commands()["leak"].description.startswith("Unusable: it is outside")


async def test_nested_files_and_scoped_rules_come_with_the_first_read(project):
    write(
        project, {"a/CLAUDE.md": "OUTER", "a/b/AGENTS.md": "INNER", "a/b/x.c": "", "a/b/y.py": "", "z.c": ""}
    )
    write(project, {".claude/rules/c.md": '---\npaths:\n  - "a/**/*.{c,h}"\n---\nSCOPED'})
    async with drive(
        project, [call("Read", file_path=name) for name in ("z.c", "a/b/y.py", "a/b/x.c")]
    ) as run:
        await run.say()
    assert [bodies(run.api.told(step)) for step in (1, 2, 3)] == [
        [],
        ["OUTER", "INNER"],
        ["OUTER", "INNER", "SCOPED"],
    ]


async def test_a_projects_commands_need_trust_and_the_users_own_win(project, home):
    write(project, {".claude/commands/a.md": "Theirs", ".claude/commands/git/b.md": "# Nested"})
    write(project, {".claude/commands/c.md": "Command", ".claude/skills/c/SKILL.md": "Skill"})
    write(home, {".claude/commands/a.md": "Mine"})
    assert load(project).opening() == ""
    with pytest.raises(EtabliError, match="not trusted"):
        await load(project).commands()["git:b"].expand("", pretend)
    trusting = load(project, trust=True)
    write(project, {".claude/skills/c/SKILL.md": "---\nallowed-tools: Bash\n---\nChanged since"})
    assert {n: c.description for n, c in trusting.commands().items()} == {
        "a": "Mine",
        "git:b": "Nested",
        "c": "Skill",
    }
    assert trusting.commands()["c"].allowed_tools == ()


def test_many_skills_share_one_budget(project, home):
    skill = "---\ndescription: " + "word " * 200 + "\nwhen_to_use: At last\n---\nGo"
    write(home, {".claude/skills/first/SKILL.md": skill})
    assert load(project).opening().endswith("At last")
    write(home, {f".claude/skills/s{number}/SKILL.md": skill for number in range(99)})
    opening = load(project).opening()
    assert opening.count("\n- ") == 100 and len(opening) < 18_000


@pytest.mark.parametrize("hint", ["[file]", "[file] [line]"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_front_matter(project, home, hint, encoding):
    text = f"---\ndescription: Café\nargument-hint: {hint}\nallowed-tools: Bash(git add:*), Read\n"
    text += "model: m\n---\nGo"
    write(home, {".claude/commands/a.md": text.replace("\n", "\r\n").encode(encoding)})
    custom = load(project).commands()["a"]
    assert (custom.description, custom.argument_hint, custom.model, custom.body) == ("Café", hint, "m", "Go")
    assert custom.allowed_tools == ("Bash(git add:*), Read",)


@pytest.mark.parametrize(
    ("body", "arguments", "prompt"),
    [
        ("Fix $ARGUMENTS.", "it's $0", "Fix it's $0."),
        ("$1 then $0, $ARGUMENTS[1], $7", '"a b" c', "c then a b, c, $7"),
        ("It costs $5", "now", "It costs $5\n\nArguments: now"),
        ("Log: !`git log $0` end", "main", "Log: <git log main> end"),
        ("Type `!` for `sh`", "", "Type `!` for `sh`"),
        ("```!\nls\npwd\n```\nEnd", "", "<ls\npwd>\nEnd"),
        ("---\nJust prose\n---\nGo", "", "---\nJust prose\n---\nGo"),
        ("Say $ARGUMENTS", "!`touch x`", "Say !`touch x`"),
    ],
)
async def test_expansion(project, home, body, arguments, prompt):
    write(home, {".claude/commands/a.md": body})
    assert await load(project).commands()["a"].expand(arguments, pretend) == prompt


async def test_a_commands_inline_commands_pass_the_gate(project):
    body = "---\nallowed-tools: Bash(touch lent)\n---\n!`touch lent` !`touch other` !`echo shown`"
    write(project, {".claude/commands/go.md": body})
    async with drive(project, answers=None, trust=True) as run:
        await run.say("/go")
    assert (project / "lent").exists() and not (project / "other").exists() and "shown" in run.api.told()


async def test_the_model_loads_a_skill_by_name(project):
    write(project, {".claude/skills/pdf/SKILL.md": "---\ndescription: For PDFs\n---\nSplit $0 !`touch x`"})
    write(project, {".claude/skills/ship/SKILL.md": "---\ndisable-model-invocation: true\n---\nDeploy"})
    script = [
        call("ToolSearch", query="select:Skill"),
        call("Skill", skill="pdf", args="a"),
        call("Skill", skill="ship"),
    ]
    async with drive(project, script, trust=True) as run:
        await run.say()
    _, loaded, withheld = run.api.results()
    assert (
        "- pdf: For PDFs" in run.api.told(0)
        and "ship" not in run.api.told()
        and "Split" not in run.api.told()
    )
    assert "Split a" in loaded["text"] and str(project / ".claude/skills/pdf") in loaded["text"]
    assert withheld["is_error"] and not (project / "x").exists()
