"""A SQLite database comes back with the rows that were in its sidecars."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.drafts.support import Bench
from tests.support.policy import needs_sandbox
from tests.undo.support import shell

FILL = """
import os, sqlite3, sys
db = sqlite3.connect(sys.argv[1], isolation_level=None)
db.executescript("PRAGMA journal_mode=WAL; CREATE TABLE t (n)")
db.executemany("INSERT INTO t VALUES (?)", zip(range(200)))
print(flush=True)
for line in sys.stdin:
    print(db.execute("SELECT count(*) FROM t").fetchone()[0], flush=True)
os._exit(0)
"""


def migrate(path, sql="DELETE FROM t WHERE n > 9", ending="db.close()"):
    script = f"import os, sqlite3; db = sqlite3.connect('{path}'); db.executescript('{sql}'); {ending}"
    return f'{sys.executable} -I -S -c "{script}"'


def rows(path):
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("PRAGMA integrity_check").fetchone() == ("ok",)
        return database.execute("SELECT count(*) FROM t").fetchone()[0]


def fill(path):
    command = [sys.executable, "-I", "-S", "-c", FILL, path]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    process.stdout.readline()
    return process


@pytest.mark.parametrize(
    ("name", "ignored", "script"),
    [
        ("build/dev.db", "build", migrate("build/dev.db")),
        ("dev.db", "dev.*", migrate("dev.db", ending="os._exit(0)")),
        ("dev.db", "*-wal", "rm dev.db-wal"),
        ("dev.db", "", "rm dev.db*"),
    ],
    ids=["named", "only its log changes", "log removed", "all removed"],
)
async def test_rows_in_the_log_come_back(project, agent, name, ignored, script):
    await shell(project, f"mkdir build; echo '{ignored}' > .gitignore")
    fill(project / name).communicate()
    await agent.run(script, label=script if "/" in name else "./migrate")
    outcome = agent.undo()
    assert [step.name for step in outcome.done] == [name] and not outcome.plan.warnings()
    assert rows(project / name) == 200
    assert not agent.redo().left


@needs_sandbox
@pytest.mark.parametrize("ending", ["db.close()", "os._exit(0)"])
async def test_a_migration_that_landed_from_the_draft_is_undone(project, start, ending):
    await shell(project, "echo 'dev.*' > .gitignore")
    fill(project / "dev.db").communicate()
    agent = start(project, "one")
    bench = Bench(project, checkpoints=agent.checkpoints)
    bench.run(migrate("dev.db", ending=ending))
    bench.workspace.land([change for change in bench.draft.changes() if change.path.name != "dev.db"])
    assert (project / "dev.db-wal").exists() and "dev.db ignored" in bench.listed()
    for _ in range(2):
        bench.workspace.land([bench.change("dev.db")])
        assert not bench.listed()
        assert rows(project / "dev.db") == 10
        assert not agent.undo().left
        assert rows(project / "dev.db") == 200
    bench.workspace.close()


@needs_sandbox
async def test_a_folder_deleted_with_its_database_comes_back_with_the_rows(project, start):
    (project / "data").mkdir()
    fill(project / "data/dev.db").communicate()
    agent = start(project, "one")
    bench = Bench(project, checkpoints=agent.checkpoints)
    bench.run("rm -r data")
    bench.accept()
    assert not (project / "data").exists() and not bench.listed()
    assert not agent.undo().left and rows(project / "data/dev.db") == 200
    bench.workspace.close()


async def test_opening_it_is_no_conflict_but_later_rows_are(project, agent):
    fill(project / "dev.db").communicate()
    await agent.run(migrate("dev.db", ending="os._exit(0)"))
    assert rows(project / "dev.db") == 10
    assert not agent.checkpoints.history().undo().conflicts
    await shell(project, migrate("dev.db", "INSERT INTO t VALUES (1)", "os._exit(0)"))
    assert agent.undo().left == {"dev.db": "changed since, in the same place"}
    assert rows(project / "dev.db") == 11


async def test_a_program_that_has_it_open_sees_the_undo(project, agent):
    with fill(project / "dev.db") as server:
        for number in (100, 10):
            agent.turn(str(number))
            await agent.run(migrate("dev.db", f"DELETE FROM t WHERE n >= {number}"))
        assert not agent.undo().left and not agent.undo().left
        assert server.communicate("\n")[0] == "200\n"
    assert rows(project / "dev.db") == 200
