"""Downloads a page from addresses that have been checked, and turns it into Markdown."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import re
import threading
from urllib.parse import urljoin

import httpx2
from bs4 import BeautifulSoup, Tag, UnicodeDammit
from markdownify import MarkdownConverter

from core.base import EtabliError, size

BYTE_LIMIT = 5 * 2**20
MOST_REDIRECTS = 10
MOST_ELEMENTS = 50_000  # the time to convert a page goes by these, not by its bytes
START_TAG = re.compile(rb"<[^/\s]")
HEADERS = {
    "User-Agent": "etabli",
    "Accept": "text/markdown, text/html;q=0.9, */*;q=0.5",
    "Accept-Encoding": "gzip",
}
TEXT_TYPE = re.compile(r"^$|^text/|json|xml|javascript|yaml|toml")
NOT_CONTENT = ["head", "script", "style", "template", "svg", "iframe", "nav", "button", "select"]
LANGUAGE = re.compile(r"\blang(?:uage)?-([\w+#-]+)")


class _Converter(MarkdownConverter):
    """A large page takes seconds in a thread, which cannot be cancelled and would hold up the exit."""

    def __init__(self) -> None:
        super().__init__(heading_style="atx", escape_underscores=False, code_language_callback=_language)
        self.abandoned = threading.Event()

    def process_tag(self, node: Tag, parent_tags: set[str] | None = None) -> str:
        if self.abandoned.is_set():
            return ""
        return str(super().process_tag(node, parent_tags))  # type: ignore[misc]


async def download(url: httpx2.URL, addresses: tuple[str, ...]) -> str:
    # Given a transport, the client uses no proxy, which would look the name up for itself.
    transport = await asyncio.to_thread(httpx2.AsyncHTTPTransport)
    try:
        async with httpx2.AsyncClient(
            transport=transport, timeout=httpx2.Timeout(None, connect=10)
        ) as client:
            for _ in range(MOST_REDIRECTS + 1):
                async with contextlib.aclosing(await _get(client, url, addresses)) as response:
                    if not response.has_redirect_location:
                        return await _text(url, response)
                target = url.join(response.headers["location"])
                if not _same_site(url, target):
                    return f"{url} redirects to {target}\nThat is another site. To go on, fetch that URL."
                url = target
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise EtabliError(f"{url} could not be fetched: {str(error) or type(error).__name__}") from error
    raise EtabliError(f"{url} redirects more than {MOST_REDIRECTS} times.")


async def _get(client: httpx2.AsyncClient, url: httpx2.URL, addresses: tuple[str, ...]) -> httpx2.Response:
    request = client.build_request(
        "GET",
        url.copy_with(host=addresses[0]),
        headers=HEADERS | {"Host": url.netloc.decode()},
        extensions={"sni_hostname": url.raw_host.decode()},  # the certificate must still be the name's
    )
    try:
        return await client.send(request, stream=True)
    except (httpx2.ConnectError, httpx2.ConnectTimeout):
        if len(addresses) == 1:
            raise
    return await _get(client, url, addresses[1:])


def _same_site(url: httpx2.URL, target: httpx2.URL) -> bool:
    return target.netloc == url.netloc and target.scheme in (url.scheme, "https") and not target.userinfo


async def _text(url: httpx2.URL, response: httpx2.Response) -> str:
    kind = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    if response.is_error:
        raise EtabliError(f"{url} answered {response.status_code} {response.reason_phrase}.")
    if not TEXT_TYPE.search(kind):
        raise EtabliError(f"{url} is {kind}, not a page or text.")
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > BYTE_LIMIT:
            raise EtabliError(f"{url} is larger than {size(BYTE_LIMIT)}.")
    if "html" not in kind:
        return await asyncio.to_thread(_plain_text, bytes(body), response.charset_encoding)
    converter = _Converter()
    try:
        return await asyncio.to_thread(_markdown, bytes(body), response.charset_encoding, str(url), converter)
    finally:
        converter.abandoned.set()


def _plain_text(data: bytes, encoding: str | None) -> str:
    return UnicodeDammit(data, [encoding] if encoding else [], user_encodings=["utf-8"]).unicode_markup or ""


def _markdown(html: bytes, encoding: str | None, url: str, converter: _Converter) -> str:
    if excess := next(itertools.islice(START_TAG.finditer(html), MOST_ELEMENTS, None), None):
        html = html[: excess.start()]
    page = BeautifulSoup(html, "lxml", from_encoding=encoding)  # html.parser needs every end tag
    title = page.title.get_text().strip() if page.title else ""
    _complete_links(page, url)
    for tag in page.find_all(NOT_CONTENT):
        tag.extract()
    try:
        text = converter.convert_soup(page).strip()
    except RecursionError:
        raise EtabliError(f"{url} is nested too deeply to be read.") from None
    if excess:
        text = f"[Only the first {MOST_ELEMENTS:,} elements of this page are given.]\n\n{text}"
    return text if title in text[:500] else f"# {title}\n\n{text}"


def _complete_links(page: BeautifulSoup, url: str) -> None:
    """Make each link one that can be fetched, or else drop it."""
    for tag in page.find_all(["base", "a", "img"]):
        attribute = "src" if tag.name == "img" else "href"
        link = str(tag.attrs.pop(attribute, ""))
        if link and not link.startswith(("data:", "javascript:", "#")):
            with contextlib.suppress(ValueError):
                tag[attribute] = urljoin(url, link)
                if tag.name == "base":
                    url = str(tag[attribute])


def _language(block: Tag) -> str:
    classes = [name for tag in (block, block.code) if tag for name in tag.get_attribute_list("class")]
    found = LANGUAGE.search(" ".join(classes))
    return found[1] if found else ""
