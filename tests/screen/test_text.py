import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from etabli.tui.display.text import one_line, visible


@given(st.text(st.characters()))
def test_no_control_character_or_surrogate_reaches_the_terminal(text):
    assert {c for c in visible(text) if unicodedata.category(c) in ("Cc", "Cs")} <= {"\n", "\t"}
    assert len(one_line(text).splitlines()) <= 1


@pytest.mark.parametrize("text", ["日本語 déjà", "👩‍💻 ❤️", "می‌خواهم", "[b]x[/", "a\tb\n"])
def test_ordinary_text_is_left_alone(text):
    assert visible(text) == text


def test_hidden_characters_become_signs():
    assert visible("a\x1b[2Jb\rc\u202ed\u200de") == "a␛[2Jb␍c‹U+202E›d‹U+200D›e"
    assert visible("rm a\xa0b", strict=True) == "rm a‹U+00A0›b"
