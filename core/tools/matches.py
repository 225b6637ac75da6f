"""One search of file contents: what ripgrep is asked, and what its output means."""

from __future__ import annotations

import asyncio
import os
import re
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from pathlib import Path

from core.base import EtabliError, Json
from core.changes.text import decode
from core.tools import ripgrep
from core.tools.base import Workspace

LINE_WIDTH = 400
MOST_NUMBERS = 1_000  # line numbers of one file that are passed on to the preview
NUMBERS_BYTES = 256 << 10  # of output that is wanted only for those numbers
MOST_LEGACY_FILES = 500
LEGACY_BYTES = 2 << 20

# Known to be binary, so ripgrep need not open them to find that out.
_BINARY = "png jpg jpeg gif webp ico woff woff2 ttf otf pyc class jar zip gz xz whl so dylib o wasm mp4"
_SKIP_BINARY = [*(f"--type-add=binary:*.{ending}" for ending in _BINARY.split()), "--type-not=binary"]
_SKIP_BINARY += ["--glob=!**/LC_MESSAGES/*.mo"]  # elsewhere, .mo is Modelica or Motoko source
_NOT_UTF8 = r"(?-u)[\xC0-\xFF]([^\x80-\xBF]|$)|(^|[\x00-\x7F])[\x80-\xBF]|[\xF5-\xFF]"
_WILDCARD = re.compile(r"(?<!\\)\.|\\[wSpxu]|\[\^")  # which could stand for a letter outside ASCII
_LONE_CR = re.compile(rb"\r(?=[^\n])")
_ROW = re.compile(rb"(\d+)(?::(\d+):|-)(.*?)\r?", re.DOTALL)
_COUNT = re.compile(rb"\./([^\0]+)\0(\d+)\r?\n")
_MATCHING = re.compile(rb"^(\d+):", re.MULTILINE)


