"""The server under a cap on its memory or its disk, and with viewers that do not keep up."""

import contextlib
import socket
import sys
from urllib.parse import urlsplit

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from etabli.core.base import EtabliError
from etabli.core.pages import daemon, viewer
from etabli.core.pages.database import open_database
from etabli.core.pages.grants import Grants
from etabli.core.pages.store import ENTRY_BYTES, Store, Write
from tests.pages.support import Channel, Visitor, publish

linux = pytest.mark.skipif(sys.platform != "linux", reason="limits another process")
UPGRADE = (
    "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
    f"Sec-WebSocket-Key: {'A' * 22}==\r\n"
)


@contextlib.contextmanager
def stalled(url, headers=""):
    """A visitor who reads one byte of the answer, and no more."""
    address = urlsplit(url)
    with socket.create_connection((address.hostname, address.port)) as connection:
        connection.sendall(f"GET {address.path} HTTP/1.1\r\nHost: {address.netloc}\r\n{headers}\r\n".encode())
        assert connection.recv(1)
        yield


@linux
def test_stalled_viewers_share_one_copy_of_a_large_page_and_its_state(own_host, project):
    html = "a" * 8_000_000
    link, _ = own_host.share(publish(project, "a.html", html, shared_state=True), "collaborate", None)
    with Channel(link) as writer, contextlib.ExitStack() as visitors:
        for number in range(16):
            writer.write(str(number), '"' * 125_000)  # doubled by JSON, and again on the wire
        server = psutil.Process(daemon.running().pid)
        cap = server.memory_info().vms + 64 * 2**20
        server.rlimit(psutil.RLIMIT_AS, (cap, cap))
        for number in range(20):
            visitors.enter_context(stalled(link))
            visitors.enter_context(stalled(f"{link}/channel", UPGRADE))
            assert writer.write("n", number)["written"]
        with Channel(link) as newcomer:
            assert newcomer.state == writer.state
        assert Visitor().get(link) == (200, html)
    assert "MemoryError" not in daemon.store_file().with_name("server.log").read_text()


@linux
def test_a_full_disk_is_named_and_loses_nothing(own_host, project):
    page = publish(project, "a.html", "a", shared_state=True)
    server = psutil.Process(daemon.running().pid)
    with Channel(own_host.share(page, "collaborate", None)[0]) as channel:
        channel.write("k", "kept")
        usual = server.rlimit(psutil.RLIMIT_FSIZE)
        server.rlimit(psutil.RLIMIT_FSIZE, (1, usual[1]))
        assert "disk" in channel.write("k", "refused")["error"]
        with pytest.raises(EtabliError, match=r"cannot use its store: .*disk"):
            publish(project, "a.html", "b", shared_state=True)
        server.rlimit(psutil.RLIMIT_FSIZE, usual)
        assert channel.write("other", 1)["written"]
    assert own_host.state(page) == {"k": '"kept"', "other": "1"}


def test_tiny_keys_count_towards_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr("etabli.core.pages.store.MAX_STATE_BYTES", 2 * ENTRY_BYTES)
    with contextlib.closing(open_database(tmp_path / "pages.sqlite")) as database:
        store, page = Store(database), f"{Grants(database).space('')}/page"
        store.publish(page, {}, b"")
        store.write_state(page, Write("a", "1"))
        with pytest.raises(EtabliError, match="over its limit"):
            store.write_state(page, Write("b", "1"))


@given(st.lists(st.integers(0, 3 * viewer.PIECE_BYTES), max_size=5))
async def test_a_message_arrives_whole_in_small_pieces(lengths):
    message = [str(index) * length for index, length in enumerate(lengths)]
    tab, received = viewer.Viewer(None), ""
    tab.send(message)
    async for piece in tab.pieces():
        assert len(piece) <= 2 * viewer.PIECE_BYTES
        received += piece
        if piece.endswith("\n"):
            tab.end(viewer.DISCONNECTED)
    assert received == "".join(message) + "\n"


@pytest.mark.parametrize(("length", "times"), [(2**20, 130), (1, viewer.MAX_BACKLOG_MESSAGES + 2)])
async def test_a_viewer_that_falls_behind_is_told_to_start_afresh(length, times):
    tab, message = viewer.Viewer(None), ["a" * length]
    for _ in range(times):
        tab.send(message)
    assert ([piece async for piece in tab.pieces()], tab.close_code) == ([], viewer.BEHIND)


def test_a_repeat_too_old_to_recognise_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("etabli.core.pages.store.REMEMBERED_WRITES", 2)
    with contextlib.closing(open_database(tmp_path / "pages.sqlite")) as database:
        store, page = Store(database), f"{Grants(database).space('')}/page"
        store.publish(page, {}, b"")
        for writer in "abc":
            store.write_state(page, Write("k", "1", writer=writer))
        assert store.earlier_outcome(page, Write("k", "1", writer="b", sent_at=0))
        with pytest.raises(EtabliError, match="too long to tell"):
            store.earlier_outcome(page, Write("k", "1", writer="a", sent_at=0))
