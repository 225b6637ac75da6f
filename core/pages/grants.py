"""Who may open what: members' tokens, sign-in links, browser sessions and share links."""

import secrets
import sqlite3
import time
from typing import NamedTuple, cast

from etabli.core.base import EtabliError
from etabli.core.pages.page import LINK_ID_CHARACTERS, Link, Role, digest

MACHINE_OWNER = ""
_RETIRED = "\nrevoked "  # not printable, so no member's name can hold it
_VALID = "(expires IS NULL OR expires > ?)"


class Grant(NamedTuple):
    digest: str
    kind: str
    space: str
    page: str | None
    first_version: int  # a share link shows nothing older than what was shared
    expires: float | None

    @property
    def id(self) -> str:
        return self.digest[:LINK_ID_CHARACTERS]


class Grants:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._run = database.execute

    def space(self, name: str) -> str:
        """This owner's space, made if need be."""
        with self._database:
            self._run("INSERT OR IGNORE INTO spaces VALUES (?, ?)", [secrets.token_hex(5), name])
        return str(self._run("SELECT id FROM spaces WHERE name=?", [name]).fetchone()[0])

    def issue(
        self, kind: str, space: str, seconds: float | None, page: str | None = None, first_version: int = 1
    ) -> tuple[str, Grant]:
        secret = ("etabli_pages_" if kind == "token" else "") + secrets.token_urlsafe(16)
        now = time.time()
        grant = Grant(digest(secret), kind, space, page, first_version, seconds and now + seconds)
        with self._database:
            self._run("DELETE FROM grants WHERE expires < ?", [now])
            self._run("INSERT INTO grants VALUES (?, ?, ?, ?, ?, ?)", grant)
        return secret, grant

    def find(self, secret: str, *kinds: str) -> Grant | None:
        grant = self._valid(digest(secret))
        return grant if grant and grant.kind in kinds else None

    def is_valid(self, grant: Grant) -> bool:
        return self._valid(grant.digest) is not None

    def links(self, page: str) -> list[Link]:
        rows = self._run(
            f"SELECT * FROM grants WHERE page=? AND {_VALID} ORDER BY rowid", [page, time.time()]
        )
        grants = (Grant(*row) for row in rows)
        return [Link(grant.id, cast("Role", grant.kind), grant.expires) for grant in grants]

    def revoke(self, grant_id: str, space: str) -> None:
        with self._database:
            self._run("DELETE FROM grants WHERE instr(digest, ?)=1 AND space=?", [grant_id, space])

    def new_token(self, name: str) -> str:
        """A team member's new token. Their earlier token and sessions end; their pages and links stay."""
        if not name.strip() or not name.isprintable():
            raise EtabliError("A member's name must be printable and not empty.")
        space = self.space(name)
        with self._database:
            self._run("DELETE FROM grants WHERE space=? AND page IS NULL", [space])
        return self.issue("token", space, None)[0]

    def remove_member(self, name: str) -> None:
        row = self._run("SELECT id FROM spaces WHERE name=?", [name]).fetchone()
        if not row or name == MACHINE_OWNER:
            raise EtabliError(f"There is no member named {name!r}.")
        with self._database:
            self.retire(row[0])

    def retire(self, space: str) -> None:
        """End all access to a space and free its name, so that a new member of that name starts empty."""
        self._run("DELETE FROM grants WHERE space=?", [space])
        self._run("UPDATE spaces SET name = name || ? || id WHERE id=?", [_RETIRED, space])

    def has_members(self) -> bool:
        return bool(self._run("SELECT 1 FROM grants WHERE kind='token'").fetchone())

    def _valid(self, hashed: str) -> Grant | None:
        row = self._run(f"SELECT * FROM grants WHERE digest=? AND {_VALID}", [hashed, time.time()]).fetchone()
        return Grant(*row) if row else None
