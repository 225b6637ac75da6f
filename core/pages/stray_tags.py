"""Tags that a Markdown text only mentions, as in "a <title> tag" or "List<String>".

Passed on as HTML, such a tag vanishes, and some take the rest of the document with them.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import pyromark
from pyromark import Options

MOST_PASSES = 20

_RAW_TEXT = {*b"iframe noembed noframes noscript plaintext script style textarea title xmp".split()}
_NEVER_IN_A_SENTENCE = {*_RAW_TEXT, *b"base body head html link meta template".split()}
_BARE_VOID = {b"br", b"hr", b"wbr"}
_VOID = {*_BARE_VOID, *b"area base col embed img input link meta source track".split()}
# Valid, or harmless, without an end tag.
_ITEMS = {*b"dd dt li option tbody td tfoot th thead tr".split()}
_OPEN_ENDED = {*_ITEMS, *b"body center colgroup div head html p".split()}
_LISTS = (b"dl", b"ol", b"select", b"table", b"ul")
_TAG = re.compile(
    rb"""<!--|<(?P<slash>/?)(?P<name>[a-zA-Z][\w-]*+)(?P<rest>(?:"[^"]*+"|'[^']*+'|[^<>])*+)>"""
)
_SENTENCE_GOES_ON = re.compile(rb" +[A-Za-z]+ [A-Za-z][^<{};=\n]*(?:\n|\Z)")


class Tag(NamedTuple):
    start: int  # in bytes, as the parser counts
    name: bytes
    closes: bool
    has_attributes: bool
    inline: bool
    swallows: bool = False  # the parser took the Markdown after it for its content


def escape_stray_tags(text: str, options: Options) -> str:
    if not re.search("<[a-zA-Z/!]", text):
        return text
    data = text.encode()
    for _ in range(MOST_PASSES):
        tags = list(_tags(data, options))
        swallowing = [tag.start for tag in tags if tag.swallows]
        starts = swallowing or sorted(_unpaired(tags))
        pieces = zip([-1, *starts], [*starts, len(data)], strict=True)
        data = b"&lt;".join(data[start + 1 : end] for start, end in pieces)
        if not swallowing:  # else what they swallowed has yet to be parsed
            break
    return data.decode()


def _tags(data: bytes, options: Options) -> Iterator[Tag]:
    for event, span in pyromark.events_with_range(data.decode(), options=options):
        match event:
            case {"InlineHtml": _}:
                match = _TAG.match(data, span["start"], span["end"])
                if match and match["name"]:
                    yield from _tag(match, inline=True)
            case {"Start": "HtmlBlock"}:
                yield from _tags_in_block(data, span["start"], span["end"])


def _tags_in_block(data: bytes, position: int, end: int) -> Iterator[Tag]:
    while match := _TAG.search(data, position, end):
        position = match.end()
        name = (match["name"] or b"").lower()
        if name and (match["slash"] or name not in {*_RAW_TEXT, b"pre"}):
            yield from _tag(match, inline=False)
            continue
        # Its content may go on past a blank line, where the parser's block ends.
        closer = re.compile(b"</" + name if name else b"-->", re.IGNORECASE).search(data, position)
        is_prose = name and not match["rest"] and _SENTENCE_GOES_ON.match(data, position)
        if not closer or is_prose:
            yield Tag(match.start(), name, False, False, False, swallows=True)
            return
        position = closer.end()


def _tag(match: re.Match[bytes], inline: bool) -> Iterator[Tag]:
    if not match["rest"].endswith(b"/"):
        yield Tag(match.start(), match["name"].lower(), bool(match["slash"]), b"=" in match["rest"], inline)


def _unpaired(tags: list[Tag]) -> Iterator[int]:
    unclosed: defaultdict[bytes, list[Tag]] = defaultdict(list)
    for tag in tags:
        if tag.inline and tag.name in _NEVER_IN_A_SENTENCE and not unclosed[b"svg"]:
            yield tag.start
        elif tag.name in _VOID:
            if tag.name not in _BARE_VOID and not tag.has_attributes:
                yield tag.start
        elif tag.name in _ITEMS and any(unclosed[name] for name in _LISTS):
            continue
        elif not tag.closes:
            unclosed[tag.name].append(tag)
        elif unclosed[tag.name]:
            unclosed[tag.name].pop()
        elif tag.inline:
            yield tag.start
    for opened in unclosed.values():
        yield from (tag.start for tag in opened if tag.inline or tag.name not in _OPEN_ENDED)
