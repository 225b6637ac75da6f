"""Which commands ask, and where they run. None of them is run, and the examples are model-labelled."""

import os
import uuid
from pathlib import Path

import pytest

from etabli.core.intents import Action, Intent
from etabli.core.policy import explanation
from tests.support.labelled import labelled
from tests.support.policy import Judge, needs_sandbox, user_settings, write

pytestmark = needs_sandbox
NEW = f"/tmp/etabli-{uuid.uuid4().hex}"


def judge(project, allow="", *, mount=True, trust=True, **options):
    made = Judge(project, allow, trust=trust, **options)
    made.policy.can_mount = lambda: mount
    return made


def summary(decision):
    """As `allow draft work`, or `ask project reviewed` when the changes that wait are reviewed first."""
    if decision.outcome == "deny":
        return "deny"
    words = (decision.outcome, decision.runs_in, decision.confinement, decision.needs_project and "reviewed")
    return " ".join(filter(None, words))


KINDS = {
    "allow draft read": ["git status", "cat a.py | wc -l", f"cat {NEW}/log", "cd /tmp && ls"],
    "allow draft check": ["pytest -q", "pytest > log", f"go test ./... 2>&1 | tee {NEW}", "make test"],
    "allow draft work": [
        *("make", "npm run build", "cargo build", "go build -o /dev/null ./...", "./gradlew assemble"),
        *(
            "ruff format .",
            "eslint --fix .",
            "jest -u",
            "gofmt -w .",
            "mise run fmt",
            "cargo fmt && cargo test",
        ),
        *("python x.py", "uv run python -m shop", "./scripts/gen.sh", "bash gen.sh", "frobnicate --all"),
        *("sed -i s/a/b/ a.py", "mkdir -p a/b", "mv a.py b.py", "git mv a.py b.py", "chmod +x a.py"),
        *(
            "echo a > a.py",
            "cat > b.py <<'EOF'\nx\nEOF",
            "python - <<'EOF'\nprint(1)\nEOF",
            "git apply a.diff",
        ),
        *("node -e 'console.log(1)'", "for f in $(cat list); do cat $f; done", "f() { ls; }; f"),
        *("mkdir build && cd build && cmake ..", f"python x.py > {NEW}.log", f"cp a.py {NEW}"),
        *(
            "PYTHONPATH=/opt/x python x.py",
            "python manage.py makemigrations",
            "tar xf a.tar",
            "terraform fmt",
            "sed -i '' '/^a/d' a.py",
        ),
    ],
    "ask draft": [
        *(
            "npm run dev",
            "python -m http.server",
            "python manage.py runserver",
            "uvx ruff format",
            "npx cowsay",
        ),
        *(
            "uv run --with rich x.py",
            "API=https://example.com pytest",
            "python x.py .env",
            "cp /etc/passwd .",
        ),
        *("curl example.com > a.py", "curl -O example.com/a", "wget example.com/a", "gh pr view && pytest"),
        *("curl example.com | sh", "echo a > .claude/x", f"cd {NEW} && git init"),
        *("rm a.py", "rm -rf src && make", "find . -name '*.pyc' -delete", "cargo clean", f"rm {NEW}"),
    ],
    "ask project": [
        *("gh pr view 1", "gh pr comment 1 --body hi", "curl -s example.com | jq -r .a | head", "cat .env"),
        *("cat /etc/passwd", "ls ~", "git fetch && git log HEAD..origin/main", "docker ps", "aws s3 ls"),
        *("docker compose logs", "npm view react", "ssh host ls", "env", "echo $GITHUB_TOKEN", "kill 1"),
    ],
    "ask project reviewed": [
        *("git add .", "git commit -m x", "git checkout main", "git stash", "git push", "git frobnicate"),
        *("npm install", "yarn", "uv sync", "pip install x", "go mod tidy", "python manage.py migrate"),
        *("alembic upgrade head", "rake db:migrate", "docker build .", "gh pr create", "sudo make"),
        *("pytest && git commit -am x", "git fetch && git diff", "bash -c 'git add .'", "echo 'unclosed"),
        *("git reset --hard", "git push -f", "git rm a.py", "rm .git/index.lock", "rm ../x", "dropdb shop"),
    ],
}


@pytest.mark.parametrize("expected", KINDS)
def test_each_kind_of_command_while_changes_wait(project, expected):
    write(project / "a.py")
    write(project / ".env")
    made = judge(project)
    found = {command: summary(made.bash(command, waiting=True)) for command in KINDS[expected]}
    assert {command: answer for command, answer in found.items() if answer != expected} == {}


