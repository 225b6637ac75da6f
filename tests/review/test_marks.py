"""Marks, amendments and comments on a draft, and what applying them does."""

import random

import pytest

from etabli.core.base import EtabliError
from etabli.core.changes.hunks import apply
from etabli.core.protocol.review import (
    AmendFile,
    AmendHunk,
    AskAbout,
    BringBack,
    MarkHunks,
    Place,
    ReadProposed,
    SetComment,
    SplitHunk,
    TakeBack,
)
from tests.review.support import lines, reviewing, write
from tests.support.git import commit, git

THREE = lines(_5="five", _20="twenty", _35="thirty-five")


async def test_accepted_hunks_land_rejected_ones_go_and_undecided_ones_stay(project):
    write(project, {"a": lines()})
    async with reviewing(project) as user:
        await user.propose({"a": THREE})
        await user.press("yn")
        assert (project / "a").read_text() == lines()
        assert (await user.apply()).summary == "Landed 1 file, rejected 1 hunk."
        assert (project / "a").read_text() == lines(_5="five")
        assert user.sees("a") == lines(_5="five", _35="thirty-five")
        assert (user.cursor.total, user.state.marks, user.state.revised) == (1, {}, ())
        told = user.session.reminders.take_queued()
        assert "a (1 of 3 hunks)" in told
        assert "rejected this change, at a:20.\n-line 20\n+twenty" in told
        await user.do(BringBack())
        assert user.sees("a") == THREE


async def test_any_marks_give_exactly_those_bytes(project):
    chance = random.Random(14)
    words = [b"a\n", b"b\r\n", b"\n", b"caf\xe9\n", b"}\n", *(b"line %d\n" % n for n in range(6))]

    def mutated(old):
        new = list(old)
        for _ in range(chance.randint(1, 6)):
            at = chance.randint(0, len(new))
            new[at : at + chance.randint(0, 2)] = chance.choices(words, k=chance.randint(0, 3))
        return new

    def joined(parts):
        return b"".join(parts).removesuffix(b"\n" * chance.randint(0, 1))

    olds = {f"f{n}": chance.choices(words, k=chance.randint(0, 60)) for n in range(150)}
    write(project, {name: joined(old) for name, old in olds.items()})
    async with reviewing(project) as user:
        await user.propose({name: joined(mutated(old)) for name, old in olds.items()})
        for key in chance.sample([hunk.keys[0] for file in user.state.files for hunk in file.hunks], 60) * 2:
            try:
                await user.do(SplitHunk(key))
            except EtabliError:  # down to one line
                continue
        expected = {}
        for file in user.state.files:
            marks = [chance.choice([True, False, None]) for _ in file.hunks]
            for hunk, mark in zip(file.hunks, marks, strict=True):
                if mark is not None:
                    await user.session.request(MarkHunks(hunk.keys, mark))
            expected[file.name] = [
                b"".join(
                    apply(
                        file.old,
                        [r for h, m in zip(file.hunks, marks, strict=True) if m in kept for r in h.runs],
                    )
                )
                for kept in ([True], [True, None])
            ]
        assert len(expected) > 130
        assert not (await user.apply()).failures
        load = user.session.workspace.load
        assert {name: [(project / name).read_bytes(), load(project / name)] for name in expected} == expected


async def test_marks_comments_and_amendments_come_back_with_the_conversation(project):
    write(project, {"a": lines()})
    async with reviewing(project, ["Hello."]) as user:
        await user.run.say()
        await user.propose({"a": THREE})
        await user.press("n")
        await user.do(SetComment(Place("a", user.cursor.step.keys[0]), "Why?"))
        await user.do(AmendHunk(user.state.files[0].hunks[2].keys[0], "35"))
        await user.load()
        before, conversation = user.state, user.session.conversation.id
        user.session.workspace.close()
    async with reviewing(project, resume=conversation) as user:
        await user.load()
        assert (user.state.files, user.state.marks, user.state.comments) == (
            before.files,
            before.marks,
            before.comments,
        )
        assert user.state.files[0].hunks[2].amended


async def test_after_a_revision_only_what_is_new_is_undecided(project):
    write(project, {"a": lines()})
    async with reviewing(project) as user:
        await user.propose({"a": THREE})
        await user.press("A")
        await user.propose({"a": "top\n" + lines(_5="five", _7="seven", _20="20", _35="thirty-five")})
        undecided = [hunk for hunk in user.state.files[0].hunks if hunk.keys[0] not in user.state.marks]
        assert [hunk.runs[0].lines for hunk in undecided] == [(b"top\n",), (b"seven\n",), (b"20\n",)]
        assert set(user.state.revised) == {key for hunk in undecided for key in hunk.keys}
        await user.apply()
        assert (project / "a").read_text() == lines(_5="five", _35="thirty-five")


