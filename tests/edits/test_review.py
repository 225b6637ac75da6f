"""What is written is exactly what was accepted, and the model is told."""

import random
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from etabli.core.changes.change import FileChange
from etabli.core.changes.choices import Choices
from etabli.core.changes.filediff import FileDiff
from etabli.core.changes.hunks import Run, apply, diff, merge
from tests.edits.desk import numbered_file

FORMS = st.sampled_from(
    [("utf-8", b""), ("utf-8", b"\xef\xbb\xbf"), ("utf-16-le", b"\xff\xfe"), ("latin-1", b"")]
)
LINES = st.lists(st.sampled_from([b"a\n", b"b\n", b"\n", b"c\r\n", b"d\r"]), max_size=30)


def file_diff(before, after):
    return FileDiff(FileChange(Path("/f"), before, after))


def three_edits(desk):
    path = desk.given("f", numbered_file(40))
    for number in (5, 20, 35):
        desk.stage_edit("f", f"line {number}\n", f"new {number}\n")
    return path, Choices(desk.review.files)


@given(
    FORMS,
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.booleans(),
    st.lists(
        st.tuples(st.integers(0, 2), st.integers(0, 2), st.booleans()).filter(lambda c: c[0] or c[1]),
        min_size=1,
    ),
)
def test_any_subset_of_hunks_gives_the_right_bytes(form, ending, final_newline, changes):
    before, after, expected = [], [], []
    for number, (removed, added, accept) in enumerate(changes):
        same = [f"déjà {number}.{index}" for index in range(8)]
        old, new = [f"old {number}.{i}" for i in range(removed)], [f"new {number}.{i}" for i in range(added)]
        before += same + old
        after += same + new
        expected += same + (new if accept else old)

    def stored(lines):
        return form[1] + (ending.join(lines) + ending * final_newline).encode(form[0])

    choices = Choices([file_diff(stored(before), stored(after))])
    assert choices.total == len(changes)
    for *_, accept in changes:
        choices.decide(accept)
    assert choices.file.content() == stored(expected)


@given(LINES, LINES, st.sampled_from([b"", b"end"]), st.sampled_from([b"", b"fin"]), st.randoms())
def test_splitting_loses_nothing_and_never_joins_two_lines(old, new, old_end, new_end, chance):
    before, after = b"".join(old) + old_end, b"".join(new) + new_end
    choices = Choices([file_diff(before, after)])
    while not choices.done:
        while choices.split():
            pass
        choices.decide(chance.random() < 0.5)
    assert set(choices.file.content().splitlines()) <= {*before.splitlines(), *after.splitlines()}
    while choices.take_back():
        assert choices.hunk.accepted is None
    assert (choices.file.content(), choices.file.content(with_undecided=True)) == (before, after)


@given(LINES, LINES)
def test_a_diff_rebuilds_the_new_lines(old, new):
    assert apply(old, diff(old, new)) == new


@pytest.mark.parametrize("kinds", [8, 200, 100_000])
def test_a_large_diff_comes_from_git_and_stays_small(kinds):
    chance = random.Random(kinds)
    old = [b"%d\r\n" % chance.randrange(kinds) for _ in range(5000)]
    edits = [Run(start, start + start % 3, [b"\xff\n"] * (start % 4)) for start in range(7, 5000, 101)]
    runs = diff(old, apply(old, edits))
    assert apply(old, runs) == apply(old, edits)
    assert sum(run.end - run.start for run in runs) < 200


def test_evenly_spread_changes_to_a_huge_file_stay_apart():
    old = [b"%d\n" % number for number in range(200_000)]
    assert len(diff(old, [line if number % 40 else b"x\n" for number, line in enumerate(old)])) == 5000


def test_an_inserted_function_is_shown_whole():
    old = [b"x\n", b"\n", b"@cached\n", b"def b():\n"]
    added = [b"@cached\n", b"def a():\n", b"\n"]
    assert diff(old, old[:2] + added + old[2:]) == [Run(2, 2, added)]


@pytest.mark.parametrize(
    ("ours", "theirs", "merged"),
    [
        (b"A\nb\nc\n", b"a\nB\nc\n", b"A\nB\nc\n"),
        (b"A\nb\nc\n", b"top\na\nb\nc\n", b"top\nA\nb\nc\n"),
        (b"A\nb\nc\n", b"A\nb\nC\n", b"A\nb\nC\n"),
        (b"A\nb\nc\n", b"X\nb\nc\n", None),
        (b"a\nb\nc\nd\n", b"a\nb\nc\ne\n", None),
        (b"a\nb\nc\nd\n", b"a\nb\nc", None),
    ],
)
def test_merging(ours, theirs, merged):
    assert merge(b"a\nb\nc\n", ours, theirs) == merge(b"a\nb\nc\n", theirs, ours) == merged


def test_edits_compose_across_files_and_wait_for_the_user(desk):
    path = desk.given("f", "one\n")
    desk.stage_edit("f", "one", "two")
    desk.stage_write("g", "new\n")
    desk.stage_edit("f", "two", "three")
    desk.stage_edit("g", "new", "newer")
    assert desk.review.waiting and path.read_text() == "one\n" and not (desk.root / "g").exists()
    desk.review.decide_all(True)
    assert [landing.whole for landing in desk.land()] == [True] * 4
    assert desk.recorded == [
        (FileChange(path, b"one\n", b"three\n"), True),
        (FileChange(desk.root / "g", None, b"newer\n"), True),
    ]


