-- A team server's store as 0.1.0 wrote it, with the member `first` revoked. Never regenerate it.
BEGIN TRANSACTION;
CREATE TABLE grants ( digest TEXT PRIMARY KEY, kind TEXT NOT NULL CHECK (kind IN ('token', 'sign-in', 'session', 'view', 'collaborate')), space TEXT NOT NULL REFERENCES spaces, page TEXT REFERENCES pages ON DELETE CASCADE, first_version INTEGER NOT NULL, expires REAL );
INSERT INTO "grants" VALUES('4fcb8bd8d476adf057866b3032f37f50057583c44a36858b945f7eb170e0fd38','token','a68fa4f073',NULL,1,NULL);
CREATE TABLE live ( page TEXT NOT NULL REFERENCES pages ON DELETE CASCADE, name TEXT NOT NULL, reading TEXT NOT NULL, PRIMARY KEY (page, name) );
CREATE TABLE pages ( key TEXT PRIMARY KEY, space TEXT NOT NULL REFERENCES spaces, about TEXT NOT NULL, version INTEGER NOT NULL, updated REAL NOT NULL, revision INTEGER NOT NULL DEFAULT 0, state_bytes INTEGER NOT NULL DEFAULT 0 );
INSERT INTO "pages" VALUES('4729a7567a/0123456789ab','4729a7567a','{"path": "/shop/a.html", "root": "/shop", "title": "Given by hand", "capabilities": {"live_data": [], "shared_state": false}, "secrets": []}',1,1799180049.6759641,0,0);
INSERT INTO "pages" VALUES('a68fa4f073/0123456789ab','a68fa4f073','{"path": "/shop/a.html", "root": "/shop", "title": "Own", "capabilities": {"live_data": [], "shared_state": false}, "secrets": []}',1,1799180049.6780376,0,0);
CREATE TABLE spaces (id TEXT PRIMARY KEY, name TEXT NOT NULL UNIQUE);
INSERT INTO "spaces" VALUES('4729a7567a','first');
INSERT INTO "spaces" VALUES('a68fa4f073','second');
CREATE TABLE state ( page TEXT NOT NULL REFERENCES pages ON DELETE CASCADE, key TEXT NOT NULL, json TEXT NOT NULL, revision INTEGER NOT NULL, PRIMARY KEY (page, key) );
CREATE TABLE versions ( page TEXT NOT NULL REFERENCES pages ON DELETE CASCADE, number INTEGER NOT NULL, created REAL NOT NULL, html BLOB NOT NULL, PRIMARY KEY (page, number) );
INSERT INTO "versions" VALUES('4729a7567a/0123456789ab',1,1799180049.6759641,X'3C7469746C653E4F776E3C2F7469746C653E');
INSERT INTO "versions" VALUES('a68fa4f073/0123456789ab',1,1799180049.6780376,X'3C7469746C653E4F776E3C2F7469746C653E');
CREATE INDEX pages_by_space ON pages (space, updated);
CREATE INDEX grants_by_page ON grants (page);
COMMIT;
PRAGMA user_version = 1;
