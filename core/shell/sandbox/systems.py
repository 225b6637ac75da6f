"""Which sandbox this system has, and whether it works."""

import functools
import os
import shutil
import subprocess
import sys
from pathlib import Path

from etabli.core.shell.sandbox.bubblewrap import bubblewrap
from etabli.core.shell.sandbox.layout import Layout
from etabli.core.shell.sandbox.seatbelt import seatbelt

ON_MAC = sys.platform == "darwin"


def system_program(name: str) -> str | None:
    """Like `which`, but never from the project, where a confined command could have put it."""
    return _find_program(name, tuple(os.get_exec_path()), os.path.join(os.getcwd(), ""))


@functools.cache
def _find_program(name: str, search_path: tuple[str, ...], project: str) -> str | None:
    folders = [folder for folder in search_path if folder.startswith("/") and not folder.startswith(project)]
    return shutil.which(name, path=os.pathsep.join(folders) or os.defpath)


def bash() -> str:
    return system_program("bash") or "/bin/bash"


def wrapper(layout: Layout) -> list[str]:
    """The words to put before a command."""
    return seatbelt(program(), layout) if ON_MAC else bubblewrap(program(), layout)


def advice() -> str:
    """Why there is no sandbox and how to get one; empty when there is one."""
    return _probe(os.environ.get("PATH"))


def works() -> bool:
    return not advice()


@functools.cache
def _probe(search_path: str | None) -> str:
    """What stands in the way of a sandbox, and the remedy. The answer is cached for each `search_path`."""
    if not program():
        install = "Install it with `apt install bubblewrap` or `dnf install bubblewrap`."
        return "sandbox-exec is not on the PATH." if ON_MAC else f"bubblewrap was not found. {install}"
    problem = complaint([*wrapper(Layout(Path("/"))), "/bin/sh", "-c", ":"])
    if problem and not ON_MAC:
        return (
            f"bubblewrap does not start ({problem}). It needs user namespaces: on Ubuntu 24.04 and later, "
            "give /usr/bin/bwrap an AppArmor profile with `userns,`; in a container, allow them at its start."
        )
    return problem


def program() -> str:
    return system_program("sandbox-exec" if ON_MAC else "bwrap") or ""


def complaint(command: list[str]) -> str:
    """What a system allows is only known by trying. Returns why the command failed, if it did."""
    try:
        done = subprocess.run(  # out of reach of a Ctrl+C, which would be remembered as a failure
            command, input="", capture_output=True, errors="replace", timeout=5, start_new_session=True
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    return (done.stderr.strip() or f"exit code {done.returncode}") if done.returncode else ""
