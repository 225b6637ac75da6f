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

from etabli.core.pages.grants import Grant, Grants
from etabli.core.pages.page import SIGN_IN_MINUTES
from etabli.core.pages.rooms import Room, Rooms
from etabli.core.pages.viewer import DONE_LISTENING, PIECE_BYTES, REFUSED, Viewer

COOKIE = "etabli_session"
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

_NOTHING = "default-src 'none'; base-uri 'none'; form-action 'none'; "
# The viewer's frame-src is what keeps the frame from navigating itself to another host.
_VIEWER_POLICY = _NOTHING + (
    "script-src {origin}/lib/; style-src {origin}/lib/; img-src {origin}/lib/; frame-src {origin}/frame; "
    "connect-src {origin} {socket_origin}; frame-ancestors 'none'"
)
_FRAME_POLICY = _NOTHING + (
    "sandbox allow-scripts allow-forms allow-modals; script-src 'unsafe-inline' data: {origin}/lib/; "
    "style-src 'unsafe-inline' data: {origin}/lib/; img-src data: blob:; media-src data: blob:; "
    "font-src data:; frame-ancestors {origin}"
)
_INERT_POLICY = _NOTHING + "sandbox; frame-ancestors 'none'"
_PRIVATE = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
    "X-Robots-Tag": "noindex",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


class Admitted(NamedTuple):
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
        for door in ("/s/{link}", "/{space}/{id}"):
            routes += [
                Route(door, self._viewer),
                Route(door + "/v/{version:int}", self._version),
                WebSocketRoute(door + "/channel", self._channel),
            ]
        return routes

    def _admit(self, connection: HTTPConnection, session: str | None = None) -> Admitted | None:
        """The page behind this address and the grant that opens it, if both exist."""
        named = connection.path_params
        if "link" in named:
            grant = self._grants.find(named["link"], "view", "collaborate")
            return Admitted(grant.page, grant) if grant and grant.page else None
        grant = self._grants.find(session or connection.cookies.get(COOKIE, ""), "session")
        page = f"{named['space']}/{named['id']}"
        if grant and grant.space == named["space"] and self._store.about(page):
            return Admitted(page, grant)
        return None

    async def _viewer(self, request: Request) -> Response:
        session = self._redeem(request)
        admitted = self._admit(request, session)
        if not admitted:
            return self._refuse(request)
        about = self._store.about(admitted.page) or {}
        if "text/html" in request.headers.get("accept", ""):
            viewer = _VIEWER.substitute(title=escape(about["title"]))
            response = self._respond(request, viewer, _VIEWER_POLICY)
        else:  # curl or a script, which wants the document itself
            document = self._store.html(admitted.page, about["version"])
            response = self._respond(request, document, _INERT_POLICY)
        if session:
            # Cookies ignore ports. The path keeps this one from other servers on the same address.
            secure = self._origin(request).startswith("https")
            path = f"/{admitted.grant.space}/"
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
        admitted = self._admit(request)
        version = request.path_params["version"]
        html = None
        if admitted and admitted.grant.first_version <= version < VERSION_LIMIT:
            html = self._store.html(admitted.page, version)
        return self._refuse(request) if html is None else self._respond(request, html, _INERT_POLICY)

    async def _frame(self, request: Request) -> Response:
        response = self._respond(request, _FRAME, _FRAME_POLICY)
        # Where the browser knows it, this closes what a content policy leaves open: WebRTC and preconnect.
        response.headers["Connection-Allowlist"] = f'("{self._origin(request)}/lib/*")'
        return response

    async def _library(self, request: Request) -> Response:
        path = _LIBRARY.get(request.path_params["name"])
        return FileResponse(path, headers={"Cache-Control": "max-age=600"}) if path else Response(None, 404)

    async def _channel(self, socket: WebSocket) -> None:
        await socket.accept()  # even for a stranger: a browser can read a close code, but no HTTP status
        admitted = self._admit(socket)
        if not admitted:
            await socket.close(REFUSED)
            return
        page = admitted.page
        viewer = Viewer(admitted.grant)
        room = self._rooms.join(page, viewer)
        jobs = _listen(socket, room, viewer), _expire(viewer, self._grants)
        helpers = [asyncio.create_task(job) for job in jobs]
        try:
            with suppress(WebSocketDisconnect, RuntimeError):  # it closed first
                async for piece in viewer.pieces():
                    await socket.send_text(piece)
                await socket.close(viewer.close_code or DONE_LISTENING)
        finally:
            for helper in helpers:
                helper.cancel()
            self._rooms.leave(page, viewer, room)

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
    """Take the viewer's writes, until it leaves or sends anything else."""
    try:
        with suppress(WebSocketDisconnect, ValueError, KeyError, RecursionError):
            while True:
                match json.loads(await socket.receive_text()):
                    case {"id": int(), "key": str(), "json": str() | None} as asked if not viewer.close_code:
                        room.write(viewer, asked)
                        await asyncio.sleep(0)  # a flood from one viewer leaves the others their turn
                    case _:
                        return
    finally:
        viewer.end(DONE_LISTENING)


async def _expire(viewer: Viewer, grants: Grants) -> None:
    """Looks at least each minute: another process can end a grant, and the loop's clock can be suspended."""
    while grants.holds(viewer.grant):
        await asyncio.sleep(min(60, (viewer.grant.expires or math.inf) - time.time()))
    viewer.end(REFUSED)
