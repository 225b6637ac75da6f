"""The app around the panes: layout, routing, modes, comfort."""

import os

import pytest
from textual import events

from etabli.core.base import EtabliError
from etabli.core.disk import config_folder, data_folder
from etabli.core.settings import Options
from etabli.tui.app.app import EtabliApp
from etabli.tui.app.commands import SCREEN_COMMANDS, load_command
from etabli.tui.app.frame import WANTS_DEMO
from etabli.tui.app.layout import Panes
from etabli.tui.commands import screen
from tests.support.fake_api import Reply, call
from tests.support.git import commit, git
from tests.support.pilot import launch, personal


def frames(user):
    return [title for title in ("Files", "Conversation", "Changes") if title in user.text.splitlines()[1]]


async def test_the_tree_folds_first_then_one_pane_shows_at_a_time(project):
    async with launch(project, size=(160, 40)) as user:
        await user.sees("etabli", "project", "main", "review", "? help")
        assert frames(user) == ["Files", "Conversation", "Changes"]
        await user.pilot.resize_terminal(110, 30)
        await user.press("f4")
        await user.until(lambda: frames(user) == ["Conversation", "Changes"])
        await user.pilot.resize_terminal(80, 24)
        await user.until(lambda: frames(user) == ["Changes"])
        await user.press("tab")
        await user.until(lambda: frames(user) == ["Files"])
        await user.press("escape")
        await user.until(lambda: frames(user) == ["Conversation"])
        assert user.app.focused is user.app.prompt


async def test_the_footer_points_to_changes_that_landed_out_of_sight(project):
    script = [call("Write", file_path="a.py", content="x = 1\n")]
    async with launch(project, script, size=(80, 24), mode="acceptEdits", prompt="Go") as user:
        await user.sees("Done.", "f4 review")
        await user.press("f4")
        await user.until(lambda: "x = 1" in user.text and "f4 review" not in user.text)


async def test_tab_does_nothing_until_the_panes_are_in_place(project, monkeypatch):
    mount_all = Panes.mount_all

    async def mount_after_a_tab(panes, widgets):
        await panes.app.run_action("next_pane")
        await mount_all(panes, widgets)

    monkeypatch.setattr(Panes, "mount_all", mount_after_a_tab)
    async with launch(project) as user:
        assert user.app.focused is user.app.prompt


async def test_messages_sent_before_the_session_is_ready_arrive_in_order(project):
    async with launch(project, prompt="first", ready=False) as user:
        await user.say("second")
        await user.until(lambda: user.api.requests and "second" in user.api.told())
        assert user.api.told().index("first") < user.api.told().index("second")


async def test_a_message_sent_right_after_clear_opens_the_new_conversation(project):
    async with launch(project, ["One.", "Two."]) as user:
        await user.say("first")
        await user.sees("One.")
        await user.idle()
        await user.type("/clear", "<enter>", "second", "<enter>")
        await user.sees("Two.")
        assert "first" not in user.api.told()


async def test_a_message_taken_back_before_the_session_is_ready_is_not_joined_to_a_command(project):
    app = EtabliApp(Options(project), "!echo one")
    app.router.submit("remove the tests")
    assert [app.router.take_back() for _ in range(3)] == ["remove the tests", "!echo one", ""]


@pytest.mark.parametrize("keys", [["<ctrl+f>"], ["<tab>", "/"], ["<f3>", "/"]])
async def test_keys_that_follow_a_change_of_focus_in_one_burst_follow_the_focus(project, keys):
    async with launch(project) as user:
        user.app.notice("A needle.")
        await user.type("draft", *keys, "needle", "<enter>")
        await user.sees("▌· A needle.")
        assert user.app.prompt.text == "draft"


async def test_a_search_works_in_a_conversation_that_has_yet_to_be_drawn(project):
    async with launch(project, size=(7, 24)) as user:  # too narrow to draw it
        user.app.notice("A needle.")
        await user.type("<ctrl+f>", "needle")
        await user.pilot.resize_terminal(80, 24)
        await user.sees("▌· A needle.")


