"""The pictures of pages in screenshots/, taken in Chromium from a real server."""

import io
import shutil
import tempfile
from pathlib import Path

from PIL import Image

from tests.pages.support import SAMPLES, chromium, inside, own_server, publish, publisher

GAP = 12
CARDS = ["Round once in Cart.total", "Reissue the affected invoices", "Tell the accountant"]


def make(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser, own_server(scratch):

        def visit(url, scheme, width, height):
            tab = browser.new_page(color_scheme=scheme, viewport={"width": width, "height": height})
            tab.goto(url)
            return tab

        root = Path(scratch).resolve()
        for scene in (report, dashboard, board):
            _side_by_side(scene(root, publisher(root).host, visit), folder / f"page-{scene.__name__}.png")
            print(f"{folder.name}/page-{scene.__name__}.png")


def report(root, host, visit):
    """On a light desktop and a dark phone."""
    page = publish(root, "report.md")
    tabs = [visit(host.sign_in_link(page), *look, 900) for look in (("light", 1100), ("dark", 390))]
    for tab, diagram in zip(tabs, ("#diagram-1", "#diagram-2"), strict=True):  # the phone's is drawn twice
        inside(tab).locator(f".mermaid {diagram}").wait_for()
        inside(tab).locator(".hljs-keyword").first.wait_for()
    return tabs


def dashboard(root, host, visit):
    shutil.copy(SAMPLES / "sales.csv", root)
    page = publish(root, "dashboard.html", live_data=["sales.csv"])
    tab = visit(host.sign_in_link(page), "dark", 1100, 720)
    inside(tab).locator("#orders:not(:empty)").wait_for()
    return [tab]


def board(root, host, visit):
    """Its owner, a collaborator, and a guest whose link was revoked while open."""
    page = publish(root, "board.html", shared_state=True)
    owner = visit(host.sign_in_link(page), "light", 420, 400)
    collaborator = visit(host.share(page, "collaborate", None)[0], "dark", 420, 400)
    url, link = host.share(page, "view", None)
    guest = visit(url, "light", 420, 400)
    for author, card in zip((owner, collaborator, owner), CARDS, strict=True):
        inside(author).get_by_label("Card").fill(card)
        inside(author).get_by_role("button").click()
        for tab in (owner, collaborator, guest):
            inside(tab).get_by_text(card).wait_for()
    host.unshare(page, link.id)
    guest.locator("#ended").wait_for()
    return [owner, collaborator, guest]


def _side_by_side(tabs, path):
    shots = [Image.open(io.BytesIO(tab.screenshot())) for tab in tabs]
    sheet = Image.new("RGB", (sum(shot.width + GAP for shot in shots) - GAP, shots[0].height), "#868d99")
    left = 0
    for shot in shots:
        sheet.paste(shot, (left, 0))
        left += shot.width + GAP
    sheet.save(path, optimize=True)
