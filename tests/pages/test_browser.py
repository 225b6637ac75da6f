"""Pages in real Chromium."""

import select
import shutil
import socket

import pytest
from PIL import Image
from playwright.sync_api import Error, expect

from etabli.core.pages.host import stop_local_server
from tests.pages.support import (
    CHROMIUM,
    SAMPLES,
    inside,
    publish,
    publisher,
    run_inside,
    set_pages,
    team_server,
)
from tests.support.needs import needs

pytestmark = needs(CHROMIUM)


def test_a_markdown_report_has_its_diagram_contents_and_code_on_a_dark_phone(host, project, visit):
    page = publish(project, "report.md")
    tab = visit(host.sign_in_link(page), color_scheme="dark", viewport={"width": 375, "height": 700})
    expect(inside(tab).locator(".mermaid svg#diagram-2")).to_contain_text("Round once")  # redrawn upright
    assert inside(tab).locator("pre.mermaid").evaluate("node => node.scrollWidth <= node.clientWidth")
    assert (tab.url, tab.title()) == (page.url, "Why totals drift by a cent")
    expect(inside(tab).locator("body")).to_have_css("background-color", "rgb(22, 24, 29)")
    expect(inside(tab).locator("code .hljs-keyword").first).to_have_css("color", "rgb(183, 155, 224)")
    expect(inside(tab).locator("input:checked")).to_have_count(2)
    expect(inside(tab).get_by_role("cell", name="One line")).to_have_css("white-space", "nowrap")
    assert run_inside(tab, "() => document.documentElement.scrollWidth <= innerWidth")

    inside(tab).get_by_text("Contents").click()
    inside(tab).get_by_role("link", name="Further reading").click()
    expect(inside(tab).locator("#further-reading")).to_be_in_viewport()
    inside(tab).get_by_role("link", name="decimal module").click()
    expect(tab.locator("#leaving a")).to_have_text("https://docs.python.org/3/library/decimal.html")


def test_markdown_as_models_write_it(host, project, visit):
    tab = visit(host.sign_in_link(publish(project, "habits.md")), color_scheme="dark")
    expect(inside(tab).get_by_role("link")).to_have_text(["https://a.example/b_(c)", "https://a.example/e"])
    label = "() => getComputedStyle(document.querySelector('blockquote'), '::before').content"
    assert run_inside(tab, label) == '"Warning"'
    expect(inside(tab).locator("h1 + p br")).to_have_count(4)
    expect(inside(tab).locator(".hljs-keyword")).to_have_text(["FROM", "fn"])
    expect(inside(tab).locator("pre > code").nth(1)).to_have_text("<b>fn</b>")

    inside(tab).locator(".mermaid svg#diagram-2").wait_for()
    expect(inside(tab).locator(".timeline-node path").first).to_have_css("fill", "rgb(61, 95, 138)")
    edges = "dates => dates.map(date => date.getBoundingClientRect()).flatMap(box => [box.left, box.right])"
    found = inside(tab).locator(".tick text").evaluate_all(edges)
    assert len(found) > 4 and found == sorted(found)


def test_a_very_long_line_of_code_is_left_plain(host, project, visit):
    text = f"```js\nvar {'a' * 3000}\n```\n\n```js\nlet b\n```"
    tab = visit(host.sign_in_link(publish(project, "long.md", text)))
    expect(inside(tab).locator(".hljs-keyword")).to_have_text(["let"])


def test_sharing_a_page_does_not_replace_a_frame_in_use(host, project, visit):
    page = publish(project, "page.html", "<input>")
    tab = visit(host.sign_in_link(page))
    inside(tab).locator("input").fill("typed")
    host.share(page, "view", None)
    expect(tab.locator("#role")).to_have_text("Shared")
    expect(inside(tab).locator("input")).to_have_value("typed")


def test_embedded_files_load(host, project, visit):
    Image.new("RGB", (7, 5)).save(project / "a dot.png")
    (project / "look.css").write_text("p { color: rgb(1, 2, 3) }")
    (project / "act.js").write_bytes('document.querySelector("p").textContent = "déjà"'.encode("utf-16"))
    html = '<link rel=stylesheet href=look.css><img src="a%20dot.png"><p></p><script src=act.js></script>'
    tab = visit(host.sign_in_link(publish(project, "page.html", html)))
    expect(inside(tab).get_by_text("déjà")).to_have_css("color", "rgb(1, 2, 3)")
    expect(inside(tab).locator("img")).to_have_js_property("naturalWidth", 7)


