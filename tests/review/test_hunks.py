"""The one diff, and the bytes that any choice of its hunks gives."""

import contextlib
import random
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from etabli.core.base import EtabliError
from etabli.core.changes.hunks import Run, apply, diff, merge
from etabli.core.review.file import ReviewedFile
from etabli.core.review.source import ReviewChange

FORMS = st.sampled_from(
    [("utf-8", b""), ("utf-8", b"\xef\xbb\xbf"), ("utf-16-le", b"\xff\xfe"), ("latin-1", b"")]
)
LINES = st.lists(st.sampled_from([b"a\n", b"b\n", b"\n", b"c\r\n", b"d\r"]), max_size=30)


def reviewed(before, after):
    file = ReviewedFile(
        SimpleNamespace(landed=False), ReviewChange(Path("/f"), before, after), "f", None, None
    )
    file.arrange({}, {})
    return file


def split_fully(file):
    splits = {}
    for _ in ("into runs", "into lines"):
        for hunk in file.hunks:
            with contextlib.suppress(EtabliError):
                splits |= file.split(hunk)
        file.arrange({}, splits)
    return file


def accepted(file, marks):
    pairs = zip(file.hunks, marks, strict=True)
    outcomes = file.outcomes({key: mark for hunk, mark in pairs for key in hunk.keys})
    return outcomes[0].accepted if outcomes else file.change.before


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

    file = reviewed(stored(before), stored(after))
    assert accepted(file, [accept for *_, accept in changes]) == stored(expected)


@given(LINES, LINES, st.sampled_from([b"", b"end"]), st.sampled_from([b"", b"fin"]), st.randoms())
def test_splitting_loses_nothing_and_never_joins_two_lines(old, new, old_end, new_end, chance):
    before, after = b"".join(old) + old_end, b"".join(new) + new_end
    file = split_fully(reviewed(before, after))
    some = accepted(file, [chance.random() < 0.5 for _ in file.hunks])
    assert set(some.splitlines()) <= {*before.splitlines(), *after.splitlines()}
    assert [accepted(file, [mark] * len(file.hunks)) for mark in (False, True)] == [before, after]


def test_a_split_keeps_each_line_with_the_one_it_replaces():
    file = split_fully(reviewed(b"total = round(x)\n", b"# Once.\ntotal = exact(x)\n"))
    assert accepted(file, [False, True]) == b"total = exact(x)\n"


@pytest.mark.parametrize(
    ("before", "typed", "after"),
    [
        (b"a\r\nb\r\n", "x\ny", b"a\r\nx\r\ny\r\n"),
        (b"a\r\nb\r\n", "x\r\ny", b"a\r\nx\r\ny\r\n"),
        (b"a\r\nb", "x\ny", b"a\r\nx\r\ny"),
        (b"a\nb\n", "", b"a\n"),
        (b"a\nb\n", "b", None),
        (b"d\xe9j\xe0\nb\n", "x", b"d\xe9j\xe0\nx\n"),
    ],
)
def test_an_amendment_takes_the_form_of_the_file(before, typed, after):
    file = reviewed(before, before.replace(b"b", b"c"))
    assert file.amended(file.hunks[0], typed) == after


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
