"""A folder as a search sees it with no mount: the disk's files, corrected by the draft's changes."""

import asyncio
import contextlib
import os
import re
import stat
import tempfile
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from etabli.core.base import EtabliError
from etabli.core.repository import top_folder
from etabli.core.tools.support import ripgrep
from etabli.core.tools.support.ignore_rules import IGNORE_FILES, IgnoreRules, only_adds_rules
lazy from etabli.core.workspace.workspace import Workspace

_GLOB_SIGN = re.compile(r"[\\*?\[\]{}\s]")


@dataclass
class FolderView:
    """Names are relative to the folder."""

    disk: Path | None  # where ripgrep walks; None for a folder that only the draft has
    changed: frozenset[str] = frozenset()  # what ripgrep finds under these names is out of date
    added: dict[str, Path] = field(default_factory=dict)  # files that its walk misses, with their sources
    new_rules: IgnoreRules | None = None  # set if the draft changes an ignore file
    upper: Path | None = None  # the draft's own version of the folder, which holds most added files
    skipped: Sequence[str] = ()  # ignored build output in `upper`
    repositories: Sequence[str] = ()  # below a folder that is in none; outer .gitignore files do not apply

    def keeps(self, name: str) -> bool:
        """Whether a file that ripgrep found on the disk counts."""
        return name not in self.changed and not (self.new_rules and self.new_rules.ignores(name))

    async def walk(self, arguments: Sequence[str], limits: ripgrep.Limits) -> ripgrep.RipgrepOutput:
        if not self.repositories:
            return await _walk(self.disk, arguments, limits)
        options = arguments[:-2] if list(arguments[-2:]) == ["--", "."] else arguments
        tops = (f"./{name}" for name in self.repositories)
        outside, inside = await asyncio.gather(
            _walk(self.disk, [*_excluding(self.repositories), *arguments], limits),
            _walk(self.disk, ["--require-git", *options, "--", *tops], limits),
        )
        # With headings, an empty line parts one file's rows from the next.
        gap = b"\n" if "--heading" in options and "--count" not in options and outside.data else b""
        data = outside.data + gap + inside.data if inside.data else outside.data
        return ripgrep.RipgrepOutput(data, outside.cut or inside.cut, outside.complaint or inside.complaint)

    def files(self, found: Iterable[str]) -> list[str]:
        return [*(filter(self.keeps, found) if self.changed or self.new_rules else found), *self.added]

    @contextlib.asynccontextmanager
    async def places(self) -> AsyncIterator[SearchRoots]:
        """ripgrep skips types and binary files only as it walks, so it gets the added files in folders."""
        strays = {
            name: source for name, source in self.added.items() if str(source) != f"{self.upper}/{name}"
        }
        if not strays:
            yield SearchRoots(self)
            return
        links = tempfile.TemporaryDirectory(prefix="etabli-", ignore_cleanup_errors=True)
        try:
            await asyncio.to_thread(_link, strays.items(), links.name)
            yield SearchRoots(self, Path(links.name))
        finally:
            await asyncio.to_thread(links.cleanup)


class Outputs(NamedTuple):
    disk: ripgrep.RipgrepOutput
    upper: ripgrep.RipgrepOutput
    links: ripgrep.RipgrepOutput


@dataclass(frozen=True)
class SearchRoots:
    """The folders that a search of contents walks, side by side."""

    view: FolderView
    links: Path | None = None  # to the added files that the draft's own folder does not hold

    async def search(self, arguments: Sequence[str], limits: ripgrep.Limits) -> Outputs:
        view = self.view
        skipped = _excluding(view.skipped)
        walks = (
            view.walk(arguments, limits),
            _walk(view.upper if view.added else None, ["--no-ignore", *skipped, *arguments], limits),
            _walk(self.links, ["--no-ignore", "--follow", *arguments], limits),
        )
        return Outputs(*await asyncio.gather(*walks))

    def merge[T](
        self, outputs: Outputs, by_name: Callable[[ripgrep.RipgrepOutput], dict[str, T]]
    ) -> dict[str, T]:
        on_disk = {name: found for name, found in by_name(outputs.disk).items() if self.view.keeps(name)}
        drafted = {name: found for name, found in by_name(outputs.upper).items() if name in self.view.added}
        return on_disk | drafted | by_name(outputs.links)


def _excluding(folders: Iterable[str]) -> list[str]:
    return [f"--glob=!/{_GLOB_SIGN.sub(r'\\\g<0>', name)}" for name in folders]


async def _walk(
    folder: Path | None, arguments: Sequence[str], limits: ripgrep.Limits
) -> ripgrep.RipgrepOutput:
    return await ripgrep.run(folder, arguments, limits) if folder else ripgrep.NOTHING


