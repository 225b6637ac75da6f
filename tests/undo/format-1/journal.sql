BEGIN TRANSACTION;
CREATE TABLE changes (
    id INTEGER PRIMARY KEY AUTOINCREMENT, turn REFERENCES turns ON DELETE CASCADE,
    path, before, after, undone);
INSERT INTO "changes" VALUES(1,1,X'63726561746564','','100644,3e757656cf36eca53338e520d134963a44f793f8,4,0',0);
INSERT INTO "changes" VALUES(2,1,X'656469746564','100644,90be1f3056c4f471f977a28497b8d4b392c55a02,7,0','100644,294186e497a23bf3fbfde12aacc7f720f668fe9a,6,0',0);
INSERT INTO "changes" VALUES(3,1,X'6D6F766564','0,?moved,0,0','100644,6c542ab1f03bc83117fabc794b04f903d97cbc6f,5,0',0);
INSERT INTO "changes" VALUES(4,1,X'72656D6F766564','100600,286c5f5776916d7d7d5849988ca9d83e722cf9c2,5,0','',0);
CREATE TABLE doubts (  -- changes that may be a command's or the user's, and why that cannot be told
    id INTEGER PRIMARY KEY, turn REFERENCES turns ON DELETE CASCADE, path, before, after, reason);
CREATE TABLE notes (turn REFERENCES turns ON DELETE CASCADE, text, UNIQUE (turn, text));
CREATE TABLE running (  -- commands under way, with all that is needed to finish their record after a kill
    id INTEGER PRIMARY KEY, turn REFERENCES turns ON DELETE CASCADE,
    slot, label, since, scanned, named, background);
INSERT INTO "running" VALUES(1,2,0,'''make''',4,1,'[[], {}]',0);
CREATE TABLE snapshots (slot, path, stamp, entry, PRIMARY KEY (slot, path)) WITHOUT ROWID;
INSERT INTO "snapshots" VALUES(0,X'',-3521464258930155925,'40755,,0,0');
INSERT INTO "snapshots" VALUES(0,X'2E67697469676E6F7265',3487464190276197447,'100644,378eac25d311703f3f2cd456d8036da525cd0366,6,0');
INSERT INTO "snapshots" VALUES(0,X'6275696C64',0,'0,?,0,0');
INSERT INTO "snapshots" VALUES(0,X'63726561746564',6810049950907640766,'100644,3e757656cf36eca53338e520d134963a44f793f8,4,0');
INSERT INTO "snapshots" VALUES(0,X'656469746564',1259224641714565691,'100644,294186e497a23bf3fbfde12aacc7f720f668fe9a,6,0');
INSERT INTO "snapshots" VALUES(0,X'6B696C6C6564',2701936123534748751,'100644,d00491fd7e5bb6fa28c517a0bb32b8b506539d4d,2,0');
INSERT INTO "snapshots" VALUES(0,X'6D6F766564',-2315400443486920997,'100644,6c542ab1f03bc83117fabc794b04f903d97cbc6f,5,0');
CREATE TABLE turns (  -- `undone` numbers the undo that took the turn back
    id INTEGER PRIMARY KEY AUTOINCREMENT, conversation, name, prompt, time, undone);
INSERT INTO "turns" VALUES(1,'talk','first','Prompt first',1799178919.5107622,NULL);
INSERT INTO "turns" VALUES(2,'talk','second','Prompt second',1799178919.6727212,NULL);
CREATE TABLE unreviewed (  -- changes that the user has yet to keep or revert
    id INTEGER PRIMARY KEY AUTOINCREMENT, turn REFERENCES turns ON DELETE CASCADE, path, before, after);
INSERT INTO "unreviewed" VALUES(1,1,X'63726561746564','','100644,3e757656cf36eca53338e520d134963a44f793f8,4,0');
INSERT INTO "unreviewed" VALUES(2,1,X'656469746564','100644,90be1f3056c4f471f977a28497b8d4b392c55a02,7,0','100644,294186e497a23bf3fbfde12aacc7f720f668fe9a,6,0');
INSERT INTO "unreviewed" VALUES(3,1,X'6D6F766564','0,?moved,0,0','100644,6c542ab1f03bc83117fabc794b04f903d97cbc6f,5,0');
INSERT INTO "unreviewed" VALUES(4,1,X'72656D6F766564','100600,286c5f5776916d7d7d5849988ca9d83e722cf9c2,5,0','');
CREATE INDEX changes_by_turn ON changes (turn, path);
CREATE INDEX unreviewed_by_turn ON unreviewed (turn);
CREATE INDEX doubts_by_turn ON doubts (turn);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('turns',2);
INSERT INTO "sqlite_sequence" VALUES('changes',4);
INSERT INTO "sqlite_sequence" VALUES('unreviewed',4);
COMMIT;
PRAGMA user_version = 1;
