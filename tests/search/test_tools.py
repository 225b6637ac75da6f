"""Glob and Grep, on the real ripgrep and the real policy."""

import asyncio
import codecs
import json
import os
import sys

import psutil
import pytest

from etabli.core.base import EtabliError
from etabli.core.protocol.events import FilesFound, Found
from etabli.core.tools.glob import Glob
from etabli.core.tools.support import ripgrep
from tests.support.driver import drive, until
from tests.support.fake_api import call


@pytest.mark.parametrize(
    ("pattern", "found"),
    [
        ("*.py", "a.py src/b.py src/deep/c.py"),
        ("./*.py", "a.py"),
        ("src/*.py", "src/b.py"),
        ("src/**", "src/b.py src/deep/c.py src/e.ts"),
        ("src/", "src/b.py src/deep/c.py src/e.ts"),
        ("**/deep/c.py", "src/deep/c.py"),
        ("*/*.{py,ts}", "src/b.py src/e.ts"),
        ("{src/deep/*,a.p?}", "a.py src/deep/c.py"),
        ("[!a-b].py", "src/deep/c.py"),
        ("app/[id]/*.tsx", "app/[id]/page.tsx"),
        (".github/**/*.yml", ".github/workflows/ci.yml"),
        ("ROOT/src/*.ts", "src/e.ts"),
        ("src/../a.py", "a.py"),
    ],
)
async def test_glob_patterns(search, pattern, found):
    names = "a.py src/b.py src/deep/c.py src/e.ts app/[id]/page.tsx .github/workflows/ci.yml"
    search.files(dict.fromkeys(names.split(), ""))
    assert (await search.glob(pattern.replace("ROOT", str(search.root)))).split() == found.split()


async def test_a_glob_never_overrides_ignore_rules_or_lists_git_data(search):
    search.files({".gitignore": "*.log\nbuild/\n", "a.log": "word", "build/out.txt": "word", "b": ""})
    assert await search.glob("**/*") == ".gitignore\nb"
    assert await search.glob("*", include_ignored=True) == ".gitignore\na.log\nb\nbuild/out.txt"
    assert "Skipped 1 ignored file that would match (a.log); set include_ignored" in await search.glob(
        "*.log"
    )
    assert "Skipped 2 ignored files" in await search.grep("word", glob="*")
    assert await search.grep("word", path="build") == "build/out.txt:1:word"
    assert "No matches" in await search.grep("refs/heads", include_ignored=True)
    with pytest.raises(EtabliError, match="git's own data"):
        await search.glob(".git/*")


async def test_a_pattern_that_leaves_the_project_is_a_read_outside_it(search):
    assert (await Glob(search.context).intent({"pattern": "../*"})).reads == (search.root.parent,)


async def test_a_pattern_is_never_an_option_and_the_users_config_is_ignored(search, monkeypatch):
    search.files({"-a": "git push --force\np->size\n", "config": "--invert-match"})
    monkeypatch.setenv("RIPGREP_CONFIG_PATH", str(search.root / "config"))
    assert await search.grep("--force", path="-a") == "-a:1:git push --force"
    assert await search.grep("->size") == "-a:2:p->size"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"pattern": "foo("}, "unclosed group"),
        ({"pattern": "a", "type": "nonsense"}, "unrecognized file type"),
        ({"pattern": "a", "path": "missing"}, "missing does not exist"),
        ({"pattern": "a", "path": "pipe"}, "neither a file nor a folder"),
        ({"pattern": "a", "path": "binary"}, "binary file"),
        ({"pattern": "a", "glob": "{a"}, "not a valid glob"),
        ({"pattern": "a\0"}, "NUL"),
        ({"pattern": r"a\nb"}, "multiline"),
    ],
)
async def test_bad_requests_name_their_cause(search, arguments, cause):
    search.files({"binary": b"a\0"})
    os.mkfifo(search.root / "pipe")
    with pytest.raises(EtabliError, match=cause):
        await search.grep(**arguments)


async def test_modes_context_and_what_the_files_pane_is_told(search):
    search.files({"a.py": "one\nHit\ntwo\n\n\nhit hit\n", "b.js": "hit\n"})
    assert await search.grep("hit", "files_with_matches", **{"-i": True}) == "a.py\nb.js"
    assert search.events == [
        FilesFound((Found(search.root / "a.py", 2, (2, 6)), Found(search.root / "b.js", 1, (1,))))
    ]
    assert await search.grep("(?i)hit", "count", type="py") == "a.py:2"
    assert await search.grep("hit", glob="!*.py", **{"-n": False}) == "b.js:hit"
    assert await search.grep("hit", "count", glob="*.js, *.py") == "a.py:1\nb.js:1"
    assert (
        await search.grep(".it", glob="*.py", **{"-B": 1})
        == "a.py-1-one\na.py:2:Hit\n--\na.py-5-\na.py:6:hit hit"
    )


