"""Publishing in two steps: a proposal, which the user can judge, then exactly that proposal sent."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from etabli.core.base import EtabliError, Json, short_path, size
from etabli.core.intents import Action, Intent
from etabli.core.pages.bundle import DiskView, FileView, PageBundle
from etabli.core.pages.capabilities import Capabilities, available, require
from etabli.core.pages.host import Host
from etabli.core.pages.live import MAX_LIVE_FILES, LiveFiles, live_name, require_showable
from etabli.core.pages.page import Page, clean_title, page_id, reach
from etabli.core.pages.readings import Reading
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


@dataclass(frozen=True, kw_only=True)
class Proposal(Intent):
    bundle: PageBundle
    title: str
    title_given: bool
    capabilities: Capabilities
    readings: dict[str, Reading]  # of the live files
    draft_copies: dict[str, str]  # see `LiveFiles`
    secrets: tuple[str, ...]  # where the page or a live file seems to hold one
    notes: tuple[str, ...]  # for the author: what will not load or run, and how tables were understood


class Publisher:
    """Every method but `feed` blocks. `unread` names what the author has not seen of a file."""

    def __init__(
        self,
        settings: Settings,
        policy: Policy,
        unread: Callable[[Path], str | None],
        view: FileView | None = None,
    ) -> None:
        self._view = view or DiskView()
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
        """A `title` or `wanted` of None keeps what the page has. An empty title is the document's own."""
        bundle = self._bundle(path)
        page = self.host.find(bundle.path)
        kept = page.capabilities if page else Capabilities()
        capabilities = self._check(kept if wanted is None else Capabilities.from_json(wanted))
        draft_copies = self._draft_copies(capabilities.live_data)
        files = self._live_files(draft_copies)
        live = {name: files.inspect(name) for name in capabilities.live_data}
        secrets = (*bundle.secrets, *(secret for file in live.values() for secret in file.secrets))
        given = page.title if title is None and page and page.title_given else clean_title(title or "")
        title = given or clean_title(bundle.title or (page.title if page else path.stem))
        reason = page.why_ask(capabilities, self.host.approved_live_data(page)) if page else FIRST_TIME
        name, *pulled = [short_path(file, self._root) for file in bundle.files]
        details = {
            "Title": title,
            "File": name,
            "Embeds": ", ".join(pulled),
            "Size": size(bundle.size),
            "Begins": bundle.excerpt,
            "Destination": self.host.destination,
            "Audience": _audience(page),
            "Capabilities": str(capabilities),
        }
        shown = tuple((label, value) for label, value in details.items() if value)
        return Proposal(
            reads=(*bundle.files, *(self._root / file for file in capabilities.live_data)),
            action=Action(reason, shown, secrets, name, rememberable=False) if reason else None,
            bundle=bundle,
            title=title,
            title_given=bool(given),
            readings={name: file.reading for name, file in live.items()},
            draft_copies=draft_copies,
            capabilities=capabilities,
            secrets=secrets,
            notes=(*bundle.warnings, *(file.outline for file in live.values() if file.outline)),
        )

    def publish(self, proposal: Proposal) -> Page:
        bundle = proposal.bundle
        about = {
            "path": str(bundle.path),
            "root": str(self._root),
            "title": proposal.title,
            "title_given": proposal.title_given,
            "draft_copies": proposal.draft_copies,
            "capabilities": proposal.capabilities._asdict(),
            "secrets": proposal.secrets,
        }
        page = self.host.publish(page_id(bundle.path), about, bundle.html, approved=bool(proposal.action))
        for name, reading in proposal.readings.items():  # the last good data, should a file break unseen
            self.host.put_live(page, name, reading)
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

    def _bundle(self, path: Path) -> PageBundle:
        """A refusal names all the unread files at once, so that one round of reading is enough."""
        problems: dict[Path, str] = {}

        def check(file: Path, data: bytes) -> None:
            name = short_path(file, self._root)
            for each in {file, self._view.resolve(file)}:  # the policy cannot follow a link in the draft
                require_showable(each, name, self._policy)
            if unread := self._unread(file):
                problem = f"{name} must be read in full, as it is now, to be published. Unread: {unread}."
                problems[file] = f"{problem} {NOT_TEXT}" if b"\0" in data else problem
            elif self._view.source(file).read_bytes() != data:  # `unread` loaded it again
                raise EtabliError(f"{name} changed while it was being checked. Read it again.")

        bundle = PageBundle(path, self._root, self._view, check)
        if problems:
            raise EtabliError("\n".join(islice(problems.values(), MOST_UNREAD_NAMED)))
        return bundle

    def _check(self, wanted: Capabilities) -> Capabilities:
        for capability, value in wanted._asdict().items():
            if value:
                require(self._settings, capability)
        names = tuple(dict.fromkeys(live_name(self._root, given) for given in wanted.live_data))
        if len(names) > MAX_LIVE_FILES:
            raise EtabliError(f"A page can follow {MAX_LIVE_FILES} files at most, not {len(names)}.")
        return wanted._replace(live_data=names)

    def _draft_copies(self, names: tuple[str, ...]) -> dict[str, str]:
        copies = {}
        for name in names:
            path = self._root / name
            if self._view.resolve(path) != path:
                raise EtabliError(f"{name} goes through a symbolic link, so it cannot be live data.")
            if (source := self._view.source(path)) != path:
                copies[name] = os.path.realpath(source)
        return copies

    def _live_files(self, draft_copies: dict[str, str]) -> LiveFiles:
        return LiveFiles(self._root, lambda: self._policy, draft_copies)

    def _feed(self) -> None:
        while True:
            with suppress(EtabliError):  # the server is unreachable, or a page was deleted: start over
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
                    (page, self.host.approved_live_data(page), self._live_files(self.host.draft_copies(page)))
                    for page in self.host.pages(self._root)
                ]
            for page, names, files in followed:
                for name, reading in files.changes(names).items():
                    self.host.put_live(page, name, reading)


def _audience(page: Page | None) -> str:
    if page is None or not page.links:
        return "You alone, until you share it"
    return f"You, and whoever holds a link: {'; '.join(map(str, page.links))}. {reach(page.url)}"
