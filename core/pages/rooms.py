"""The viewers of each open page, and what they are sent: versions, live data and shared state."""

import asyncio
import json
import sqlite3
from contextlib import suppress
from pathlib import Path

from etabli.core.base import EtabliError
from etabli.core.pages.capabilities import Capabilities, available, require
from etabli.core.pages.grants import MACHINE_OWNER, Grants
from etabli.core.pages.live import LiveFiles
from etabli.core.pages.page import digest
from etabli.core.pages.readings import LiveValue
from etabli.core.pages.store import Store, Write
from etabli.core.pages.viewer import REFUSED, Message, Viewer, message
from etabli.core.policy.policy import Policy
from etabli.core.settings import Options, Settings

POLL_SECONDS = 0.05


class Room:
    """A page for as long as somebody has it open."""

    def __init__(self, page: str, store: Store, grants: Grants, local: bool) -> None:
        self.viewers: set[Viewer] = set()
        self._page = page
        self._store = store
        self._grants = grants
        self._local = local  # only the machine's owner has files here; a member's must be sent
        self._has_state = False
        self._entries = {entry[0]: json.dumps(entry) for entry in store.state(page)}
        self._watcher: asyncio.Task[None] | None = None
        self._load()

    def join(self, viewer: Viewer) -> None:
        self.viewers.add(viewer)
        self._send_current([viewer])

    def close(self) -> None:
        if self._watcher:
            self._watcher.cancel()

    def republished(self) -> None:
        self._load()
        self._send_current(list(self.viewers))

    def links_changed(self) -> None:
        """Cut off those whose link is gone, and show the owner the new audience."""
        for viewer in self.viewers:
            if not self._grants.is_valid(viewer.grant):
                viewer.end(REFUSED)
        self._send_current([viewer for viewer in self.viewers if viewer.grant.kind == "session"])

    def show_live(self, name: str, value: LiveValue) -> None:
        fields = {"json": value.json, "error": value.error}
        stale = {"stale_since": value.stale_since} if value.stale_since else {}
        self._live[name] = message("live", name=name, **fields, **stale)
        self._broadcast(self._live[name])

    def write(self, viewer: Viewer, write: Write) -> None:
        try:
            written = self._store.earlier_outcome(self._page, write)
            if written is None:
                written = self._apply(viewer, write)
        except (EtabliError, sqlite3.Error) as error:  # such as a full disk
            viewer.send(message("answer", id=write.id, error=str(error)))
        else:
            viewer.send(message("answer", id=write.id, written=written))

    def record_fault(self, viewer: Viewer, version: int, text: str) -> None:
        """Only the owner's: these reach the model."""
        if viewer.grant.kind == "session":
            with suppress(sqlite3.Error):
                self._store.add_fault(self._page, version, text)

    def _apply(self, viewer: Viewer, write: Write) -> bool:
        """The change is broadcast before its writer is answered, so a loser retries on fresh state."""
        if not self._has_state:
            raise EtabliError("This page does not have the shared_state capability.")
        if viewer.grant.kind == "view" or not self._grants.is_valid(viewer.grant):
            raise EtabliError("This link lets you view the page, not change it.")
        revision = self._store.write_state(self._page, write)
        if revision is not None:
            self._entries[write.key] = json.dumps([write.key, write.json, revision])
            self._broadcast(('{"type": "entry", "entry": ', self._entries[write.key], "}"))
            if write.json is None:
                del self._entries[write.key]
        return revision is not None

    def _load(self) -> None:
        self.close()
        self._about = self._store.about(self._page) or {}
        self._capabilities = Capabilities.from_json(self._about["capabilities"])
        self._live: dict[str, Message] = {}
        if not self._local:
            for name in self._capabilities.live_data:
                if value := self._store.live(self._page, name):
                    self.show_live(name, value)
        elif self._capabilities.live_data:  # stored data waits for a reading, which checks the settings
            self._watcher = asyncio.create_task(self._watch(Path(self._about["root"])))

    def _send_current(self, viewers: list[Viewer]) -> None:
        versions = self._store.versions(self._page)
        self._has_state = self._capabilities.shared_state and self._state_is_switched_on()
        entries = [part for entry in self._entries.values() if self._has_state for part in (",", entry)]
        state = ('{"type": "state", "entries": [', *entries[1:], "]}")
        shared = bool(self._grants.links(self._page))
        revision = self._store.revision(self._page)
        storage = digest(f"{self._page} {versions[0][1]}")[:16]  # a deleted page's is not inherited
        for viewer in viewers:
            hello = {
                "revision": revision,
                "storage": storage,
                "title": self._about["title"],
                "role": "own" if viewer.grant.kind == "session" else viewer.grant.kind,
                "shared": shared,
                "versions": versions[viewer.grant.first_version - 1 :],
                "capabilities": self._capabilities._replace(shared_state=self._has_state)._asdict(),
            }
            for each in (state, message("page", **hello), *self._live.values()):
                viewer.send(each)

    def _state_is_switched_on(self) -> bool:
        try:
            return not self._local or "shared_state" in available(Settings(Path(self._about["root"])))
        except EtabliError:  # settings that cannot be read may be the ones that switch it off
            return False

    def _broadcast(self, shared: Message) -> None:
        for viewer in self.viewers:
            viewer.send(shared)

    async def _watch(self, root: Path) -> None:
        def policy() -> Policy:
            settings = Settings(root)  # as they are now: this server outlives conversations
            require(settings, "live_data")
            return Policy(settings, Options(root))

        files = LiveFiles(root, policy, self._about.get("draft_copies", {}))
        while True:
            readings = await asyncio.to_thread(files.changes, self._capabilities.live_data)
            for name, reading in readings.items():
                self.show_live(name, self._store.put_live(self._page, name, reading))
            await asyncio.sleep(POLL_SECONDS)


class Rooms:
    def __init__(self, store: Store, grants: Grants) -> None:
        self.store = store
        self.grants = grants
        self.home_space = grants.space(MACHINE_OWNER)
        self.open: dict[str, Room] = {}

    def join(self, page: str, viewer: Viewer) -> Room:
        if page not in self.open:
            self.open[page] = Room(page, self.store, self.grants, viewer.grant.space == self.home_space)
        self.open[page].join(viewer)
        return self.open[page]

    def remove(self, page: str, viewer: Viewer, room: Room) -> None:
        room.viewers.remove(viewer)
        if not room.viewers:
            room.close()
            if self.open.get(page) is room:
                del self.open[page]

    def delete(self, page: str) -> None:
        self.store.delete(page)
        if room := self.open.pop(page, None):
            for viewer in room.viewers:
                viewer.end(REFUSED)
