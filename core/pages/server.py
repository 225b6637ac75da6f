"""The page server's process, in the background for one user or in the foreground for a team."""

import resource
import sys
from collections.abc import Callable
from contextlib import closing, suppress

import uvicorn
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.routing import Router
from starlette.types import Receive, Scope, Send

from etabli.core.base import EtabliError
from etabli.core.pages import daemon
from etabli.core.pages.api import Api
from etabli.core.pages.database import open_database
from etabli.core.pages.grants import Grants
from etabli.core.pages.host import stop_local_server
from etabli.core.pages.page import check_origin
from etabli.core.pages.rooms import Rooms
from etabli.core.pages.site import Site
from etabli.core.pages.store import MAX_VALUE_BYTES, Store

OPEN_FILES = 10_000  # each viewer holds one, and a shell may allow as few as 256
MISADDRESSED = (
    "The page server does not answer to this Host or Origin. "
    "Behind a proxy, it needs `etabli pages serve --url`, and the Host header unchanged."
)


class PageServer(uvicorn.Server):
    def __init__(self, rooms: Rooms, local: daemon.LocalServer, public_origin: str) -> None:
        accepted = [local.origin, local.origin.replace("127.0.0.1", "localhost"), public_origin]
        self._origins = {origin.split("://")[1]: origin for origin in accepted}
        api = Api(rooms, public_origin, local.token, self._stop)
        self._router = Router([*api.routes(), *Site(rooms, self._origins).routes()], redirect_slashes=False)
        self._store_file = daemon.store_file()
        config = uvicorn.Config(
            self._guard,
            interface="asgi3",
            lifespan="off",
            log_level="warning",  # an access log would hold share links
            server_header=False,
            proxy_headers=False,
            timeout_graceful_shutdown=2,
            ws="websockets-sansio",
            ws_max_size=8 * MAX_VALUE_BYTES,
            ws_per_message_deflate=False,  # it would compress each update once for every viewer
        )
        super().__init__(config)

    async def _guard(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Host stops DNS rebinding. Origin stops other sites, and the pages' own frames."""
        headers = Headers(scope=scope)
        origin = self._origins.get(headers.get("host", "").lower())
        public = scope["path"].startswith("/lib/")  # frames load it, and their origin is null
        if origin and (public or headers.get("origin", origin) == origin):
            await self._router(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await JSONResponse({"error": MISADDRESSED}, 403)(scope, receive, send)

    def _stop(self) -> None:
        self.should_exit = True

    async def on_tick(self, counter: int) -> bool:
        # Once its folder is deleted, nobody could find this server to stop it.
        return await super().on_tick(counter) or (counter % 20 == 0 and not self._store_file.exists())


def serve(
    host: str,
    port: int | None,
    public_url: str | None,
    announce: Callable[[str], None],
    background: bool = False,
) -> None:
    """Serve until stopped. `announce` gets the origin of the links, once connections are taken."""
    public_origin = None if public_url is None else check_origin(public_url)
    if host not in ("127.0.0.1", "localhost", "::1") and not public_origin:
        raise EtabliError(f"To listen on {host}, give the https address of the proxy in front with --url.")
    if not background and (running := daemon.running()) and running.background:
        stop_local_server()  # this one serves the same pages
    with (
        closing(open_database(daemon.store_file())) as database,
        daemon.claim(
            host, port, background=background, team=bool(public_origin) or Grants(database).has_members()
        ) as (listener, local),
    ):
        allow_open_files()
        server = PageServer(Rooms(Store(database), Grants(database)), local, public_origin or local.origin)
        announce(public_origin or local.origin)
        with suppress(KeyboardInterrupt):
            server.run([listener])


def allow_open_files() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, OPEN_FILES)), hard))


if __name__ == "__main__":
    try:
        serve("127.0.0.1", int(sys.argv[1]), None, print, background=True)
    except EtabliError as error:
        sys.exit(str(error))
