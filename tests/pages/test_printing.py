"""Printing and the clipboard, which need the full Chromium and not its headless shell."""

import re

import pypdfium2
import pytest
from playwright.sync_api import expect

from tests.pages.support import chromium, inside, publish, run_inside
from tests.support.needs import needs

pytestmark = needs("chromium")


@pytest.fixture(scope="module")
def browser():
    with chromium("chromium") as browser:
        yield browser


def test_a_page_takes_keys_at_once_prints_whole_and_can_copy(host, project, visit):
    html = """<button onclick="navigator.clipboard.writeText('a').then(() => this.append('ied'))">Cop</button>
    <script>print = () => document.body.append("Printed")</script><p>End"""
    tab = visit(host.sign_in_link(publish(project, "page.html", html)))
    inside(tab).get_by_text("End").wait_for()
    expect(inside(tab).locator("body")).to_be_focused()
    tab.keyboard.press("Control+p")
    expect(inside(tab).locator("body")).to_contain_text("EndPrinted")
    tab.focus("#versions")
    tab.keyboard.press("Control+p")
    expect(inside(tab).locator("body")).to_contain_text("EndPrintedPrinted")
    inside(tab).get_by_role("button").press("Enter")
    expect(inside(tab).get_by_role("button")).to_have_text("Copied")


def test_the_browsers_menu_prints_every_line_once_and_every_column(host, project, visit):
    names = [f"Column{number}x" for number in range(14)]
    table = "\n".join("|".join(row) for row in (names, ["---"] * 14, ["1,234,567.89"] * 14))
    words = [f"Word{number}x" for number in range(1500)]
    (project / "a.css").write_text("h2 { height: 90vh }")
    covers = "<link rel=stylesheet href=a.css>\n\n" + "## Cover\n\n" * 4
    page = publish(project, "a.md", f"{covers}{' '.join(words)}\n\n{table}")
    tab = visit(host.sign_in_link(page))
    expect(inside(tab).locator(".table-scroller")).to_be_visible()
    expect(tab.locator("main")).to_have_attribute("style", re.compile("--sheets: [3-9]"))
    run_inside(tab, "() => new Promise(done => { onscroll = () => done(); scrollTo(0, 500) })")
    sheets = pypdfium2.PdfDocument(tab.pdf(format="A5"))  # smaller than was estimated for
    text = " ".join(sheet.get_textpage().get_text_bounded() for sheet in sheets)
    assert re.findall(r"(?:Word|Column)\d+x", text) == words + names  # a sliced line is on two sheets
    expect(inside(tab).locator("html")).to_have_js_property("scrollTop", 500)
    assert inside(tab).locator("html, table").evaluate_all("all => all.map(e => e.style.zoom)") == ["", ""]
