"""The files and images that come with a message."""

import asyncio
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from etabli.core.base import EtabliError, Json
from etabli.core.intents import Intent
from etabli.core.model.history import text_block
from etabli.core.protocol.events import Notice
from etabli.core.secrets.redactor import read_secret_file
from etabli.core.tools.base import ToolContext
from etabli.core.tools.read import Read

MENTION = re.compile(r'(?<!\S)@(?:"((?:[^"\\\n\0]|\\[^\n\0])+)"([^\s\0]*)|([^\s\0]+))')
LINES = re.compile(r"(.*?)(?:#L?|:)(\d{1,9})(?:-L?(\d{1,9})|:\d+)?")  # as editors and code hosts write them
PUNCTUATION = ".,;:!?)"
MOST_FILES = 20


class Mention(NamedTuple):
    path: Path
    lines: range | None = None


async def attachments(text: str, images: Sequence[Path], context: ToolContext) -> list[Json]:
    """Blocks for the model. The user is told of each file that is left out."""
    blocks: list[Json] = []
    mentions = dict.fromkeys([*map(Mention, images), *_mentioned(text, context)])
    for number, (path, lines) in enumerate(mentions):
        name = context.workspace.name(path)
        if lines:
            name += f", line {lines.start}" if len(lines) == 1 else f", lines {lines.start}–{lines[-1]}"
        if number == MOST_FILES:
            left_out = f"A message takes {MOST_FILES} files: {name} and those after it were not attached."
            context.client.show(Notice(left_out, "warning"))
            break
        part = (lines.start, len(lines)) if lines else ()
        try:
            if path not in images:
                _require_allowed(path, context)
            content = (await asyncio.to_thread(Read(context).read, path, *part)).content
        except (EtabliError, OSError) as error:
            context.client.show(Notice(f"{name} was not attached: {error}", "warning"))
            continue
        redactor = context.policy.redactor
        approved = read_secret_file(path) if context.policy.is_secret(path) else ""  # a rule names it
        content = await asyncio.to_thread(redactor.redact_content, content, approved)
        heading = f"The user attached {name}, which counts as read:"
        if isinstance(content, str):
            blocks.append(text_block(f"{heading}\n{content}"))
        else:
            blocks += [text_block(heading), *content]
        context.report_read(path)
        context.client.show(Notice(f"Attached {name}."))
    return blocks


def _mentioned(text: str, context: ToolContext) -> Iterator[Mention]:
    """The files named after an `@`. A folder stays a name, for the model to explore."""
    workspace = context.workspace
    for quoted, after, bare in dict.fromkeys(MENTION.findall(text)):
        whole = re.sub(r'\\(["\\])', r"\1", quoted) or bare
        trimmed = whole + after.rstrip(PUNCTUATION) if quoted else bare.rstrip(PUNCTUATION)
        readings: list[tuple[str, range | None]] = [(whole, None), (trimmed, None)]
        if match := LINES.fullmatch(trimmed):
            first, last = sorted(max(1, int(number)) for number in (match[2], match[3] or match[2]))
            readings.insert(0 if after else 2, (match[1], range(first, last + 1)))
        found = (Mention(workspace.locate(name), lines) for name, lines in readings)
        if mention := next((each for each in found if os.path.isfile(workspace.source(each.path))), None):
            yield mention
        elif re.search(r"\w\.\w|/", trimmed) and not os.path.isdir(workspace.source(workspace.locate(whole))):
            context.client.show(Notice(f"{trimmed} was not attached: there is no such file."))


def _require_allowed(path: Path, context: ToolContext) -> None:
    """Pasted text can hold a mention, so one that Read would ask about is left for the model to ask for."""
    decision = context.policy.decide(Read.name, {"file_path": str(path)}, Intent(reads=(path,)))
    if decision.outcome != "allow":
        raise EtabliError(decision.reason)
