"""Titles that tell saved conversations apart, made from what was said and edited in them."""

import contextlib
import json
import mmap
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, takewhile
from pathlib import Path

from etabli.core.base import clip
from etabli.core.model.transcript import SavedConversation, Transcript

WIDTH = 56
MOST_READ = 300  # conversations; older ones keep their first message as it is
_STRING = rb'"((?:[^"\\\n]|\\.){0,600})'
_SAID = re.compile(rb'\n\{"kind":"said","typed":' + _STRING)
_EDITED = re.compile(
    rb'\n\{"kind":"result","call":"[^"]*","tool":"(?:Edit|Write|NotebookEdit)","subject":' + _STRING
)


@dataclass
class ConversationSummary:
    saved: SavedConversation
    title: str
    latest: str = ""  # the last message, if it is not the title's
    files: tuple[str, ...] = ()  # the first few that were edited


def choose_title(messages: Iterable[str]) -> str:
    """The first message that says something, not a greeting or a bare command. Else the longest."""
    first = [" ".join(text[:600].split()) for text in islice(messages, 4)]
    telling = (text for text in first if (text.count(" ") >= 2 or len(text) > 20) and text[0] != "!")
    return next(telling, None) or max(first, key=len, default="")


def summarise(root: Path, conversations: list[SavedConversation]) -> list[ConversationSummary]:
    """Blocking."""
    summaries = [ConversationSummary(saved, saved.title) for saved in conversations]
    for summary in summaries[:MOST_READ]:
        with contextlib.suppress(OSError, ValueError):
            _read(Transcript(root, summary.saved.id).path, summary)
    alike = defaultdict(list)
    for summary in summaries:
        alike[summary.title[: WIDTH - 8]].append(summary)
    for group in alike.values():
        # Messages from one template differ only further on: skip the words that they share.
        columns = zip(*(each.title.split(" ") for each in group), strict=False)
        shared = " ".join(words[0] for words in takewhile(lambda words: len(set(words)) == 1, columns))
        skipped = len(shared) + 1 if any(each.title != shared for each in group) else 0
        for each in group:
            if skipped > WIDTH // 3:
                each.title = f"{clip(shared, WIDTH // 3)} {each.title[skipped:]}"
            each.title = clip(each.title, WIDTH)
    return summaries


def _read(path: Path, summary: ConversationSummary) -> None:
    """Searches the bytes, since parsing every record of every conversation would take seconds."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        summary.title = choose_title(_texts(_SAID, data)) or summary.title
        last = _texts(_SAID, data, max(0, data.rfind(b'\n{"kind":"said"')))
        if (latest := choose_title(last)) != summary.title:
            summary.latest = latest
        names = (os.path.basename(name) for name in islice(_texts(_EDITED, data), 20))
        summary.files = tuple(dict.fromkeys(names))[:3]


def _texts(pattern: re.Pattern[bytes], data: mmap.mmap, start: int = 0) -> Iterator[str]:
    while match := pattern.search(data, start):
        text, start = match[1].decode(errors="ignore"), match.end()
        with contextlib.suppress(ValueError):  # cut in the middle of an escape
            yield json.loads(f'"{text}"')
