"""One search of file contents: what ripgrep is asked, and what its output means."""

import asyncio
import os
import re
import tempfile
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from pathlib import Path

from etabli.core.base import EtabliError, Json
from etabli.core.changes.charset import decode_file
from etabli.core.tools.base import ToolContext
from etabli.core.tools.support import ripgrep
from etabli.core.tools.support.folder_view import (
    FolderView,
    Outputs,
    SearchRoots,
    check_searchable,
    view_file,
    view_folder,
)
from etabli.core.tools.support.patterns import GlobPattern
from etabli.core.workspace.workspace import Workspace

LINE_WIDTH = 400
MOST_NUMBERS = 1_000  # line numbers of one file that are passed on to the preview
NUMBERS_BYTES = 256 << 10  # of output that is wanted only for those numbers
GLANCE_BYTES = 50_000
MOST_LEGACY_FILES = 500
LEGACY_BYTES = 2 << 20

# Known to be binary, so ripgrep need not open them to find that out.
_BINARY = "png jpg jpeg gif webp ico woff woff2 ttf otf pyc class jar zip gz xz whl so dylib o wasm mp4"
_SKIP_BINARY = [*(f"--type-add=binary:*.{ending}" for ending in _BINARY.split()), "--type-not=binary"]
_SKIP_BINARY += ["--glob=!**/LC_MESSAGES/*.mo"]  # elsewhere, .mo is Modelica or Motoko source
_NOT_UTF8 = r"(?-u)[\xC0-\xFF]([^\x80-\xBF]|$)|(^|[\x00-\x7F])[\x80-\xBF]|[\xF5-\xFF]"
_WILDCARD = re.compile(r"(?<!\\)\.|\\[wSpxu]|\[\^")  # which could stand for a letter outside ASCII
_OUTSIDE_CLASSES = re.compile(r"\[(?:\\.|[^\]])*\]|\\.|([^\x00-\x7f])")
_LONE_CR = re.compile(rb"\r(?=[^\n])")
_ROW = re.compile(rb"(?P<number>\d+)(?::(?P<column>\d+):|-)(?P<text>.*?)\r?", re.DOTALL)
_COUNT = re.compile(rb"\./([^\0]+)\0(\d+)\r?\n")
_MATCHING = re.compile(rb"^(\d+):", re.MULTILINE)


@dataclass
class Hit:
    workspace: Workspace
    folder: Path
    name: str
    printed: bytes  # rows of `number:column:text` for a match, `number-text` for context, `--` for a gap
    count: int

    @property
    def path(self) -> Path:
        return self.folder / self.name

    def numbers(self) -> tuple[int, ...]:
        return tuple(int(found[1]) for found in islice(_MATCHING.finditer(self.printed), MOST_NUMBERS))

    def rows(self) -> list[bytes]:
        return self.printed.split(b"\n")

    def lines(self, skip: int) -> Iterator[tuple[int, str, str]]:
        """Number, `:` or `-`, and text, of which a long line keeps a window around its first match."""
        for row in self.rows()[skip:]:
            if not (parts := _ROW.fullmatch(row)):
                yield 0, "", "--" if row.strip() == b"--" else "(the rest of this file is binary)"
                continue
            before_match = parts["text"][: int(parts["column"] or 1) - 1]  # ripgrep counts bytes, from 1
            window = _window(self._text(parts["text"]), len(self._text(before_match)))
            yield int(parts["number"]), ":" if parts["column"] else "-", window

    def _text(self, data: bytes) -> str:
        try:
            return data.decode()
        except UnicodeDecodeError:
            return data.decode(self._encoding, "replace")

    @cached_property
    def _encoding(self) -> str:
        try:
            with self.workspace.source(self.path).open("rb") as file:
                return decode_file(self.path, file.read(LEGACY_BYTES), self.workspace.source).encoding
        except OSError:
            return "utf-8"


