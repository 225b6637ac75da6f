"""A call's input is read while it streams, however it is cut or damaged."""

import json
import random

from hypothesis import given
from hypothesis import strategies as st

from etabli.core.changes.partial_input import LONGEST_LINE, PartialToolInput
from etabli.tui.panes.diff.sections import DraftSection


def read_in_pieces(source, cuts):
    draft = PartialToolInput()
    for start, end in zip([0, *sorted(cuts)], [*sorted(cuts), None], strict=True):
        draft.add(source[start:end])
        draft.catch_up()
    return {name: b"".join(lines).decode() for name, lines in draft.fields.items()}


TEXTS = st.text('ab"\\\n\r\t{}[]:,é😀\x00')
VALUES = st.recursive(
    TEXTS | st.booleans(), lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner), max_leaves=4
)
CUTS = st.lists(st.integers(0, 120), max_size=60)


@given(st.dictionaries(TEXTS, VALUES, max_size=4), st.booleans(), CUTS, st.integers(0, 120))
def test_a_draft_reads_json_however_it_is_cut(arguments, ascii_only, cuts, stop):
    source = json.dumps(arguments, ensure_ascii=ascii_only)
    strings = {name: value for name, value in arguments.items() if isinstance(value, str)}
    assert read_in_pieces(source, cuts) == strings
    assert all(strings[name].startswith(text) for name, text in read_in_pieces(source[:stop], cuts).items())


@given(st.lists(st.sampled_from([*'{}[]":,\\ux\n', "\\ud83d", "\\ude00", "\ud800", "00e9", '{"a":"'])), CUTS)
def test_a_draft_reads_garbage_the_same_however_it_is_cut(pieces, cuts):
    source = "".join(pieces)
    assert read_in_pieces(source, cuts).keys() == read_in_pieces(source, []).keys()


def test_a_draft_of_damaged_input_never_raises_and_stays_text():
    chance = random.Random(8)
    sound = json.dumps({"file_path": "é/😀.py", "x": [{"a": 1}], "content": 'a\r\n"\\😀\n' * 5})
    for _ in range(3000):
        source = list(sound)
        for _ in range(chance.randrange(1, 6)):
            at = chance.randrange(len(source))
            source[at : at + chance.randrange(3)] = chance.choices(
                '{}[]":,\\ud8\0\n\udc00', k=chance.randrange(3)
            )
        draft = PartialToolInput()
        while source:
            cut = chance.randrange(1, 12)
            draft.add("".join(source[:cut]))
            del source[:cut]
            assert draft.catch_up() and not draft.catch_up()
        assert str(draft.path).encode()
        for lines in draft.fields.values():
            assert b"".join(lines).decode().encode().splitlines(keepends=True) == lines


def test_a_draft_keeps_only_the_start_of_an_endless_line():
    draft = PartialToolInput()
    draft.add(json.dumps({"content": "x" * 5_000_000 + "\nend"}))
    steps = sum(1 for _ in iter(draft.catch_up, False))
    assert steps > 30 and draft.fields == {"content": [b"x" * LONGEST_LINE + "…\n".encode(), b"end"]}


def test_a_frame_holds_no_copy_of_the_lines_and_keeps_its_length():
    """Copies, one for each frame, made the collector hold up keys."""
    draft = PartialToolInput()
    draft.add('{"content": "one\\ntw')
    draft.catch_up()
    section = DraftSection(draft, "f", first=True)
    assert len(section) == 3 and section[1].among is draft.fields["content"]
    draft.add("o\\nthree")
    draft.catch_up()
    assert len(section) == 3 and section[2].raw == b"two\n"
