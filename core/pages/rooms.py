"""The viewers of each open page, and what they are told: versions, live data and shared state."""

import asyncio
import json
import sqlite3
from pathlib import Path

from etabli.core.base import EtabliError, Json
from etabli.core.pages.capabilities import Capabilities, available, require
from etabli.core.pages.grants import MACHINE_OWNER, Grants
from etabli.core.pages.live import Follower, Reading
from etabli.core.pages.store import Store
from etabli.core.pages.viewer import REFUSED, Message, Viewer
from etabli.core.policy.policy import Policy
from etabli.core.settings import Options, Settings

FOLLOW_SECONDS = 0.05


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
        self._following: asyncio.Task[None] | None = None
        self._load()

    def join(self, viewer: Viewer) -> None:
        self.viewers.add(viewer)
        self._greet([viewer])

    def close(self) -> None:
        if self._following:
            self._following.cancel()

    def republished(self) -> None:
        self._load()
        self._greet(list(self.viewers))

    def links_changed(self) -> None:
        """Cut off those whose link is gone, and show the owner the new audience."""
        for viewer in self.viewers:
            if not self._grants.holds(viewer.grant):
                viewer.end(REFUSED)
        self._greet([viewer for viewer in self.viewers if viewer.grant.kind == "session"])

    def put_live(self, name: str, reading: Reading) -> None:
        self._live[name] = _message("live", name=name, **reading._asdict())
        self._broadcast(self._live[name])

    def write(self, viewer: Viewer, request: Json) -> None:
        """Everyone hears of a change before its writer is answered, so a loser retries on fresh state."""
        key = request["key"]
        value = request.get("json")
        try:
            if not self._has_state:
                raise EtabliError("This page does not have the shared_state capability.")
            if viewer.grant.kind == "view" or not self._grants.holds(viewer.grant):
                raise EtabliError("This link lets you view the page, not change it.")
            revision = self._store.write_state(self._page, key, value, request.get("expected"))
        except (EtabliError, sqlite3.Error) as error:  # such as a full disk
            viewer.send(_message("answer", id=request["id"], error=str(error)))
            return
        if revision is not None:
            self._entries[key] = json.dumps([key, value, revision])
            self._broadcast(('{"type": "entry", "entry": ', self._entries[key], "}"))
            if value is None:
                del self._entries[key]
        viewer.send(_message("answer", id=request["id"], written=revision is not None))

    def _load(self) -> None:
        self.close()
        self._about = self._store.about(self._page) or {}
        self._capabilities = Capabilities.from_json(self._about["capabilities"])
        self._live: dict[str, Message] = {}
        for name, reading in self._store.live(self._page).items():
            self.put_live(name, reading)
        if self._local and self._capabilities.live_data:
            self._following = asyncio.create_task(self._follow(Path(self._about["root"])))

    def _greet(self, viewers: list[Viewer]) -> None:
        versions = self._store.versions(self._page)
        self._has_state = self._capabilities.shared_state and self._state_is_switched_on()
        entries = [part for entry in self._entries.values() if self._has_state for part in (",", entry)]
        state = ('{"type": "state", "entries": [', *entries[1:], "]}")
        shared = bool(self._grants.links(self._page))
        for viewer in viewers:
            hello = {
                "title": self._about["title"],
                "role": "own" if viewer.grant.kind == "session" else viewer.grant.kind,
                "shared": shared,
                "versions": versions[viewer.grant.first_version - 1 :],
                "capabilities": self._capabilities._replace(shared_state=self._has_state)._asdict(),
            }
            for message in (state, _message("page", **hello), *self._live.values()):
                viewer.send(message)

    def _state_is_switched_on(self) -> bool:
        try:
            return not self._local or "shared_state" in available(Settings(Path(self._about["root"])))
        except EtabliError:  # settings that cannot be read may be the ones that switch it off
            return False

    def _broadcast(self, message: Message) -> None:
        for viewer in self.viewers:
            viewer.send(message)

    async def _follow(self, root: Path) -> None:
        def policy() -> Policy:
            settings = Settings(root)  # as they are now: this server outlives conversations
            require(settings, "live_data")
            return Policy(settings, Options(root))

        follower = Follower(root, policy)
        while True:
            readings = await asyncio.to_thread(follower.changes, self._capabilities.live_data)
            for name, reading in readings.items():
                self.put_live(name, reading)
            await asyncio.sleep(FOLLOW_SECONDS)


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

    def leave(self, page: str, viewer: Viewer, room: Room) -> None:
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


def _message(kind: str, **fields: object) -> Message:
    return (json.dumps({"type": kind, **fields}),)