async def test_escape_interrupts_and_shift_tab_goes_round_the_modes(project):
    async with launch(project, [Reply("Never ends", fault="stall")]) as user:
        await user.say("Go")
        await user.sees("esc interrupt")
        await user.press("escape")
        await user.until(lambda: not user.app.session.busy and "esc interrupt" not in user.text)
        for mode, label in (("acceptEdits", "accept edits"), ("plan", "plan"), ("default", "review")):
            await user.press("shift+tab")
            await user.sees(f"{label} · ")
            assert user.app.session.policy.mode == mode


async def test_lines_go_to_the_shell_a_command_or_the_model(project, home):
    (home / ".claude/commands").mkdir(parents=True)
    (home / ".claude/commands/greet.md").write_text("Say hello to $ARGUMENTS")
    async with launch(project) as user:
        await user.say("!touch mine")
        await user.until((project / "mine").exists)
        await user.idle()
        await user.say("/thme")
        await user.sees("There is no command /thme. Did you mean /theme?")
        assert user.app.prompt.text.strip() == "/thme"
        await user.press("ctrl+c")
        assert not user.api.requests
        paths = [(line, line) for line in ("/etc/hosts is odd", "/tmp is full")]
        for line, told in (*paths, ("/greet Ada", "Say hello to Ada")):
            await user.say(line)
            await user.until(lambda told=told: user.api.requests and told in user.api.told())
            await user.idle()


async def test_ctrl_c_on_a_selection_copies_it_and_spares_the_draft(project):
    async with launch(project, ["Worth copying."], size=(80, 24)) as user:
        await user.say("Go")
        await user.sees("Worth copying.")
        await user.type("a draft")
        row = next(y for y, line in enumerate(user.text.splitlines()) if "Worth" in line)
        await user.pilot.mouse_down(offset=(2, row))
        await user.pilot.hover(offset=(6, row))
        await user.pilot.mouse_up(offset=(6, row))
        await user.press("ctrl+c")
        await user.until(lambda: user.app.clipboard == "Worth")
        assert user.app.prompt.text == "a draft"
        await user.press("ctrl+c")
        assert not user.app.prompt.text


async def test_the_branch_shows_during_a_first_turn_and_follows_a_switch_made_elsewhere(project):
    commit(project)
    async with launch(project, [Reply("Never ends", fault="stall")], prompt="Go") as user:
        await user.sees("project  main", "esc interrupt")
        await user.press("escape")
        await user.idle()
        git(project, "switch", "-q", "-c", "elsewhere")
        user.app.post_message(events.AppFocus())
        await user.sees("project  elsewhere")


async def test_an_unsent_draft_outlives_the_run(project):
    async with launch(project) as user:
        await user.type("half a thought")
        await user.press("ctrl+q")
    async with launch(project) as user:
        await user.press("up")
        await user.sees("half a thought")


@pytest.mark.parametrize("name", SCREEN_COMMANDS)
def test_every_listed_command_exists(name):
    assert callable(load_command(name))


async def test_the_palette_chooses_a_theme_which_is_remembered(project):
    async with launch(project) as user:
        await user.press("ctrl+p")
        await user.sees("Type to search")
        await user.type("them")
        await user.press("enter")
        await user.sees("in use")
        await user.press("down")
        await user.until(lambda: user.app.theme == "light")
        await user.press("escape")  # it was only a preview
        await user.until(lambda: user.app.theme == "dark")
        await user.say("/theme")
        await user.sees("in use")
        await user.press("down", "enter")
        await user.until((config_folder() / "settings.json").exists)
    assert EtabliApp(Options(project)).theme == "light"


