"""One running language server, through pygls: give it texts, and get the errors that it sees."""

import asyncio
import contextlib
import logging
import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from lsprotocol.converters import get_converter
from pygls.client import JsonRPCClient
from pygls.exceptions import JsonRpcException
from pygls.io_ import run_async
from pygls.protocol import JsonRPCNotification, JsonRPCRequestMessage

from etabli.core.base import EtabliError, Json
from etabli.core.changes.text import split_lines
from etabli.core.diagnostics.diagnostic import Diagnostic
from etabli.core.diagnostics.servers import Language, ServerKind

# A server that pushes its results never says that they are complete, so silence has to stand for that.
QUIET_SECONDS = 0.5
FIRST_REPORT_SECONDS = 30.0  # for a file just opened
NEXT_REPORT_SECONDS = 3.0  # after a change; some servers send nothing if the errors are the same
RETRY_SECONDS = 0.1
RETRIED_ERRORS = (-32800, -32801, -32802)  # cancelled, content modified, cancelled by the server
ERROR = 1  # as a severity
CAPABILITIES = {
    "textDocument": {
        "publishDiagnostics": {"versionSupport": True},
        "diagnostic": {"dynamicRegistration": True},
    },
    "workspace": {"configuration": True, "workspaceFolders": True},
    "window": {"workDoneProgress": True},
    "experimental": {"serverStatusNotification": True},
}

logging.getLogger("pygls").addHandler(logging.NullHandler())  # or its warnings are printed over the screen
logging.getLogger("pygls").propagate = False


class ServerFailure(EtabliError):
    pass


def _plain_converter() -> Any:
    """Leaves parameters and results as plain JSON, since servers stray from the protocol's typed forms."""
    converter = get_converter()
    for kind in (JsonRPCRequestMessage, JsonRPCNotification):  # some have no parameters
        converter.register_structure_hook(kind, lambda fields, kind: kind(**{"params": None, **fields}))
    return converter


