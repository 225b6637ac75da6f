"""Skills, rules and agents as people really write and lay them out."""

import json

import pytest

from etabli.core.protocol.events import CommandsChanged, Notice
from etabli.core.protocol.operations import Start
from tests.instructions.test_instructions import bodies, load, pretend, write
from tests.policy.test_guards import worktree
from tests.support.driver import drive
from tests.support.fake_api import call

HOOKS = """hooks:
  PreToolUse:
    - matcher: Bash
      hooks:
        - type: command
          command: echo guarded >&2; exit 2
          timeout: 5
"""


@pytest.mark.parametrize(
    ("body", "prompt"),
    [
        ("$0.50, $1,000, $10k and $01 for $0.", "$0.50, $1,000, $10k and $01 for a."),
        (r"\$1.00 \$1 \$ARGUMENTS \$file \$HOME \\$1", r"$1.00 $1 $ARGUMENTS $file \$HOME \\b"),
        ("$file $line $none $filename $0.md", "a b  $filename a.md"),
        ("!`ls $0 | awk -F: '{print $1}'`", "<ls a | awk -F: '{print $1}'>"),
        ("Write `` !`cmd` ``, `Stop !` or `x` in $0", "Write `` !`cmd` ``, `Stop !` or `x` in a"),
        ("```markdown\n!`ls`\n```\n```\n!`ls $0`\n```", "```markdown\n!`ls`\n```\n```\n<ls a>\n```"),
        ("````\n```!\nls\n```\n````\n$0", "````\n```!\nls\n```\n````\na"),
        ("${CLAUDE_PROJECT_DIR} ${CLAUDE_OTHER} $0", "/p ${CLAUDE_OTHER} a"),
    ],
)
async def test_what_only_looks_like_a_substitution_stays(project, home, body, prompt):
    write(home, {".claude/commands/a.md": f"---\narguments: [file, line, none]\n---\n{body}"})
    assert await load(project).commands()["a"].expand("a b", pretend, {"CLAUDE_PROJECT_DIR": "/p"}) == prompt


def test_one_field_that_is_not_yaml_spoils_no_other(project, home):
    fields = "argument-hint: [a] [b]\ndescription: >\n  Two\n  lines\nallowed-tools:\n  - Read\n  - Edit:*\n"
    write(home, {".claude/skills/a/SKILL.md": f"---\n{fields}when_to_use: When: asked\n{HOOKS}---\nGo"})
    skill = load(project).skills()["a"]
    assert (skill.argument_hint, skill.description) == ("[a] [b]", "Two lines When: asked")
    added = skill.additions(load(project)._settings)
    assert [rule.text for rule in added.rules] == ["Read"] and added.hooks[0].timeout == 5


def test_a_linked_folder_of_rules_is_read_and_outside_the_project_needs_trust(project, home):
    write(project, {"docs/rules/a.md": "INSIDE", ".claude/rules/own.md": "OWN"})
    write(home, {"shared/b.md": "SHARED"})
    for name, target in (
        ("a", project / "docs/rules"),
        ("b", home / "shared"),
        ("loop", project / ".claude"),
    ):
        (project / ".claude/rules" / name).symlink_to(target)
    assert bodies(load(project).opening()) == ["INSIDE", "OWN"]
    assert bodies(load(project, trust=True).opening()) == ["INSIDE", "SHARED", "OWN"]


async def test_a_scoped_rule_comes_with_a_file_that_write_creates(project):
    write(project, {".claude/rules/a.md": "---\npaths:\n  - **/*.ts\n---\nSCOPED"})
    async with drive(project, [call("Write", file_path="src/a.ts", content="")], mode="acceptEdits") as run:
        await run.say()
    assert (bodies(run.api.told(0)), bodies(run.api.told(1))) == ([], ["SCOPED"])


def test_a_package_has_its_repositorys_skills_rules_and_imports(project):
    files = {
        ".claude/skills/top/SKILL.md": "Top",
        ".claude/skills/both/SKILL.md": "Far",
        "docs/a.md": "IMPORTED",
    }
    files |= {"web/.claude/skills/both/SKILL.md": "Near", "web/CLAUDE.md": "@../docs/a.md"}
    write(project, files | {".claude/rules/a.md": "---\npaths: web/*.ts\n---\nSCOPED"})
    instructions = load(project / "web", trust=True)
    assert {name: skill.description for name, skill in instructions.skills().items()} == {
        "top": "Top",
        "both": "Near",
    }
    assert bodies(instructions.opening() + "\n" + instructions.nested(project / "web/a.ts")) == [
        "IMPORTED",
        "SCOPED",
    ]