def test_more_tabs_than_six_follow_a_republication_and_can_look_back(host, project, visit):
    page = publish(project, "note.html", "<p>first")
    tabs = [visit(host.sign_in_link(page))]
    for _ in range(6):
        tabs.append(tabs[0].context.new_page())
        tabs[-1].goto(page.url)
    expect(inside(tabs[-1]).locator("p")).to_have_text("first")
    publish(project, "note.html", "<p>second")
    for tab in tabs:
        expect(inside(tab).locator("p")).to_have_text("second")
    tabs[0].select_option("#versions", "1")
    expect(inside(tabs[0]).locator("p")).to_have_text("first")
    expect(tabs[0].locator("#status")).to_have_text("Old version")


def test_a_dashboard_follows_its_csv_and_keeps_the_last_good_data(host, project, visit):
    sales = project / "sales.csv"
    shutil.copy(SAMPLES / "sales.csv", sales)
    tab = visit(host.sign_in_link(publish(project, "dashboard.html", live_data=["sales.csv"])))
    expect(inside(tab).locator("#orders")).to_have_text("5,436")
    sales.write_text("week;orders;revenue\r\nW1;3;30\r\nW2;4;40\r\n")
    expect(inside(tab).locator("#orders")).to_have_text("7")
    assert run_inside(tab, "() => chart.data.labels") == ["W1", "W2"]
    sales.unlink()
    expect(tab.locator("#trouble")).to_contain_text("sales.csv does not exist.\nShowing its last good data")
    tab.reload()
    expect(tab.locator("#status")).to_have_text("Check the data")
    expect(inside(tab).locator("#orders")).to_have_text("7")


def test_a_board_is_edited_from_two_browsers_and_watched_from_a_third(host, project, visit):
    page = publish(project, "board.html", shared_state=True)
    owner = visit(host.sign_in_link(page))
    guest, watcher = (visit(host.share(page, role, None)[0]) for role in ("collaborate", "view"))
    for tab, card in ((owner, "Plan"), (guest, "<b>Ship</b>")):
        inside(tab).get_by_label("Card").fill(card)
        inside(tab).get_by_label("Card").press("Enter")
        expect(inside(watcher).locator("li").last).to_have_text(card)
    expect(inside(owner).locator("li")).to_have_text(["Plan", "<b>Ship</b>"])

    race = "() => { window.done = Promise.all([...Array(30)].map(() => etabli.state.update('n', n => -~n))) }"
    for script in (race, "() => window.done"):
        for tab in (owner, guest):
            run_inside(tab, script)
    assert host.state(page) == {"cards": '["Plan","<b>Ship</b>"]', "n": "60"}
    run_inside(guest, "() => etabli.state.set('cards', ['é'.repeat(100_000)])")  # it comes in pieces
    expect(inside(watcher).locator("li")).to_have_text("é" * 100_000)
    assert run_inside(guest, "() => etabli.state.compareAndSet('n', 0, 1)") is False
    assert "not change it" in run_inside(watcher, "() => etabli.state.delete('n').catch(e => e.message)")
    expect(watcher.locator("#lost")).to_contain_text("1 change could not be saved. You can view")


def test_a_stranger_is_refused_and_a_revoked_link_is_cut_off_while_open(host, project, visit):
    page = publish(project, "note.html", "<p>the plan")
    expect(visit(page.url).locator("h1")).to_have_text("This page is private")
    guest = visit(host.share(page, "view", None)[0])
    expect(inside(guest).locator("p")).to_have_text("the plan")
    host.unshare(page)
    expect(guest.locator("#ended")).to_be_visible()
    expect(guest.locator("iframe")).to_have_count(0)
    assert guest.reload().status == 404


@pytest.fixture
def outside(request):
    """The address of another server, which must hear nothing."""
    with socket.socket(type=getattr(request, "param", socket.SOCK_STREAM)) as listener:
        listener.bind(("127.0.0.1", 0))
        if listener.type == socket.SOCK_STREAM:
            listener.listen()
        yield f"127.0.0.1:{listener.getsockname()[1]}"
        assert select.select([listener], [], [], 0)[0] == []


