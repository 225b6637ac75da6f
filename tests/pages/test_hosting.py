"""The server's life: starting, being killed, restarting, and serving a team."""

import contextlib
import json
import os
import select
import signal
import socket
import sqlite3
import subprocess
from urllib.parse import urlsplit

import psutil
import pytest

from etabli.core.base import EtabliError
from etabli.core.pages import daemon
from etabli.core.pages.database import open_database
from etabli.core.pages.grants import Grants
from etabli.core.pages.host import request, stop_local_server
from etabli.core.pages.store import Store, Write
from tests.pages.support import (
    ETABLI,
    PATIENCE_SECONDS,
    SAMPLES,
    Channel,
    Visitor,
    at_home,
    publish,
    publisher,
    set_pages,
    team_server,
)
from tests.support.installs import installed_for_user


def test_several_processes_share_one_isolated_server_that_outlives_them(own_host, project):
    (project / "uvicorn.py").write_text("raise SystemExit('imported from the project')")
    (project / "a.html").write_text("a")
    command = [*ETABLI, "pages", "publish", "a.html"]
    racers = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(3)]
    (url,) = {racer.communicate()[0].strip() for racer in racers}
    assert own_host.page(url).version == 3
    server = psutil.Process(daemon.running().pid)
    assert not [name for name in server.environ() if "ANTHROPIC" in name]
    assert [held.laddr.ip for held in server.net_connections() if held.status == "LISTEN"] == ["127.0.0.1"]
    assert daemon.store_file().parent.stat().st_mode & 0o077 == 0
    assert {file.stat().st_mode & 0o077 for file in daemon.store_file().parent.glob("*.[js][sq]*")} == {0}


def test_the_server_starts_from_a_user_install(own_host, project, monkeypatch):
    monkeypatch.setattr("sys.executable", installed_for_user())
    assert publish(project, "a.html", "a").version == 1


def test_a_killed_server_loses_no_acknowledged_write_and_comes_back_at_its_address(own_host, project):
    page, owner = publish(project, "board.html", "a", shared_state=True), Visitor()
    owner.get(own_host.sign_in_link(page))
    link, _ = own_host.share(page, "collaborate", None)
    killed = daemon.running()
    with Channel(link) as channel:
        for _ in range(25):
            channel.increment("n")
        os.kill(killed.pid, signal.SIGKILL)
    daemon.await_exit(killed)
    assert own_host.state(page) == {"n": "25"}
    assert owner.get(page.url) == Visitor().get(link) == (200, "a")
    assert daemon.running().token != killed.token


def test_a_shell_that_allows_few_open_files_does_not_limit_the_viewers(own_host, project):
    (project / "a.html").write_text("a")
    subprocess.run(
        ["sh", "-c", 'ulimit -Sn 32 && "$@"', "sh", *ETABLI, "pages", "publish", "a.html"], check=True
    )
    link, _ = own_host.share(own_host.page("a.html"), "view", None)
    with contextlib.ExitStack() as viewers:
        for _ in range(40):
            viewers.enter_context(Channel(link))
        assert Visitor().get(link) == (200, "a")


def test_a_program_that_took_the_port_is_told_nothing(own_host, project):
    port = urlsplit(publish(project, "a.html", "a").url).port
    assert stop_local_server() and not stop_local_server()
    with socket.create_server(("127.0.0.1", port)) as squatter:
        with pytest.raises(EtabliError, match=f"Another program holds port {port}"):
            publish(project, "a.html", "b")
        assert select.select([squatter], [], [], 0)[0] == []


def test_a_server_whose_folder_is_deleted_exits(own_host, tmp_path):
    server = psutil.Process(daemon.start(None).pid)
    daemon.store_file().parent.rename(tmp_path / "trash")
    assert psutil.wait_procs([server], PATIENCE_SECONDS)[1] == []


def test_nothing_starts_before_the_first_publication(own_host, project):
    (project / "a.html").write_text("a")
    assert publisher(project).propose(project / "a.html", None, None).action
    assert own_host.pages() == [] and daemon.running() is None


def test_a_team_server_keeps_its_members_apart_and_reads_none_of_its_own_files(project, tmp_path):
    (project / "n.txt").write_text("sent")
    with team_server(tmp_path) as (origin, operate):
        first, second = operate("token", "first"), operate("token", "second")
        set_pages(project, server=origin, token=first)
        page, host = publish(project, "a.html", "first's", live_data=["n.txt"]), publisher(project).host
        link, _ = host.share(page, "view", None)
        (project / "n.txt").write_text("on the server's own disk")
        with Channel(link) as channel:
            assert channel.next("live")["json"] == '"sent"'
        assert daemon.running() is None

        (project / "other.txt").write_text("never approved")
        about = request(origin, first, "GET", f"pages/{page.id}") | {
            "capabilities": {"live_data": ["other.txt"]}
        }
        request(
            origin, first, "PUT", f"pages/{page.id}", {"about": about, "html": "first's", "approved": True}
        )
        assert host.approved_live_data(host.page("a.html")) == ("n.txt",)
        assert "more capabilities" in publisher(project).propose(page.path, None, None).action.reason

        set_pages(project, server=origin, token=second)
        neighbour, visitor = publisher(project).host, Visitor()
        assert neighbour.pages() == []
        visitor.get(neighbour.sign_in_link(publish(project, "a.html", "second's")))
        (cookie,) = visitor.cookies.cookiejar
        assert Visitor().get(page.url, Cookie=f"{cookie.name}={cookie.value}")[0] == 403
        assert Visitor().get(link) == (200, "first's")
        with pytest.raises(EtabliError, match="Only the server's operator"):
            request(origin, second, "POST", "stop")

        operate("token", "first", "--revoke")
        assert Visitor().get(link)[0] == 404
        with pytest.raises(EtabliError, match="does not know this token"):
            host.pages()
        assert request(origin, operate("token", "first"), "GET", "pages") == []


