"""Downloads a page from addresses that have been checked, and turns it into Markdown."""

import asyncio
import contextlib
import json
import re
import sys
from subprocess import PIPE

import httpx2
from bs4 import UnicodeDammit

from etabli.core.base import EtabliError, size

BYTE_LIMIT = 5 * 2**20
MOST_REDIRECTS = 10
HEADERS = {
    "User-Agent": "etabli",
    "Accept": "text/markdown, text/html;q=0.9, */*;q=0.5",
    "Accept-Encoding": "gzip",
}
TEXT_TYPE = re.compile(r"^$|^text/|json|xml|javascript|yaml|toml")
# -E and -P keep out a project's own `core`. -I would too, but would not find `pip install --user`.
CONVERTER = (sys.executable, "-E", "-P", "-m", "etabli.core.tools.support.markup")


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
    except httpx2.ConnectError, httpx2.ConnectTimeout:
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
    return await _markdown(bytes(body), response.charset_encoding, url) if body else ""


def _plain_text(data: bytes, encoding: str | None) -> str:
    return UnicodeDammit(data, [encoding] if encoding else [], user_encodings=["utf-8"]).unicode_markup or ""


async def _markdown(html: bytes, encoding: str | None, url: httpx2.URL) -> str:
    source = json.dumps([str(url), encoding]).encode()  # as arguments, other users could read them
    converter = await asyncio.create_subprocess_exec(*CONVERTER, stdin=PIPE, stdout=PIPE, stderr=PIPE)
    try:
        markdown, complaint = await converter.communicate(source + b"\n" + html)
    except asyncio.CancelledError:
        with contextlib.suppress(ProcessLookupError):
            converter.kill()
        await converter.communicate()  # its pipes close only once they are drained
        raise
    if converter.returncode:
        cause = complaint.decode(errors="replace").strip().rpartition("\n")[2]
        raise EtabliError(f"{url} cannot be read as Markdown: {cause or 'the converter was stopped'}.")
    return markdown.decode()