@pytest.mark.parametrize(
    "setting", [{"theme": "plaid"}, {"keys": {"app.help": 9}}, {"notifications": "loud"}]
)
def test_a_bad_setting_is_named(project, setting):
    personal(**setting)
    with pytest.raises(EtabliError, match=f'settings.json: "{next(iter(setting))}" must'):
        EtabliApp(Options(project))


async def test_a_bug_in_a_command_leaves_a_log_without_the_key_and_the_app_running(project, monkeypatch):
    key = "not-shaped-like-a-key"
    monkeypatch.setenv("ANTHROPIC_API_KEY", key)

    async def broken(app, argument):
        raise ValueError(f"bad header {os.environ['ANTHROPIC_API_KEY']}, sk-ant-{'x' * 20}")

    monkeypatch.setattr(screen, "find", broken)
    async with launch(project) as user:
        await user.say("/find")
        await user.sees("etabli hit a bug")
    [log] = data_folder("crashes").iterdir()
    assert "ValueError: bad header [removed], [removed]" in log.read_text()
    assert key not in log.read_text()


@pytest.fixture
def keyless(monkeypatch):
    def forget_the_environment():
        monkeypatch.delenv("ANTHROPIC_API_KEY", raising=False)
        del os.environ["ANTHROPIC_BASE_URL"]

    monkeypatch.setattr("tests.support.pilot.EtabliApp", lambda *a: forget_the_environment() or EtabliApp(*a))


async def test_without_a_key_the_first_screen_takes_one_or_offers_the_demo(project, keyless):
    async with launch(project, ready=False) as user:
        await user.asked("No API key was found")
        await user.press("d")
        await user.until(lambda: user.app.return_value == WANTS_DEMO)
    async with launch(project, ready=False) as user:
        await user.asked("No API key was found")
        await user.press("k")
        await user.type("sk-ant-typed-by-hand")
        assert "typed-by-hand" not in user.text
        await user.press("enter")
        await user.until(user.app.ready.is_set)
    stored = data_folder() / "credentials.json"
    assert "sk-ant-typed-by-hand" in stored.read_text()
    assert stored.stat().st_mode & 0o077 == 0


async def test_a_local_server_chosen_on_the_first_screen_gets_the_first_message(project, keyless):
    async with launch(project, ["Hello from here."], prompt="Hi", ready=False) as user:
        await user.asked("No API key was found")
        await user.press("down", "enter")
        for title, answer in (("address", user.api.url), ("name on that server", "small-model")):
            await user.sees(title)
            await user.press("ctrl+u")
            await user.type(answer)
            await user.press("enter")
        await user.sees("Hello from here.", "small-model")
    [request] = user.api.requests
    assert request["model"] == "small-model"
    assert not any(tool.get("defer_loading") for tool in request["tools"])  # Anthropic's own feature


async def test_the_keys_behind_a_dialog_are_not_offered(project):
    async with launch(project) as user:
        await user.sees("enter send")
        await user.press("ctrl+p")
        await user.until(lambda: "enter run" in user.text and "enter send" not in user.text)
        await user.press("escape")
        await user.sees("enter send")


async def test_a_passing_message_shows_whole_and_once_and_never_covers_a_question(project):
    message = "This is long enough to wrap, " * 3 + "x" * 53 + " and so it ends."
    async with launch(project, [call("Bash", command="touch a")], size=(80, 24)) as user:
        for _ in range(2):
            user.app.notify(message, timeout=60)
            await user.sees("so it ends.")
        await user.pilot.pause()
        assert user.text.count("so it ends.") == 1
        await user.say("Go")
        await user.asked("Run this command?")
        await user.until(lambda: "so it ends." not in user.text)


async def test_a_mistyped_command_comes_back_without_a_menu_over_the_hint(project):
    async with launch(project, size=(80, 24)) as user:
        await user.type("/trsut")
        await user.press("enter")
        await user.sees("Did you mean /trust?", "› /trsut")
        assert "No match" not in user.text