def test_the_model_is_told_what_was_refused_and_amended_and_can_edit_on(desk):
    path, choices = three_edits(desk)
    choices.amend("mine 5\nand more")
    choices.decide(True)
    choices.comment("Too clever")
    choices.decide(False)
    choices.decide(True)
    *earlier, last = desk.land()
    assert path.read_text() == numbered_file(40, _5="mine 5\nand more", _35="new 35")
    assert (last.landed, last.whole, last.summary) == (True, False, "+3 −2, 2 of 3 hunks")
    for told in ("Amended by the user", "5\tmine 5\n6\tand more", "Too clever", "+new 20", "21\tline 20"):
        assert told in last.text
    assert all("changed or rejected part of your edits" in landing.text for landing in earlier)
    assert desk.edit("f", "mine 5", "ours 5").whole


@pytest.mark.parametrize(
    ("before", "typed", "after"),
    [
        (b"a\r\nb\r\n", "x\ny", b"a\r\nx\r\ny\r\n"),
        (b"a\r\nb\r\n", "x\r\ny", b"a\r\nx\r\ny\r\n"),
        (b"a\r\nb", "x\ny", b"a\r\nx\r\ny"),
        (b"a\nb\n", "", b"a\n"),
        (b"a\nb\n", "b", b"a\nb\n"),
        (b"d\xe9j\xe0\nb\n", "été", b"d\xe9j\xe0\n\xe9t\xe9\n"),
    ],
)
def test_an_amendment_takes_the_form_of_the_file(before, typed, after):
    choices = Choices([file_diff(before, before.replace(b"b", b"c"))])
    choices.amend(typed)
    choices.decide_rest(True, choices.files)
    assert choices.file.content() == after


@pytest.mark.parametrize("split", [False, True])
def test_the_model_is_shown_the_lines_that_an_amendment_put_back(desk, split):
    desk.given("f", numbered_file(30))
    desk.stage_write("f", numbered_file(30, **{f"_{number}": "new" for number in range(5, 26, 5)}))
    choices = Choices(desk.review.files)
    choices.amend("".join(numbered_file(25, _10="mine", _20="mine").splitlines(True)[4:])[:-1])
    assert choices.file.tally == (2, 2)
    assert not split or choices.split()
    choices.decide_rest(True, choices.files)
    [landing] = desk.land()
    for told in ("5\tline 5", "10\tmine", "15\tline 15", "20\tmine", "25\tline 25"):
        assert f"\n{told}" in landing.text


def test_a_split_keeps_each_line_with_the_one_it_replaces():
    choices = Choices([file_diff(b"total = round(x)\n", b"# Once.\ntotal = exact(x)\n")])
    choices.split()
    choices.decide(False)
    choices.decide(True)
    assert choices.file.content() == b"total = exact(x)\n"


def test_a_rejected_new_file_leaves_no_trace(desk):
    desk.stage_write("deep/new", "text")
    desk.review.decide_all(False)
    [landing] = desk.land()
    assert "was not created" in landing.text and not landing.landed and not landing.failed
    assert not list(desk.root.iterdir()) and not desk.recorded


def test_a_save_during_the_review_survives_beside_the_accepted_hunks(desk):
    path, choices = three_edits(desk)
    for accept in (True, False, True):
        choices.decide(accept)
    path.write_text("header\n" + numbered_file(40, _6="user 6", _20="user 20"))
    assert "changed on disk" in desk.land()[-1].text
    assert path.read_text() == "header\n" + numbered_file(
        40, _5="new 5", _6="user 6", _20="user 20", _35="new 35"
    )


def test_a_rejection_is_reported_though_the_user_then_changed_its_lines(desk):
    path, choices = three_edits(desk)
    choices.comment("I will do this one")
    for accept in (False, True, True):
        choices.decide(accept)
    path.write_text(numbered_file(40, _5="user 5"))
    landing = desk.land()[-1]
    assert not landing.whole and "only 2 of 3" in landing.text and "I will do this one" in landing.text


def test_a_file_converted_during_the_review_gets_no_line_in_its_old_encoding(desk):
    path = desk.given("f", "prix=1 # déjà\n\nx\n".encode("latin-1"))
    desk.stage_edit("f", "\nx", "\nété", reviewed=False)
    path.write_text("prix=1 # déjà\n\nx\n")
    assert desk.land()[0].failed and path.read_text() == "prix=1 # déjà\n\nx\n"


@pytest.mark.parametrize("meanwhile", ["overlap", "delete", "link"])
def test_a_conflict_withdraws_the_file(desk, meanwhile):
    path, _ = three_edits(desk)
    desk.review.decide_all(True)
    path.unlink()
    if meanwhile == "overlap":
        path.write_text(numbered_file(40, _20="user 20"))
    elif meanwhile == "link":
        path.symlink_to(desk.given("elsewhere", numbered_file(40)))
    state = {file: file.read_text() for file in desk.root.iterdir()}
    landing = desk.land()[-1]
    assert landing.failed and "Nothing was written" in landing.text
    assert {file: file.read_text() for file in desk.root.iterdir()} == state


def test_a_file_created_or_saved_at_the_last_moment_is_not_overwritten(desk):
    desk.stage_write("new", "model's", reviewed=False)
    (desk.root / "new").write_text("user's")
    assert desk.land()[0].failed and (desk.root / "new").read_text() == "user's"
    path = desk.given("f", "one")
    desk.stage_edit("f", "one", "two", reviewed=False)
    [landing] = desk.review.land(lambda *_: path.write_text("user's")).values()
    assert landing.failed and path.read_text() == "user's"