async def view_folder(workspace: Workspace, folder: Path, *, ignored_too: bool = False) -> FolderView:
    folder = Path(os.path.realpath(folder))
    view, unignores = await asyncio.to_thread(_view, workspace, folder, ignored_too)
    if view.disk and not ignored_too and not top_folder(view.disk):
        view.repositories = await asyncio.to_thread(IgnoreRules(view.disk, {}).repositories)
    if folder == Path(os.path.realpath("/tmp")):  # the real one, with the conversation's own files in it
        scratch = workspace.scratch
        names = (await ripgrep.run(scratch, ["--files", "--no-ignore"])).paths()
        view.added |= {name: scratch / name for name in names if workspace.in_scratch(folder / name)}
    if unignores and view.disk:
        everything, walked = await asyncio.gather(
            ripgrep.run(view.disk, ["--files", "--no-ignore"]), view.walk(["--files"], ripgrep.FULL)
        )
        missed = set(everything.paths()).difference(walked.paths())
        view.added |= await asyncio.to_thread(
            lambda: {name: folder / name for name in filter(view.keeps, missed)}
        )
    return view


def view_file(workspace: Workspace, path: Path) -> FolderView:
    """The folder of one file, for a search that names that file alone."""
    source = workspace.source(path)
    return FolderView(path.parent) if source == path else FolderView(None, added={path.name: source})


def list_files(workspace: Workspace) -> list[str]:
    """The project's files that are not ignored, relative and sorted. Blocking: call it in a thread."""

    async def names() -> list[str]:
        view = await view_folder(workspace, workspace.root)
        return view.files((await view.walk(["--files"], ripgrep.FULL)).paths())

    return sorted(asyncio.run(names()))


def check_searchable(workspace: Workspace, path: Path) -> bool:
    """True for a folder and False for a file. Anything else raises."""
    name = workspace.name(path)
    source = workspace.source(path)
    if not source.exists():
        raise EtabliError(f"{name} does not exist.")
    if ".git" in path.resolve().parts:
        raise EtabliError(f"{name} is git's own data, which is never searched. Use git commands.")
    if not (source.is_dir() or source.is_file()):
        raise EtabliError(f"{name} is neither a file nor a folder.")
    return source.is_dir()


def _view(workspace: Workspace, folder: Path, ignored_too: bool) -> tuple[FolderView, bool]:
    """Also says whether the draft's ignore files may bring back files that the disk's hide."""
    if workspace.in_scratch(folder):
        return FolderView(workspace.source(folder)), False
    if workspace.draft.is_empty:
        return FolderView(folder), False
    start = len(os.path.join(folder, ""))
    rule_files = {} if ignored_too else _changed_rule_files(workspace, folder)
    rules = IgnoreRules(folder, rule_files)
    # Ignored build output can be very large, so it is listed only if this search can reach some.
    with_output = ignored_too or any(
        folder.is_relative_to(top)
        or (top.is_relative_to(folder) and not rules.ignores_either(str(top)[start:]))
        for top in workspace.draft.outputs
    )
    changes = {
        str(path)[start:]: source for path, source in workspace.changed_below(folder, with_output).items()
    }
    view = FolderView(folder if os.path.isdir(folder) else None, frozenset(changes))
    for name, source in changes.items():
        if (
            source
            and "/.git/" not in f"/{name}/"
            and (ignored_too or not rules.ignores(name))
            and _regular(source)
        ):
            view.added[name] = source
    if os.path.isdir(upper := workspace.draft.tree.upper(folder)):
        view.upper = upper
        outputs = () if with_output else workspace.draft.outputs
        view.skipped = [str(top)[start:] for top in outputs if top.is_relative_to(folder)]
    view.new_rules = rules if rule_files else None
    return view, not all(only_adds_rules(*file) for file in rule_files.items())


def _changed_rule_files(workspace: Workspace, folder: Path) -> dict[Path, Path | None]:
    return {
        path: workspace.draft.tree.find(path)
        for path in workspace.draft.files.copy()
        if path.name in IGNORE_FILES and (path.is_relative_to(folder) or folder.is_relative_to(path.parent))
    }


def _regular(path: Path) -> bool:
    """Not a link either, since searches follow none."""
    try:
        return stat.S_ISREG(path.lstat().st_mode)
    except OSError:
        return False


def _link(files: Iterable[tuple[str, Path]], folder: str) -> None:
    for name, source in files:
        link = os.path.join(folder, name)
        os.makedirs(os.path.dirname(link), exist_ok=True)
        os.symlink(source, link)