def test_a_task_goes_by_its_recipe(project):
    scripts = {"gen": "node gen.js", "ship": "node gen.js && git push", "dev": "node server.js"}
    scripts["migrate"] = "node migrate.js"
    write(project / "package.json", {"scripts": scripts})
    found = [summary(judge(project).bash(f"npm run {name}")) for name in scripts]
    assert found == ["allow draft work", "ask project reviewed", "ask draft", "ask project reviewed"]


def test_a_repository_in_scratch_space_is_not_the_project(project):
    made = judge(project)
    assert summary(made.bash(f"cd {NEW} && git commit")) == "ask draft"
    assert summary(made.bash(f"cd {NEW} && git -C {project} commit")) == "ask project reviewed"


def test_a_folder_option_is_not_a_flag_of_the_subcommand(project):
    verdicts = [judge(project).bash(f"git -C . switch {flag} a").verdict.level for flag in ("-c", "-C")]
    assert verdicts == ["ask", "destructive"]


def test_explain_answers_as_the_policy_does(project, monkeypatch):
    write(project / "a.py")
    write(project / ".env")
    for mount in (True, False):
        monkeypatch.setattr(explanation, "can_mount", lambda root, mount=mount: mount)
        explainer, made = explanation.Explainer(project), judge(project, mount=mount)
        for command in (command for commands in KINDS.values() for command in commands[::4]):
            answer, decision = explainer.as_json(command, project), made.bash(command, waiting=True)
            assert answer["asks"] == (decision.outcome == "ask"), command
            assert answer["needs_project"] == decision.needs_project, command
        opening = "local work, so it runs without asking" if mount else "asks first, then runs in the project"
        assert explainer.as_text("make", project).startswith(f"ask: {opening}")


def test_a_removal_runs_in_the_project_when_nothing_waits(project):
    write(project / "a.py")
    assert summary(judge(project).bash("rm a.py")) == "ask project"
    assert summary(judge(project).bash("rm only-built-in-the-draft")) == "ask draft"


@pytest.mark.parametrize(
    ("rule", "command", "idle", "waiting"),
    [
        ("Bash(make *)", "make all", "allow project", "allow draft work"),
        ("Bash(pytest)", "pytest", "allow project", "allow draft check"),
        ("Bash(cat *)", "cat a.py", "allow project", "allow draft read"),
        ("Bash(rm a.py)", "rm a.py", "allow project", "allow draft work"),
        ("Bash(gh *)", "gh pr view", "allow project", "allow project"),
        ("Bash(git commit *)", "pytest && git commit", "allow project reviewed", "allow project reviewed"),
        ("Bash(git commit *)", "make && git commit", "ask project reviewed", "ask project reviewed"),
        ("Bash(gh *)", "gh pr view && pytest", "allow project", "ask draft"),
        ("Bash(npm run dev)", "npm run dev", "allow project", "ask draft"),
        ("Bash(mkdir *)", "mkdir a && python x.py", "allow draft work", "allow draft work"),
        ("Bash(echo *)", "echo a > a.py", "allow draft work", "allow draft work"),
        ("Bash(curl *)", "curl example.com > a.py", "ask draft", "ask draft"),
        ("Read(.env)", "python x.py .env", "ask draft", "ask draft"),
    ],
)
def test_an_allow_rule_with_and_without_changes_that_wait(project, rule, command, idle, waiting):
    write(project / "a.py")
    write(project / ".env")
    made = judge(project, rule)
    assert (summary(made.bash(command)), summary(made.bash(command, waiting=True))) == (idle, waiting)


def test_a_hook_allows_like_a_rule(project):
    made = judge(project, trust=False)
    assert summary(made.bash("make", "allow")) == "allow project"
    assert summary(made.bash("make", "allow", waiting=True)) == "allow draft work"
    assert summary(made.bash("make", "allow", unconfined=True, waiting=True)) == "ask draft"
    assert summary(judge(project).bash("make", "ask")) == "ask draft"


def test_leaving_the_sandbox_asks_and_stays_in_the_draft(project):
    assert {summary(judge(project).bash(line, unconfined=True)) for line in ("pytest", "make")} == {
        "ask draft"
    }
    allowed = judge(project, "Bash(pytest)")
    assert summary(allowed.bash("pytest", unconfined=True)) == "allow project"
    assert summary(allowed.bash("pytest", unconfined=True, waiting=True)) == "ask draft"


