"""A published page and its share links, as both the server and its clients know them."""

import hashlib
import os
import re
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

from etabli.core.base import EtabliError, Json, count, valid_text
from etabli.core.pages.capabilities import Capabilities

Role = Literal["view", "collaborate"]

FORMAT = 2  # of the store, and of the server's API
MAX_TITLE_CHARACTERS = 160
MAX_PAGE_BYTES = 16 * 2**20  # the file and what it pulls in
MAX_UPLOAD_BYTES = 8 * MAX_PAGE_BYTES  # the same once rendered, encoded and wrapped in JSON
SIGN_IN_MINUTES = 10
LINK_ID_CHARACTERS = 8
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


class Link(NamedTuple):
    id: str  # names the link without opening it
    role: Role
    expires: float | None

    def __str__(self) -> str:
        ending = f"until {moment(self.expires)}" if self.expires else "until revoked"
        return f"to {self.role}, {ending}"


@dataclass(frozen=True)
class Page:
    id: str
    url: str
    path: Path
    root: Path  # the project it was published from
    title: str
    title_given: bool  # so it outlasts the document's own
    version: int
    updated: float
    capabilities: Capabilities
    secrets: tuple[str, ...]  # where the latest version seems to hold one
    links: tuple[Link, ...]  # those still valid
    faults: tuple[str, ...]  # errors that the owner's browser met in the latest version

    @classmethod
    def from_json(cls, data: Json) -> Page:
        return cls(
            id=data["id"],
            url=data["url"],
            path=Path(data["path"]),
            root=Path(data["root"]),
            title=data["title"],
            title_given=data.get("title_given", False),
            version=data["version"],
            updated=data["updated"],
            capabilities=Capabilities.from_json(data["capabilities"]),
            secrets=tuple(data["secrets"]),
            links=tuple(Link(*link) for link in data["links"]),
            faults=tuple(data.get("faults", ())),
        )

    @property
    def audience(self) -> str:
        return f"shared by {count(len(self.links), 'link')}" if self.links else "private"

    def why_ask(self, wanted: Capabilities, approved_files: tuple[str, ...]) -> str | None:
        """Why a new version needs the user's approval, if it does."""
        if wanted.exceed(self.capabilities._replace(live_data=approved_files)):
            return "The page asks for more capabilities than it has."
        return "The page is shared: others will see this version at once." if self.links else None

    def exposure(self) -> list[str]:
        """What to know before handing out a link."""
        lines = [reach(self.url)]
        if self.capabilities.live_data:
            lines.append(f"It shows these files, as they change: {', '.join(self.capabilities.live_data)}.")
        if self.capabilities.shared_state:
            lines.append("It shows the page's shared state, which a link to collaborate can also change.")
        return lines + list(self.secrets)


def page_id(path: Path) -> str:
    """The same path always gives the same id, even after a deletion."""
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:12]


def clean_title(title: str) -> str:
    return " ".join(valid_text(title).split())[:MAX_TITLE_CHARACTERS]


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def link_id(url: str) -> str | None:
    """The id of a share link, if `url` is one."""
    match = re.fullmatch(r"https?://[^/]+/s/([\w-]+)/?", url)
    return digest(match[1])[:LINK_ID_CHARACTERS] if match else None


def is_loopback(url: str) -> bool:
    return urlsplit(url).hostname in ("127.0.0.1", "localhost", "::1")


def check_origin(url: str) -> str:
    """A server's address, as a browser would spell it."""
    origin = url.lower().removesuffix("/")
    if not re.fullmatch(r"https?://([a-z0-9.-]+|\[[0-9a-f:]+\])(:\d{1,5})?", origin):
        raise EtabliError(f"{url} is not a server's address. Write it as https://HOST[:PORT], with no path.")
    if origin.startswith("http://") and not is_loopback(origin):
        raise EtabliError(f"{url} would carry tokens in the clear. Put the server behind TLS and use https.")
    return origin.removesuffix(":443" if origin.startswith("https") else ":80")


def reach(url: str) -> str:
    if is_loopback(url):
        return "A link works on this computer only. To reach other people, publish to a team server."
    return f"A link works for anyone who holds it and can reach {urlsplit(url).netloc}."


def duration(text: str) -> float:
    """`90m` in seconds."""
    match = re.fullmatch(r"(\d{1,6}) ?([smhdw])", text.strip().lower())
    if not match or not int(match[1]):
        raise EtabliError(f"{text!r} is not a duration. Write it as 30m, 12h, 7d or 4w.")
    return int(match[1]) * _SECONDS[match[2]]


def moment(timestamp: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(timestamp))
