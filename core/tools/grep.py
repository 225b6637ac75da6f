"""Grep: search the content of files."""

import re
from collections.abc import Iterator

from etabli.core.base import EtabliError, Json, count
from etabli.core.intents import Intent
from etabli.core.protocol.events import FilesFound, Found
from etabli.core.tools.base import Call, Result, Tool, parameter, parameters
from etabli.core.tools.support import ripgrep
from etabli.core.tools.support.matches import Hit, Search

HEAD_LIMIT = 200
MOST_CHARACTERS = 30_000
FILES_TOTALLED = 250
_REGEX_SIGN = re.compile(r"[\\.+*?()|\[\]{}^$]")


class Grep(Tool):
    name = "Grep"
    description = (
        "Search file contents with a ripgrep regex (escape literal brackets; no look-around). "
        "Skips binary, secret and git-ignored files."
    )
    schema = parameters(
        "pattern",
        pattern=parameter("string"),
        path=parameter("string", "File or folder; default: the project"),
        glob=parameter("string", "Only these files, such as *.{ts,tsx}; ! excludes"),
        type=parameter("string", "File type, such as py"),
        output_mode=parameter(
            "string", "Default: files_with_matches", enum=["files_with_matches", "content", "count"]
        ),
        **{
            "-i": parameter("boolean", "Ignore case"),
            "-A": parameter("integer", "Lines after", minimum=0),
            "-B": parameter("integer", "Lines before", minimum=0),
            "-C": parameter("integer", "Lines around", minimum=0),
        },
        multiline=parameter("boolean", "Matches may span lines"),
        head_limit=parameter("integer", f"Most results; default {HEAD_LIMIT}", minimum=0),
        include_ignored=parameter("boolean"),
    )
    unlisted = {
        "offset": parameter("integer", minimum=0),  # a result that is cut names it
        "-n": parameter("boolean"),
        "-F": parameter("boolean"),
        "case_sensitive": parameter("boolean"),
    }
    concurrent = for_subagents = True

    def validate(self, arguments: Json) -> Json:
        if isinstance(globs := arguments.get("glob"), list):
            arguments = arguments | {"glob": ",".join(map(str, globs))}
        arguments = super().validate(arguments)
        if arguments.pop("-F", False):
            arguments["pattern"] = _REGEX_SIGN.sub(r"\\\g<0>", arguments["pattern"])
        if "case_sensitive" in arguments:
            ignores_case = not arguments.pop("case_sensitive")
            if arguments.setdefault("-i", ignores_case) != ignores_case:
                raise EtabliError("case_sensitive does not agree with -i.")
        return {"output_mode": "content"} | arguments if _line_options(arguments) else arguments

    def without_effect(self, arguments: Json) -> dict[str, str]:
        unused = {}
        if arguments.get("output_mode", "content") != "content":
            unused = dict.fromkeys(_line_options(arguments), "output_mode is not content")
        filters = [name for name in ("glob", "type") if arguments.get(name)]
        if filters and self.workspace.source(self.workspace.locate(arguments.get("path", ""))).is_file():
            unused |= dict.fromkeys(filters, "path names one file")
        return unused

    def subject(self, arguments: Json) -> str:
        return ripgrep.subject(self.workspace, arguments)

    async def intent(self, arguments: Json) -> Intent:
        return Intent(reads=(self.workspace.locate(arguments.get("path", "")),))

    async def run(self, call: Call) -> Result:
        target = ripgrep.tidy(call.intent.reads[0])
        search = Search(self.context, target, call.arguments, _files_needed(call.arguments))
        hits, notes = await search.run()
        if not hits:
            hidden = await search.glance_at_ignored()
            notes += ripgrep.only_ignored([self.workspace.name(hit.path) for hit in hidden])
            # Whether a secret matches is never said: one guess after another would spell it out.
            left_out = "Binary" if call.arguments.get("include_ignored") else "Ignored, binary"
            text = "\n".join([f"No matches. {left_out}, secret and denied files are left out.", *notes])
            return Result(text, "only in ignored files" if hidden else "no matches")
        lines, shown, more = self._page(hits, call.arguments)
        self.context.client.show(
            FilesFound(tuple(Found(hit.path, hit.count, hit.numbers()) for hit in shown))
        )
        summary = f"{sum(hit.count for hit in hits):,} in {count(len(hits), 'file')}"
        if len(hits) == search.most:
            summary = f"at least {summary}"
        if more is not None:
            notes.append(
                f"Results are cut. Matching lines: {summary}. Go on with offset={more}, or narrow the search."
            )
        elif not lines:
            notes.append(f"The offset is past the last result. Matching lines: {summary}.")
        return Result("\n".join([*lines, *(f"({note})" for note in notes)]), summary)

    def _page(self, hits: list[Hit], arguments: Json) -> tuple[list[str], list[Hit], int | None]:
        """The lines asked for, the files they come from, and the offset to go on from if more remain."""
        offset = int(arguments.get("offset", 0))
        limit = _limit(arguments)
        lines: list[str] = []
        shown: dict[str, Hit] = {}
        room = MOST_CHARACTERS
        for hit, line in self._results(hits, arguments, offset):
            room -= len(line) + 1
            if len(lines) >= limit or room < 0:
                return lines, [*shown.values()], offset + len(lines)
            lines.append(line)
            shown[hit.name] = hit
        return lines, [*shown.values()], None

    def _results(self, hits: list[Hit], arguments: Json, skip: int) -> Iterator[tuple[Hit, str]]:
        mode = arguments.get("output_mode", "files_with_matches")
        for hit in hits:
            length = len(hit.rows()) if mode == "content" else 1
            if skip < length:
                name = ripgrep.printable(self.workspace.name(hit.path))
                if mode != "content":
                    yield hit, f"{name}:{hit.count}" if mode == "count" else name
                else:
                    for number, mark, text in hit.lines(skip):
                        place = f"{name}{mark}{number}" if arguments.get("-n", True) else name
                        yield hit, f"{place}{mark}{text}" if number else text
            skip = max(0, skip - length)


def _line_options(arguments: Json) -> list[str]:
    """The parameters given that only mean something where lines are shown."""
    return [name for name in ("-A", "-B", "-C", "-n") if arguments.get(name)]


def _limit(arguments: Json) -> int:
    return int(arguments.get("head_limit", HEAD_LIMIT)) or MOST_CHARACTERS


def _files_needed(arguments: Json) -> int | None:
    """Enough to fill the page and show that more follow. Counts are wanted in full."""
    if arguments.get("output_mode") == "count":
        return None
    return max(int(arguments.get("offset", 0)) + _limit(arguments) + 1, FILES_TOTALLED)
