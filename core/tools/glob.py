"""Glob: list the files whose path matches a pattern."""

import re
from pathlib import Path

from etabli.core.base import EtabliError, Json, count
from etabli.core.intents import Intent
from etabli.core.protocol.events import FilesFound, Found
from etabli.core.tools.base import Call, Result, Tool, parameter, parameters
from etabli.core.tools.support import ripgrep
from etabli.core.tools.support.folder_view import check_searchable, view_folder
from etabli.core.tools.support.patterns import GlobPattern

MOST_FILES = 200


class Glob(Tool):
    name = "Glob"
    description = "List files by glob, such as src/**/*.{ts,tsx}. Without a slash it matches at any depth."
    schema = parameters(
        "pattern",
        pattern=parameter("string"),
        path=parameter("string", "Folder to search; default: the project"),
        include_ignored=parameter("boolean"),
    )
    unlisted = {"head_limit": parameter("integer", minimum=0)}
    concurrent = for_subagents = True

    def subject(self, arguments: Json) -> str:
        return ripgrep.subject(self.workspace, arguments)

    async def intent(self, arguments: Json) -> Intent:
        return Intent(reads=(self._split(arguments)[0],))

    async def run(self, call: Call) -> Result:
        base = self.workspace.locate(call.arguments.get("path", ""))
        if not check_searchable(self.workspace, base):
            raise EtabliError(f"{self.workspace.name(base)} is a file; path must be a folder.")
        folder, rest = self._split(call.arguments)
        if not self.workspace.source(folder).is_dir():
            return Result(f"No files match: there is no folder {self.workspace.name(folder)}.", "no files")
        check_searchable(self.workspace, folder)
        pattern = GlobPattern(rest)
        everything = call.arguments.get("include_ignored", False)
        names, notes = await self._find(folder, pattern, ripgrep.FULL, ignored_too=everything)
        if not names:
            hidden: list[str] = []
            if not everything:
                hidden, _ = await self._find(folder, pattern, ripgrep.GLANCE, ignored_too=True)
            notes += ripgrep.only_ignored([self.workspace.name(folder / name) for name in hidden])
            summary = "only ignored files" if hidden else "no files"
            return Result("\n".join(["No files match.", *notes]), summary)
        most = min(call.arguments.get("head_limit") or MOST_FILES, MOST_FILES)
        paths = [folder / name for name in names[:most]]
        if len(names) > most:
            notes.append(
                f"Only the first {most} of {count(len(names), 'file')} are shown. Narrow the pattern."
            )
        self.context.client.show(FilesFound(tuple(map(Found, paths))))
        lines = [ripgrep.printable(self.workspace.name(path)) for path in paths]
        return Result("\n".join([*lines, *(f"({note})" for note in notes)]), count(len(names), "file"))

    def _split(self, arguments: Json) -> tuple[Path, str]:
        """The folder that the pattern starts with, which is all that needs walking, and the rest."""
        pattern = arguments["pattern"]
        start = re.match(r"(?:[^*?\[{\\/]*/)*", pattern)
        assert start
        if not pattern:
            raise EtabliError("The pattern is empty.")
        base = self.workspace.locate(arguments.get("path", ""))
        if not start[0]:
            return base, pattern
        return ripgrep.tidy(base / Path(start[0]).expanduser()), "/" + (pattern[start.end() :] or "**")

    async def _find(
        self, folder: Path, pattern: GlobPattern, limits: ripgrep.Limits, *, ignored_too: bool
    ) -> tuple[list[str], list[str]]:
        """The names that match, and what the model should know about the search."""
        arguments = ["--files", *pattern.prefilter]
        if ignored_too:
            arguments.append("--no-ignore")
        if pattern.deepest:
            arguments.append(f"--max-depth={pattern.deepest}")
        view = await view_folder(self.workspace, folder, ignored_too=ignored_too)
        output = await view.walk(arguments, limits)

        def choose() -> list[str]:
            return sorted(filter(pattern.matches, view.files(output.paths())), key=ripgrep.in_tree_order)

        return await ripgrep.digest([output], choose), output.caveats()
