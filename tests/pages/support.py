"""What the tests, the screenshots and the benchmarks of pages share."""

import contextlib
import itertools
import json
import os
import shutil
import socket
import subprocess
import sys
import urllib.error
import urllib.request
from pathlib import Path
from unittest import mock

from websockets.sync.client import connect
lazy from playwright.sync_api import expect, sync_playwright

from etabli.core.pages.host import stop_local_server
from etabli.core.pages.publisher import Publisher
from etabli.core.policy.policy import Policy
from etabli.core.settings import Options, Settings

PATIENCE_SECONDS = 60
# The shell is the same engine without the windows, and opens a tab for a quarter of the CPU time.
CHROMIUM = shutil.which("chromium-headless-shell") or shutil.which("chromium") or "chromium"
SAMPLES = Path(__file__).with_name("samples")
ETABLI = [sys.executable, "-I", "-c", "import sys, etabli.tui.cli; sys.exit(etabli.tui.cli.main())"]


def publisher(root):
    """For an author who has read everything."""
    settings = Settings(root)
    return Publisher(settings, Policy(settings, Options(root)), lambda path: None)


def publish(root, name, text=None, **capabilities):
    """Without `text`, the sample of that name."""
    (root / name).write_text((SAMPLES / name).read_text() if text is None else text)
    author = publisher(root)
    return author.publish(author.propose(root / name, None, capabilities))


def at_home(folder):
    return mock.patch.dict(os.environ, {"HOME": str(folder), "PATH": os.environ["PATH"]}, clear=True)


@contextlib.contextmanager
def own_server(home):
    """A home of its own, whose server is stopped afterwards."""
    with at_home(home):
        try:
            yield
        finally:
            stop_local_server()


@contextlib.contextmanager
def team_server(home, *arguments):
    """`etabli pages serve` in another process; gives its address and a way to run commands beside it."""
    environment = {"HOME": str(home), "PATH": os.environ["PATH"]}

    def operate(*words):
        return subprocess.check_output(
            [*ETABLI, "pages", *words], env=environment, cwd=home, text=True
        ).strip()

    command = [*ETABLI, "pages", "serve", *arguments]
    with subprocess.Popen(command, env=environment, cwd=home, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().split()[-1], operate
        finally:
            process.terminate()


def set_pages(root, **section):
    settings = Settings(root)
    settings.save(settings.user_file, "pages", section)


class Visitor:
    """Plain GETs, with a cookie jar."""

    def __init__(self):
        self.cookies = urllib.request.HTTPCookieProcessor()
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), self.cookies)

    def get(self, url, **headers):
        try:
            response = self._opener.open(urllib.request.Request(url, headers=headers))
        except urllib.error.HTTPError as refusal:
            response = refusal
        with response:
            self.headers = response.headers
            return response.status, response.read().decode()


class Channel:
    """A share link's connection, as the viewer in a browser holds it."""

    def __init__(self, link, **options):
        self._connecting = connect(
            link.replace("http", "ws", 1) + "/channel", proxy=None, open_timeout=PATIENCE_SECONDS, **options
        )
        self.state = {}  # key -> (value, revision)
        self._ids = itertools.count(1)

    def __enter__(self):
        self.socket = self._connecting.__enter__()
        self.next("page")
        return self

    def __exit__(self, *exception):
        self.socket.close()

    def next(self, kind):
        while True:
            line = ""
            while not line.endswith("\n"):
                line += self.socket.recv(PATIENCE_SECONDS)
            message = json.loads(line)
            for key, text, revision in message.get(
                "entries", [message["entry"]] if "entry" in message else []
            ):
                self.state[key] = (text and json.loads(text), revision)
            if message["type"] == kind:
                return message

    def write(self, key, value, expected=None, **more):
        text = None if value is None else json.dumps(value)
        self.socket.send(
            json.dumps({"id": next(self._ids), "key": key, "json": text, "expected": expected} | more)
        )
        return self.next("answer")

    def increment(self, key):
        while True:
            value, revision = self.state.get(key, (0, 0))
            if self.write(key, value + 1, revision)["written"]:
                return


@contextlib.contextmanager
def chromium(program=CHROMIUM):
    expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    with sync_playwright() as playwright:
        # As on a desktop, the page's frame gets a process of its own.
        isolated = ["--site-per-process", "--enable-features=IsolateSandboxedIframes"]
        browser = playwright.chromium.launch(executable_path=shutil.which(program), args=isolated)
        try:
            yield browser
        finally:
            browser.close()


def inside(tab):
    return tab.frame_locator("main > iframe")


def run_inside(tab, script):
    return inside(tab).locator("body").evaluate(script)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
