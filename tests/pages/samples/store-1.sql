-- A dump of a store in format 1. It must keep opening: never regenerate it.
BEGIN TRANSACTION;
CREATE TABLE grants ( digest TEXT PRIMARY KEY, kind TEXT NOT NULL CHECK (kind IN ('token', 'sign-in', 'session', 'view', 'collaborate')), space TEXT NOT NULL REFERENCES spaces, page TEXT REFERENCES pages ON DELETE CASCADE, first_version INTEGER NOT NULL, expires REAL );
INSERT INTO "grants" VALUES('d22895d40d270bd37b9393d52508f00183fa7cab5f86b32e254d3ef898706508','collaborate','5ace5ace5a','5ace5ace5a/0123456789ab',1,NULL);
CREATE TABLE live ( page TEXT NOT NULL REFERENCES pages ON DELETE CASCADE, name TEXT NOT NULL, reading TEXT NOT NULL, PRIMARY KEY (page, name) );
INSERT INTO "live" VALUES('5ace5ace5a/0123456789ab','"n.json"','["7", ""]');
CREATE TABLE pages ( key TEXT PRIMARY KEY, space TEXT NOT NULL REFERENCES spaces, about TEXT NOT NULL, version INTEGER NOT NULL, updated REAL NOT NULL, revision INTEGER NOT NULL DEFAULT 0, state_bytes INTEGER NOT NULL DEFAULT 0 );
INSERT INTO "pages" VALUES('5ace5ace5a/0123456789ab','5ace5ace5a','{"path": "/shop/board.html", "root": "/shop", "title": "Board", "capabilities": {"live_data": ["n.json"], "shared_state": true}, "secrets": []}',1,1.79891438796417593953e+09,1,113);
CREATE TABLE spaces (id TEXT PRIMARY KEY, name TEXT NOT NULL UNIQUE);
INSERT INTO "spaces" VALUES('5ace5ace5a','');
CREATE TABLE state ( page TEXT NOT NULL REFERENCES pages ON DELETE CASCADE, key TEXT NOT NULL, json TEXT NOT NULL, revision INTEGER NOT NULL, PRIMARY KEY (page, key) );
INSERT INTO "state" VALUES('5ace5ace5a/0123456789ab','cards','["Plan"]',1);
CREATE TABLE versions ( page TEXT NOT NULL REFERENCES pages ON DELETE CASCADE, number INTEGER NOT NULL, created REAL NOT NULL, html BLOB NOT NULL, PRIMARY KEY (page, number) );
INSERT INTO "versions" VALUES('5ace5ace5a/0123456789ab',1,1.79891438796417593953e+09,X'3C703E6F6E65');
CREATE INDEX pages_by_space ON pages (space, updated);
CREATE INDEX grants_by_page ON grants (page);
COMMIT;
PRAGMA user_version = 1;