def test_a_page_reaches_no_neighbour_no_credential_and_no_other_host(host, project, visit, outside):
    shutil.copy(SAMPLES / "sales.csv", project)
    neighbour = publish(project, "board.html", shared_state=True, live_data=["sales.csv"])
    html = (
        (SAMPLES / "prying.html").read_text().replace("OUTSIDE", outside).replace("NEIGHBOUR", neighbour.url)
    )
    page = publish(project, "prying.html", html)
    tab = visit(host.sign_in_link(page))  # the owner's browser, which may open the neighbour
    inside(tab).locator("#end").wait_for(state="attached")
    expect(tab.locator("#fault")).to_contain_text("The sandbox blocked")
    outcome = run_inside(tab, "() => outcome")
    assert (outcome["worked"], outcome["origin"]) == ([], "null")
    assert page.id not in outcome["knows"]
    with tab.expect_event("framenavigated", lambda frame: frame.parent_frame is tab.main_frame):
        run_inside(tab, f"() => {{ location = 'http://{outside}/self' }}")
    assert len(tab.context.pages) == 1


@pytest.mark.parametrize("outside", [socket.SOCK_DGRAM], indirect=True, ids=["udp"])
def test_a_nested_frame_cannot_call_out(host, project, browser, visit, outside):
    if int(browser.version.split(".")[0]) < 156:
        pytest.skip("needs a browser that enforces Connection-Allowlist")
    page = publish(
        project, "calling.html", (SAMPLES / "calling.html").read_text().replace("OUTSIDE", outside)
    )
    tab = visit("about:blank")
    try:
        with tab.expect_console_message(lambda message: message.text == "called"):
            tab.goto(host.sign_in_link(page))
    except Error as error:  # Chromium 156 stops the attempt by ending the tab
        assert "crashed" in error.message


def test_an_open_tab_outlasts_a_restart(own_host, project, visit):
    tab = visit(own_host.sign_in_link(publish(project, "note.html", "<p>first")))
    expect(inside(tab).locator("p")).to_have_text("first")
    stop_local_server()
    expect(tab.locator("#status")).to_have_text("Reconnecting")
    publish(project, "note.html", "<p>second")
    expect(inside(tab).locator("p")).to_have_text("second")


def test_a_dashboard_on_a_second_server_process_is_fed_from_here(project, tmp_path, visit):
    with team_server(tmp_path) as (origin, operate):
        set_pages(project, server=origin, token=operate("token", "member"))
        shutil.copy(SAMPLES / "sales.csv", project)
        page = publish(project, "dashboard.html", live_data=["sales.csv"])
        assert page.url.startswith(origin)
        later = publisher(project)  # as in another conversation
        tab = visit(later.host.sign_in_link(page))
        expect(inside(tab).locator("#orders")).to_have_text("5,436")
        later.feed()
        try:
            (project / "sales.csv").write_text("week,orders,revenue\nW1,3,30\n")
            expect(inside(tab).locator("#orders")).to_have_text("3")
        finally:
            later.close()


def test_a_light_page_stays_readable_in_a_dark_browser(host, project, visit):
    html = "<script src=/lib/chart.js></script><body style='background: white'><p>Dark ink"
    page = publish(project, "light.html", html)
    tab = visit(host.sign_in_link(page), color_scheme="dark")
    expect(inside(tab).locator("p")).to_have_css("color", "rgb(0, 0, 0)")
    assert run_inside(tab, "() => Chart.defaults.color") == "#8b929e"


def test_the_owner_alone_sees_a_broken_script_and_the_audience(host, project, visit):
    page = publish(project, "broken.html", "<script>throw Error('<b>No</b> data')</script><p>After")
    owner = visit(host.sign_in_link(page))
    expect(owner.locator("#fault q")).to_have_text("A script failed: <b>No</b> data")
    expect(owner.locator("#role")).to_have_text("Private")
    guest = visit(host.share(page, "view", None)[0])
    expect(owner.locator("#role")).to_have_text("Shared")
    expect(inside(guest).locator("p")).to_have_text("After")
    expect(guest.locator("#fault")).to_be_hidden()
    host.unshare(page)
    expect(owner.locator("#role")).to_have_text("Private")
