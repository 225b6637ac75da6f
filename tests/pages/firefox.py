"""Drives a stock Firefox over WebDriver BiDi. Playwright needs commands that the ESR release lacks."""

import contextlib
import itertools
import json
import shutil
import subprocess
import time

from websockets.sync.client import connect

from tests.pages.support import PATIENCE_SECONDS

PROGRAM = shutil.which("firefox-esr") or shutil.which("firefox")
OFFLINE = {"network.proxy.type": 1, "network.dns.disabled": True, "network.trr.mode": 5}

# Processes and pages that a first start would prepare, and that no test uses.
LEAN = {
    "dom.ipc.processPrelaunch.enabled": False,
    "browser.newtab.preload": False,
    "browser.newtabpage.enabled": False,
    "browser.startup.page": 0,
    "extensions.enabledScopes": 0,
    "toolkit.cosmeticAnimations.enabled": False,
    "ui.prefersReducedMotion": 1,
    "layout.frame_rate": 10,
}


@contextlib.contextmanager
def firefox(profile, downloads):
    profile.mkdir()
    preferences = OFFLINE | LEAN | {"browser.download.folderList": 2, "browser.download.dir": str(downloads)}
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in preferences.items())
    (profile / "user.js").write_text("".join(lines))
    command = [PROGRAM, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(line.split()[-1] for line in process.stderr if "BiDi listening" in line)
            with connect(f"{address}/session", proxy=None, open_timeout=PATIENCE_SECONDS) as socket:
                yield Tab(socket)
        finally:
            process.kill()  # an orderly exit would save the profile


class Tab:
    def __init__(self, socket):
        self._socket = socket
        self._ids = itertools.count()
        self._call("session.new", capabilities={"alwaysMatch": {"acceptInsecureCerts": True}})

    def goto(self, url):
        self._call("browsingContext.navigate", context=self._tree()["context"], url=url, wait="complete")

    def evaluate(self, expression, *, inside=True):
        """In the page's frame, or else in the viewer."""
        target = {"context": self._context(inside)}
        answer = self._call("script.evaluate", expression=expression, target=target, awaitPromise=True)
        if "exceptionDetails" in answer:
            raise RuntimeError(answer["exceptionDetails"]["text"])
        return answer["result"].get("value")

    def text(self, selector, expected, *, inside=True):
        """Waits until the element holds `expected`, and gives its text."""
        deadline, found = time.monotonic() + PATIENCE_SECONDS, ""
        while expected not in found and time.monotonic() < deadline:
            time.sleep(0.1)
            with contextlib.suppress(RuntimeError, IndexError):  # the frame is still loading
                found = self.evaluate(f"document.querySelector({selector!r}).textContent", inside=inside)
        return found

    def click(self, selector):
        box = f"document.querySelector({selector!r}).getBoundingClientRect()"
        x, y = (int(self.evaluate(f"{box}.{side}")) + 5 for side in "xy")
        presses = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        mouse = {"type": "pointer", "id": "m", "actions": [{"type": "pointerMove", "x": x, "y": y}, *presses]}
        self._call("input.performActions", context=self._context(True), actions=[mouse])

    def _tree(self):
        return self._call("browsingContext.getTree")["contexts"][0]

    def _context(self, inside):
        return (self._tree()["children"][0] if inside else self._tree())["context"]

    def _call(self, method, **params):
        self._socket.send(json.dumps({"id": next(self._ids), "method": method, "params": params}))
        answer = json.loads(self._socket.recv(PATIENCE_SECONDS))
        if answer["type"] == "error":
            raise RuntimeError(answer["message"])
        return answer["result"]
