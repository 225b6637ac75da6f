"""Glob and Grep see through the draft exactly what they see once it has landed."""

import os
import random
from pathlib import Path

import pytest

from etabli.core.base import EtabliError
from etabli.core.shell.sandbox import systems
from etabli.core.tools.read import Read
from etabli.core.tools.support.folder_view import list_files
from etabli.core.workspace.workspace import Workspace
from tests.drafts.support import Bench
from tests.search.support import Searcher
from tests.support.git import git

NAMES = [
    f"{folder}{name}"
    for folder in ("", "src/", "src/gen/", "src-old/", "build/", "new/deep/", "private/")
    for name in ("a.py", "b.log", "é x.txt", ".env")
]
RULES = [
    "*.log",
    "!b.log",
    "build/",
    "/a.py",
    "gen",
    "src/*.txt",
    "**/deep/**",
    "!src/gen/",
    "# a.py",
    "*.p[xy] ",
]
RULE_FILES = [".gitignore", "src/.gitignore", ".ignore"]
CONTENTS = [
    b"one\nword\n",
    b"word word\r\nword\r\n",
    b"nothing\n",
    b"word\0",
    b"word d\xe9j\xe0 vu, caf\xe9\n",
]


def random_files(chance, most):
    files = {name: chance.choice(CONTENTS) for name in chance.sample(NAMES, most)}
    for name in chance.sample(RULE_FILES, chance.randrange(3)):
        files[name] = "\n".join(chance.sample(RULES, chance.randrange(4))).encode()
    return files


async def answers(search):
    return [
        await search.glob("**/*"),
        await search.glob("*.log", include_ignored=True),
        await search.glob("src/**/*.{py,log}"),
        await search.glob("new/**"),
        await search.grep("word"),
        await search.grep("word", "count", type="py", offset=1),
        await search.grep("déjà", path="src"),
    ]


@pytest.mark.parametrize("seed", range(12))
async def test_a_search_through_the_draft_equals_one_of_the_changed_folder(search, seed):
    chance = random.Random(seed)
    before = random_files(chance, 14) | {"src/keep": b""}
    changes = random_files(chance, 8) | dict.fromkeys(chance.sample(sorted(before.keys() - {"src/keep"}), 4))
    search.files(before)
    search.draft(changes)
    through_the_draft = await answers(search)
    search.workspace.open("empty")
    search.files(changes)
    assert through_the_draft == await answers(search)


async def test_a_file_or_folder_of_the_draft_can_be_named(search):
    search.files({"old/gone.py": "word\n", "cart.py": "old\n"})
    search.draft({"shop/taxes.py": b"word\n", "old/gone.py": None, "cart.py": b"new\n"})
    assert await search.grep("word", path="shop/taxes.py") == "shop/taxes.py:1:word"
    assert await search.grep("word", path="shop") == "shop/taxes.py:1:word"
    assert await search.grep("new|old", path="cart.py") == "cart.py:1:new"
    with pytest.raises(EtabliError, match="does not exist"):
        await search.grep("word", path="old/gone.py")
    with pytest.raises(EtabliError, match="unclosed group"):
        await search.grep("(", path="shop")
    for name, told in {
        "shp/taxes.py": "mean 'shop/taxes.py'",
        "shop/taxe.py": "mean",
        "old/gon.py": "Use Glob",
    }.items():
        with pytest.raises(EtabliError, match=told):
            Read(search.context).read(search.root / name)


def test_the_list_of_files_is_the_drafts(search):
    search.files({"a": "", "b": "", ".gitignore": "*.log"})
    search.draft({"a": None, "c/d": b"", "e.log": b""})
    assert list_files(search.workspace) == [".gitignore", "b", "c/d"]


async def test_an_added_folder_is_seen_through_the_draft(search, tmp_path):
    other = tmp_path.resolve() / "other"
    other.mkdir()
    (other / ".gitignore").write_text("*.log")
    (other / "a.txt").write_text("old")
    search.draft({other / "a.txt": b"new", other / "b.txt": b"new", other / "c.log": b"new"})
    assert await search.glob("*.{txt,log}", path=str(other)) == f"{other}/a.txt\n{other}/b.txt"


