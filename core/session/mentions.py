"""The files and images that come with a message."""

import asyncio
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from etabli.core.base import EtabliError, Json
from etabli.core.intents import Intent
from etabli.core.model.history import text_block
from etabli.core.protocol.events import Notice
from etabli.core.secrets.redactor import read_secret_file
from etabli.core.tools.base import ToolContext
from etabli.core.tools.read import Read

MENTION = re.compile(r'(?<!\S)@(?:"((?:[^"\\\n\0]|\\[^\n\0])+)"|([^\s\0]+))')
MOST_FILES = 20


async def attachments(text: str, images: Sequence[Path], context: ToolContext) -> list[Json]:
    """Blocks for the model. The user is told of each file that is left out."""
    blocks: list[Json] = []
    for number, path in enumerate(dict.fromkeys([*images, *_mentioned(text, context)])):
        name = context.workspace.name(path)
        if number == MOST_FILES:
            left_out = f"A message takes {MOST_FILES} files: {name} and those after it were not attached."
            context.client.show(Notice(left_out, "warning"))
            break
        try:
            if path not in images:
                _require_allowed(path, context)
            content = (await asyncio.to_thread(Read(context).read, path)).content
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


def _mentioned(text: str, context: ToolContext) -> Iterator[Path]:
    """The files named after an `@`. A folder stays a name, for the model to explore."""
    for quoted, bare in dict.fromkeys(MENTION.findall(text)):
        spellings = [re.sub(r'\\(["\\])', r"\1", quoted)] if quoted else [bare, bare.rstrip(".,;:!?)")]
        paths = map(context.workspace.locate, spellings)
        if path := next((path for path in paths if os.path.isfile(context.workspace.source(path))), None):
            yield path


def _require_allowed(path: Path, context: ToolContext) -> None:
    """Pasted text can hold a mention, so one that Read would ask about is left for the model to ask for."""
    decision = context.policy.decide(Read.name, {"file_path": str(path)}, Intent(reads=(path,)))
    if decision.outcome != "allow":
        raise EtabliError(decision.reason)
