"""What a review must still get right when encodings change, the user saves, and marks come and go."""

import random

import pytest

from etabli.core.protocol.review import BringBack, RerunChecks, TakeBack
from etabli.tui.review import wording
from tests.review.support import lines, reviewing, write
from tests.support.fake_api import call
from tests.support.git import commit


@pytest.mark.parametrize(
    ("old", "new"), [("utf-8-sig", "utf-8"), ("utf-8", "utf-8-sig"), ("utf-16", "utf-8"), ("utf-8", "utf-16")]
)
async def test_a_change_of_encoding_hides_no_change_of_text(project, old, new):
    write(project, {"a": lines().encode(old), "same": lines().encode(old)})
    after = lines(_30="thirty").encode(new)
    async with reviewing(project) as user:
        await user.propose({"a": after, "same": lines().encode(new)})
        file, same = user.state.files
        added = [line for hunk in file.hunks for run in hunk.runs for line in run.lines]
        assert "thirty\n" in [line.decode(file.encodings[1]) for line in added]
        assert "The encoding changes too" in file.warning
        assert "byte-order mark" in same.hunks[0].about
        is_wide = "utf-16" in (old, new)
        await user.press("y" if is_wide else "ny")
        await user.apply()
    assert (project / "a").read_bytes() == (after if is_wide else lines(_30="thirty").encode(old))


async def test_an_overlap_unmarks_only_its_own_hunk(project):
    write(project, {"a": lines()})
    async with reviewing(project) as user:
        await user.propose({"a": lines(_5="five", _20="twenty", _35="no")})
        await user.press("yyn")
        write(project, {"a": lines(_5="mine")})
        await user.load()
        assert [user.state.marks.get(hunk.keys[0]) for hunk in user.state.files[0].hunks] == [
            None,
            True,
            False,
        ]
        await user.apply()
        assert user.sees("a") == lines(_5="five", _20="twenty")
    assert (project / "a").read_text() == lines(_5="mine", _20="twenty")


async def test_one_key_brings_back_the_files_and_parts_that_were_rejected_together(project):
    write(project, {"a": lines(), "b": lines()})
    files = {"a": lines(_5="five", _30="thirty"), "b": lines(_9="nine")}
    async with reviewing(project) as user:
        await user.propose(files)
        await user.press("ynn")
        await user.apply()
        await user.do(BringBack())
        assert {name: user.sees(name) for name in files} == files


async def test_a_save_outside_the_review_outdates_a_check(project):
    write(project, {"a": lines(), "other": "1\n", ".gitignore": "*.log\n", "Makefile": "test:\n\ttrue\n"})
    commit(project)
    async with reviewing(project, [call("Bash", command="make test"), "Done."], trust=True) as user:
        await user.propose({"a": lines(_5="five")})
        await user.run.say()
        await user.press("y")
        for ran_on in ("current", "accepted"):
            write(project, {"run.log": ran_on})
            await user.load()
            assert user.state.checks[0].ran_on == ran_on
            write(project, {"other": ran_on})
            await user.load()
            assert wording.evidence(user.cursor)[0][::2] == ("unsure", "passed on an earlier draft")
            await user.do(RerunChecks())


async def test_the_counts_follow_any_marks_and_take_backs(project):
    chance = random.Random(14)
    write(project, {f"f{n}": lines() for n in range(6)})
    async with reviewing(project) as user:
        await user.propose({f"f{n}": lines(_5="same", _20=f"a{n}", _35=f"b{n}") for n in range(6)})
        cursor, steps = user.cursor, 0
        for key in chance.choices("yynnadjkuuuuuuAD", k=200):
            if key != "u":
                await user.press(key)
                steps += key not in "jk"
            elif steps:
                cursor.take_back(await user.session.request(TakeBack()))
                steps -= 1
            marks = [[cursor.marks.get(hunk.keys[0]) for hunk in file.hunks] for file in user.state.files]
            assert cursor.tally.decided == sum(None not in own for own in marks)
            assert cursor.tally.to_apply(with_accepted=True) == sum(set(own) != {None} for own in marks)
            assert cursor.tally.to_apply(with_accepted=False) == sum(False in own for own in marks)
