"""Text and diffs as editors take them. They render text as Markdown, so what is not is fenced or escaped."""

import re
from collections.abc import Iterable
from pathlib import Path

from acp import schema

from etabli.core.base import clip, valid_text
from etabli.core.changes.change import FileChange
from etabli.core.changes.compare import Comparison
from etabli.core.changes.diffs import CONTEXT, FileDiff
from etabli.core.changes.hunks import apply
from etabli.tui.display.text import one_line, visible

LONGEST_TITLE = 300
WHOLE_FILE_BYTES = 200_000  # of a larger file, only the hunks are sent
_MARKUP = re.compile(r"[\\*\[<~]|(?<![^\W_])_|_(?![^\W_])")
_PLAIN_CODE = re.compile(r"(`[\w ./-]+`)")

Part = schema.ContentToolCallContent | schema.FileEditToolCallContent


def title(text: str) -> str:
    return one_line(clip(valid_text(text).strip(), LONGEST_TITLE))


def block(text: str) -> schema.TextContentBlock:
    return schema.TextContentBlock(text=valid_text(text))


def markdown(text: str) -> Part:
    return schema.ContentToolCallContent(content=block(text))


def code(text: str, strict: bool = False) -> Part:
    return markdown(fenced(text, strict))


def fenced(text: str, strict: bool = False) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{visible(text, strict=strict).rstrip('\n')}\n{fence}"


def escaped(text: str) -> str:
    """One line that can hold no link, image, tag or emphasis. A simple command in backticks stays code."""
    pieces = _PLAIN_CODE.split(one_line(text))
    pieces[::2] = [_MARKUP.sub(r"\\\g<0>", piece).replace("`", r"\`") for piece in pieces[::2]]
    return "".join(pieces)


def listing(headline: str, items: Iterable[str] = ()) -> Part:
    lines = "".join(f"\n- {escaped(item)}" for item in items)
    return markdown(f"{escaped(headline)}\n{lines}".rstrip())


def diffs(path: Path, file: FileDiff) -> list[schema.FileEditToolCallContent]:
    """None for a change that has no lines."""
    hunks = [hunk for hunk in file.hunks if hunk.runs]
    spans = [(hunk.runs, max(0, hunk.start - CONTEXT), hunk.end + CONTEXT) for hunk in hunks]
    if hunks and sum(map(len, file.old)) <= WHOLE_FILE_BYTES:
        spans = [(tuple([run for hunk in hunks for run in hunk.runs]), 0, len(file.old))]
    before, after = file.encodings
    return [
        schema.FileEditToolCallContent(
            path=valid_text(str(path)),
            old_text=None
            if file.status == "new"
            else b"".join(file.old[start:end]).decode(before, "replace"),
            new_text=b"".join(apply(file.old, runs, start, end)).decode(after, "replace"),
        )
        for runs, start, end in spans
    ]


def location(path: Path, file: FileDiff) -> schema.ToolCallLocation:
    start = next((hunk.start for hunk in file.hunks if hunk.runs), 0)
    return schema.ToolCallLocation(path=valid_text(str(path)), line=start + 1)


def edit(change: FileChange) -> tuple[list[Part], schema.ToolCallLocation]:
    """It blocks."""
    file = Comparison(change).file_diff(change.path.name)
    return [*diffs(change.path, file)], location(change.path, file)
