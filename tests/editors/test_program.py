"""`etabli acp` as a process, with acpx as its client and beside `etabli review`."""

import asyncio
import json
import signal
import subprocess

import pytest

from etabli.tui.acp.content import escaped
from tests.support.driver import until
from tests.support.editor import NEVER, NODE_MODULES, PROGRAM, launched, validate
from tests.support.fake_api import FakeApi, call

NEW = call("Write", file_path="new.py", content="new\n")


@pytest.mark.parametrize(("policy", "lands"), [("--approve-all", True), ("--deny-all", False)])
def test_acpx(shop, policy, lands):
    acpx = [NODE_MODULES / ".bin/acpx", "--agent", f"{PROGRAM} acp", "--format", "json", policy]
    with FakeApi([["Writing.", NEW], "Done."]):
        done = subprocess.run([*acpx, "exec", "Add a file"], capture_output=True, text=True, timeout=100)
    messages = [json.loads(line) for line in done.stdout.splitlines()]
    validate(messages)
    assert [each.get("method") for each in messages].count("session/request_permission") == 1
    assert {"stopReason": "end_turn"} in [each.get("result") for each in messages]
    assert (shop / "new.py").exists() == lands


async def test_etabli_review_lands_a_refused_draft_while_the_editor_runs(shop):
    with FakeApi([NEW, "Done.", call("Write", file_path="later.py", content="later\n")]) as api:
        async with launched(shop) as editor:
            session = await editor.new(shop)
            await editor.prompt(session, "Add a file", answers=["keep"])
            review = [PROGRAM, "review", "--plain"]
            await asyncio.to_thread(
                subprocess.run, review, input=b"A\napply\n/quit\n", check=True, timeout=100
            )
            assert (shop / "new.py").read_text() == "new\n"
            editor.writer.write(b"not JSON\n")
            turn = asyncio.create_task(editor.prompt(session, "And another", answers=[NEVER]))
            await until(lambda: editor.requests[1:])
            assert editor.requests[1]["toolCall"]["title"] == "Land the draft: later.py, +1 −0"
            assert "accepted" in api.told()
            editor.process.send_signal(signal.SIGTERM)
            assert await editor.process.wait() == 0
            await asyncio.gather(turn, return_exceptions=True)
    validate(editor.log)
    assert not (shop / "later.py").exists()


def test_it_says_what_it_is_for_when_no_editor_starts_it(shop):
    done = subprocess.run([PROGRAM, "acp"], stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "") and "editor" in done.stderr


def test_names_stay_text():
    assert escaped("__init__.py a_b ![x](y) <b>\n`ls -a`") == r"\_\_init\_\_.py a_b !\[x](y) \<b>↵`ls -a`"