async def test_cut_results_say_so_and_can_be_paged(search):
    search.files({f"{number:03}": "x\nx\n" for number in range(210)})
    assert await search.grep("x", head_limit=2, offset=3) == (
        "001:2:x\n002:1:x\n"
        "(Results are cut. Matching lines: 420 in 210 files. Go on with offset=5, or narrow the search.)"
    )
    assert "past the last result" in await search.grep("x", offset=999)
    assert "Only the first 200 of 210 files" in await search.glob("*")


async def test_a_broad_search_pages_to_its_end_and_only_counts_give_the_total(search):
    search.files({f"{number:03}": "x" for number in range(300)} | {"private/a": "x"})
    assert "at least 250 in 250 files. Go on with offset=200" in await search.grep("x", "files_with_matches")
    assert (await search.grep("x", "files_with_matches", offset=200)).split() == [*map(str, range(200, 300))]
    assert "lines: 300 in 300 files" in await search.grep("x", "count")


async def test_a_match_in_a_huge_line_shows_a_window(search):
    search.files({"min.js": "é" * 1_000_000 + "needle" + "b" * 1_000_000})
    found = await search.grep("needle")
    assert "éneedleb" in found and len(found) < 500


async def test_a_flood_is_stopped_and_called_partial(search):
    search.files({"flood": "e\n" * 1_500_000})
    assert "results are partial" in await search.grep("e")


async def test_a_flood_is_counted_in_full(search):
    search.files({"flood": "e\r\n" * 1_500_000, "odd\n1": "e", ".env": "e"})
    assert await search.grep("e", "count") == "flood:1500000\n'odd\\n1':1"
    assert await search.grep("e", "files_with_matches", path="flood") == "flood"


async def test_cancelling_ends_ripgrep(search):
    os.mkfifo(search.root / "endless")

    def running():
        return [child for child in psutil.Process().children() if child.name() == "rg"]

    task = asyncio.create_task(ripgrep.run(search.root, ["x", "endless"]))
    await until(running)
    task.cancel()
    await asyncio.wait([task])
    assert not running()


async def test_secrets_and_denied_files_give_nothing_away(search):
    search.files({".env": "TOKEN=hunter2", "private/a": "TOKEN=hunter2", "a.py": "TOKEN"})
    assert await search.grep("TOKEN") == "a.py:1:TOKEN"
    assert await search.grep("hunter2", "count") == await search.grep("hunter3", "count")


TEXT = "Le résumé de l'été\nprix = déjà payé\nfin de la journée\n"


@pytest.mark.parametrize(
    "data",
    [
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.encode("utf-8-sig"),
        TEXT.replace("\n", "\r\n").encode("utf-16"),
        codecs.BOM_UTF16_BE + TEXT.encode("utf-16-be"),
        TEXT.encode("cp1252"),
    ],
    ids=["CRLF", "BOM", "UTF-16", "UTF-16BE", "Windows-1252"],
)
async def test_encodings_and_line_endings_search_like_clean_files(search, data):
    search.files({"a": data})
    for pattern in ("prix", "déjà", "^prix.*payé$", "prix.*pay"):
        assert await search.grep(pattern) == "a:2:prix = déjà payé"
    assert await search.grep("^Le", path="a") == "a:1:Le résumé de l'été"
    assert await search.grep(r"payé\nfin", "count", multiline=True) == "a:2"


async def test_lines_that_end_in_cr_are_numbered_as_read_numbers_them(search):
    search.files({"a": TEXT.replace("\n", "\r")})
    assert await search.grep("^prix|^fin") == "a:2:prix = déjà payé\na:3:fin de la journée"


async def test_odd_names_stay_on_one_line_of_valid_text(search):
    names = ["a b:1:é", "new\n\nline", *([os.fsdecode(b"\xff")] if sys.platform == "linux" else [])]
    search.files(dict.fromkeys(names, "x"))
    for text in (await search.grep("x", "files_with_matches"), await search.glob("*")):
        assert text.encode().splitlines()[:2] == ["a b:1:é".encode(), rb"'new\n\nline'"]
    assert [found.path.name for found in search.events[0].files] == names


async def test_the_model_can_search_and_the_definitions_are_short(project):
    (project / "a.py").write_text("x = 1\n")
    async with drive(project, [[call("Grep", pattern="x ="), call("Glob", pattern="*.py")], "Done."]) as run:
        await run.say()
    assert [result["content"] for result in run.api.blocks("tool_result")] == ["a.py", "a.py"]
    sizes = {tool["name"]: len(json.dumps(tool)) for tool in run.api.requests[0]["tools"]}
    assert sizes["Grep"] <= 1300 and sizes["Glob"] <= 600


async def test_an_accented_letter_matches_in_either_unicode_form(search):
    search.files({"a": "caf\u00e9s\n", "b": "cafe\u0301s\n", "c": "cafes\n"})
    assert await search.grep("caf\u00e9+s", "files_with_matches") == "a\nb"
