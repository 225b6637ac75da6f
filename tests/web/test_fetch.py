"""WebFetch, against a loopback server. No test resolves a name or connects anywhere else."""

import asyncio
import contextlib
import gzip
import ssl
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
import psutil
import pytest

from etabli.core.base import EtabliError
from etabli.core.protocol.events import Approval
from etabli.core.tools import fetch
from etabli.core.tools.support.download import BYTE_LIMIT, CONVERTER, download
from tests.support.driver import drive, until
from tests.support.fake_api import call
from tests.support.installs import installed_for_user
from tests.support.needs import needs

HTML = {"Content-Type": "text/html"}
PAGE = """<html><head><meta charset="windows-1252"><title>Café</title><script>secret()</script></head>
<body><nav>Menu</nav><h2>Use</h2><p>See <a href="../b">this</a>.</p><pre>a_b = 1</pre></body></html>"""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.visits.append((self.headers["Host"].partition(":")[0], self.path))
        if self.path == "/stall":
            self.server.over.wait()
        status, headers, body = self.server.pages.get(self.path, (404, {}, b""))
        with contextlib.suppress(ConnectionError):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def site(monkeypatch):
    """Every name leads to this server; `site.lookups` are those that were asked for."""

    async def resolve(host):
        server.lookups.append(host)
        return ["127.0.0.1"]

    monkeypatch.setattr(fetch, "resolve", resolve)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.pages, server.visits, server.lookups = {"/": (200, {}, b"Hello")}, [], []
        server.over, server.url = threading.Event(), f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.over.set()
        server.shutdown()


async def fetched(project, *urls, allow="WebFetch(domain:127.0.0.1)", **options):
    """The run, and the text of each result."""
    calls = [call("WebFetch", **(url if isinstance(url, dict) else {"url": url})) for url in urls]
    script = [call("ToolSearch", query="select:WebFetch"), *calls]
    async with drive(project, script, allowed_tools=(allow,) if allow else (), **options) as run:
        await run.say()
    return run, [result["text"] for result in run.api.results()[1:]]


async def test_a_page_becomes_markdown_after_a_redirect_on_its_site(project, site):
    site.pages |= {"/old": (301, {"Location": "/docs/a"}, b""), "/docs/a": (200, HTML, PAGE.encode("cp1252"))}
    _, [text] = await fetched(project, f"{site.url}/old")
    assert text == f"# Café\n\n## Use\n\nSee [this]({site.url}/b).\n\n```\na_b = 1\n```"


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        ("<head><title>T</title><body><p>Hello", "# T\n\nHello"),
        ("<ul>" + "<li>item" * 600, "\n".join(["* item"] * 600)),
        ("<table><tr><th>a<th>b<tr><td>1<td>2</table>", "| a | b |\n| --- | --- |\n| 1 | 2 |"),
        ('<base href="http://a.test/v2/"><a href=x>y</a>', "[y](http://a.test/v2/x)"),
        ('<pre><code class="language-py">a*b</code></pre>', "```py\na*b\n```"),
        ("<p>Déjà 日本語", "Déjà 日本語"),
        ("<script>" + "a<b;" * 60_000 + "</script><p>Body", "Body"),
    ],
    ids=["head", "list", "table", "base", "code", "no charset", "script"],
)
async def test_html_as_people_write_it(site, html, markdown):
    site.pages["/"] = (200, HTML, html.encode())
    assert await download(httpx2.URL(site.url), ("127.0.0.1",)) == markdown


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
async def test_text_that_names_no_encoding(site, encoding):
    text = "Le café est déjà prêt, à côté de la fenêtre."
    site.pages["/"] = (200, {"Content-Type": "text/plain"}, text.encode(encoding))
    assert await download(httpx2.URL(site.url), ("127.0.0.1",)) == text


async def test_each_domain_is_asked_about_before_any_lookup(project, site, monkeypatch):
    monkeypatch.setattr(fetch, "is_private", lambda host: False)  # the server stands in for a public one
    docs, other = (site.url.replace("127.0.0.1", host) for host in ("Docs.test.", "other.test"))
    site.pages["/away"] = (302, {"Location": other}, b"")
    run, texts = await fetched(project, docs, f"{docs}/away", other, allow="", answers=[Approval("always")])
    assert [each.intent.action.subject for each in run.questions] == ["domain:docs.test", "domain:other.test"]
    assert texts[0] == "Hello" and f"redirects to {other}" in texts[1]
    assert set(site.lookups) == {"docs.test"} and site.visits == [
        ("docs.test.", "/"),
        ("docs.test.", "/away"),
    ]


@pytest.mark.parametrize("rule", ["WebFetch", "WebFetch(domain:*)", "WebFetch(domain:inside.test)"])
async def test_a_broad_rule_reaches_no_private_address(project, site, rule):
    urls = [
        site.url.replace("127.0.0.1", host)
        for host in ("127.0.0.1", "localhost", "inside.test", "inside.test")
    ]
    run, _ = await fetched(project, *urls, allow=rule, answers=None)
    assert all(result["is_error"] for result in run.api.results()[1:]) and site.visits == []


async def test_a_name_that_leads_to_a_private_address_asks_about_that_address(project, site):
    url = site.url.replace("127.0.0.1", "inside.test")
    run, [first, second] = await fetched(project, url, url, allow="WebFetch", answers=[Approval("once")])
    assert "private address 127.0.0.1" in first and second == "Hello"
    assert run.questions[0].intent.action.subject == "domain:127.0.0.1"
    assert site.lookups == ["inside.test"] and site.visits == [("inside.test", "/")]


