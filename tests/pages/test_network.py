"""Pages in Chromium, through a relay that cuts, stalls and fails connections."""

from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from etabli.core.disk import data_folder
from etabli.core.pages import daemon
from tests.pages.relay import BAD_GATEWAY, TRUNCATED, Relay
from tests.pages.support import Channel, at_home, inside, publish, publisher, run_inside, team_server
from tests.support.needs import needs

pytestmark = needs("chromium")


@pytest.fixture(scope="module")
def relayed_server(tmp_path_factory):
    home, relay = tmp_path_factory.mktemp("relayed"), Relay()
    with team_server(home, "--url", relay.origin):
        with at_home(home):
            relay.target, folder = urlsplit(daemon.running().origin).port, data_folder("pages")
        yield relay, folder
    relay.close()


@pytest.fixture
def relay(relayed_server):
    relay, folder = relayed_server
    (data_folder() / "pages").symlink_to(folder)
    relay.restore()
    return relay


@pytest.fixture
def host(relay, project):
    return publisher(project).host


@pytest.fixture
def board(host, project, visit):
    page = publish(project, "board.html", shared_state=True)
    tab = visit(host.share(page, "collaborate", None)[0])
    add_card(tab, "First")
    expect(inside(tab).locator("li")).to_have_text(["First"])
    expect(tab.locator("#status")).to_have_text("Live")
    return page, tab


def add_card(tab, text):
    inside(tab).get_by_label("Card").fill(text)
    inside(tab).get_by_label("Card").press("Enter")


def test_cards_added_while_cut_off_wait_and_are_saved(relay, host, board):
    page, tab = board
    relay.cut()
    add_card(tab, "Second")
    add_card(tab, "Third")
    expect(tab.locator("#trouble")).to_contain_text("2 changes not saved yet")
    with tab.expect_event("dialog") as leaving:
        tab.close(run_before_unload=True)
    leaving.value.dismiss()
    relay.restore()
    expect(tab.locator("#status")).to_have_text("Live")
    assert host.state(page) == {"cards": '["First","Second","Third"]'}
    expect(tab.locator(".banner:visible")).to_have_count(0)


def test_a_write_whose_answer_is_dropped_is_saved_once(relay, host, board):
    page, tab = board
    relay.drop("down")
    add_card(tab, "Second")
    expect(tab.locator("#status")).to_have_text("Reconnecting")
    assert host.state(page) == {"cards": '["First","Second"]'}
    relay.cut(briefly=True)
    expect(tab.locator("#status")).to_have_text("Live")
    expect(inside(tab).locator("li")).to_have_text(["First", "Second"])


def test_a_stalled_tab_says_so_then_learns_that_its_page_is_deleted(relay, host, board):
    page, tab = board
    relay.drop("up", "down")
    host.delete(page)
    expect(tab.locator("#trouble")).to_contain_text("out of reach")
    add_card(tab, "Second")
    relay.cut(briefly=True)
    expect(tab.locator("#ended")).to_be_visible()
    expect(tab.locator("#lost")).to_contain_text("1 change may not have been saved")


def test_queued_updates_outlast_a_new_version_and_cuts(relay, host, project, board):
    page, tab = board
    relay.cut()
    queue = "for (let i = 0; i < 3000; i++) etabli.state.update('n', n => -~n)"
    in_turn = "(async () => { for (let i = 0; i < 30; i++) await etabli.state.update('m', m => -~m) })()"
    run_inside(tab, f"() => {{ {queue}; {in_turn} }}")
    publish(project, "board.html", "<p>second", shared_state=True)
    with Channel(host.share(page, "view", None)[0].replace(relay.origin, daemon.running().origin)) as watcher:
        relay.restore()
        for reached in (5, 15):
            while watcher.state.get("m", (0,))[0] < reached:
                watcher.next("entry")
            relay.cut(briefly=True)
    expect(inside(tab).locator("p")).to_have_text("second")
    assert host.state(page) == {"cards": '["First"]', "m": "30", "n": "3000"}
    expect(tab.locator("#lost")).to_be_hidden()


@pytest.mark.parametrize(
    ("path", "answer"),
    [("/v/2", BAD_GATEWAY), ("/v/2", TRUNCATED), ("/v/2", None), ("/frame", BAD_GATEWAY), ("/chart.js", b"")],
    ids=["refused", "truncated", "stalled", "frame", "library"],
)
def test_a_version_that_fails_to_load_is_named_and_tried_again(relay, host, project, visit, path, answer):
    tab = visit(host.sign_in_link(publish(project, "a.html", "<p>first")))
    expect(inside(tab).locator("p")).to_have_text("first")
    relay.fail(path, answer)
    publish(
        project,
        "a.html",
        "<script src=/lib/chart.js></script><p><script>document.write(Chart.name && 2)</script>",
    )
    expect(tab.locator("#trouble")).to_have_text("Version 2 could not be loaded. Trying again.")
    if path == "/v/2":
        expect(tab.locator("#versions")).to_have_value("1")
    relay.restore()
    expect(inside(tab).locator("p")).to_have_text("2")
    expect(tab.locator("#versions")).to_have_value("2")
    expect(tab.locator("#trouble")).to_be_hidden()


def test_a_page_that_reloads_itself_while_cut_off_comes_back(relay, host, board):
    _, tab = board
    relay.cut()
    add_card(tab, "Second")
    add_card(tab, "Third")  # its function is lost with the page
    expect(tab.locator("#trouble")).to_contain_text("2 changes")
    run_inside(tab, "() => location.reload()")
    expect(tab.locator("#trouble")).to_contain_text("could not be loaded")
    relay.restore()
    expect(inside(tab).locator("li")).to_have_text(["First", "Second"])
    expect(tab.locator("#lost")).to_contain_text("1 change could not be saved")