async def test_a_mark_never_passes_to_an_identical_hunk(project):
    block = lines(10)
    changed = lines(10, _5="five")
    write(project, {"a": block * 3})
    async with reviewing(project) as user:
        await user.propose({"a": block + changed + block})
        await user.press("y")
        await user.propose({"a": changed * 3})
        await user.apply()
        assert (project / "a").read_text() == block + changed + block
        assert user.state.marks == {}


async def test_a_hunk_that_changed_after_it_was_shown_does_not_land(project):
    write(project, {"a": lines()})
    async with reviewing(project) as user:
        await user.propose({"a": lines(_5="five")})
        await user.press("y")
        user.session.workspace.draft.put({project / "a": None})
        await user.apply()
        assert (project / "a").read_text() == lines()


async def test_the_users_save_keeps_the_marks_and_an_overlap_is_held(project):
    write(project, {"a": lines(), "b": lines()})
    async with reviewing(project) as user:
        await user.propose({"a": THREE, "b": lines(_5="theirs")})
        await user.press("y")
        write(project, {"a": "mine\n" + lines(), "b": lines(_5="mine")})
        await user.load()
        assert len(user.state.marks) == 1
        assert (user.state.files[1].hold, user.state.files[1].hunks[0].overlap) == ("overlap", True)
        await user.press("A")
        await user.apply()
        assert [(project / name).read_text() for name in "ab"] == ["mine\n" + THREE, lines(_5="mine")]
        await user.press("y")
        await user.apply()
        assert (project / "b").read_text() == lines(_5="theirs")


async def test_all_passes_over_guarded_paths_and_denied_ones_never_land(project):
    async with reviewing(project) as user:
        user.session.workspace.draft.guard = lambda path: {"g": "guarded", "d": "denied"}.get(path.name, "")
        await user.propose({"a": "a\n", "d": "d\n", "g": "g\n"})
        await user.press("A")
        await user.apply()
        assert (user.titles, user.cursor.mark_step(True)) == (["d", "g"], ())
        await user.session.request(MarkHunks(user.cursor.step.keys, True))  # as a faulty client might
        await user.press("jy")
        await user.apply()
        assert [(project / name).exists() for name in "adg"] == [True, False, True]


async def test_a_rename_in_forty_files_with_three_real_changes_takes_four_marks(project):
    def module(n, name, **changed):
        return f"from shop import {name}\n" + lines(20, **changed) + f"total_{n} = {name}(cart, {n})\n"

    write(project, {f"m{n:02}.py": module(n, "calc") for n in range(40)} | {"uv.lock": lines()})
    new = {f"m{n:02}.py": module(n, "compute_total") for n in range(40)}
    new["m03.py"] = module(3, "compute_total", _10="first real change")
    new["m17.py"] = module(17, "compute_total").replace("(cart, 17)", "(cart, 17) * 2")
    new["m30.py"] = module(30, "compute_total", _1="third real change")
    async with reviewing(project) as user:
        await user.propose(new | {"uv.lock": THREE})
        assert user.titles == ["40 files, same edit", "m03.py", "m17.py", "m30.py", "uv.lock"]
        assert (user.state.repeats, user.cursor.items[-1].folded) == (("calc → compute_total",), True)
        user.cursor.toggle_fold()
        assert len(user.cursor.item.steps) == 78
        user.cursor.toggle_fold()
        await user.press("yyyyn")
        assert user.cursor.done
        await user.apply()
        assert {name: (project / name).read_text() for name in new} == new


@pytest.mark.parametrize(
    ("keys", "in_project", "seen"),
    [
        ("yy", {"new": THREE[:80]}, {"new": THREE[:80]}),
        ("yn", {"new": lines()[:82]}, {"new": lines()[:82]}),
        ("ny", {"old": THREE[:80]}, {"old": THREE[:80]}),
        ("y", {"new": lines()[:82]}, {"new": THREE[:80]}),
        ("jy", {"old": THREE[:80]}, {"new": THREE[:80]}),
    ],
)
async def test_a_rename_is_decided_apart_from_its_edits(project, keys, in_project, seen):
    write(project, {"old": lines()[:82]})
    async with reviewing(project) as user:
        await user.propose({"old": None, "new": THREE[:80]})
        assert (user.titles, user.cursor.step.hunk.about) == (["new"], "renamed from old")
        await user.press(keys)
        assert not (await user.apply()).failures
        assert {path.name: path.read_text() for path in project.iterdir() if path.is_file()} == in_project
        assert {name: text for name in ("old", "new") if (text := user.sees(name))} == seen


