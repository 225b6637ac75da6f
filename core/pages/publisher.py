"""Publishing in two steps: a proposal, which the user can judge, then exactly that proposal sent."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from etabli.core.base import EtabliError, Json, short_path, size, valid_text
from etabli.core.intents import Action, Intent
from etabli.core.pages.bundle import PageBundle
from etabli.core.pages.capabilities import Capabilities, available, require
from etabli.core.pages.host import Host
from etabli.core.pages.live import MAX_LIVE_FILES, Follower, inspect_live, live_name, require_showable
from etabli.core.pages.page import Page, page_id, reach
from etabli.core.policy.policy import Policy
from etabli.core.settings import Settings

FIRST_TIME = "This publishes a new page."
NOT_TEXT = (
    "If it is an image, view it with Read. "
    "What Read cannot show, such as a font, only the user can publish, with `etabli pages publish`."
)
MOST_UNREAD_NAMED = 20
FEED_SECONDS = 0.25
RETRY_SECONDS = 5
LAST_CHANGES_SECONDS = 2
MAX_TITLE_CHARACTERS = 160


@dataclass(frozen=True, kw_only=True)
class Proposal(Intent):
    draft: PageBundle
    title: str
    capabilities: Capabilities
    secrets: tuple[str, ...]  # where the page or a live file seems to hold one
    notes: tuple[str, ...]  # for the author: what will not load, and how tables were understood


class Publisher:
    """Every method but `feed` blocks. `unread` names what the author has not seen of a file."""

    def __init__(self, settings: Settings, policy: Policy, unread: Callable[[Path], str | None]) -> None:
        self._settings = settings
        self._root = settings.root
        self._policy = policy
        self._unread = unread
        self._closing = threading.Event()
        self._feeder = threading.Thread(target=self._feed, name="live data", daemon=True)

    @cached_property
    def host(self) -> Host:
        return Host(self._settings)

    def propose(self, path: Path, title: str | None, wanted: Json | None) -> Proposal:
        """A `title` or `wanted` of None keeps what the page has."""
        draft = self._draft(path)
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
        if "live_data" in available(self._settings) and not self._feeder.ident:
            self._feeder.start()

    def close(self) -> None:
        """Waits a moment for the last changes to be sent."""
        self._closing.set()
        if self._feeder.is_alive():
            self._feeder.join(LAST_CHANGES_SECONDS)

    def _draft(self, path: Path) -> PageBundle:
        """A refusal names all the unread files at once, so that one round of reading is enough."""
        problems: dict[Path, str] = {}

        def vouch(file: Path, data: bytes) -> None:
            name = short_path(file, self._root)
            require_showable(file, name, self._policy)
            if unread := self._unread(file):
                problem = f"{name} must be read in full, as it is now, to be published. Unread: {unread}."
                problems[file] = f"{problem} {NOT_TEXT}" if b"\0" in data else problem
            elif file.read_bytes() != data:  # or what was judged read is not what we hold
                raise EtabliError(f"{name} changed while it was being checked. Read it again.")

        draft = PageBundle(path, self._root, vouch)
        if problems:
            raise EtabliError("\n".join(islice(problems.values(), MOST_UNREAD_NAMED)))
        return draft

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

    def _feed(self) -> None:
        while True:
            with suppress(EtabliError):  # the server is away, or a page was deleted: start over
                self._send_changes()
                return
            if self._closing.wait(RETRY_SECONDS):
                return

    def _send_changes(self) -> None:
        listed_at = None
        closing = False
        while self.host.remote and not closing:
            closing = self._closing.wait(FEED_SECONDS)
            if (published_at := self.host.last_publication()) != listed_at:  # by any process
                listed_at = published_at
                followed = [
                    (page, self.host.approved_live_data(page), self._follower())
                    for page in self.host.pages(self._root)
                ]
            for page, names, follower in followed:
                for name, reading in follower.changes(names).items():
                    self.host.put_live(page, name, reading)


def _audience(page: Page | None) -> str:
    if page is None or not page.links:
        return "You alone, until you share it"
    return f"You, and whoever holds a link: {'; '.join(map(str, page.links))}. {reach(page.url)}"
