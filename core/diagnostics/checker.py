"""Keeps one language server at work in the background, on the files that a conversation has edited."""

import asyncio
import contextlib
import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from etabli.core.base import EtabliError, Json, describe_failure
from etabli.core.changes.charset import decode_file
from etabli.core.diagnostics.diagnostic import Diagnostic, new_errors
from etabli.core.diagnostics.servers import Language, ServerKind, installed, program_folders
from etabli.core.protocol.events import Notice
from etabli.core.shell.sandbox import systems
from etabli.core.shell.sandbox.confinement import Confinement
from etabli.core.tools.base import ToolContext
lazy from etabli.core.diagnostics.connection import LanguageServer
lazy from etabli.core.diagnostics.importers import changed_definitions, importers_of, module_name

START_SECONDS = 60.0
CHECK_SECONDS = 300.0
IDLE_SECONDS = 600.0  # then the server is stopped, to free its memory; the next edit starts it again
MOST_FAILURES = 3
MOST_IMPORTERS = 30
SETTINGS_SUFFIXES = (".json", ".toml", ".lock", ".mod", ".sum", ".work")

type Texts = dict[Path, str]


@dataclass
class EditedFile:
    original: bytes  # without the conversation's edits; empty for a file that it created
    current: bytes | None


class ServerChecker:
    """An error counts as introduced if it goes away when the edited files get their original text back."""

    def __init__(
        self, context: ToolContext, language: Language, folder: Path, changed: Callable[[], None]
    ) -> None:
        self.files: dict[Path, EditedFile] = {}
        self.confirmed: list[Diagnostic] = []  # introduced errors found in the files as they are now
        self.last_found: list[Diagnostic] = []  # by the last check that was completed
        self.pending = False  # more may be confirmed
        self.turn_ended = False
        self.given_up = False
        self._context = context
        self._language = language
        self._folder = folder
        self._changed = changed
        self._due = asyncio.Event()
        self._outdated = False
        self._worked = False
        self._mounted = True
        self._baseline: list[Diagnostic] = []
        self._importers: dict[tuple[Path, frozenset[str]], list[Path]] = {}
        self._task: asyncio.Task[None] | None = None

    def outdate(self) -> None:
        """Files changed that the server has not opened, so it must start again before its next check.

        It keeps what it read, and its overlay sends no file events.
        """
        self._outdated = True

    def depends_on(self, path: Path) -> bool:
        kinds = (*self._language.ids, *SETTINGS_SUFFIXES)
        return path.suffix in kinds and path.is_relative_to(self._folder)

    def check(self) -> None:
        """Returns at once."""
        if self.given_up:
            return
        self._outdated |= self.turn_ended  # since then the user may have changed any file
        self.turn_ended = False
        self.confirmed = []
        self.pending = True
        self._due.set()
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._run())

    def close(self) -> None:
        if self._task:
            self._task.cancel()

    async def _run(self) -> None:
        """Tries each installed server in turn, and starts one again that fails after it has worked."""
        failures = []
        own_folders = program_folders(self._folder, self._context.workspace.root)
        path = self._context.policy.environment().get("PATH", "")
        found = await asyncio.to_thread(list, installed(self._language, own_folders, path))
        for kind, command in found:
            for _ in range(MOST_FAILURES):
                self._worked = False
                try:
                    while self._due.is_set():
                        await self._serve(kind, command, own_folders)
                    return
                except Exception as error:
                    reason = (
                        "it took too long" if isinstance(error, TimeoutError) else describe_failure(error)
                    )
                    self.confirmed = []
                    self._due.set()
                if not self._worked:
                    break
            if self._worked or not kind.may_be_no_server:
                failures.append(f"{kind.name} gives no diagnostics: {reason[:200]}")
        self.given_up, self.pending = True, False
        if failures:
            self._context.client.show(Notice("; ".join(failures), "warning"))
        self._changed()

    async def _serve(self, kind: ServerKind, command: list[str], own_folders: list[str]) -> None:
        """Returns once the server is outdated, or has been idle for long."""
        connect = await asyncio.to_thread(lambda: LanguageServer)  # pygls takes a third of a second to load
        server = connect(kind, self._language, _settings(own_folders))
        self._outdated = False
        self._importers.clear()
        with contextlib.ExitStack() as stack:
            scratch = tempfile.TemporaryDirectory(prefix="etabli-", ignore_cleanup_errors=True)
            confinement = await self._confine(Path(stack.enter_context(scratch)), Path(command[0]))
            stack.callback(confinement.release)
            stack.callback(server.stop)
            environment = confinement.environment(self._context.policy.environment())
            environment["PATH"] = os.pathsep.join([*own_folders, environment.get("PATH", "")])
            cwd = Path(os.sep) if confinement.sets_cwd else self._folder
            async with asyncio.timeout(START_SECONDS):
                await server.start([*confinement.wrapper, *command], environment, cwd, self._folder)
            while await self._check_is_due() and not self._outdated:
                self._due.clear()
                async with asyncio.timeout(CHECK_SECONDS):
                    await self._compare(server)
                self._worked = True

    async def _confine(self, scratch: Path, program: Path) -> Confinement:
        """On the draft, with its writes thrown away; with no mount, on the project, read-only."""
        if not await asyncio.to_thread(systems.works):
            raise EtabliError("the sandbox does not work here, and no server runs outside it")
        mount = self._context.workspace.draft.mount
        self._mounted = not await asyncio.to_thread(mount.problem)
        return await self._context.policy.sandbox.confine(
            "work",
            None,
            self._folder,
            scratch=scratch,
            mount=mount.beside("servers") if self._mounted else None,
            throwaway=True,
            readable=[program.resolve().parent],
        )

    async def _check_is_due(self) -> bool:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(IDLE_SECONDS):
                await self._due.wait()
        return self._due.is_set()

    async def _compare(self, server: LanguageServer) -> None:
        files = {path: (file.original, file.current) for path, file in self.files.items()}
        others = [path for path in await self._related(files) if path not in files]
        current, original = await asyncio.to_thread(self._texts, files, others)
        # The edited files come first, since the others can take a slow server minutes.
        for paths in ([*current.keys() - others], others) if server.pulls else (None,):
            introduced = await self._introduced(server, current, original, paths)
            if self._due.is_set():
                return
            self.confirmed += filter(self._is_sure, introduced)
            self._changed()
        self.last_found = list(self.confirmed)
        self.pending = False
        self._changed()

    async def _introduced(
        self, server: LanguageServer, current: Texts, original: Texts, paths: list[Path] | None
    ) -> list[Diagnostic]:
        """The original texts are sent only for an error that has not been met before."""
        errors = [
            error for error in await server.errors(current, paths, self._read) if self._shows(error.path)
        ]
        unmet = {error.path for error in new_errors([*self._baseline, *self.last_found], errors)}
        if unmet and not self._due.is_set():
            found = await server.errors(original, list(unmet), self._read)
            self._baseline = [error for error in self._baseline if error.path not in unmet]
            self._baseline += (error for error in found if error.path in unmet)
        return new_errors(self._baseline, errors)

    async def _related(self, files: dict[Path, tuple[bytes, bytes | None]]) -> list[Path]:
        """Most servers report only on open files, and a changed signature breaks the files that use it."""
        if self._language.checks_whole_project:
            return []
        found: dict[Path, None] = {}
        for path, (before, after) in reversed(files.items()):
            key = path, changed_definitions(before, after or b"")
            if key not in self._importers:
                self._importers[key] = await importers_of(*key, self._folder, self._language)
            found |= dict.fromkeys(self._importers[key])
        return list(filter(self._shows, found))[:MOST_IMPORTERS]

    def _texts(
        self, files: dict[Path, tuple[bytes, bytes | None]], others: list[Path]
    ) -> tuple[Texts, Texts]:
        """The texts as they are, and as they would be without the edits."""
        shared = {path: text for path in others if (text := self._read(path))}
        current = {path: self._decoded(path, data) for path, (_, data) in files.items() if data is not None}
        original = {path: self._decoded(path, data) for path, (data, _) in files.items()}
        return current | shared, original | shared

    def _read(self, path: Path) -> str:
        try:
            return self._decoded(path, self._context.workspace.load(path) or b"")
        except EtabliError, OSError:
            return ""

    def _decoded(self, path: Path, data: bytes) -> str:
        return decode_file(path, data, self._context.workspace.source).text

    def _is_sure(self, error: Diagnostic) -> bool:
        """With no mount, a server may not find a module that only the draft has."""
        missing = () if self._mounted else (path for path in self.files if not os.path.exists(path))
        return not any(module_name(path) in error.code for path in missing)

    def _shows(self, path: Path) -> bool:
        """A message can quote the file."""
        inside = path.is_relative_to(self._folder)
        return path in self.files or (inside and self._context.policy.may_read(path))


def _settings(own_folders: list[str]) -> Json:
    """Tells a Python server which environment holds the project's packages."""
    pythons = (f"{folder}/python" for folder in own_folders)
    python = next(filter(os.path.exists, pythons), None)
    return {"python": {"pythonPath": python}} if python else {}
