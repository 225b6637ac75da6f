"""`etabli demo`: the real app and tools, a scripted model, and a project that is thrown away."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from etabli.core.base import EtabliError
from etabli.core.settings import Options
from etabli.tui.app import terminal
from etabli.tui.demo.project import create_shop
from etabli.tui.demo.script import FIRST_MESSAGE, MODEL, DemoServer


def main(argv: list[str]) -> int:
    about = "Watch a scripted model use the real tools, in a scratch project. It needs no key."
    argparse.ArgumentParser("etabli demo", description=about).parse_args(argv[1:])
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise EtabliError("The demo, whose model is scripted, needs a terminal.")
    with tempfile.TemporaryDirectory(prefix="etabli-demo-") as scratch, DemoServer() as server:
        home = Path(scratch).resolve()
        # A home of its own keeps the user's key, settings and hooks out, and leaves nothing behind.
        for name in [name for name in os.environ if name.startswith(("ANTHROPIC_", "XDG_", "GIT_"))]:
            del os.environ[name]
        os.environ.update(HOME=str(home), ANTHROPIC_BASE_URL=server.url, NO_PROXY="127.0.0.1")
        root = create_shop(home / "shop")
        os.chdir(root)
        return terminal.run(Options(root, model=MODEL, trust=True), FIRST_MESSAGE)
