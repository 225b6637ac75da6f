"""The owner's side of a page server: this machine's own, or a team's."""

import copy
import http.client
import json
import os
import re
import ssl
from collections import ChainMap
from contextlib import closing
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from etabli.core.base import EtabliError, Json, size
from etabli.core.disk import data_folder, replace_file
from etabli.core.pages import daemon
from etabli.core.pages.capabilities import Capabilities
from etabli.core.pages.page import FORMAT, MAX_UPLOAD_BYTES, Link, Page, Role, check_origin, link_id, page_id
from etabli.core.pages.readings import Reading
from etabli.core.settings import Settings, read_json
lazy from etabli.core.pages.database import open_database
lazy from etabli.core.pages.grants import Grants

TIMEOUT_SECONDS = 30


class NoSuchPage(EtabliError):
    pass


class Host:
    """Every method blocks, and starts the local server if it needs it."""

    def __init__(self, settings: Settings) -> None:
        # Key by key: an administrator may name the server, and each user their token.
        personal = settings.personal_layers
        section = ChainMap(*(layer.read("pages", default={}) for layer in personal))
        self._root = settings.root
        self.port = section.get("port")
        if self.port is not None and not (isinstance(self.port, int) and 0 < self.port < 65536):
            raise EtabliError(f"{settings.user_file}: pages.port must be a number from 1 to 65535.")
        self.remote = check_origin(str(section["server"])) if section.get("server") else None
        self._token = str(section.get("token", "")).strip()
        if self.remote and not (self._token and self._token.isascii() and self._token.isprintable()):
            raise EtabliError(f"{settings.user_file}: pages.server needs pages.token, from its operator.")

    @property
    def destination(self) -> str:
        return self.remote or "This computer (127.0.0.1)"

    def with_local(self) -> list[Self]:
        """This host and, if it is a team server, this computer's, whose earlier links still work."""
        local = copy.copy(self)
        local.remote = None
        return [self, local] if self.remote else [self]

    @property
    def is_running(self) -> bool:
        """False if a call would start the local server."""
        return bool(self.remote or daemon.running())

    def pages(self, root: Path | None = None) -> list[Page]:
        """The latest first; with `root`, that project's only."""
        pages = [] if self._unused() else map(Page.from_json, self._call("GET", "pages"))
        return [page for page in pages if root in (None, page.root)]

    def find(self, path: Path) -> Page | None:
        found = None if self._unused() else self._call("GET", f"pages/{page_id(path)}")
        return Page.from_json(found) if found else None

    def page(self, name: str) -> Page:
        """The page with this file path, URL or share link."""
        if shared := link_id(name):
            page = next((page for page in self.pages() for link in page.links if link.id == shared), None)
            if page is None:
                raise NoSuchPage("This link has expired, was revoked, or is not to a page of yours.")
        elif url := re.match(r"https?://[^/]*([^?#]*)", name):
            wanted = url[1].rstrip("/")
            page = next((page for page in self.pages() if urlsplit(page.url).path == wanted), None)
        else:
            page = self.find(Path(os.path.realpath(self._root / os.path.expanduser(name))))
        if page is None:
            raise NoSuchPage(f"{name} is not a published page.")
        return page

    def publish(self, identifier: str, about: Json, html: str, *, approved: bool) -> Page:
        sent = about | {"draft_copies": {}} if self.remote else about  # paths on this computer
        body = {"about": sent, "html": html, "approved": approved}
        page = Page.from_json(self._call("PUT", f"pages/{identifier}", body))
        if self.remote:
            replace_file(self._sent_record(page), json.dumps(about).encode())
        return page

    def approved_live_data(self, page: Page) -> tuple[str, ...]:
        """The files of this project that the user let the page follow."""
        if not self.remote:
            return page.capabilities.live_data if page.root == self._root else ()
        # By our own record: a team server does not get to name the files that it is sent.
        return Capabilities.from_json(read_json(self._sent_record(page)).get("capabilities", {})).live_data

    def draft_copies(self, page: Page) -> dict[str, str]:
        """For a page on a team server; see `LiveFiles`."""
        return dict(read_json(self._sent_record(page)).get("draft_copies", {}))

    def last_publication(self) -> int:
        """A stamp that changes when this computer publishes to a team server, or deletes from one."""
        return data_folder("pages", "sent").stat().st_mtime_ns

    def put_live(self, page: Page, name: str, reading: Reading) -> None:
        self._call("PUT", f"pages/{page.id}/live", {"name": name, **reading._asdict()})

    def state(self, page: Page) -> dict[str, str]:
        """Each key's value, as JSON text."""
        return dict(self._call("GET", f"pages/{page.id}/state"))

    def sign_in_link(self, page: Page) -> str:
        return str(self._call("POST", f"pages/{page.id}/sign-in"))

    def share(self, page: Page, role: Role, seconds: float | None) -> tuple[str, Link]:
        answer = self._call("POST", f"pages/{page.id}/links", {"role": role, "seconds": seconds})
        return answer["url"], Link(*answer["link"])

    def unshare(self, page: Page, only: str | None = None) -> int:
        """Revoke the link with this id, or all of them; returns how many there were."""
        return int(self._call("DELETE", f"pages/{page.id}/links", {"id": only}))

    def delete(self, page: Page) -> None:
        self._call("DELETE", f"pages/{page.id}")
        self._sent_record(page).unlink(missing_ok=True)

    def _unused(self) -> bool:
        return not self.remote and not daemon.store_file().exists()

    def _sent_record(self, page: Page) -> Path:
        return data_folder("pages", "sent") / f"{page_id(Path(f'{self.remote}/{self._root}/{page.id}'))}.json"

    def _call(self, method: str, route: str, body: Json | None = None) -> Any:
        if self.remote:
            return request(self.remote, self._token, method, route, body)
        local = daemon.running()
        if local and local.format < FORMAT and not _serves_a_team():  # it outlived an upgrade
            stop_local_server()
            local = None
        local = local or daemon.start(self.port)
        return request(local.origin, local.token, method, route, body)


