"""What a browser gets: a trusted viewer, and within it a sandboxed frame for the page's own code.

The frame is the same empty document for every page. The viewer hands it the page's HTML and relays its
data, so the page's scripts never hold an address, a cookie or a connection that opens anything.
"""

import asyncio
import json
import math
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from html import escape
from pathlib import Path
from string import Template
from typing import NamedTuple

from starlette.requests import HTTPConnection, Request
from starlette.responses import FileResponse, Response, StreamingResponse
from starlette.routing import BaseRoute, Route, WebSocketRoute
from starlette.websockets import WebSocket, WebSocketDisconnect

from etabli.core.base import Json
from etabli.core.pages.grants import Grant, Grants
from etabli.core.pages.page import SIGN_IN_MINUTES
from etabli.core.pages.rooms import Room, Rooms
from etabli.core.pages.store import Write
from etabli.core.pages.viewer import DISCONNECTED, PIECE_BYTES, REFUSED, Viewer, message

COOKIE = "etabli_session"
MAX_WRITER_CHARACTERS = 36
SESSION_SECONDS = 30 * 86400
VERSION_LIMIT = 2**31  # a far larger number in an address would overflow in SQLite

_WEB = Path(__file__).with_name("web")
_VENDOR = Path(__file__).with_name("vendor")
_LIBRARY = {
    **{f"{name}.js": _VENDOR / f"{name}.min.js" for name in ("chart", "highlight", "mermaid")},
    **{path.name: path for path in _WEB.iterdir() if path.suffix != ".html"},
}
_VIEWER = Template((_WEB / "viewer.html").read_text("utf-8"))
_REFUSAL = Template((_WEB / "refusal.html").read_text("utf-8"))
_FRAME = (_WEB / "frame.html").read_text("utf-8")

_DENY_ALL = "default-src 'none'; base-uri 'none'; form-action 'none'; "
# The viewer's frame-src is what keeps the frame from navigating itself to another host.
_VIEWER_POLICY = _DENY_ALL + (
    "script-src {origin}/lib/; style-src {origin}/lib/; img-src {origin}/lib/; frame-src {origin}/frame; "
    "connect-src {origin} {socket_origin}; frame-ancestors 'none'"
)
_FRAME_POLICY = _DENY_ALL + (
    "sandbox allow-scripts allow-forms allow-modals; script-src 'unsafe-inline' data: {origin}/lib/; "
    "style-src 'unsafe-inline' data: {origin}/lib/; img-src data: blob:; media-src data: blob:; "
    "font-src data:; connect-src data: blob:; frame-ancestors {origin}"
)
_INERT_POLICY = _DENY_ALL + "sandbox; frame-ancestors 'none'"
_PRIVATE = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
    "X-Robots-Tag": "noindex",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


class Access(NamedTuple):
    page: str
    grant: Grant