async def test_the_scratch_folder_is_searched_as_tmp(project):
    name = Path(os.path.realpath("/tmp"), f"etabli-{os.urandom(6).hex()}")
    search = Searcher(project, Workspace(project, is_scratch=lambda path: path.is_relative_to(name)))
    (search.workspace.scratch / name.name).mkdir()
    (search.workspace.scratch / name.name / "out.log").write_text("word\n")
    assert await search.glob("*.log", path=str(name)) == f"{name}/out.log"
    assert await search.glob(f"/tmp/{name.name[:-1]}?/*.log") == f"{name}/out.log"
    assert await search.grep("word", path=f"{name}/out.log") == f"{name}/out.log:1:word"


@pytest.mark.parametrize("place", [None, "../linked", ".claude/worktrees/one"])
@pytest.mark.parametrize("start", [".", "web"])
async def test_only_the_repositorys_own_rules_count(project, place, start):
    (project.parent / ".gitignore").write_text("*\n")
    files = {".gitignore": "/web/dist/\n/a.js\n*.log\n.claude/\n", "web/a.js": "word"}
    Searcher(project).files(files)
    git(project, "add", ".")
    git(project, "commit", "-m", "Start")
    (project / ".git/info").mkdir(exist_ok=True)
    (project / ".git/info/exclude").write_text("/web/mine.js\n")
    top = project
    if place:
        git(project, "worktree", "add", place)
        top = (project / place).resolve()
    search = Searcher(top / start)
    ignored = ["dist/b.js", "c.log", "mine.js"]
    search.files({top / "web" / name: "word" for name in ignored})
    web = "web/" * (start == ".")
    assert await search.grep("word", "files_with_matches") == f"{web}a.js"
    search.draft({top / "web" / name: b"word." for name in (*ignored, "a.js", "new.js")})
    assert await search.glob("*.{js,log}") == f"{web}a.js\n{web}new.js"


async def test_rules_outside_any_repository_do_not_reach_into_those_below(tmp_path_factory):
    top = tmp_path_factory.mktemp("plain")
    search = Searcher(top)
    names = ["a.log", "a.txt", "deps/c/a.txt", "one/a.log", "one/a.tmp", "org/t w[o]/a.log"]
    search.files(dict.fromkeys(names, "word\nword\n"))
    search.files({".gitignore": "*.log\n/deps\n/one\n", "one/.gitignore": "*.tmp\n"})
    for name in ("deps/c", "one", "org/t w[o]"):
        git(top / name, "init")
    seen = ["a.txt", "one/a.log", "org/t w[o]/a.log"]
    assert (await search.grep("word", "files_with_matches")).splitlines() == seen
    assert (await search.grep("word", "count")).splitlines() == [f"{name}:2" for name in seen]
    assert (await search.grep("word", "content")).splitlines() == [
        f"{name}:{n}:word" for name in seen for n in (1, 2)
    ]
    search.draft({top / name: b"word" for name in ("b.log", "one/b.log", "one/b.tmp")})
    assert (await search.glob("?.*")).splitlines() == sorted([*seen, "one/b.log"])


@pytest.mark.skipif(not systems.works(), reason="needs the sandbox")
async def test_what_a_command_moved_deleted_and_built(search):
    search.files({".gitignore": "/out*/\n", "old/a": "word\n", "gone/b": "word\n"})
    bench = Bench(search.root)
    bench.run("mv old new; rm -r gone; mkdir gone 'out [1]'; echo word > 'out [1]/c'; ln -s new/a link")
    search = Searcher(search.root, bench.workspace)
    assert await search.grep("word") == "new/a:1:word"
    assert await search.grep("word", include_ignored=True) == "new/a:1:word\nout [1]/c:1:word"
    assert await search.grep("word", path="out [1]") == "out [1]/c:1:word"
    assert await search.grep("word", path="link") == "new/a:1:word"
    assert "Skipped 1 ignored file" in await search.glob("c")
