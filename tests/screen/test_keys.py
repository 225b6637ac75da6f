"""The user's own choice of keys, and the places that list them."""

import pytest

from etabli.core.base import EtabliError
from etabli.core.settings import Settings
from etabli.tui.app import keymap
from etabli.tui.widgets.keys import chosen_keys
from tests.screen import keys_page
from tests.support.fake_api import call
from tests.support.pilot import launch, personal
from tests.support.terminal import Terminal


def test_the_manual_lists_every_key():
    assert keys_page.PAGE.read_text().endswith(keys_page.tables()), "run python -m tests.screen.keys_page"


def test_every_default_key_is_one_that_a_user_could_write():
    defaults = {name: key.key for place in keymap.keys_by_place().values() for name, key in place.items()}
    assert keymap.checked(defaults) == defaults


async def test_only_the_user_can_remap_keys_and_help_shows_them(project):
    personal(keys={"app.palette": "f9"})
    (project / ".etabli").mkdir()
    (project / ".etabli/settings.json").write_text('{"keys": {"app.mode": "f8"}}')
    async with launch(project, size=(160, 50)) as user:
        await user.sees("f9 commands", "shift+tab mode")
        await user.press("?")
        await user.sees("Everywhere")
        assert any("f9" in line and "Search the commands" in line for line in user.text.splitlines())
        await user.press("escape", "f9")
        await user.sees("Type to search")


async def test_keys_can_be_swapped_and_moving_one_leaves_those_that_shared_it(project):
    personal(keys={"approval.once": "n", "approval.refuse": "y", "app.interrupt": "f12"})
    async with launch(project, [call("Bash", command="touch a"), "Refused."]) as user:
        await user.say("Go")
        await user.asked("n allow once", "y refuse")
        await user.press("y")
        await user.sees("Refused.")
        assert not (project / "a").exists()
        await user.press("f2")
        await user.sees("esc back")


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"app.pallete": "f9"}, "Did you mean app.palette"),
        ({"app.palette": "Ctrl+N"}, "'Ctrl\\+N', which is not a key"),
        ({"app.palette": "f9, control-n"}, "'control-n', which is not a key"),
    ],
)
def test_a_mistake_is_named(keys, complaint):
    with pytest.raises(EtabliError, match=complaint):
        keymap.checked(keys)


def test_a_mistake_stops_the_launch_and_names_the_file(project):
    personal(keys={"nothing": "f9"})
    with Terminal(project) as terminal:
        assert terminal.exit_status() == 1
        assert terminal.modes == terminal.modes_before
    assert b"settings.json: \"keys\" has 'nothing'" in terminal.output


def test_keys_chosen_under_the_names_of_0_1_0_still_count(project):
    personal(keys={"review.keep": "h", "review.revert": "x", "review.reject": "z"})
    assert keymap.checked(chosen_keys(Settings(project))).items() >= {
        ("review.accept", "h"),
        ("review.reject", "z"),
    }