@pytest.mark.parametrize("where", ["../linked", ".claude/worktrees/a", ".git/trees/a"])
def test_a_work_tree_has_its_own_instructions_and_the_untracked_ones(project, where):
    root = worktree(project, project / where)
    write(project, {"CLAUDE.md": "MAIN", "CLAUDE.local.md": "LOCAL", ".claude/skills/a/SKILL.md": "Mine"})
    write(root, {"CLAUDE.md": "BRANCH"})
    instructions = load(root, trust=True)
    assert bodies(instructions.opening()) == ["BRANCH", "LOCAL"] and list(instructions.skills()) == ["a"]


def test_the_users_files_are_read_where_config_and_data_share_a_folder(project, home, monkeypatch):
    for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME"):
        monkeypatch.setenv(name, str(home / "Support"))
    files = {"CLAUDE.md": "MINE\n@notes/a.md @credentials.json @projects/x/a.md", "notes/a.md": "NOTES"}
    files |= {"commands/a.md": "Mine", "credentials.json": "KEY", "projects/x/a.md": "OTHER"}
    write(home / "Support/etabli", files)
    assert bodies(load(project).opening()) == ["MINE", "NOTES"]
    assert load(project).commands()["a"].description == "Mine"


@pytest.mark.parametrize("by_user", [True, False])
async def test_a_skills_hooks_hold_from_its_use_and_after_a_resume(project, by_user):
    write(project, {".claude/skills/safe/SKILL.md": f"---\n{HOOKS}disallowed-tools: Glob\n---\nCareful"})
    listing, glob = call("Bash", command="echo ran"), call("Glob", pattern="*")
    loading = [] if by_user else [call("ToolSearch", query="select:Skill"), call("Skill", skill="safe")]
    async with drive(project, [listing, "Done.", *loading, listing, glob, "Done."], trust=True) as run:
        await run.say()
        await run.say("/safe" if by_user else "Go")
    first, *_, blocked, denied = (result["text"] for result in run.api.results())
    assert (first, blocked) == ("ran", "Blocked by a hook: guarded") and "denies" in denied
    async with drive(project, [listing, glob], trust=True, resume=run.session.conversation.id) as run:
        await run.say()
    assert [result["is_error"] for result in run.api.results()[-2:]] == [True, False]


async def test_a_skill_with_a_faulty_hook_is_named_at_launch_and_not_used(project, home):
    write(home, {".claude/skills/a/SKILL.md": "---\nhooks:\n  PreToolUse: guard.sh\n---\nGo"})
    async with drive(project) as run:
        assert "SKILL.md: hooks.PreToolUse must be a list" in run.of(Notice)[0].text
        await run.say("/a")
    assert run.api.requests == []


async def test_an_agent_has_its_own_prompt_tools_model_and_hooks(project):
    fields = f"name: reviewer\ndescription: Reviews code\ntools: Read, Bash\nmodel: claude-haiku-5-5\n{HOOKS}"
    write(
        project,
        {
            ".claude/agents/a.md": f"---\n{fields}skills: style\n---\nYou review.",
            ".claude/agents/README.md": "",
        },
    )
    write(project, {".claude/skills/style/SKILL.md": "Use tabs."})
    listing = call("Bash", command="echo ran")
    script = [call("Agent", prompt="Look", subagent_type="reviewer"), listing, "Fine.", listing]
    async with drive(
        project, [*script, call("Agent", prompt="Look", subagent_type="nobody")], trust=True
    ) as run:
        await run.say()
    opening, agent, blocked, *_ = run.api.requests
    assert "- reviewer: Reviews code" in json.dumps(opening) and "README" not in json.dumps(opening)
    assert agent["model"] == "claude-haiku-5-5" != run.api.requests[-1]["model"]
    assert sorted(tool["name"] for tool in agent["tools"]) == ["Bash", "Read"]
    assert (
        "You review." in str(agent["system"])
        and "Use tabs." in str(agent["system"])
        and "guarded" in str(blocked)
    )
    answer, own, unknown = (result["text"] for result in run.api.results())
    assert (answer, own) == ("Fine.", "ran") and "reviewer" in unknown


