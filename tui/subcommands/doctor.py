"""`etabli doctor`: checks what etabli depends on, and says how to fix what is wrong."""

import argparse
import asyncio
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from etabli.core.base import EtabliError, count
from etabli.core.instructions import Instructions
from etabli.core.mcp.servers import check
from etabli.core.model import credentials
from etabli.core.model.client import Model
from etabli.core.policy.policy import Policy
from etabli.core.settings import Options, Settings
from etabli.core.shell import sandbox
from etabli.core.tools.support import ripgrep
from etabli.tui.display.text import one_line

Finding = tuple[str, bool, str]  # what was checked, whether it is well, and the details
LEAST_GIT = (2, 30)  # for `rev-parse --end-of-options`, the newest option in use


def main(argv: list[str]) -> int:
    about = "Check what etabli depends on, and say how to fix what is wrong."
    argparse.ArgumentParser("etabli doctor", description=about).parse_args(argv[1:])
    healthy = True
    for name, well, detail in _findings(Options(Path.cwd().resolve())):
        print(f"{'ok' if well else 'FAIL':5}{one_line(name):10} {one_line(detail)}", flush=True)
        healthy &= well
    return 0 if healthy else 1


def _findings(options: Options) -> Iterator[Finding]:
    yield _git()
    try:
        yield _version("ripgrep", ripgrep.program())
    except EtabliError as error:
        yield "ripgrep", False, str(error)
    yield "sandbox", sandbox.works(), sandbox.advice() or "commands that run unasked are confined"
    if sys.platform == "linux" and sandbox.works():
        problem = sandbox.mount_problem([options.root])
        yield "drafts", not problem, problem or "commands run on the draft"
    try:
        settings = Settings(options.root)
        policy = Policy(settings, options)
        trusted = policy.trust.granted
        Instructions(options.root, policy).problems()  # adds to the warnings
        model = Model(settings, options, lambda usage, dollars: None)
    except EtabliError as error:
        yield "settings", False, str(error)
        return
    files = count(sum(bool(layer.data) for layer in settings.layers), "file")
    yield "settings", True, f"{files} read; this project is {'trusted' if trusted else 'not trusted yet'}"
    yield from (("settings", False, warning) for warning in settings.warnings)
    yield asyncio.run(_key(settings, model))
    for name, well, detail in asyncio.run(check(settings, options, trusted)):
        yield f"mcp {name}", well, detail


def _git() -> Finding:
    name, well, detail = _version("git", "git")
    if well and tuple(map(int, re.findall(r"\d+", detail)[:2])) < LEAST_GIT:
        return name, False, f"{detail} is too old. Install git {'.'.join(map(str, LEAST_GIT))} or later."
    return name, well, detail


def _version(name: str, program: str) -> Finding:
    try:
        return name, True, subprocess.check_output([program, "--version"], text=True).splitlines()[0]
    except (OSError, subprocess.CalledProcessError) as error:
        return name, False, f"{error}. Install {name}."


async def _key(settings: Settings, model: Model) -> Finding:
    """Asks for the list of models, which costs nothing."""
    try:
        offered = await model.get("/v1/models")
    except EtabliError as error:
        return "key", False, str(error)
    finally:
        await model.api.close()
    where = credentials.provider(settings)
    if where == "anthropic":
        where = credentials.address(settings) or where
    detail = f"accepted by {where}" if offered else f"set, but {where} lists no models to try it on"
    return "key", True, detail
