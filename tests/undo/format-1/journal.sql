BEGIN TRANSACTION;
CREATE TABLE changes (
    id INTEGER PRIMARY KEY AUTOINCREMENT, turn REFERENCES turns ON DELETE CASCADE,
    path, before, after, undone);
INSERT INTO "changes" VALUES(1,1,X'656469746564','100644,90be1f3056c4f471f977a28497b8d4b392c55a02,7,0','100644,294186e497a23bf3fbfde12aacc7f720f668fe9a,6,0',0);
INSERT INTO "changes" VALUES(2,1,X'63726561746564','','100644,3e757656cf36eca53338e520d134963a44f793f8,4,0',0);
INSERT INTO "changes" VALUES(3,1,X'72656D6F766564','100600,286c5f5776916d7d7d5849988ca9d83e722cf9c2,5,0','',0);
CREATE TABLE doubts (  -- changes that may be a command's or the user's, and why that cannot be told
    id INTEGER PRIMARY KEY, turn REFERENCES turns ON DELETE CASCADE, path, before, after, reason);
CREATE INDEX doubts_by_turn ON doubts (turn);
CREATE TABLE notes (turn REFERENCES turns ON DELETE CASCADE, text, UNIQUE (turn, text));
CREATE TABLE running (  -- commands under way, with all that is needed to finish their record after a kill
    id INTEGER PRIMARY KEY, turn REFERENCES turns ON DELETE CASCADE,
    slot, label, since, scanned, named, background);
CREATE TABLE snapshots (slot, path, stamp, entry, PRIMARY KEY (slot, path)) WITHOUT ROWID;
INSERT INTO "snapshots" VALUES(0,X'',0,'40700,,0,0');
INSERT INTO "snapshots" VALUES(0,X'63726561746564',0,'100644,3e757656cf36eca53338e520d134963a44f793f8,4,0');
INSERT INTO "snapshots" VALUES(0,X'656469746564',1184428175578367759,'100644,294186e497a23bf3fbfde12aacc7f720f668fe9a,6,0');
CREATE TABLE turns (  -- `undone` numbers the undo that took the turn back
    id INTEGER PRIMARY KEY AUTOINCREMENT, conversation, name, prompt, time, undone);
INSERT INTO "turns" VALUES(1,'talk','first','Prompt first',1.79891449610269618035e+09,NULL);
CREATE INDEX changes_by_turn ON changes (turn, path);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('turns',1);
INSERT INTO "sqlite_sequence" VALUES('changes',3);
COMMIT;
PRAGMA user_version = 1;
