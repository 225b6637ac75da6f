"""Pages in Chromium, through a relay that cuts, stalls and fails connections.

The tabs' clocks are paused, so no time limit passes until a test skips past it.
"""

from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from etabli.core.disk import data_folder
from etabli.core.pages import daemon
from tests.pages.relay import BAD_GATEWAY, TRUNCATED, Relay
from tests.pages.support import (
    CHROMIUM,
    Channel,
    at_home,
    inside,
    publish,
    publisher,
    run_inside,
    team_server,
)
from tests.support.needs import needs

pytestmark = needs(CHROMIUM)
STALL_MS = 10_000
RETRY_MS = 500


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
    tab = visit(host.share(page, "collaborate", None)[0], paused=True)
    add_card(tab, "First")
    expect(inside(tab).locator("li")).to_have_text(["First"])
    expect(tab.locator("#status")).to_have_text("Live")
    return page, tab


def add_card(tab, text):
    inside(tab).get_by_label("Card").fill(text)
    inside(tab).get_by_label("Card").press("Enter")


def watch(host, page, relay):
    """A connection that does not go through the relay."""
    return Channel(host.share(page, "view", None)[0].replace(relay.origin, daemon.running().origin))


def pass_silence(tab):
    for _ in ("sends a ping", "gives up on its answer"):
        tab.clock.fast_forward(STALL_MS)


def recover(relay, tab):
    relay.restore()
    tab.clock.resume()


def test_cards_added_while_cut_off_wait_and_are_saved(relay, host, board):
    page, tab = board
    relay.cut()
    add_card(tab, "Second")
    add_card(tab, "Third")
    expect(tab.locator("#trouble")).to_contain_text("2 changes not saved yet")
    with tab.expect_event("dialog") as leaving:
        tab.close(run_before_unload=True)
    leaving.value.dismiss()
    recover(relay, tab)
    expect(tab.locator("#status")).to_have_text("Live")
    assert host.state(page) == {"cards": '["First","Second","Third"]'}
    expect(tab.locator(".banner:visible")).to_have_count(0)


def test_a_write_whose_answer_is_dropped_is_saved_once(relay, host, board):
    page, tab = board
    relay.drop("down")
    add_card(tab, "Second")
    with watch(host, page, relay) as watcher:
        while watcher.state["cards"][0] != ["First", "Second"]:
            watcher.next("entry")
    pass_silence(tab)
    expect(tab.locator("#status")).to_have_text("Reconnecting")
    relay.cut(briefly=True)
    recover(relay, tab)
    expect(tab.locator("#status")).to_have_text("Live")
    expect(inside(tab).locator("li")).to_have_text(["First", "Second"])
    assert host.state(page) == {"cards": '["First","Second"]'}


def test_a_stalled_tab_says_so_then_learns_that_its_page_is_deleted(relay, host, board):
    page, tab = board
    relay.drop("up", "down")
    host.delete(page)
    pass_silence(tab)
    expect(tab.locator("#trouble")).to_contain_text("out of reach")
    add_card(tab, "Second")
    expect(tab.locator("#trouble")).to_contain_text("1 change not saved yet")
    relay.cut(briefly=True)
    recover(relay, tab)
    expect(tab.locator("#ended")).to_be_visible()
    expect(tab.locator("#lost")).to_contain_text("1 change may not have been saved")


def test_queued_updates_outlast_a_new_version_and_cuts(relay, host, project, board):
    page, tab = board
    relay.cut()
    queue = "for (let i = 0; i < 3000; i++) etabli.state.update('n', n => -~n)"
    in_turn = "(async () => { for (let i = 0; i < 30; i++) await etabli.state.update('m', m => -~m) })()"
    run_inside(tab, f"() => {{ {queue}; {in_turn} }}")
    publish(project, "board.html", "<p>second", shared_state=True)
    with watch(host, page, relay) as watcher:
        recover(relay, tab)
        for reached in (5, 15):
            while watcher.state.get("m", (0,))[0] < reached:
                watcher.next("entry")
            relay.cut(briefly=True)
    expect(inside(tab).locator("p")).to_have_text("second")
    assert host.state(page) == {"cards": '["First"]', "m": "30", "n": "3000"}
    expect(tab.locator("#lost")).to_be_hidden()


def pass_the_frames_limit(tab):
    """The browser's error page can load during the jump, which starts a limit of one second instead."""
    tab.clock.fast_forward(STALL_MS)
    if "could not be loaded" not in tab.locator("#trouble").text_content():
        tab.clock.fast_forward(1000)


def test_a_version_that_fails_to_load_is_named_and_tried_again(relay, host, project, visit):
    html = "<script src=/lib/chart.js></script><p><script>document.write(Chart.name && {})</script>"
    tab = visit(host.sign_in_link(publish(project, "a.html", "<p>1")), paused=True)
    expect(inside(tab).locator("p")).to_have_text("1")
    # The library comes first, before the browser has it in its cache.
    failures = [("/chart.js", b""), ("/v/3", BAD_GATEWAY), ("/v/4", TRUNCATED), ("/v/5", None)]
    for version, (path, answer) in enumerate([*failures, ("/frame", BAD_GATEWAY)], 2):
        relay.fail(path, answer)
        with tab.expect_request(f"**{path}"):
            publish(project, "a.html", html.format(version))
        if answer is None or path == "/frame":  # only a time limit shows these
            pass_the_frames_limit(tab)
        expect(tab.locator("#trouble")).to_have_text(f"Version {version} could not be loaded. Trying again.")
        if path.startswith("/v/"):
            expect(tab.locator("#versions")).to_have_value(str(version - 1))
        relay.restore()
        tab.clock.fast_forward(RETRY_MS)
        expect(inside(tab).locator("p")).to_have_text(str(version))
        expect(tab.locator("#versions")).to_have_value(str(version))
        expect(tab.locator("#trouble")).to_be_hidden()


def test_a_page_that_reloads_itself_while_cut_off_comes_back(relay, host, board):
    _, tab = board
    relay.cut()
    add_card(tab, "Second")
    add_card(tab, "Third")  # its function is lost with the page
    expect(tab.locator("#trouble")).to_contain_text("2 changes")
    run_inside(tab, "() => location.reload()")
    expect(tab.locator("#lost")).to_be_visible()
    pass_the_frames_limit(tab)
    expect(tab.locator("#trouble")).to_contain_text("could not be loaded")
    recover(relay, tab)
    expect(inside(tab).locator("li")).to_have_text(["First", "Second"])
    expect(tab.locator("#lost")).to_contain_text("1 change could not be saved")
