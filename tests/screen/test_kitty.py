"""The Kitty keyboard protocol, through the terminal driver's parser."""

import pytest

from etabli.tui.display.internals import _Parser


@pytest.mark.parametrize(
    ("sequence", "keys"),
    [
        ("1089;5u", ["ctrl+c"]),
        ("1089::99;5u", ["ctrl+c"]),
        ("1077:1045:116;6u", ["ctrl+shift+t"]),
        ("968;5u", ["ctrl+c"]),
        ("1489::99;5u", ["ctrl+c"]),
        ("106::99;5u", ["ctrl+j"]),  # Dvorak: the letter counts, not the place
        ("1089::99;;1089u", ["с"]),
        ("97:65;2;65u", ["A"]),
        ("99;5:1u", ["ctrl+c"]),
        ("99;5:3u", []),
        ("99999999999;5u", []),
        ("1;5A", ["ctrl+up"]),
        ("A", ["up"]),
        ("13;2u", ["shift+enter"]),
        ("17~", ["f6"]),
    ],
)
def test_a_key_is_read_whatever_the_layout(sequence, keys):
    assert [event.key for event in _Parser().feed(f"\x1b[{sequence}")] == keys
