"""A call's input is read while it streams, however it is cut or damaged."""

import json
import random

from hypothesis import given
from hypothesis import strategies as st

from etabli.core.changes.partial_input import LONGEST_LINE, PartialToolInput
from etabli.tui.panes.diff.sections import GrowingSection


def read_in_pieces(source, cuts):
    partial = PartialToolInput()
    for start, end in zip([0, *sorted(cuts)], [*sorted(cuts), None], strict=True):
        partial.add(source[start:end])
        partial.catch_up()
    return {name: b"".join(lines).decode() for name, lines in partial.fields.items()}


TEXTS = st.text('ab"\\\n\r\t{}[]:,é😀\x00')
VALUES = st.recursive(
    TEXTS | st.booleans(), lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner), max_leaves=4
)
CUTS = st.lists(st.integers(0, 120), max_size=60)


@given(st.dictionaries(TEXTS, VALUES, max_size=4), st.booleans(), CUTS, st.integers(0, 120))
def test_it_reads_json_however_it_is_cut(arguments, ascii_only, cuts, stop):
    source = json.dumps(arguments, ensure_ascii=ascii_only)
    strings = {name: value for name, value in arguments.items() if isinstance(value, str)}
    assert read_in_pieces(source, cuts) == strings
    assert all(strings[name].startswith(text) for name, text in read_in_pieces(source[:stop], cuts).items())


def test_damaged_input_never_raises_and_stays_text():
    chance = random.Random(8)
    sound = json.dumps({"file_path": "é/😀.py", "x": [{"a": 1}], "content": 'a\r\n"\\😀\n' * 5})
    for _ in range(3000):
        source = list(sound)
        for _ in range(chance.randrange(1, 6)):
            at = chance.randrange(len(source))
            source[at : at + chance.randrange(3)] = chance.choices(
                '{}[]":,\\ud8\0\n\udc00', k=chance.randrange(3)
            )
        partial = PartialToolInput()
        while source:
            cut = chance.randrange(1, 12)
            partial.add("".join(source[:cut]))
            del source[:cut]
            assert partial.catch_up() and not partial.catch_up()
        assert str(partial.path).encode()
        for lines in partial.fields.values():
            assert b"".join(lines).decode().encode().splitlines(keepends=True) == lines


def test_it_keeps_only_the_start_of_an_endless_line():
    partial = PartialToolInput()
    partial.add(json.dumps({"content": "x" * 5_000_000 + "\nend"}))
    steps = sum(1 for _ in iter(partial.catch_up, False))
    assert steps == 1 and partial.fields == {"content": [b"x" * LONGEST_LINE + "…\n".encode(), b"end"]}


def test_a_frame_holds_no_copy_of_the_lines_and_keeps_its_length():
    """Copies, one for each frame, made the collector hold up keys."""
    partial = PartialToolInput()
    partial.add('{"content": "one\\ntw')
    partial.catch_up()
    section = GrowingSection(partial, "f", first=True)
    assert len(section) == 3 and section[1].among is partial.fields["content"]
    partial.add("o\\nthree")
    partial.catch_up()
    assert len(section) == 3 and section[2].raw == b"two\n"