class LanguageServer:
    def __init__(self, kind: ServerKind, language: Language, settings: Json) -> None:
        self.kind = kind
        self._language = language
        self._settings = settings | {kind.section: kind.options}
        self._client = JsonRPCClient(converter_factory=_plain_converter)
        self._process: asyncio.subprocess.Process | None = None
        self._ended: asyncio.Future[Any] = asyncio.Future()
        self._last_words = b""
        self._texts: dict[Path, str] = {}
        self._version = 0
        self._versions: dict[Path, int] = {}
        self.pulls = False  # is asked about one file at a time, rather than pushing its results
        self._pushed: dict[Path, list[Json]] = {}
        self._awaited: set[Path] = set()  # changed, and not reported on since
        self._work: set[object] = {"loading"} if kind.reports_status else set()
        self._activity = asyncio.Event()
        self._listen()

    async def start(
        self, command: list[str], environment: Mapping[str, str], cwd: Path, folder: Path
    ) -> None:
        pipes: Json = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self._process = process = await asyncio.create_subprocess_exec(
            *command, env=environment, cwd=cwd, start_new_session=True, **pipes
        )
        assert process.stdin and process.stdout and process.stderr
        self._client.protocol.set_writer(process.stdin)
        self._ended = asyncio.gather(
            run_async(threading.Event(), process.stdout, self._client.protocol),
            self._keep_last_words(process.stderr),
            process.wait(),
            return_exceptions=True,
        )
        answer = await self._request(
            "initialize",
            processId=None,  # the server is in a process namespace of its own
            rootUri=folder.as_uri(),
            workspaceFolders=[{"uri": folder.as_uri(), "name": folder.name}],
            capabilities=CAPABILITIES,
            initializationOptions=self.kind.options,
        )
        self.pulls |= bool(answer["capabilities"].get("diagnosticProvider"))
        self._notify("initialized")

    def stop(self) -> None:
        if self._process and self._process.returncode is None:
            assert self._process.stdin
            self._process.stdin.close()
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGTERM)

    async def errors(
        self, texts: Mapping[Path, str], paths: Iterable[Path] | None, read: Callable[[Path], str]
    ) -> list[Diagnostic]:
        """The errors when the files hold these texts: at least those in `paths`, or with None all.

        `read` gives the text of any other file.
        """
        asked = texts if paths is None else [path for path in paths if path in texts]
        opened = self._send(texts)
        while "loading" in self._work:
            await self._heard(FIRST_REPORT_SECONDS)
        if not self.pulls:
            await self._settle(FIRST_REPORT_SECONDS if opened else NEXT_REPORT_SECONDS)
        found = {path: await self._pull(path) for path in asked} if self.pulls else dict(self._pushed)
        return [
            error
            for path, items in found.items()
            if items
            for error in self._parsed(path, items, texts[path] if path in texts else read(path))
        ]

    def _send(self, texts: Mapping[Path, str]) -> bool:
        """Returns whether a file was opened."""
        for path in self._texts.keys() - texts.keys():
            self._notify("textDocument/didClose", textDocument={"uri": path.as_uri()})
            self._pushed.pop(path, None)
            self._versions.pop(path)
        changed = {path: text for path, text in texts.items() if self._texts.get(path) != text}
        for path, text in changed.items():
            self._versions[path] = self._version = self._version + 1
            document = {"uri": path.as_uri(), "version": self._version}
            if path in self._texts:
                self._notify("textDocument/didChange", textDocument=document, contentChanges=[{"text": text}])
            else:
                more = {"languageId": self._language.ids[path.suffix], "text": text}
                self._notify("textDocument/didOpen", textDocument=document | more)
        opened = not changed.keys() <= self._texts.keys()
        self._texts = dict(texts)
        self._awaited = set(changed)
        return opened

    async def _settle(self, patience: float) -> None:
        started = time.monotonic()
        while self._awaited and not self.pulls and (left := started + patience - time.monotonic()) > 0:
            await self._heard(left)
        quiet = max(QUIET_SECONDS, (time.monotonic() - started) / 2)  # a slow server pauses for longer
        while not self.pulls and (await self._heard(quiet) or self._work):
            pass

    async def _heard(self, seconds: float) -> bool:
        """Wait for the server's next report or change of state. False if there was none in time."""
        self._activity.clear()
        waiting = asyncio.ensure_future(self._activity.wait())
        try:
            await self._unless_ended(waiting, seconds)
        finally:
            waiting.cancel()
        return self._activity.is_set()

    async def _pull(self, path: Path) -> list[Json]:
        while True:
            try:
                report = await self._request("textDocument/diagnostic", textDocument={"uri": path.as_uri()})
                return list((report or {}).get("items", ()))
            except JsonRpcException as error:
                if error.code not in RETRIED_ERRORS:
                    return []  # such as a file that belongs to no project
            await self._heard(RETRY_SECONDS)

    def _parsed(self, path: Path, items: list[Json], text: str) -> Iterable[Diagnostic]:
        lines = split_lines(text)
        for item in items:
            if item.get("severity", ERROR) == ERROR:
                line, column = item["range"]["start"]["line"], item["range"]["start"]["character"]
                message = " ".join(str(item["message"]).split())
                code = "".join(lines[line : line + 1]).strip()
                yield Diagnostic(path, line + 1, column + 1, message, self.kind.name, code)

    async def _request(self, method: str, **parameters: object) -> Any:
        answer = asyncio.wrap_future(self._client.protocol.send_request(method, parameters))
        await self._unless_ended(answer, None)
        return answer.result()

    async def _unless_ended(self, future: asyncio.Future[Any], seconds: float | None) -> None:
        await asyncio.wait([future, self._ended], timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        if self._ended.done() and not future.done():
            words = self._last_words.decode(errors="replace").strip().partition("\n")[0]
            raise ServerFailure(f"it ended: {words}" if words else "it ended")

    def _notify(self, method: str, **parameters: object) -> None:
        self._client.protocol.notify(method, parameters)

    async def _keep_last_words(self, stream: asyncio.StreamReader) -> None:
        while chunk := await stream.read(1 << 16):
            self._last_words = (self._last_words + chunk)[-4096:]

    def _listen(self) -> None:
        def on(method: str, handle: Callable[[Any], object]) -> None:
            def handler(parameters: Any) -> object:  # pygls sets attributes on it, which a method refuses
                return handle(parameters)

            self._client.feature(method)(handler)

        on("textDocument/publishDiagnostics", self._published)
        on("$/progress", lambda given: self._working(given["token"], given["value"].get("kind") != "end"))
        on("experimental/serverStatus", lambda given: self._working("loading", not given["quiescent"]))
        on("client/registerCapability", self._registered)
        on("workspace/configuration", lambda given: [self._setting(item) for item in given["items"]])
        for method in (
            "window/workDoneProgress/create",
            "client/unregisterCapability",
            "workspace/diagnostic/refresh",
        ):
            on(method, lambda _: None)

    def _published(self, given: Json) -> None:
        if not given["uri"].startswith("file:"):
            return
        path = Path.from_uri(given["uri"])
        if (given.get("version") or self._version) >= self._versions.get(path, 0):
            self._pushed[path] = given["diagnostics"]
            self._awaited.discard(path)
        self._activity.set()

    def _working(self, token: object, goes_on: bool) -> None:
        (self._work.add if goes_on else self._work.discard)(token)
        self._activity.set()

    def _registered(self, given: Json) -> None:
        self.pulls |= any(each["method"] == "textDocument/diagnostic" for each in given["registrations"])
        self._activity.set()

    def _setting(self, item: Json) -> object:
        return self._settings.get(item.get("section") or "", {})