@dataclass
class Hit:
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
            text, column = self._text(parts[3]), len(self._text(parts[3][: int(parts[2] or 1) - 1]))
            start = max(0, min(column - LINE_WIDTH // 4, len(text) - LINE_WIDTH))
            window = (
                "…" * (start > 0) + text[start : start + LINE_WIDTH] + "…" * (start + LINE_WIDTH < len(text))
            )
            yield int(parts[1]), ":" if parts[2] else "-", window

    def _text(self, data: bytes) -> str:
        try:
            return data.decode()
        except UnicodeDecodeError:
            return data.decode(self._encoding, "replace")

    @cached_property
    def _encoding(self) -> str:
        try:
            with self.path.open("rb") as file:
                return decode(file.read(LEGACY_BYTES)).encoding
        except (OSError, EtabliError):
            return "utf-8"


Reader = Callable[[ripgrep.Output], dict[str, Hit]]


class Search:
    def __init__(self, workspace: Workspace, target: Path, arguments: Json) -> None:
        self.workspace, self.arguments = workspace, arguments
        self.one_file = not target.is_dir()
        self.folder = target.parent if self.one_file else target
        self.target = f"./{target.name}" if self.one_file else "."
        globs = re.findall(r"(?:\{[^}]*\}|[^\s,])+", arguments.get("glob", ""))
        self.wanted = [ripgrep.GlobPattern(glob) for glob in globs if glob[0] != "!"]
        self.unwanted = [ripgrep.GlobPattern(glob[1:]) for glob in globs if glob[0] == "!"]
        if len(globs) > 1 and not self.unwanted and "*" not in "".join(globs[:-1]):  # a name with spaces
            self.wanted.append(ripgrep.GlobPattern(arguments["glob"]))

    async def run(self) -> tuple[list[Hit], list[str]]:
        """The files that match, in order, and what the model should know about the search."""
        files = self._file_options(self.arguments.get("include_ignored", False))
        output, read = await self._ask(self.folder, files)
        # Trouble with a file starts with its path; anything else is about the request.
        if not output.data and output.complaint and not output.complaint.startswith("rg: ./"):
            raise EtabliError(output.complaint.removeprefix("rg: ").split("\n\nConsider enabling PCRE2")[0])
        if self.one_file and b"\0" not in output.data and output.data:
            raise EtabliError(f"{self.target[2:]} is a binary file, and it matches.")
        hits = await ripgrep.digest(output, partial(read, output))
        pattern = self.arguments["pattern"]
        misread = {name for name, hit in hits.items() if _LONE_CR.search(hit.printed)}
        if not pattern.isascii() or (not hits and _WILDCARD.search(pattern)):
            misread.update(await self._legacy_files(files))
        if misread:
            hits |= await self._in_plain_copies(sorted(misread)[:MOST_LEGACY_FILES])
        return [hits[name] for name in sorted(hits, key=ripgrep.in_tree_order)], output.caveats()

    async def _ask(self, folder: Path, files: list[str]) -> tuple[ripgrep.Output, Reader]:
        """ripgrep's output and how to read it. When too many lines match to list, they are only counted."""
        options = [*self._match_options(), *files]
        if self.arguments.get("output_mode") == "content":
            return await ripgrep.run(folder, options), self._hits
        output = await ripgrep.run(folder, options, most_bytes=NUMBERS_BYTES)
        if len(output.data) <= NUMBERS_BYTES:
            return output, self._hits
        return await ripgrep.run(folder, ["--count", *options]), self._counts

    async def glance_at_ignored(self) -> list[Hit]:
        if self.one_file or self.arguments.get("include_ignored"):
            return []
        options = [*self._match_options(), "--max-count=1", *self._file_options(ignored_too=True)]
        output = await ripgrep.run(self.folder, options, ripgrep.GLANCE_SECONDS, 50_000)
        return sorted(self._hits(output).values(), key=lambda hit: hit.name)

    def _match_options(self) -> list[str]:
        arguments, pattern = self.arguments, self.arguments["pattern"]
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
        names = (name, f"{self.workspace.name(self.folder)}/{name}")  # a glob may start at either folder
        if self.wanted and not any(pattern.matches(each) for pattern in self.wanted for each in names):
            return False
        if any(pattern.matches(each) for pattern in self.unwanted for each in names):
            return False
        return self.workspace.policy.may_read(self.folder / name)

    def _hits(self, output: ripgrep.Output) -> dict[str, Hit]:
        """Each file is its path, a NUL and its rows; an empty line comes before the next."""
        hits = {}
        path, *pieces = output.data.split(b"\0")
        for piece in pieces:
            printed, _, following = piece.partition(b"\n\n")
            name, printed = os.fsdecode(path).removeprefix("./"), printed.removesuffix(b"\n")
            if printed and self._admits(name):
                hits[name] = Hit(self.folder, name, printed, len(_MATCHING.findall(printed)))
            path = following
        return hits

    def _counts(self, output: ripgrep.Output) -> dict[str, Hit]:
        found = ((os.fsdecode(path), int(number)) for path, number in _COUNT.findall(output.data))
        return {name: Hit(self.folder, name, b"", number) for name, number in found if self._admits(name)}

    async def _legacy_files(self, files: list[str]) -> Iterator[str]:
        listing = ["--files-with-matches", f"--max-filesize={LEGACY_BYTES}", "--regexp", _NOT_UTF8, *files]
        return filter(self._admits, (await ripgrep.run(self.folder, listing)).paths())

    async def _in_plain_copies(self, names: list[str]) -> dict[str, Hit]:
        """ripgrep reads UTF-8 and marked UTF-16, in lines that end with LF. Other files are converted first."""
        with tempfile.TemporaryDirectory(prefix="etabli-", ignore_cleanup_errors=True) as copies:
            await asyncio.to_thread(self._copy_as_utf8, names, Path(copies))
            output, read = await self._ask(Path(copies), ["--no-ignore", "."])
        return await ripgrep.digest(output, partial(read, output))

    def _copy_as_utf8(self, names: list[str], copies: Path) -> None:
        for name in names:
            try:
                if (self.folder / name).stat().st_size > LEGACY_BYTES:
                    continue
                text = decode((self.folder / name).read_bytes()).text
            except (OSError, EtabliError):
                continue
            (copies / name).parent.mkdir(parents=True, exist_ok=True)
            (copies / name).write_bytes(_LONE_CR.sub(b"\n", text.encode(errors="replace")))
