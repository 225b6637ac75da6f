import pytest
from textual.events import Key

from etabli.tui.widgets import guard


@pytest.fixture
def admitted(monkeypatch):
    """Which of these keys, each with its time in seconds after a question came up, get through."""

    def play(*timed_keys):
        clock = [100.0]
        monkeypatch.setattr(guard, "monotonic", lambda: clock[0])
        keys = guard.KeyGuard()
        keys.ignore_keys()
        keys.accept_keys_soon()
        passed = ""
        for moment, key in timed_keys:
            clock[0] = 100 + moment
            passed += key * keys.admits(Key(key, key), None)
        return passed

    return play


def test_keys_count_after_the_first_300_ms(admitted):
    assert admitted((0.29, "y")) == ""
    assert admitted((0.31, "y"), (0.32, "n")) == "yn"


def test_no_key_counts_until_the_question_is_drawn(monkeypatch):
    monkeypatch.setattr(guard, "IGNORE_SECONDS", 0)
    keys = guard.KeyGuard()
    keys.ignore_keys()
    assert not keys.admits(Key("y", "y"), None)
    keys.accept_keys_soon()
    assert not keys.is_ignoring


def test_a_sentence_begun_too_early_is_ignored_to_its_end(admitted):
    sentence = [(0.25 + index / 10, key) for index, key in enumerate("add any")]
    assert admitted(*sentence, (2, "n")) == "n"


def test_an_impatient_answer_gets_through_on_its_second_try(admitted):
    assert admitted((0.2, "y"), (0.4, "y")) == "y"


def test_a_key_held_down_since_the_last_question_answers_nothing(admitted):
    held = [(0.01 + index / 30, "y") for index in range(90)]
    assert admitted(*held) == ""
    assert admitted(*held, (3.5, "y")) == "y"


def test_a_question_waits_while_the_user_is_in_their_editor(monkeypatch):
    monkeypatch.setattr(guard, "TYPING_PAUSE", 0)
    keys = guard.KeyGuard()
    for suspended in (True, False):
        keys.set_suspended(suspended)
        assert keys.is_typing == suspended


def test_keys_in_a_pane_hold_a_question_back_but_answers_do_not(monkeypatch):
    monkeypatch.setattr(guard, "TYPING_PAUSE", 600)
    for asking in (False, True):
        keys = guard.KeyGuard()
        keys.asking = asking
        keys.admits(Key("n", "n"), None)
        assert keys.is_typing != asking
