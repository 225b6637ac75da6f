"""What etabli asks of a server, with a token. Each owner sees only their own space."""

import json
import secrets
import sqlite3
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from etabli.core.base import EtabliError, Json, size
from etabli.core.pages.capabilities import Capabilities
from etabli.core.pages.live import Reading
from etabli.core.pages.page import MAX_UPLOAD_BYTES, SIGN_IN_MINUTES, Page
from etabli.core.pages.rooms import Rooms


class Asked(NamedTuple):
    space: str
    key: str  # of the page, when the route names one
    body: Json


class Api:
    def __init__(self, rooms: Rooms, origin: str, token: str, stop: Callable[[], None]) -> None:
        self._rooms = rooms
        self._store = rooms.store
        self._grants = rooms.grants
        self._origin = origin
        self._token = token
        self._stop = stop

    def routes(self) -> list[Route]:
        table: list[tuple[str, str, Callable[[Asked], object]]] = [
            ("GET", "pages", lambda asked: [self._describe(key) for key in self._store.keys(asked.space)]),
            ("GET", "pages/{id}", lambda asked: self._describe(asked.key)),
            ("PUT", "pages/{id}", self._publish),
            ("DELETE", "pages/{id}", lambda asked: self._rooms.delete(asked.key)),
            ("PUT", "pages/{id}/live", self._put_live),
            ("GET", "pages/{id}/state", lambda asked: [entry[:2] for entry in self._store.state(asked.key)]),
            ("POST", "pages/{id}/sign-in", self._sign_in),
            ("POST", "pages/{id}/links", self._share),
            ("DELETE", "pages/{id}/links", self._unshare),
            ("POST", "stop", self._stop_server),
        ]
        return [Route(f"/api/1/{path}", self._endpoint(act), methods=[method]) for method, path, act in table]

    def _endpoint(self, act: Callable[[Asked], object]) -> Callable[[Request], Awaitable[Response]]:
        async def endpoint(request: Request) -> Response:
            space = self._space(request.headers.get("authorization", "").removeprefix("Bearer "))
            if space is None:
                return _reply(403, error=f"The page server at {self._origin} does not know this token.")
            try:
                body = await _body(request)
                return _reply(200, result=act(Asked(space, f"{space}/{request.path_params.get('id')}", body)))
            except EtabliError as error:
                return _reply(409, error=str(error))
            except sqlite3.Error as error:
                return _reply(507, error=f"The page server at {self._origin} cannot use its store: {error}.")
            except (LookupError, TypeError, ValueError, AttributeError) as error:
                return _reply(400, error=f"The page server does not understand this request: {error!r}")

        return endpoint

    def _space(self, token: str) -> str | None:
        if secrets.compare_digest(token.encode(), self._token.encode()):
            return self._rooms.home_space
        grant = self._grants.find(token, "token")
        return grant.space if grant else None

    def _describe(self, key: str) -> Json | None:
        about = self._store.about(key)
        place = {"id": key.split("/")[1], "url": f"{self._origin}/{key}", "links": self._grants.links(key)}
        return about | place if about else None

    def _page(self, key: str) -> Page:
        described = self._describe(key)
        if not described:
            raise EtabliError("The page has been deleted.")
        return Page.from_json(described)

    def _publish(self, asked: Asked) -> Json | None:
        about = {
            name: asked.body["about"][name] for name in ("path", "root", "title", "capabilities", "secrets")
        }
        wanted = Capabilities.from_json(about["capabilities"])
        if not asked.body["approved"]:
            page = self._page(asked.key)
            if page.why_ask(wanted, page.capabilities.live_data):
                raise EtabliError("The page changed meanwhile, so this needs approval. Publish again.")
        self._store.publish(asked.key, about, asked.body["html"].encode(errors="replace"))
        if room := self._rooms.open.get(asked.key):
            room.republished()
        return self._describe(asked.key)

    def _put_live(self, asked: Asked) -> None:
        name = asked.body["name"]
        reading = Reading(asked.body["json"], asked.body["error"])
        if name not in self._page(asked.key).capabilities.live_data:
            raise EtabliError(f"The page does not follow {name}.")
        self._store.put_live(asked.key, name, reading)
        if room := self._rooms.open.get(asked.key):
            room.put_live(name, reading)

    def _sign_in(self, asked: Asked) -> str:
        secret, _ = self._grants.issue("sign-in", asked.space, SIGN_IN_MINUTES * 60)
        return f"{self._page(asked.key).url}?key={secret}"  # short enough not to wrap at 80 columns

    def _share(self, asked: Asked) -> Json:
        role = asked.body["role"]
        seconds = asked.body["seconds"]
        if role not in ("view", "collaborate") or not (seconds is None or seconds > 0):
            raise EtabliError("A link is to view or to collaborate, and expires in the future if at all.")
        version = self._page(asked.key).version
        secret, grant = self._grants.issue(role, asked.space, seconds, asked.key, version)
        if room := self._rooms.open.get(asked.key):
            room.links_changed()
        return {"url": f"{self._origin}/s/{secret}", "link": [grant.id, role, grant.expires]}

    def _unshare(self, asked: Asked) -> int:
        doomed = [link for link in self._grants.links(asked.key) if asked.body["id"] in (None, link.id)]
        for link in doomed:
            self._grants.revoke(link.id, asked.space)
        if room := self._rooms.open.get(asked.key):
            room.links_changed()
        return len(doomed)

    def _stop_server(self, asked: Asked) -> None:
        if asked.space != self._rooms.home_space:
            raise EtabliError("Only the server's operator can stop it.")
        self._stop()


async def _body(request: Request) -> Json:
    data = bytearray()
    async for chunk in request.stream():
        data += chunk
        if len(data) > MAX_UPLOAD_BYTES:
            raise EtabliError(f"The request is over the limit of {size(MAX_UPLOAD_BYTES)}.")
    return dict(json.loads(data or "{}"))


def _reply(status: int, **content: object) -> Response:
    return Response(json.dumps(content), status, media_type="application/json")
