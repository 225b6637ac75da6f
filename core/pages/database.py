"""Opens the page store, and upgrades one that an earlier etabli wrote."""

import json
import sqlite3
from pathlib import Path

from etabli.core.base import EtabliError
from etabli.core.pages.grants import MACHINE_OWNER, Grants
from etabli.core.pages.page import FORMAT, clean_title
from etabli.core.pages.summary import Summary


def open_database(path: Path) -> sqlite3.Connection:
    path.touch(0o600)
    database = sqlite3.connect(path)
    try:
        if (found := _format(database)) > FORMAT:
            raise EtabliError(f"{path} has format {found}, and this etabli knows {FORMAT}. Upgrade etabli.")
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
            database.execute(f"PRAGMA {pragma}")
        if found < FORMAT:
            with database:
                database.execute("BEGIN IMMEDIATE")
                for upgrade in (_to_format_1, _to_format_2)[_format(database) :]:  # read again under the lock
                    upgrade(database)
                database.execute(f"PRAGMA user_version = {FORMAT}")
    except sqlite3.DatabaseError as error:
        raise EtabliError(f"{path} cannot be opened: {error}") from error
    return database


def _format(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def _to_format_1(database: sqlite3.Connection) -> None:
    # Not `executescript`, which would commit the open transaction.
    for statement in Path(__file__).with_name("schema.sql").read_text("utf-8").split(";\n"):
        database.execute(statement)


def _to_format_2(database: sqlite3.Connection) -> None:
    run = database.execute
    # The latest writes to shared state, so that one that is sent again is not applied again.
    run(
        "CREATE TABLE writes (page TEXT NOT NULL REFERENCES pages ON DELETE CASCADE, "
        "revision INTEGER NOT NULL, writer TEXT NOT NULL, id INTEGER NOT NULL, "
        "PRIMARY KEY (page, revision)) WITHOUT ROWID"
    )
    run("CREATE INDEX writes_by_writer ON writes (page, writer, id)")

    # In format 1 a revoked member kept their name, and only lost their token.
    revoked = "SELECT id FROM spaces WHERE name != ? AND id NOT IN (SELECT space FROM grants WHERE kind=?)"
    for (space,) in run(revoked, [MACHINE_OWNER, "token"]).fetchall():
        Grants(database).retire(space)

    # Format 1 did not record whether a title was given. It was, if it is not the document's own.
    for key, text, version in run("SELECT key, about, version FROM pages").fetchall():
        about = json.loads(text)
        (html,) = run("SELECT html FROM versions WHERE page=? AND number=?", [key, version]).fetchone()
        own = clean_title(Summary(html.decode(errors="replace")).title)
        about["title_given"] = bool(own) and own != about["title"]
        run("UPDATE pages SET about=? WHERE key=?", [json.dumps(about), key])
