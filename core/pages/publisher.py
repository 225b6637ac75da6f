"""Publishing in two steps: a proposal, which the user can judge, then exactly that proposal sent."""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from core.base import EtabliError, Json, short_path, size, valid_text
from core.intents import Action, Intent
from core.pages.capabilities import Capabilities, available, require
from core.pages.draft import Draft
from core.pages.host import Host
from core.pages.live import MAX_LIVE_FILES, Follower, inspect_live, live_name, require_showable
from core.pages.page import Page, page_id, reach
from core.policy.policy import Policy
from core.settings import Settings

FIRST_TIME = "This publishes a new page."
UNREADABLE = "What Read cannot show, such as a font, only the user can publish, with `etabli pages publish`."
FEED_SECONDS = 0.25
RETRY_SECONDS = 5
MAX_TITLE_CHARACTERS = 160


@dataclass(frozen=True, kw_only=True)
class Proposal(Intent):
    draft: Draft
    title: str
    capabilities: Capabilities
    secrets: tuple[str, ...]  # where the page or a live file seems to hold one
    notes: tuple[str, ...]  # for the author: what will not load, and how tables were understood


class Publisher:
    """Every method but `feed` and `close` blocks. `unread` names what the author has not seen of a file."""

    def __init__(self, settings: Settings, policy: Policy, unread: Callable[[Path], str | None]) -> None:
        self._settings = settings
        self._root = settings.root
        self._policy = policy
        self._unread = unread
        self._stop_feeding = threading.Event()

    @cached_property
    def host(self) -> Host:
        return Host(self._settings)

    def propose(self, path: Path, title: str | None, wanted: Json | None) -> Proposal:
        """A `title` or `wanted` of None keeps what the page has."""
        draft = Draft(path, self._root, self._vouch)
        page = self.host.find(draft.path)
        kept = page.capabilities if page else Capabilities()
        capabilities = self._check(kept if wanted is None else Capabilities.from_json(wanted))
        live = [inspect_live(self._root, name, self._policy) for name in capabilities.live_data]
        secrets = (*draft.secrets, *(secret for file in live for secret in file.secrets))
        title = title or draft.title or (page.title if page else path.stem)
        title = " ".join(valid_text(title).split())[:MAX_TITLE_CHARACTERS]
        reason = page.why_ask(capabilities, self.host.approved_live_data(page)) if page else FIRST_TIME
        name, *pulled = [short_path(file, self._root) for file in draft.files]
        details = {
            "Title": title,
            "File": name,
            "Embeds": ", ".join(pulled),
            "Size": size(draft.size),
            "Begins": draft.excerpt,
            "Destination": self.host.destination,
            "Audience": _audience(page),
            "Capabilities": str(capabilities),
        }
        shown = tuple((label, value) for label, value in details.items() if value)
        return Proposal(
            reads=(*draft.files, *(self._root / file for file in capabilities.live_data)),
            action=Action(reason, shown, secrets, name, rememberable=False) if reason else None,
            draft=draft,
            title=title,
            capabilities=capabilities,
            secrets=secrets,
            notes=(*draft.warnings, *(file.outline for file in live if file.outline)),
        )

    def publish(self, proposal: Proposal) -> Page:
        draft = proposal.draft
        about = {
            "path": str(draft.path),
            "root": str(self._root),
            "title": proposal.title,
            "capabilities": proposal.capabilities._asdict(),
            "secrets": proposal.secrets,
        }
        page = self.host.publish(page_id(draft.path), about, draft.html, approved=bool(proposal.action))
        if self.host.remote:
            for name in page.capabilities.live_data:
                self.host.put_live(page, name, self._follower().read(name))
        return page

    def feed(self) -> None:
        """Send a team server each change of the live files that it cannot see, until `close`."""
        self.close()
        self._stop_feeding = threading.Event()
        threading.Thread(target=self._feed, args=[self._stop_feeding], name="live data", daemon=True).start()

    def close(self) -> None:
        self._stop_feeding.set()

    def _vouch(self, path: Path, data: bytes) -> None:
        name = short_path(path, self._root)
        require_showable(path, name, self._policy)
        if unread := self._unread(path):
            problem = f"{name} must be read in full, as it is now, to be published. Unread: {unread}."
            raise EtabliError(f"{problem} {UNREADABLE}" if b"\0" in data else problem)
        if path.read_bytes() != data:  # or what was judged read is not what we hold
            raise EtabliError(f"{name} changed while it was being checked. Read it again.")

    def _check(self, wanted: Capabilities) -> Capabilities:
        for capability, value in wanted._asdict().items():
            if value:
                require(self._settings, capability)
        names = tuple(dict.fromkeys(live_name(self._root, given) for given in wanted.live_data))
        if len(names) > MAX_LIVE_FILES:
            raise EtabliError(f"A page can follow {MAX_LIVE_FILES} files at most, not {len(names)}.")
        return wanted._replace(live_data=names)

    def _follower(self) -> Follower:
        return Follower(self._root, lambda: self._policy)

    def _feed(self, stop: threading.Event) -> None:
        while "live_data" in available(self._settings) and not stop.is_set():
            with suppress(EtabliError):  # the server is away, or a page was deleted: start over
                self._send_changes(stop)
                return
            stop.wait(RETRY_SECONDS)

    def _send_changes(self, stop: threading.Event) -> None:
        if not self.host.remote:
            return
        followed = [
            (page, names, self._follower())
            for page in self.host.pages(self._root)
            if (names := self.host.approved_live_data(page))
        ]
        while followed and not stop.wait(FEED_SECONDS):
            for page, names, follower in followed:
                for name, reading in follower.changes(names).items():
                    self.host.put_live(page, name, reading)


def _audience(page: Page | None) -> str:
    if page is None or not page.links:
        return "You alone, until you share it"
    return f"You, and whoever holds a link: {'; '.join(map(str, page.links))}. {reach(page.url)}"
