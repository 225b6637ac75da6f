"""The pictures of pages in screenshots/, taken in Chromium from a real server."""

import shutil
import tempfile
from pathlib import Path

from tests.pages.support import SAMPLES, chromium, own_server, publish, publisher


def make(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser, own_server(scratch):
        root = Path(scratch).resolve()
        shutil.copy(SAMPLES / "sales.csv", root)
        shots = [
            ("report", publish(root, "report.md"), "light", 980, ".mermaid svg"),
            (
                "dashboard",
                publish(root, "dashboard.html", live_data=["sales.csv"]),
                "dark",
                740,
                "#orders:not(:empty)",
            ),
        ]
        for name, page, scheme, height, drawn in shots:
            tab = browser.new_page(color_scheme=scheme, viewport={"width": 1200, "height": height})
            tab.goto(publisher(root).host.sign_in_link(page))
            tab.frame_locator("iframe").locator(drawn).wait_for()
            tab.screenshot(path=folder / f"page-{name}.png")