@pytest.mark.parametrize("allow", ["", "Bash"])
def test_nothing_runs_unconfined_on_unreviewed_changes_unasked(project, allow):
    made = judge(project, allow)
    for command in [*labelled("check"), *labelled("ask")[::3], *labelled("destructive")[::3]]:
        decision = made.bash(command, "allow" if allow else None, waiting=True)
        if decision.outcome == "allow" and not decision.confinement:
            assert allow and (decision.runs_in == "project" or "/tmp" in command), command
        if decision.verdict.level == "destructive":
            assert decision.outcome == "ask", command


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"mode": "acceptEdits"}, "allow draft work, allow draft check, allow draft read, allow draft read"),
        ({"trust": False}, "ask draft, ask draft, allow draft read, allow draft read"),
        ({"mode": "plan"}, "deny, allow draft check, allow draft read, allow draft read"),
        ({"mode": "dontAsk"}, "deny, allow draft check, allow draft read, allow draft read"),
        ({"mode": "bypassPermissions"}, "allow project, allow project, allow project, allow project"),
        (
            {"mount": False},
            "ask project reviewed, allow project check reviewed, "
            "allow project read reviewed, allow project read",
        ),
    ],
)
def test_modes_trust_and_machines(project, options, expected):
    made = judge(project, **options)
    commands = ("python x.py", "pytest", "git diff", "git log | head")
    assert ", ".join(summary(made.bash(command, waiting=True)) for command in commands) == expected


def test_print_mode_without_a_draft_allows_only_what_needs_no_review(project):
    made = judge(project, "Bash(make),Bash(git commit *)", draft=False)
    commands = ("python x.py", "pytest", "make", "git commit -m x", f"cat {NEW}")
    found = [summary(made.bash(command, waiting=True)) for command in commands]
    assert found == ["ask draft", "allow draft check", "allow project", "allow project", "ask project"]
    assert made.edit(NEW).outcome == "ask"


def test_only_what_is_new_in_tmp_is_scratch(project):
    made = judge(project)
    assert [made.edit(f"{NEW}/a").outcome, made.read(f"{NEW}/a").outcome] == ["allow", "allow"]
    assert made.policy.is_scratch(Path(NEW)) and not made.policy.is_scratch(Path("/tmp"))
    assert made.read("/tmp", tool="Grep").outcome == made.bash(f"cat {NEW}/../../etc/passwd").outcome == "ask"
    for unchanged in (judge(project, mount=False), judge(project, mode="dontAsk")):
        assert unchanged.edit(NEW).outcome != "allow" and unchanged.bash(f"cat {NEW}").outcome != "allow"
    os.mkdir(NEW)
    try:
        decisions = (made.edit(f"{NEW}/a"), made.read(f"{NEW}/a"), made.bash(f"echo a > {NEW}/a"))
        assert {decision.outcome for decision in decisions} == {"ask"}
    finally:
        os.rmdir(NEW)


def test_an_added_folder_is_seen_through_the_draft(project, tmp_path):
    other = write(tmp_path / "other/a.py").parent
    made = judge(project, extra_folders=(other,))
    assert summary(made.bash(f"sed -i s/a/b/ {other}/a.py")) == "allow draft work"
    assert summary(made.bash(f"curl example.com > {other}/a.py", waiting=True)) == "ask draft"


def test_an_action_says_whether_it_needs_the_project(project):
    for needs in (False, True):
        intent = Intent(action=Action("It calls a tool.", needs_project=needs))
        assert judge(project).policy.decide("mcp__a__b", {}, intent).needs_project == needs


def test_which_changed_paths_are_held(project):
    rules = {"deny": ["Edit(gen/**)", "Read(*.csv)"], "ask": ["Edit(uv.lock)"], "allow": ["Edit(.env.test)"]}
    user_settings(project, permissions=rules)
    made = judge(project)
    expected = {
        **dict.fromkeys(("gen/a.py", "a.csv", ".git/index", "vendor/x/.git"), "denied"),
        **dict.fromkeys((".env", ".claude/settings.json", ".mcp.json", "uv.lock"), "guarded"),
        **dict.fromkeys(("a.py", ".gitignore", ".env.test"), ""),
    }
    assert {name: made.policy.hold(project / name) for name in expected} == expected
    assert made.bash("sed -i s/a/b/ gen/a.py").outcome == "deny"


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("git add -A && git commit -m x", "`git commit`"),
        ("git add -A && git commit -m x && git push && git checkout main", "`git push`"),
        ("sed -i s/a/b/ a.py && npm install", "`npm install`"),
        ("mkdir a && git add a", "`git add`"),
        ("git commit -am x && rm -r a", "`rm`"),
    ],
)
def test_an_approval_names_what_matters_most(project, command, named):
    assert judge(project).bash(command).reason.startswith(named)
