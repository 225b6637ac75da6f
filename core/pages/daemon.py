"""One local server for each data folder: finding it, starting it, and its claim on a port.

A server holds a lock on `server.json` for as long as it lives, so a client never sends its token, or a
page, to whatever else may have taken the port since. Each run has a token of its own.
"""

import errno
import fcntl
import json
import os
import secrets
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

from etabli.core.base import EtabliError
from etabli.core.disk import data_folder, replace_file
from etabli.core.pages.page import FORMAT
from etabli.core.settings import read_json

TIMEOUT_SECONDS = 30
PORTS = range(20_000, 32_000)  # below those that the system hands to outgoing connections
INHERITED = ("HOME", "PATH", "LANG", "LC_ALL", "LC_CTYPE", "XDG_CONFIG_HOME", "XDG_DATA_HOME")


class LocalServer(NamedTuple):
    origin: str
    token: str
    pid: int
    format: int = 1
    background: bool = False  # started on demand, not by `etabli pages serve`


def store_file() -> Path:
    return data_folder("pages") / "pages.sqlite"


def running() -> LocalServer | None:
    try:
        with (data_folder("pages") / "server.json").open("rb") as file:
            return None if _lock(file, fcntl.LOCK_SH) else LocalServer(**json.load(file)["run"])
    except FileNotFoundError:
        return None


def start(port: int | None) -> LocalServer:
    """Start a server that outlives this process, away from the project and without its credentials."""
    folder = data_folder("pages")
    with (folder / "start.lock").open("wb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if local := running():  # another process started it meanwhile
            return local
        log = folder / "server.log"
        with log.open("wb") as output:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "etabli.core.pages.server", str(port or 0)],
                cwd="/",
                env={name: os.environ[name] for name in INHERITED if name in os.environ},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        threading.Thread(target=process.wait, daemon=True).start()  # leaves no zombie
        for _ in _poll(f"The page server did not start in time. See {log}."):
            if local := running():
                return local
            if process.returncode is not None:
                break
        raise EtabliError(log.read_text("utf-8", "replace").strip()[-1000:] or "The page server exited.")


def await_exit(local: LocalServer) -> None:
    for _ in _poll(f"The page server, process {local.pid}, did not stop."):
        if running() != local:
            return


@contextmanager
def claim(
    host: str, port: int | None, *, background: bool, team: bool
) -> Iterator[tuple[socket.socket, LocalServer]]:
    """Become this data folder's server, on the port that its links already use unless told another.

    On a `team` host, a background server has a port of its own: a proxy forwards to the other.
    """
    folder = data_folder("pages")
    record = folder / "server.json"
    with (folder / "server.lock").open("wb") as lock:
        if not _lock(lock, fcntl.LOCK_EX):
            raise EtabliError("A page server is already running. Stop it with `etabli pages stop`.")
        ports = {"port": None, "team_port": None} | read_json(record)
        if team and not ports["team_port"]:
            ports |= {"port": None, "team_port": ports["port"]}
        slot = "team_port" if ports["team_port"] and not background else "port"
        if background and port == ports["team_port"]:
            port = None
        with _listen(host, port or ports[slot]) as listener:
            port = listener.getsockname()[1]
            ports["team_port" if team and not background else slot] = port
            reachable = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
            address = f"[{reachable}]" if ":" in reachable else reachable
            local = LocalServer(
                f"http://{address}:{port}", secrets.token_urlsafe(), os.getpid(), FORMAT, background
            )
            replace_file(record, json.dumps(ports | {"run": local._asdict()}).encode())
            with record.open("rb") as alive:
                fcntl.flock(alive, fcntl.LOCK_EX)
                try:
                    yield listener, local
                finally:  # the next server may start as soon as clients see this one gone
                    listener.close()
                    fcntl.flock(lock, fcntl.LOCK_UN)


def _listen(host: str, port: int | None) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    while True:
        try:
            listener = socket.create_server((host, port or secrets.choice(PORTS)), family=family)
        except (OSError, OverflowError) as error:
            if getattr(error, "errno", None) != errno.EADDRINUSE:
                raise EtabliError(f"The page server cannot listen on {host}: {error}") from error
            if port:
                raise EtabliError(
                    f"Another program holds port {port}, which your pages' links use. "
                    "Free it, or move the links by setting pages.port."
                ) from error
        else:
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it
            return listener


def _lock(file: IO[bytes], kind: int) -> bool:
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _poll(timeout_message: str) -> Iterator[None]:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        yield
        time.sleep(0.01)
    raise EtabliError(timeout_message)
