"""Follows the files that a conversation edits, and tells the model of the errors that it introduced."""

import asyncio
import contextlib
from collections.abc import Callable, Iterable
from pathlib import Path

from etabli.core.base import EtabliError, clip, count
from etabli.core.changes.change import FileChange
from etabli.core.changes.text import load
from etabli.core.disk import Stamp, file_stamp
from etabli.core.tools.base import ToolContext
lazy from etabli.core.changes.charset import decode_file
lazy from etabli.core.changes.hunks import merge
lazy from etabli.core.diagnostics.checker import EditedFile, ServerChecker
lazy from etabli.core.diagnostics.diagnostic import Diagnostic, new_errors
lazy from etabli.core.diagnostics.servers import Language, language_of, server_folder
lazy from etabli.core.diagnostics.syntax import has_parser, new_syntax_error

MOST_BYTES = 1 << 20  # of a file that is checked
MOST_FILES = 100  # the latest edited are followed
MOST_FROM_COMMAND = 20  # of the files that one command changed
MOST_REPORTED = 20
MESSAGE_CHARACTERS = 400


class Diagnostics:
    def __init__(self, context: ToolContext) -> None:
        self.listeners: list[Callable[[], None]] = []  # called when `introduced` may have changed
        self._context = context
        self._workspace = context.workspace
        self._files: dict[Path, EditedFile] = {}
        self._stamps: dict[Path, tuple[Path, list[Stamp]]] = {}  # with the file's source at that time
        self._syntax: dict[Path, Diagnostic] = {}
        self._checkers: dict[tuple[Language, Path], ServerChecker] = {}
        self._reported: list[Diagnostic] = []
        self._draft_id = ""
        context.after_edit.append(self.edited)
        context.reminders.poll(self._report)

    async def edited(self, change: FileChange) -> None:
        """Waits for the syntax check only. A server's results come with a later request."""
        path, before, after = change.path, change.before, change.after
        if (
            not (has_parser(path) or language_of(path))
            or max(len(before or b""), len(after or b"")) > MOST_BYTES
        ):
            self._forget(path)
            self.files_changed([path])
            return
        file = self._files.pop(path, None) or EditedFile(before or b"", before)
        self._files[path] = file
        _take_others_change(file, before)
        file.current = after
        self._stamp(path)
        if len(self._files) > MOST_FILES:
            self._forget(next(iter(self._files)))
        await asyncio.to_thread(self._check_syntax, path, file)
        if checker := self._checker(path):
            checker.files[path] = file
        self._recheck(path, created_or_deleted=None in (before, after))

    async def drafted(self, paths: Iterable[Path]) -> None:
        """For files that a command changed in the draft, or that wait in a draft just opened."""
        paths = list(paths)
        followed = [path for path in paths if has_parser(path) or language_of(path)][:MOST_FROM_COMMAND]
        for path in filter(self._context.policy.may_read, followed):
            with contextlib.suppress(EtabliError, OSError):
                before = self._files[path].current if path in self._files else load(path)
                await self.edited(FileChange(path, before, self._workspace.load(path)))
        self.files_changed(set(paths).difference(followed))

    async def follow_draft(self) -> None:
        """After a resume or /clear, go on with the files that wait in that conversation's draft."""
        draft = self._workspace.draft
        if draft.id != self._draft_id:
            self._draft_id = draft.id
            self.close()
            await self.drafted(path for path, file in draft.files.copy().items() if file.changed)

    def files_changed(self, paths: Iterable[Path]) -> None:
        """For changes that are not known to be the model's. They can end its errors, but add none."""
        for path in paths if self._checkers else ():
            self._recheck(path, created_or_deleted=False)

    def end_turn(self) -> None:
        for checker in self._checkers.values():
            checker.turn_ended = True

    def _recheck(self, path: Path, created_or_deleted: bool) -> None:
        for checker in self._checkers.values():
            if checker.depends_on(path):
                if created_or_deleted or path not in checker.files:
                    checker.outdate()
                checker.check()

    def introduced(self) -> list[Diagnostic]:
        """Those that still stand. While `pending`, more may follow."""
        self._notice_others_changes()
        # A file that does not parse gives a server many errors that all mean that one.
        served = (error for checker in self._checkers.values() for error in checker.confirmed)
        errors = [*self._syntax.values(), *(error for error in served if error.path not in self._syntax)]
        return sorted(errors, key=lambda error: (error.path, error.line))

    def pending(self) -> bool:
        return any(checker.pending for checker in self._checkers.values())

    def checked(self, path: Path) -> bool:
        """Whether `introduced` speaks for this file as it is now."""
        checkers = [each for each in self._checkers.values() if path in each.files and not each.given_up]
        if checkers:
            return not any(checker.pending for checker in checkers)
        return path in self._files and has_parser(path)

    def close(self) -> None:
        """Stop the servers and forget the edits. The next edit starts afresh."""
        for checker in self._checkers.values():
            checker.close()
        for known in (self._checkers, self._files, self._stamps, self._syntax, self._reported):
            known.clear()

    def _report(self) -> str:
        """Each error is reported once, for as long as it stands."""
        if not self._files:
            return ""
        standing = self.introduced()
        fresh = new_errors(self._reported, standing)
        # One that is not confirmed yet may still stand.
        self._reported = [*self._reported, *fresh] if self.pending() else standing
        if not fresh:
            return ""
        lines = [
            f"{self._workspace.name(error.path)}:{error.line}:{error.column}: "
            f"{clip(error.message, MESSAGE_CHARACTERS)} ({error.source})"
            for error in fresh[:MOST_REPORTED]
        ]
        more = [f"… and {len(fresh) - MOST_REPORTED} more."] if len(fresh) > MOST_REPORTED else []
        heading = f"Your edits introduced {count(len(fresh), 'error')}:"
        return self._context.policy.redactor.redact("\n".join([heading, *lines, *more]))

    def _check_syntax(self, path: Path, file: EditedFile) -> None:
        def text(data: bytes) -> str:
            return decode_file(path, data, self._workspace.source).text

        error = None
        if file.current and has_parser(path):
            error = new_syntax_error(path, lambda: text(file.original), text(file.current))
        if error:
            self._syntax[path] = error
        else:
            self._syntax.pop(path, None)

    def _checker(self, path: Path) -> ServerChecker | None:
        """A server runs the project's code, such as its build scripts and plug-ins, so it needs trust."""
        settings, root = self._context.settings, self._workspace.root
        language = language_of(path)
        if not (
            language
            and path.is_relative_to(root)
            and self._context.policy.trust.granted
            and settings.get("languageServers", True)
        ):
            return None
        key = language, server_folder(language, path, root)
        if key not in self._checkers:
            self._checkers[key] = ServerChecker(self._context, *key, self._changed)
        return self._checkers[key]

    def _changed(self) -> None:
        for listener in self.listeners:
            listener()

    def _notice_others_changes(self) -> None:
        """Such as the user's saves, a rejection or an undo."""
        for path in [
            path for path, (source, stamp) in self._stamps.items() if _stamps(path, source) != stamp
        ]:
            self._stamp(path)
            try:
                data = self._workspace.load(path)
            except EtabliError, OSError:
                data = None
            if data != (file := self._files[path]).current:
                _take_others_change(file, data)
                self._check_syntax(path, file)
                self._recheck(path, created_or_deleted=data is None)

    def _stamp(self, path: Path) -> None:
        source = self._workspace.source(path)
        self._stamps[path] = source, _stamps(path, source)

    def _forget(self, path: Path) -> None:
        self._files.pop(path, None)
        self._stamps.pop(path, None)
        self._syntax.pop(path, None)
        for checker in self._checkers.values():
            checker.files.pop(path, None)


def _take_others_change(file: EditedFile, data: bytes | None) -> None:
    """What somebody else changed goes into the original too, so that their errors are not the model's."""
    if data != file.current and data is not None and file.current is not None:
        file.original = merge(file.current, file.original, data) or file.original
    file.current = data


def _stamps(*paths: Path) -> list[Stamp]:
    return [file_stamp(path) for path in paths]
