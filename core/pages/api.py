"""The HTTP API that etabli calls, with a token. Each owner sees only their own space."""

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
from etabli.core.pages.page import MAX_UPLOAD_BYTES, SIGN_IN_MINUTES, Page
from etabli.core.pages.readings import Reading
from etabli.core.pages.rooms import Rooms


class ApiRequest(NamedTuple):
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
        table: list[tuple[str, str, Callable[[ApiRequest], object]]] = [
            ("GET", "pages", lambda call: [self._describe(key) for key in self._store.keys(call.space)]),
            ("GET", "pages/{id}", lambda call: self._describe(call.key)),
            ("PUT", "pages/{id}", self._publish),
            ("DELETE", "pages/{id}", lambda call: self._rooms.delete(call.key)),
            ("PUT", "pages/{id}/live", self._put_live),
            ("GET", "pages/{id}/state", lambda call: [entry[:2] for entry in self._store.state(call.key)]),
            ("POST", "pages/{id}/sign-in", self._sign_in),
            ("POST", "pages/{id}/links", self._share),
            ("DELETE", "pages/{id}/links", self._unshare),
            ("POST", "stop", self._stop_server),
        ]
        return [Route(f"/api/1/{path}", self._endpoint(act), methods=[method]) for method, path, act in table]

    def _endpoint(self, act: Callable[[ApiRequest], object]) -> Callable[[Request], Awaitable[Response]]:
        async def endpoint(request: Request) -> Response:
            space = self._space(request.headers.get("authorization", "").removeprefix("Bearer "))
            if space is None:
                return _reply(403, error=f"The page server at {self._origin} does not know this token.")
            try:
                body = await _body(request)
                return _reply(
                    200, result=act(ApiRequest(space, f"{space}/{request.path_params.get('id')}", body))
                )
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

    def _publish(self, call: ApiRequest) -> Json | None:
        given = call.body["about"]
        about = {name: given[name] for name in ("path", "root", "title", "capabilities", "secrets")}
        about |= {name: given[name] for name in ("title_given", "draft_copies") if name in given}
        wanted = Capabilities.from_json(about["capabilities"])
        if not call.body["approved"]:
            page = self._page(call.key)
            if page.why_ask(wanted, page.capabilities.live_data):
                raise EtabliError("The page changed meanwhile, so this needs approval. Publish again.")
        self._store.publish(call.key, about, call.body["html"].encode(errors="replace"))
        if room := self._rooms.open.get(call.key):
            room.republished()
        return self._describe(call.key)

    def _put_live(self, call: ApiRequest) -> None:
        name = call.body["name"]
        reading = Reading(**{field: value for field, value in call.body.items() if field != "name"})
        if name not in self._page(call.key).capabilities.live_data:
            raise EtabliError(f"The page does not follow {name}.")
        if call.space == self._rooms.home_space and self._store.live(call.key, name):
            return  # this server reads these files itself, and already has a newer reading
        value = self._store.put_live(call.key, name, reading)
        if room := self._rooms.open.get(call.key):
            room.show_live(name, value)

    def _sign_in(self, call: ApiRequest) -> str:
        secret, _ = self._grants.issue("sign-in", call.space, SIGN_IN_MINUTES * 60)
        return f"{self._page(call.key).url}?key={secret}"  # short enough not to wrap at 80 columns

    def _share(self, call: ApiRequest) -> Json:
        role = call.body["role"]
        seconds = call.body["seconds"]
        if role not in ("view", "collaborate") or not (seconds is None or seconds > 0):
            raise EtabliError("A link is to view or to collaborate, and expires in the future if at all.")
        version = self._page(call.key).version
        secret, grant = self._grants.issue(role, call.space, seconds, call.key, version)
        if room := self._rooms.open.get(call.key):
            room.links_changed()
        return {"url": f"{self._origin}/s/{secret}", "link": [grant.id, role, grant.expires]}

    def _unshare(self, call: ApiRequest) -> int:
        links = [link for link in self._grants.links(call.key) if call.body["id"] in (None, link.id)]
        for link in links:
            self._grants.revoke(link.id, call.space)
        if room := self._rooms.open.get(call.key):
            room.links_changed()
        return len(links)

    def _stop_server(self, call: ApiRequest) -> None:
        if call.space != self._rooms.home_space:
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