def test_a_team_server_is_fed_for_a_page_from_another_process_up_to_the_last_change(project, tmp_path):
    (project / "n.txt").write_text("first")
    with team_server(tmp_path) as (origin, operate):
        set_pages(project, server=origin, token=operate("token", "member"))
        conversation = publisher(project)
        conversation.feed()
        page = publish(project, "a.html", "a", live_data=["n.txt"])
        with Channel(conversation.host.share(page, "view", None)[0]) as channel:
            (project / "n.txt").write_text("last")
            conversation.close()
            while channel.next("live")["json"] != '"last"':
                pass


def test_behind_a_proxy_links_and_cookies_are_those_of_its_address(project, tmp_path):
    public = "https://pages.example"
    with team_server(tmp_path, "--url", public) as (_, operate):
        with at_home(tmp_path):
            direct = daemon.running().origin
        set_pages(project, server=direct, token=operate("token", "member"))
        page, proxy = publish(project, "a.html", "a"), Visitor()
        assert page.exposure() == ["A link works for anyone who holds it and can reach pages.example."]
        link = publisher(project).host.sign_in_link(page)
        assert proxy.get(link.replace(public, direct), Host="pages.example", Accept="text/html")[0] == 200
        assert "Secure" in proxy.headers["Set-Cookie"]
        assert "wss://pages.example" in proxy.headers["Content-Security-Policy"]


@pytest.mark.parametrize(
    ("section", "reason"),
    [
        ({"server": "http://pages.example", "token": "t"}, "in the clear"),
        ({"server": "pages.example", "token": "t"}, "not a server's address"),
        ({"server": "https://pages.example"}, "needs pages.token"),
        ({"port": "80"}, "must be a number"),
    ],
)
def test_bad_settings_are_named(project, section, reason):
    set_pages(project, **section)
    with pytest.raises(EtabliError, match=reason):
        publisher(project).host  # noqa: B018


def test_an_administrator_names_the_server_and_the_user_their_token(project, tmp_path, monkeypatch):
    managed = tmp_path / "managed.json"
    managed.write_text('{"pages": {"server": "https://pages.example"}}')
    monkeypatch.setattr("etabli.core.settings.MANAGED_FILES", (managed, tmp_path / "absent.json"))
    set_pages(project, token="t", server="https://other.example")
    assert publisher(project).host.remote == "https://pages.example"


def test_a_project_cannot_choose_the_server(project):
    (project / ".etabli").mkdir()
    (project / ".etabli/settings.json").write_text('{"pages": {"server": "https://a.example", "token": "t"}}')
    assert publisher(project).host.remote is None


def test_a_store_of_format_1_opens_and_a_newer_one_is_refused(tmp_path):
    path, page = tmp_path / "pages.sqlite", "5ace5ace5a/0123456789ab"
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.executescript((SAMPLES / "store-1.sql").read_text())
    with contextlib.closing(open_database(path)) as database:
        store = Store(database)
        assert (store.about(page)["title"], store.html(page, 1)) == ("Board", b"<p>one")
        assert store.state(page) == [("cards", '["Plan"]', 1)]
        assert store.live(page, "n.json").json == "7"
        assert Grants(database).find("sample-link", "collaborate").page == page
        assert store.write_state(page, Write("cards", "[]", expected=1)) == 2
        database.execute("PRAGMA user_version = 3")
    with pytest.raises(EtabliError, match=r"has format 3.*Upgrade etabli"):
        open_database(path)
    path.write_bytes(b"not a database" * 100)
    with pytest.raises(EtabliError, match="cannot be opened"):
        open_database(path)


def test_a_team_store_of_format_1_keeps_given_titles_and_retires_revoked_members(tmp_path):
    path = tmp_path / "pages.sqlite"
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.executescript((SAMPLES / "team-1.sql").read_text())
    with contextlib.closing(open_database(path)) as database:
        store, grants = Store(database), Grants(database)
        abouts = [store.about(key) for (key,) in database.execute("SELECT key FROM pages")]
        assert {about["title"]: about["title_given"] for about in abouts} == {
            "Given by hand": True,
            "Own": False,
        }
        assert len(store.keys(grants.find("etabli_pages_token-of-second", "token").space)) == 1
        assert store.keys(grants.find(grants.new_token("first"), "token").space) == []


def test_a_server_that_outlived_an_upgrade_is_replaced(own_host, project):
    page = publish(project, "a.html", "a")
    old, record = daemon.running(), daemon.store_file().with_name("server.json")
    run = {name: getattr(old, name) for name in ("origin", "token", "pid")}
    record.write_text(json.dumps({"port": urlsplit(old.origin).port, "run": run}))  # as 0.1.0 wrote it
    assert own_host.page("a.html").url == page.url and daemon.running().pid != old.pid


def test_on_a_team_host_a_background_server_keeps_off_its_port_and_gives_way(own_host, project, home):
    with team_server(home) as (origin, operate):
        operate("token", "member")
    assert own_host.pages() == [] and daemon.running().origin != origin
    with team_server(home) as (again, _):
        assert again == origin == daemon.running().origin