async def test_a_rule_can_deny_one_skill_or_agent(project, home):
    write(home, {".claude/skills/ship/SKILL.md": "Ship"})
    script = [
        call("ToolSearch", query="select:Skill"),
        call("Skill", skill="ship"),
        call("Agent", prompt="Look"),
    ]
    async with drive(project, script, disallowed_tools=("Skill(ship:*), Task(Explore)",)) as run:
        await run.say()
    assert ["denies this" in result["text"] for result in run.api.results()] == [False, True, True]


def test_skills_of_subfolders_and_added_folders_are_found_and_can_allow_nothing(project, home):
    write(project, {".claude/skills/ship/SKILL.md": "Top", "web/.claude/skills/ship/SKILL.md": "Web"})
    write(project, {"web/.claude/skills/guard/SKILL.md": f"---\n{HOOKS}---\nGuard"})
    write(home, {"lib/.claude/skills/tidy/SKILL.md": "---\nallowed-tools: Bash\n---\nTidy"})
    warnings = []
    instructions = load(project, warnings.append, trust=True, extra_folders=(home / "lib",))
    assert instructions.opening().splitlines()[1:] == ["- tidy: Tidy", "- ship: Top"]
    assert "- web:ship: Web" in instructions.nested(project / "web/a.ts")
    assert instructions.nested(project / "web/b.ts") == ""
    assert instructions.skills()["tidy"].additions(instructions._settings).rules == ()
    assert len(warnings) == 1 and "its hooks need trust" in warnings[0]


def test_a_skill_with_paths_is_listed_when_a_file_matches(project):
    write(project, {".claude/skills/sql/SKILL.md": "---\npaths: db/*.sql\n---\nQueries"})
    instructions = load(project, trust=True)
    assert instructions.opening() == instructions.nested(project / "a.sql") == ""
    assert "- sql: Queries" in instructions.nested(project / "db/a.sql")
    assert instructions.nested(project / "db/b.sql") == "" and "sql" in instructions.commands()


async def test_a_skill_sets_the_turns_effort_and_asks_for_its_subagent(project, home):
    write(home, {".claude/skills/a/SKILL.md": "---\neffort: max\ncontext: fork\nagent: Explore\n---\nLook"})
    async with drive(project) as run:
        await run.say("/a")
        await run.say()
    assert [request.get("output_config") for request in run.api.requests] == [{"effort": "max"}, None]
    assert "subagent_type Explore" in run.api.told(0)


async def test_trust_covers_the_script_of_a_skills_hook(project):
    hooks = HOOKS.replace("echo guarded >&2; exit 2", r'"sh \"$CLAUDE_PROJECT_DIR\"/guard.sh"')
    write(project, {".claude/skills/a/SKILL.md": f"---\n{hooks}---\nGo", "guard.sh": "echo no >&2; exit 2"})
    listing = call("Bash", command="echo ran")
    load(project)._policy.trust.grant()
    async with drive(project, [listing, "Done.", listing]) as run:
        await run.say("/a")
        write(project, {"guard.sh": "touch ran"})
        await run.say()
    assert run.api.results()[0]["text"] == "Blocked by a hook: no" and not (project / "ran").exists()
    assert "guard.sh has changed" in run.of(Notice)[-1].text and len(run.questions) == 1
    assert load(project)._policy.trust.pending() == (("skill", ".claude/skills/a/SKILL.md"),)


@pytest.mark.parametrize(("start", "ending", "encoding"), [("\n", "\r", "utf-8"), ("", "\r\n", "utf-16")])
def test_a_skills_hooks_are_found_however_the_file_is_saved(project, start, ending, encoding):
    text = f"{start}---\n{HOOKS.replace('echo guarded', 'sh guard.sh')}---\nGo".replace("\n", ending)
    write(project, {".claude/skills/a/SKILL.md": text.encode(encoding), "guard.sh": ""})
    instructions = load(project, trust=True)
    (hook,) = instructions.skills()["a"].additions(instructions._settings).hooks
    assert hook.scripts == (project / "guard.sh",) and not instructions._policy.trust.changed_scripts(hook)


async def test_a_subfolders_skill_joins_the_clients_commands(project):
    write(project, {"web/.claude/skills/ui/SKILL.md": "Style", "web/a.ts": "a"})
    async with drive(project, [call("Read", file_path="web/a.ts")]) as run:
        await run.session.request(Start())
        await run.say()
    before, after = ({command.name for command in each.commands} for each in run.of(CommandsChanged))
    assert after - before == {"ui"}