class Site:
    """`origins` gives the origin that goes with each accepted Host header."""

    def __init__(self, rooms: Rooms, origins: dict[str, str]) -> None:
        self._rooms = rooms
        self._store = rooms.store
        self._grants = rooms.grants
        self._origins = origins

    def routes(self) -> list[BaseRoute]:
        routes: list[BaseRoute] = [Route("/lib/{name}", self._library), Route("/frame", self._frame)]
        for address in ("/s/{link}", "/{space}/{id}"):
            routes += [
                Route(address, self._viewer),
                Route(address + "/v/{version:int}", self._version),
                WebSocketRoute(address + "/channel", self._channel),
            ]
        return routes

    def _authorize(self, connection: HTTPConnection, session: str | None = None) -> Access | None:
        """The page behind this address and the grant that opens it, if both exist."""
        named = connection.path_params
        if "link" in named:
            grant = self._grants.find(named["link"], "view", "collaborate")
            return Access(grant.page, grant) if grant and grant.page else None
        grant = self._grants.find(session or connection.cookies.get(COOKIE, ""), "session")
        page = f"{named['space']}/{named['id']}"
        if grant and grant.space == named["space"] and self._store.about(page):
            return Access(page, grant)
        return None

    async def _viewer(self, request: Request) -> Response:
        session = self._redeem(request)
        access = self._authorize(request, session)
        if not access:
            return self._refuse(request)
        about = self._store.about(access.page) or {}
        if "text/html" in request.headers.get("accept", ""):
            viewer = _VIEWER.substitute(title=escape(about["title"]))
            response = self._respond(request, viewer, _VIEWER_POLICY)
        else:  # curl or a script, which wants the document itself
            document = self._store.html(access.page, about["version"])
            response = self._respond(request, document, _INERT_POLICY)
        if session:
            # Cookies ignore ports. The path keeps this one from other servers on the same address.
            secure = self._origin(request).startswith("https")
            path = f"/{access.grant.space}/"
            response.set_cookie(COOKIE, session, SESSION_SECONDS, path=path, secure=secure, httponly=True)
        return response

    def _redeem(self, request: Request) -> str | None:
        """Trade a one-time sign-in link for a session."""
        grant = self._grants.find(request.query_params.get("key", ""), "sign-in")
        if not grant or grant.space != request.path_params.get("space") or request.method != "GET":
            return None
        self._grants.revoke(grant.id, grant.space)
        return self._grants.issue("session", grant.space, SESSION_SECONDS)[0]

    async def _version(self, request: Request) -> Response:
        access = self._authorize(request)
        version = request.path_params["version"]
        html = None
        if access and access.grant.first_version <= version < VERSION_LIMIT:
            html = self._store.html(access.page, version)
        return self._refuse(request) if html is None else self._respond(request, html, _INERT_POLICY)

    async def _frame(self, request: Request) -> Response:
        response = self._respond(request, _FRAME, _FRAME_POLICY)
        # Where the browser knows it, this closes what a content policy leaves open: WebRTC and preconnect.
        response.headers["Connection-Allowlist"] = f'("{self._origin(request)}/lib/*")'
        return response

    async def _library(self, request: Request) -> Response:
        path = _LIBRARY.get(request.path_params["name"])
        # A frame's origin is opaque. Without CORS, errors in these scripts would reach it as "Script error."
        headers = {"Cache-Control": "max-age=600", "Access-Control-Allow-Origin": "*"}
        return FileResponse(path, headers=headers) if path else Response(None, 404)

    async def _channel(self, socket: WebSocket) -> None:
        await socket.accept()  # even for a stranger: a browser can read a close code, but no HTTP status
        access = self._authorize(socket)
        if not access:
            await socket.close(REFUSED)
            return
        page = access.page
        viewer = Viewer(access.grant)
        room = self._rooms.join(page, viewer)
        jobs = _listen(socket, room, viewer), _expire(viewer, self._grants)
        tasks = [asyncio.create_task(job) for job in jobs]
        try:
            with suppress(WebSocketDisconnect, RuntimeError):  # it closed first
                async for piece in viewer.pieces():
                    await socket.send_text(piece)
                await socket.close(viewer.close_code or DISCONNECTED)
        finally:
            for task in tasks:
                task.cancel()
            self._rooms.remove(page, viewer, room)

    def _refuse(self, request: Request) -> Response:
        """The same answer whether or not the page exists."""
        if "link" in request.path_params:
            status = 404
            title = "This link no longer works"
            advice = "It has expired or was revoked."
        else:
            status = 403
            title = "This page is private"
            advice = "If it is yours, sign in with <code>/pages</code> or <code>etabli pages open</code>."
            if "key" in request.query_params:
                advice = f"A sign-in link works once, within {SIGN_IN_MINUTES} minutes. {advice}"
        return self._respond(request, _REFUSAL.substitute(title=title, advice=advice), _VIEWER_POLICY, status)

    def _origin(self, request: Request) -> str:
        return self._origins[request.headers["host"].lower()]

    def _respond(
        self, request: Request, html: str | bytes | None, policy: str, status: int = 200
    ) -> Response:
        origin = self._origin(request)
        policy = policy.format(origin=origin, socket_origin=origin.replace("http", "ws", 1))
        data = html.encode() if isinstance(html, str) else html or b""
        headers = _PRIVATE | {"Content-Security-Policy": policy, "Content-Length": str(len(data))}
        return StreamingResponse(_pieces(data), status, headers, "text/html")


async def _pieces(data: bytes) -> AsyncIterator[bytes]:
    """Sent whole, a document would be copied for each viewer, and held for as long as that one takes."""
    for start in range(0, len(data), PIECE_BYTES):
        yield data[start : start + PIECE_BYTES]


async def _listen(socket: WebSocket, room: Room, viewer: Viewer) -> None:
    """Handle the viewer's messages, until it leaves or sends an unknown one."""
    try:
        with suppress(WebSocketDisconnect, ValueError, KeyError, RecursionError):
            while True:
                match json.loads(await socket.receive_text()):
                    case _ if viewer.close_code:
                        return
                    case {"type": "ping"}:
                        viewer.send(message("pong"))
                    case {"type": "fault", "version": int(version), "text": str(text)}:
                        room.record_fault(viewer, version, text)
                    case {"id": int(), "key": str(), "json": str() | None} as fields:
                        room.write(viewer, _parse_write(fields))
                    case _:
                        return
                await asyncio.sleep(0)  # so that a flood from one viewer does not starve the others
    finally:
        viewer.end(DISCONNECTED)


def _parse_write(fields: Json) -> Write:
    write = Write(**{name: fields[name] for name in Write._fields if name in fields})
    numbers = (write.id, write.sent_at or 0)
    if not all(isinstance(number, int) and 0 <= number < 2**53 for number in numbers):
        raise ValueError("not a counter")
    return write._replace(writer=str(write.writer)[:MAX_WRITER_CHARACTERS])


async def _expire(viewer: Viewer, grants: Grants) -> None:
    """Checks at least each minute: another process can end a grant, and the loop's clock can be suspended."""
    while grants.is_valid(viewer.grant):
        await asyncio.sleep(min(60, (viewer.grant.expires or math.inf) - time.time()))
    viewer.end(REFUSED)
