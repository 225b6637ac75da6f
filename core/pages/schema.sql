-- Format 1 of the store. database.py applies the later changes.

-- A space is one owner's part of the server. The owner of the machine has the empty name.
CREATE TABLE spaces (id TEXT PRIMARY KEY, name TEXT NOT NULL UNIQUE);

CREATE TABLE pages (
    key TEXT PRIMARY KEY,  -- SPACE/ID, the path of its URL
    space TEXT NOT NULL REFERENCES spaces,
    about TEXT NOT NULL,  -- JSON: path, root, title, capabilities, secrets
    version INTEGER NOT NULL,
    updated REAL NOT NULL,
    revision INTEGER NOT NULL DEFAULT 0,  -- of the latest write to its state
    state_bytes INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX pages_by_space ON pages (space, updated);

CREATE TABLE versions (
    page TEXT NOT NULL REFERENCES pages ON DELETE CASCADE,
    number INTEGER NOT NULL,
    created REAL NOT NULL,
    html BLOB NOT NULL,
    PRIMARY KEY (page, number)
);

-- Tokens, sign-in links, sessions and share links. Only a digest of the secret is kept.
CREATE TABLE grants (
    digest TEXT PRIMARY KEY,
    kind TEXT NOT NULL CHECK (kind IN ('token', 'sign-in', 'session', 'view', 'collaborate')),
    space TEXT NOT NULL REFERENCES spaces,
    page TEXT REFERENCES pages ON DELETE CASCADE,  -- for a share link
    first_version INTEGER NOT NULL,
    expires REAL
);
CREATE INDEX grants_by_page ON grants (page);

CREATE TABLE state (
    page TEXT NOT NULL REFERENCES pages ON DELETE CASCADE,
    key TEXT NOT NULL,
    json TEXT NOT NULL,
    revision INTEGER NOT NULL,
    PRIMARY KEY (page, key)
);

-- The last good data of each live file.
CREATE TABLE live (
    page TEXT NOT NULL REFERENCES pages ON DELETE CASCADE,
    name TEXT NOT NULL,
    reading TEXT NOT NULL,
    PRIMARY KEY (page, name)
);