async def test_a_qualified_name_is_a_repeated_edit_and_a_negation_is_not(project):
    write(
        project,
        {f"{kind}{n}": f"x{n} = calc{'' if kind == 'q' else n}()\n" for kind in "nq" for n in range(3)},
    )
    new = {f"q{n}": f"x{n} = tax.calc()\n" for n in range(3)}
    async with reviewing(project) as user:
        await user.propose(new | {f"n{n}": f"x{n} = not calc{n}()\n" for n in range(3)})
        assert (user.state.repeats, user.titles[1:]) == (("calc → tax.calc",), ["n0", "n1", "n2"])


async def test_files_that_move_to_one_folder_are_one_item(project):
    files = {f"m{n}.py": f"number = {n}\n" for n in range(5)}
    write(project / "old", files)
    async with reviewing(project) as user:
        await user.propose(
            {f"old/{name}": None for name in files} | {f"new/{n}": text for n, text in files.items()}
        )
        assert (user.titles, user.state.repeats) == (["5 files, same move"], ("old/ → new/",))
        await user.press("y")
        await user.apply()
        assert sorted(str(path.relative_to(project)) for path in project.glob("*/*.py")) == [
            f"new/{n}" for n in files
        ]


async def test_an_amendment_keeps_the_files_endings_and_can_be_taken_back(project):
    write(project, {"a": b"one\r\ntwo\r\nthree"})
    async with reviewing(project) as user:
        await user.propose({"a": b"one\r\n2\r\nthree"})
        await user.do(AmendHunk(user.cursor.step.keys[0], "wrong"))
        await user.do(TakeBack())
        await user.do(AmendHunk(user.cursor.step.keys[0], "II\nand a half"))
        await user.press("y")
        await user.apply()
        assert (project / "a").read_bytes() == b"one\r\nII\r\nand a half\r\nthree"
        assert "The user amended this change" in user.session.reminders.take_queued()


async def test_an_inserted_paragraph_can_be_amended(project):
    write(project, {"a": "one\n\nthree\n"})
    async with reviewing(project) as user:
        await user.propose({"a": "one\n\ntwo\n\nthree\n"})
        await user.do(AmendHunk(user.cursor.step.keys[0], "2\n"))
        assert user.state.revised == ()
        await user.press("y")
        await user.apply()
        assert (project / "a").read_text() == "one\n\n2\n\nthree\n"


async def test_an_amendment_follows_a_revision_or_becomes_a_comment(project):
    write(project, {"a": lines()})
    async with reviewing(project) as user:
        await user.propose({"a": lines(_20="twenty")})
        key = user.cursor.step.keys[0]
        proposed = await user.session.request(ReadProposed(key))
        assert proposed.line == 20
        await user.do(AmendFile(key, "a", proposed.content, lines(_20="mine").encode()))
        await user.propose({"a": THREE})
        assert [hunk.amended for hunk in user.state.files[0].hunks] == [False, True, False]
        await user.propose({"a": lines(_20="other")})
        assert user.state.comments[0].text.endswith("-twenty\n+mine")
        assert not user.state.files[0].amended


async def test_comments_go_together_with_their_places(project):
    write(project, {"a": lines()})
    async with reviewing(project, ["It rounds.", "Will do."]) as user:
        await user.propose({"a": "top\n" + THREE})
        key = user.state.files[0].hunks[1].keys[0]
        await user.do(AskAbout(Place("a", key), "What is this?"))
        assert user.state.comments[0].answer == "It rounds."
        assert "+twenty" in str(user.run.api.requests[0])
        for place, text in {
            Place("a", key, "new", 0): "Line",
            Place("a", key): "Hunk",
            Place("a"): "File",
            Place(): "All",
        }.items():
            await user.do(SetComment(place, text))
        assert (await user.apply()).summary == "Sent 4 comments."
        await user.session.wait()
        sent = "\n".join(block["text"] for block in user.run.api.requests[1]["messages"][-1]["content"])
        assert "1. a:21: Line\n2. a:21: Hunk\n3. a: File\n4. the whole change: All" in sent
        assert "2. a:21\n-line 20\n+twenty" in sent
        assert user.state.comments == ()


async def test_landing_on_another_branch_asks_first(project):
    commit(project)
    async with reviewing(project) as user:
        await user.propose({"a": "a\n"})
        git(project, "switch", "-qc", "other")
        await user.press("y")
        assert "made on main" in (await user.apply()).confirm
        assert not (project / "a").exists()
        await user.apply(confirmed=True)
        assert (project / "a").exists()