def locate(host: Host, name: str) -> list[tuple[Host, Page]]:
    """The page that `name` means, on each server that has it. A file may have been published to both."""
    found = []
    errors = []
    for each in host.with_local():
        try:
            found.append((each, each.page(name)))
        except EtabliError as error:
            errors.append(error)
    # A file's page on an unreachable server must not pass for absent. A URL names one page only.
    unreachable = [error for error in errors if not isinstance(error, NoSuchPage)]
    if not found or (unreachable and not re.match("https?://", name)):
        raise (unreachable or errors)[0]
    return found


def all_pages(host: Host) -> tuple[list[tuple[Host, Page]], list[str]]:
    """The pages of every server that answers, and the errors of those that do not."""
    found: list[tuple[Host, Page]] = []
    errors = []
    for each in host.with_local():
        try:
            found += [(each, page) for page in each.pages()]
        except EtabliError as error:
            errors.append(str(error))
    if errors and not found:
        raise EtabliError(errors[0])
    return found, errors


def _serves_a_team() -> bool:
    with closing(open_database(daemon.store_file())) as database:
        return Grants(database).has_members()


def request(origin: str, token: str, method: str, route: str, body: Json | None = None) -> Any:
    """No proxy and no redirect: the token goes to `origin` and nowhere else."""
    data = json.dumps(body or {}).encode()
    if len(data) > MAX_UPLOAD_BYTES:
        raise EtabliError(f"Once rendered, the page is over the limit of {size(MAX_UPLOAD_BYTES)}.")
    scheme, address = origin.split("://")
    connect = http.client.HTTPSConnection if scheme == "https" else http.client.HTTPConnection
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    try:
        with closing(connect(address, timeout=TIMEOUT_SECONDS)) as connection:
            connection.request(method, f"/api/1/{route}", data if body else None, headers)
            response = connection.getresponse()
            answer = response.read()
    except ssl.SSLCertVerificationError as error:
        raise EtabliError(
            f"The certificate of {origin} is not trusted: {error.verify_message}. "
            "For a private certificate authority, set SSL_CERT_FILE."
        ) from error
    except (OSError, OverflowError, http.client.HTTPException) as error:
        raise EtabliError(f"The page server at {origin} cannot be reached: {error}") from error
    try:
        reply = json.loads(answer)
        if response.status != 200:
            raise EtabliError(reply["error"])
        return reply["result"]
    except ValueError, LookupError, TypeError:
        status = f"{response.status} {response.reason}"
        raise EtabliError(
            f"{origin} answered {status}, unlike a page server. Is one running there?"
        ) from None


def stop_local_server() -> bool:
    """Whether one was running."""
    local = daemon.running()
    if local:
        request(local.origin, local.token, "POST", "stop")
        daemon.await_exit(local)
    return bool(local)
