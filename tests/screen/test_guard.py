import pytest
from textual.events import Key

from tui import guard


@pytest.fixture
def admitted(monkeypatch):
    """Which of these keys, each with its time in seconds after a question came up, get through."""

    def play(*timed_keys):
        clock = [100.0]
        monkeypatch.setattr(guard, "monotonic", lambda: clock[0])
        keys = guard.KeyGuard()
        keys.go_deaf()
        passed = ""
        for moment, key in timed_keys:
            clock[0] = 100 + moment
            passed += key * keys.admits(Key(key, key), None)
        return passed

    return play


def test_keys_count_after_the_first_300_ms(admitted):
    assert admitted((0.29, "y")) == ""
    assert admitted((0.31, "y"), (0.32, "n")) == "yn"


def test_a_sentence_begun_too_early_is_ignored_to_its_end(admitted):
    sentence = [(0.25 + index / 10, key) for index, key in enumerate("add any")]
    assert admitted(*sentence, (2, "n")) == "n"


def test_an_impatient_answer_gets_through_on_its_second_try(admitted):
    assert admitted((0.2, "y"), (0.4, "y")) == "y"
