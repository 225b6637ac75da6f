"""A team server behind nginx with TLS, set up as the manual says, and Firefox as its browser."""

import re
import socket
import subprocess
import time
from pathlib import Path

import pytest

from etabli.core.base import EtabliError
from tests.pages.firefox import PROGRAM, firefox
from tests.pages.support import (
    SAMPLES,
    Channel,
    Visitor,
    free_port,
    publish,
    publisher,
    set_pages,
    team_server,
)
from tests.support.needs import needs

pytestmark = needs("nginx", "openssl")
MANUAL = Path(__file__).parents[2] / "docs/pages.md"


@pytest.fixture(scope="module")
def proxied_server(tmp_path_factory):
    folder, outer, inner = tmp_path_factory.mktemp("proxy"), free_port(), free_port()
    certify = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost"
    files = "-addext subjectAltName=DNS:localhost -keyout pages.key -out pages.pem"
    subprocess.run(f"{certify} {files}".split(), cwd=folder, check=True, capture_output=True)
    site = re.search(r"```nginx\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
    for old, new in {"443": f"127.0.0.1:{outer}", ":8700": f":{inner}", "/etc/ssl": str(folder)}.items():
        site = site.replace(old, new, 2 if old == "/etc/ssl" else 1)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    temporary = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
    settings = "daemon off; master_process off; pid nginx.pid; events {}"
    (folder / "nginx.conf").write_text(f"{settings} http {{ access_log off; {temporary} {site} }}")
    origin = f"https://localhost:{outer}"
    with (
        subprocess.Popen(["nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as nginx,
        team_server(folder, "--port", str(inner), "--url", origin) as (_, operate),
    ):
        try:
            while nginx.poll() is None:
                with socket.socket() as probe:
                    if not probe.connect_ex(("127.0.0.1", outer)):
                        break
            yield origin, operate("token", "member"), folder / "pages.pem"
        finally:
            nginx.terminate()


@pytest.fixture
def host(proxied_server, project, monkeypatch):
    origin, token, certificate = proxied_server
    set_pages(project, server=origin, token=token)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    return publisher(project).host


def test_a_large_page_its_state_and_its_revocation_pass_the_proxy(host, project, monkeypatch):
    html = "a" * 3_000_000  # over nginx's default limit
    page = publish(project, "a.html", html, shared_state=True)
    link, _ = host.share(page, "collaborate", None)
    assert link.startswith("https://localhost:") and Visitor().get(link) == (200, html)
    with Channel(link) as channel:
        channel.increment("n")
    assert host.state(page) == {"n": "1"}
    host.unshare(page)
    assert Visitor().get(link)[0] == 404
    monkeypatch.delenv("SSL_CERT_FILE")
    with pytest.raises(EtabliError, match=r"is not trusted.*SSL_CERT_FILE"):
        host.pages()


@pytest.mark.timeout(300)  # Firefox starts slowly on a busy machine
@needs(PROGRAM or "firefox-esr")
def test_firefox_signs_in_and_runs_every_kind_of_page(host, project, tmp_path):
    (project / "sales.csv").write_text((SAMPLES / "sales.csv").read_text())
    with firefox(tmp_path / "profile", tmp_path) as tab:
        tab.goto(host.sign_in_link(publish(project, "dashboard.html", live_data=["sales.csv"])))
        assert tab.text("#revenue", "€") == "€249,450"
        assert tab.evaluate("origin") == "null"
        with pytest.raises(RuntimeError, match="SecurityError"):
            tab.evaluate("parent.document.title")

        board = publish(project, "board.html", shared_state=True)
        tab.goto(board.url)
        tab.text("button", "Add")
        tab.evaluate("void (document.querySelector('input').value = 'Ship')")
        tab.click("button")
        assert tab.text("li", "Ship") == "Ship" and host.state(board) == {"cards": '["Ship"]'}
        publish(project, "board.html", "<script>etabli.live('n.csv')</script>")
        assert "not in this page's live_data" in tab.text("#fault q", "n.csv", inside=False)

        export = publish(project, "export.html")
        for visits in "12":
            tab.goto(export.url)
            assert tab.text("output", visits) == f'{{"visits":"{visits}"}}'
        tab.click("button")
        saved = tmp_path / "table.csv"
        while not (saved.exists() and saved.read_text()):
            time.sleep(0.05)
        assert saved.read_text() == "a,b\n1,2\n"

        tab.goto(publish(project, "colours.md").url)
        assert "Approved" in tab.text(".mermaid svg", "Approved")
