"""What pages written by models rely on, and reading them, in real Chromium."""

import io

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.pages.support import CHROMIUM, SAMPLES, inside, publish, run_inside
from tests.support.needs import needs

pytestmark = needs(CHROMIUM)


def test_exports_storage_and_links(host, project, visit):
    source = "é;1\r\n".encode("utf-8-sig")
    (project / "sales.csv").write_bytes(source)
    page = publish(project, "export.html")
    tab = visit(host.sign_in_link(page))
    with tab.expect_download() as saved:
        inside(tab).get_by_text("Export").click()
    assert (saved.value.suggested_filename, saved.value.path().read_text()) == ("table.csv", "a,b\n1,2\n")
    run_inside(tab, "() => { document.cookie = 'a=1; path=/'; sessionStorage.b = 2 }")
    for name, address in (("First", "https://a.example/"), ("Second", "https://b.example/")):
        inside(tab).get_by_text(name).click()
        expect(tab.locator("#leaving a")).to_have_text(address)

    tab.reload()
    expect(inside(tab).locator("output")).to_have_text('{"visits":"2"}')
    assert run_inside(tab, "() => [document.cookie, sessionStorage.b]") == ["a=1", "2"]
    fill = "() => { try { localStorage.big = 'a'.repeat(2 ** 20) } catch (error) { return error.name } }"
    assert run_inside(tab, fill) == "QuotaExceededError"
    with tab.expect_download() as saved:
        inside(tab).get_by_text("Source").click()
    assert (saved.value.suggested_filename, saved.value.path().read_bytes()) == ("sales.csv", source)

    tab.goto(publish(project, "other.html", (SAMPLES / "export.html").read_text()).url)
    expect(inside(tab).locator("output")).to_have_text('{"visits":"1"}')


def test_a_file_offered_without_a_click_waits_for_one(host, project, visit):
    html = "<p onclick=event.stopPropagation()><a download=a.html href='data:text/html,hi'>File</a>"
    tab, downloads = visit(host.sign_in_link(publish(project, "a.html", html))), []
    tab.on("download", lambda download: downloads.append(download))
    inside(tab).get_by_text("File").wait_for()
    tab.focus("#versions")
    run_inside(tab, "() => document.links[0].click()")
    expect(tab.locator("#saving")).to_be_visible()
    assert not downloads
    with tab.expect_download() as saved:
        tab.click("#saving a")
    assert saved.value.path().read_text() == "hi"


def test_errors_keep_their_text_and_only_the_owners_are_recorded(host, project, visit):
    (project / "more.js").write_text("missing()")
    html = """<canvas></canvas><script src=/lib/chart.js></script><script src=more.js></script>
    <script>etabli.live("n.csv", () => {})</script>
    <script>new Chart(document.querySelector("canvas"), {type: "barr", data: {datasets: [{}]}})</script>
    <p>End"""
    page = publish(project, "a.html", html)
    expect(inside(visit(host.share(page, "view", None)[0])).locator("p")).to_have_text("End")
    assert host.page("a.html").faults == ()
    tab = visit(host.sign_in_link(page))
    expect(tab.locator("#fault q")).to_have_text("A script failed: missing is not defined")
    while len(faults := host.page("a.html").faults) < 3:
        tab.evaluate("0")
    assert "n.csv is not in this page's live_data" in faults[1] and '"barr" is not a registered' in faults[2]
    assert publish(project, "a.html", "fixed").faults == ()


@pytest.mark.parametrize("scheme", ["dark", "light"])
def test_diagram_text_stands_out_from_what_is_behind_it(host, project, visit, scheme):
    link = host.sign_in_link(publish(project, "colours.md"))
    tab = visit(link, color_scheme=scheme, viewport={"width": 800, "height": 1200})
    expect(inside(tab).locator(".mermaid > svg")).to_have_count(4)
    screen = Image.open(io.BytesIO(tab.screenshot())).convert("L")
    for text in (
        "Outside",
        "Approved",
        "Forest",
        "Labelled",
        "Dark ink",
        "Pale fill",
        "Dark fill",
        "Neutral",
    ):
        box = inside(tab).locator("svg").get_by_text(text).bounding_box()
        corners = (box["x"], box["y"], box["x"] + box["width"], box["y"] + box["height"])
        darkest, lightest = screen.crop(corners).getextrema()
        assert lightest - darkest > 120, text