def _window(text: str, column: int) -> str:
    start = max(0, min(column - LINE_WIDTH // 4, len(text) - LINE_WIDTH))
    end = start + LINE_WIDTH
    before = "…" if start else ""
    after = "…" if end < len(text) else ""
    return before + text[start:end] + after


class Search:
    """Only the first `most` files that match are judged and returned: judging costs more than searching."""

    def __init__(self, context: ToolContext, target: Path, arguments: Json, most: int | None) -> None:
        self.context = context
        self.arguments = arguments
        self.most = most
        self.workspace = context.workspace
        self.one_file = not check_searchable(self.workspace, target)
        self.folder = target.parent if self.one_file else target
        self.folder_name = context.workspace.name(self.folder)
        self.target = f"./{target.name}" if self.one_file else "."
        globs = re.findall(r"(?:\{[^}]*\}|[^\s,])+", arguments.get("glob", ""))
        self.wanted = [GlobPattern(glob) for glob in globs if glob[0] != "!"]
        self.unwanted = [GlobPattern(glob[1:]) for glob in globs if glob[0] == "!"]
        if len(globs) > 1 and not self.unwanted and "*" not in "".join(globs[:-1]):  # a name with spaces
            self.wanted.append(GlobPattern(arguments["glob"]))

    async def run(self) -> tuple[list[Hit], list[str]]:
        """The files that match, in order, and what the model should know about the search."""
        ignored_too = self.arguments.get("include_ignored", False)
        view = await self._view(ignored_too)
        async with view.places() as places:
            return await self._run(places, self._file_options(ignored_too))

    async def _view(self, ignored_too: bool) -> FolderView:
        if self.one_file:
            return view_file(self.workspace, self.folder / self.target)
        return await view_folder(self.workspace, self.folder, ignored_too=ignored_too)

    async def _run(self, places: SearchRoots, files: list[str]) -> tuple[list[Hit], list[str]]:
        outputs, hits = await self._search(places, files)
        output = ripgrep.RipgrepOutput(
            b"".join(each.data[:GLANCE_BYTES] for each in outputs),
            any(each.cut for each in outputs),
            next((each.complaint for each in outputs if each.complaint), ""),
        )
        # Trouble with a file starts with its path; anything else is about the request.
        if not output.data and output.complaint and not output.complaint.startswith("rg: ./"):
            cause, _, advice = output.complaint.removeprefix("rg: ").partition("\n\nConsider enabling ")
            if advice.startswith("multiline"):
                cause += ". Set multiline to match across lines."
            raise EtabliError(cause)
        if self.one_file and b"\0" not in output.data and output.data:
            raise EtabliError(f"{self.target[2:]} is a binary file, and it matches.")
        pattern = self.arguments["pattern"]
        misread = {hit.name for hit in hits if _LONE_CR.search(hit.printed)}
        if not pattern.isascii() or (not hits and _WILDCARD.search(pattern)):
            misread.update(await self._legacy_files(places, files))
        if misread:
            converted = await self._in_plain_copies(sorted(misread)[:MOST_LEGACY_FILES])
            by_name = {hit.name: hit for hit in (*hits, *converted)}
            hits = [by_name[name] for name in sorted(by_name, key=ripgrep.in_tree_order)[: self.most]]
        return hits, output.caveats()

    async def _search(self, places: SearchRoots, files: list[str]) -> tuple[Outputs, list[Hit]]:
        """When too many lines match to list their numbers, they are only counted."""
        options = [*self._match_options(), *files]
        wants_lines = self.arguments.get("output_mode") == "content"
        limits = ripgrep.FULL if wants_lines else ripgrep.Limits(most_bytes=NUMBERS_BYTES)
        outputs = await places.search(options, limits)
        read = self._hits
        if not wants_lines and any(len(output.data) > NUMBERS_BYTES for output in outputs):
            outputs = await places.search(["--count", *options], ripgrep.FULL)
            read = self._counts
        return outputs, await ripgrep.digest(outputs, partial(read, places, outputs))

    async def glance_at_ignored(self) -> list[Hit]:
        if self.one_file or self.arguments.get("include_ignored"):
            return []
        options = [*self._match_options(), "--max-count=1", *self._file_options(ignored_too=True)]
        view = await self._view(ignored_too=True)
        async with view.places() as places:
            return self._hits(
                places, await places.search(options, replace(ripgrep.GLANCE, most_bytes=GLANCE_BYTES))
            )

    def _match_options(self) -> list[str]:
        arguments = self.arguments
        pattern = _OUTSIDE_CLASSES.sub(_in_both_forms, arguments["pattern"])
        options = ["--heading", "--with-filename", "--line-number", "--crlf"]
        if arguments.get("-i"):
            options.append("--ignore-case")
        if arguments.get("multiline"):
            options += ["--multiline", "--multiline-dotall"]
            newlines = r"\[(?:\\.|[^\]])*\]|(\\n|\n)|\\."  # those outside a class, which also match CRLF
            pattern = re.sub(newlines, lambda found: r"(?:\r?\n)" if found[1] else found[0], pattern)
        if arguments.get("output_mode") == "content":
            after, before = (int(arguments.get(side, arguments.get("-C")) or 0) for side in ("-A", "-B"))
            options += ["--column", f"--after-context={after}", f"--before-context={before}"]
        else:
            options += ["--max-columns=1"]  # only the numbers of the lines are needed
        # ripgrep wants the pattern in UTF-8, whatever the locale.
        return [*options, "--regexp", os.fsdecode(pattern.encode(errors="replace"))]

    def _file_options(self, ignored_too: bool) -> list[str]:
        if kind := self.arguments.get("type"):
            options = [f"--type={kind}"]
        elif self.wanted and all(pattern.prefilter for pattern in self.wanted):
            options = [option for pattern in self.wanted for option in pattern.prefilter]
        else:
            options = _SKIP_BINARY
        return [*options, *(["--no-ignore"] if ignored_too else []), "--", self.target]

    def _admits(self, name: str) -> bool:
        if self.one_file:
            return True  # the gate has judged this very file
        names = (name, f"{self.folder_name}/{name}")  # a glob may start at either folder
        if self.wanted and not any(pattern.matches(each) for pattern in self.wanted for each in names):
            return False
        if any(pattern.matches(each) for pattern in self.unwanted for each in names):
            return False
        return self.context.policy.may_read(self.folder / name)

    def _first_admitted(self, names: Iterable[str]) -> Iterator[str]:
        return islice(filter(self._admits, sorted(names, key=ripgrep.in_tree_order)), self.most)

    def _hits(self, places: SearchRoots, outputs: Outputs) -> list[Hit]:
        printed = places.merge(outputs, _rows_by_file)
        return [
            Hit(self.workspace, self.folder, name, printed[name], len(_MATCHING.findall(printed[name])))
            for name in self._first_admitted(printed)
        ]

    def _counts(self, places: SearchRoots, outputs: Outputs) -> list[Hit]:
        counts = places.merge(outputs, _counts_by_file)
        return [
            Hit(self.workspace, self.folder, name, b"", counts[name]) for name in self._first_admitted(counts)
        ]

    async def _legacy_files(self, places: SearchRoots, files: list[str]) -> Iterator[str]:
        listing = ["--files-with-matches", f"--max-filesize={LEGACY_BYTES}", "--regexp", _NOT_UTF8, *files]
        outputs = await places.search(listing, ripgrep.FULL)
        return filter(self._admits, places.merge(outputs, lambda output: dict.fromkeys(output.paths())))

    async def _in_plain_copies(self, names: list[str]) -> list[Hit]:
        """ripgrep reads UTF-8 and marked UTF-16, in lines that end with LF. Others are converted first."""
        with tempfile.TemporaryDirectory(prefix="etabli-", ignore_cleanup_errors=True) as copies:
            await asyncio.to_thread(self._copy_as_utf8, names, Path(copies))
            _, hits = await self._search(SearchRoots(FolderView(None), Path(copies)), ["."])
        return hits

    def _copy_as_utf8(self, names: list[str], copies: Path) -> None:
        for name in names:
            path = self.folder / name
            source = self.workspace.source(path)
            try:
                if source.stat().st_size > LEGACY_BYTES:
                    continue
                text = decode_file(path, source.read_bytes(), self.workspace.source).text
            except OSError:
                continue
            (copies / name).parent.mkdir(parents=True, exist_ok=True)
            (copies / name).write_bytes(re.sub(r"\r\n?", "\n", text).encode(errors="replace"))


def _in_both_forms(found: re.Match[str]) -> str:
    """An accented letter is one character as typed, and two in some files, such as those from macOS."""
    apart = unicodedata.normalize("NFD", found[0])
    return f"(?:{found[0]}|{apart})" if found[1] and apart != found[0] else found[0]


def _rows_by_file(output: ripgrep.RipgrepOutput) -> dict[str, bytes]:
    """Each file is its path, a NUL and its rows; an empty line comes before the next."""
    printed = {}
    path, *pieces = output.data.split(b"\0")
    for piece in pieces:
        rows, _, following = piece.partition(b"\n\n")
        if rows := rows.removesuffix(b"\n"):
            printed[os.fsdecode(path).removeprefix("./")] = rows
        path = following
    return printed


def _counts_by_file(output: ripgrep.RipgrepOutput) -> dict[str, int]:
    return {os.fsdecode(found[1]): int(found[2]) for found in _COUNT.finditer(output.data)}