@needs("openssl")
async def test_the_certificate_must_be_the_names_though_the_address_is_dialled(site, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=a.test -addext subjectAltName=DNS:a.test"
    subprocess.run([*command.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    site.get_request = lambda: (context.wrap_socket(site.socket.accept()[0], server_side=True), ("", 0))
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    url = httpx2.URL(f"https://a.test:{site.server_port}/")
    assert await download(url, ("127.0.0.1",)) == "Hello"
    with pytest.raises(EtabliError, match="certificate"):
        await download(url.copy_with(host="b.test"), ("127.0.0.1",))


async def test_a_long_page_comes_in_parts_from_one_download(project, site):
    site.pages["/"] = (200, {}, b"a" * fetch.PART_LENGTH + b"the end")
    _, [first, second] = await fetched(project, site.url, {"url": site.url, "offset": fetch.PART_LENGTH})
    assert first.endswith(f"offset {fetch.PART_LENGTH}.]") and second == "the end" and len(site.visits) == 1


async def test_what_cannot_be_fetched_says_why(project, site):
    site.pages |= {
        "/huge": (200, {"Content-Encoding": "gzip"}, gzip.compress(b"a" * (BYTE_LIMIT + 1))),
        "/zip": (200, {"Content-Type": "application/zip"}, b"PK"),
        "/loop": (302, {"Location": "/loop"}, b""),
        "/deep": (200, HTML, b"<div>" * 3000 + b"Deep"),
    }
    problems = {
        f"{site.url}/huge": "larger than 5 MiB",
        f"{site.url}/zip": "is application/zip",
        f"{site.url}/loop": "more than 10 times",
        f"{site.url}/deep": "nested too deeply",
        f"{site.url}/gone": "404",
        f"file://{project}": "not an http or https URL",
        site.url.replace("//", "//me:word@"): "user name or password",
        f"{site.url}/{'a' * 2000}": "longer than",
    }
    _, texts = await fetched(project, *problems)
    for text, problem in zip(texts, problems.values(), strict=True):
        assert problem in text


async def test_the_converter_is_not_taken_from_the_project(project, site, monkeypatch):
    (project / "core").mkdir()
    (project / "core/__init__.py").write_text("raise SystemExit('imported from the project')")
    monkeypatch.setenv("PYTHONPATH", str(project))
    site.pages["/"] = (200, HTML, b"<p>Hello")
    assert await download(httpx2.URL(site.url), ("127.0.0.1",)) == "Hello"


async def test_the_converter_runs_from_a_user_install(site, monkeypatch):
    monkeypatch.setattr(
        "etabli.core.tools.support.download.CONVERTER", (installed_for_user(), *CONVERTER[1:])
    )
    site.pages["/"] = (200, HTML, b"<p>Hello")
    assert await download(httpx2.URL(site.url), ("127.0.0.1",)) == "Hello"


async def test_a_converter_that_cannot_run_says_why(site, monkeypatch):
    monkeypatch.setattr(
        "etabli.core.tools.support.download.CONVERTER", (sys.executable, "-S", "-m", "missing")
    )
    site.pages["/"] = (200, HTML, b"<p>Hello")
    with pytest.raises(EtabliError, match="No module named missing"):
        await download(httpx2.URL(site.url), ("127.0.0.1",))


async def test_a_small_page_that_grows_without_end_is_refused(site):
    site.pages["/"] = (200, HTML, b'<base href="/%s/">' % (b"a" * 10**6) + b"<a href=x>y</a>" * 20)
    with pytest.raises(EtabliError, match="grows too large"):
        await download(httpx2.URL(site.url), ("127.0.0.1",))


@pytest.mark.skipif(sys.platform != "linux", reason="reads another process's limits")
async def test_the_conversion_has_bounded_memory_and_ends_at_an_interrupt(site):
    def converters():
        with contextlib.suppress(psutil.Error):
            children = psutil.Process().children()  # `cmdline()` would raise for another test's zombie
            return [child for child in children if child.as_dict(["cmdline"])["cmdline"] == [*CONVERTER]]

    site.pages["/"] = (200, HTML, b"<ol>" + b"<li>x" * 50_000)
    fetching = asyncio.create_task(download(httpx2.URL(site.url), ("127.0.0.1",)))
    [converter] = await until(converters)
    await until(lambda: converter.rlimit(psutil.RLIMIT_AS)[0] == 512 * 2**20)
    converter.suspend()  # so that it cannot end by itself
    fetching.cancel()
    await asyncio.wait([fetching])
    await until(lambda: not converter.is_running())


async def test_a_stalled_server_is_given_up(project, site, monkeypatch):
    monkeypatch.setattr(fetch, "SECONDS", 0.1)
    _, [text] = await fetched(project, f"{site.url}/stall")
    assert "took more than" in text


def test_which_addresses_are_private():
    private = """127.0.0.2 10.1.2.3 172.16.0.1 192.168.1.1 169.254.0.1 100.64.0.1 0.0.0.0 224.0.0.1 ::1 ::
        fe80::1 fd00::1 fec0::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::10.0.0.1 2002:a00:1::"""
    public = "172.32.0.1 93.184.215.14 2606:2800::1 ::ffff:93.184.215.14 64:ff9b::93.184.215.14 example.test"
    assert [host for host in f"{private} {public}".split() if fetch.is_private(host)] == private.split()
