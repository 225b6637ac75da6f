"""Fuzzy search over the project's paths, for `@` mentions."""

import asyncio
import re
import time
import unicodedata
from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

_CHUNK = 1_000  # paths searched in one go
_SLICE = 0.003  # seconds of searching, after which waiting keys get their turn
_FRESH = 15.0  # seconds for which a listing is trusted, unless files are known to have changed

ListFiles = Callable[[], Awaitable[Sequence[str]]]


class Chunk(NamedTuple):
    """Some paths, and two texts to search them by, in which each follows a newline."""

    paths: list[str]
    names: str
    wholes: str


class FileIndex:
    def __init__(self, list_files: ListFiles) -> None:
        self._list_files = list_files
        self._chunks: list[Chunk] = []
        self._listing: asyncio.Task[None] | None = None
        self._expires = 0.0
        self.is_listed = False

    def expire(self) -> None:
        self._expires = 0.0

    async def relist(self) -> bool:
        """List the project again if that is due, and say whether it was. It goes on if the caller leaves."""
        if self._listing is None or self._listing.done():
            if time.monotonic() < self._expires:
                return False
            self._expires = time.monotonic() + _FRESH
            self._listing = asyncio.create_task(self._list())
        try:
            await asyncio.shield(self._listing)
        except Exception:
            self.expire()  # so that the failure is shown again, not an empty list
            raise
        return True

    async def _list(self) -> None:
        await asyncio.to_thread(self.load, await self._list_files())

    def load(self, files: Sequence[str]) -> None:
        folders = set()
        for path in files:
            while (path := path.rpartition("/")[0]) and f"{path}/" not in folders:
                folders.add(f"{path}/")
        paths = [path for path in (*sorted(folders), *files) if "\n" not in path]
        paths.sort(key=_rank)
        chunks = []
        for start in range(0, len(paths), _CHUNK):
            some = paths[start : start + _CHUNK]
            names = "".join([f"\n{path[path.rfind('/', 0, -1) + 1 :]}" for path in some])
            chunks.append(Chunk(some, _searchable(names), _searchable("\n" + "\n".join(some))))
        self._chunks, self.is_listed = chunks, True

    async def find(self, query: str, limit: int) -> list[str]:
        """The best matches, shallow and short paths first within each kind of match."""
        query = _searchable(query).removeprefix("./")
        exact = re.escape(query)
        scattered = re.escape(query[:1]) + "".join(
            f"[^\n{letter}]*+{letter}" for letter in map(re.escape, query[1:])
        )
        kinds = [
            (rf"\n{exact}(?![^\n./])", True),  # the name, give or take its suffix
            (rf"\n{exact}", True),
            (rf"\n{exact}", False),
            (exact, True),
            (exact, False),
            (scattered, True),
            (scattered, False),
        ]
        found: dict[str, None] = {}
        pause_at = time.monotonic() + _SLICE
        for pattern, by_name in kinds if query else kinds[1:]:
            if by_name and "/" in query:
                continue
            expression = re.compile(pattern + "[^\n]*")
            for paths, names, wholes in self._chunks:
                text = names if by_name else wholes
                for match in expression.finditer(text):
                    found[paths[text.count("\n", 0, match.start() + 1) - 1]] = None
                    if len(found) == limit:
                        return list(found)
                if time.monotonic() > pause_at:
                    await asyncio.sleep(0.001)
                    pause_at = time.monotonic() + _SLICE
        return list(found)


def mention(path: str) -> str:
    """How a path is written in a message."""
    if not re.search(r'\s|^"', path):
        return f"@{path}"
    escaped = re.sub(r'["\\]', r"\\\g<0>", path)
    return f'@"{escaped}"'


def mentioned_path(word: str) -> str:
    """The path in a mention that is still being typed."""
    return re.sub(r"\\(.)", r"\1", word[2:]) if word.startswith('@"') else word[1:]


def _rank(path: str) -> int:
    """Shallow paths first, then those that are not hidden, then short ones. One number sorts fastest."""
    depth = path.count("/", 0, -1)
    return depth * 1_000 + (500 if path.startswith(".") else 0) + len(path)


def _searchable(text: str) -> str:
    """An accent is one character as typed, and often two in a file's name."""
    return unicodedata.normalize("NFD", text).lower()
