"""Edits that many files share, and files that need no reading."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import PurePath

from etabli.core.base import clip
from etabli.core.changes.hunks import Run, differences, shared_start

MANY_FILES = 3
MOST_REPLACEMENTS = 3  # different ones in a hunk; with more it is compared as whole lines
LONGEST_LINE = 1_000
TOKEN = re.compile(rb"[\w\x80-\xff]+|.", re.DOTALL)
LOCK_FILE = re.compile(
    r".*\.(lock|lockb|lockfile)|.*[-.]lock\.(json|ya?ml|hcl)|(npm-)?shrinkwrap\.(json|yaml)"
    r"|go(\.work)?\.sum|Package\.resolved|pylock(\..+)?\.toml"
)
GENERATED_NAME = re.compile(r".*(\.min\.(js|css)|\.(js|css)\.map|\.pb\.(go|cc|h)|_pb2(_grpc)?\.pyi?|\.snap)")
GENERATED_HEADER = re.compile(rb"@generated|generated.{0,200}do not (edit|modify)", re.IGNORECASE | re.DOTALL)

Replacement = tuple[bytes, bytes]
Signature = tuple[str, tuple[Replacement, ...]]  # "words", "lines" or "move", and what is replaced by what


def edit_signature(old: Sequence[bytes], runs: Sequence[Run]) -> Signature:
    """Equal for hunks that make the same replacements within lines, or else change the very same lines."""
    found: set[Replacement] = set()
    for run in runs:
        if run.growth or len(found) > MOST_REPLACEMENTS:
            break
        for pair in zip(old[run.start : run.end], run.lines, strict=True):
            found.update(_replacements(*pair))
    else:
        if len(found) <= MOST_REPLACEMENTS and all(one.strip() and other.strip() for one, other in found):
            return "words", tuple(sorted(found))
    return "lines", tuple((b"".join(old[run.start : run.end]), b"".join(run.lines)) for run in runs)


def _replacements(line: bytes, new_line: bytes) -> list[Replacement]:
    if max(len(line), len(new_line)) > LONGEST_LINE:
        return [(line, new_line)]
    one, other = TOKEN.findall(line), TOKEN.findall(new_line)
    if len(one) == len(other):
        return [(word, new_word) for word, new_word in zip(one, other, strict=True) if word != new_word]
    found = []
    for start, end, first, last in differences(one, other):
        # Text that is only put in or taken out is known by what follows it: `not a` is not `not b`.
        more = start == end or first == last
        found.append((b"".join(one[start : end + more]), b"".join(other[first : last + more])))
    return found


def move_signature(old_name: str, new_name: str) -> Signature:
    """Equal for files that go from one folder to another, or from one suffix to another."""
    old, new = PurePath(old_name), PurePath(new_name)
    if old.with_suffix("") == new.with_suffix(""):
        pair = f"*{old.suffix}", f"*{new.suffix}"
    else:
        kept = shared_start(reversed(old.parts), reversed(new.parts))
        pair = f"{PurePath(*old.parts[: -kept or None])}/", f"{PurePath(*new.parts[: -kept or None])}/"
    return "move", ((pair[0].encode(errors="replace"), pair[1].encode(errors="replace")),)


def repeated(files: Iterable[Iterable[Signature | None]]) -> dict[Signature, int]:
    """A number for each signature that many files have."""
    holders: defaultdict[Signature, int] = defaultdict(int)
    for signatures in files:
        for signature in dict.fromkeys(filter(None, signatures)):
            holders[signature] += 1
    common = (signature for signature, number in holders.items() if number >= MANY_FILES)
    return {signature: number for number, signature in enumerate(common)}


def describe(signature: Signature) -> str:
    kind, pairs = signature
    texts = [[" ".join(side[:200].decode(errors="replace").split()) for side in pair] for pair in pairs]
    if kind == "lines":
        removed, added = texts[0]
        return clip(f"+ {added}" if added else f"− {removed}", 80)
    return ", ".join(f"{clip(one, 40)} → {clip(other, 40)}" for one, other in texts)


def folded_as(name: str, before: bytes | None) -> str:
    """Only the header that a file already had counts, so that a change cannot hide itself by adding one."""
    name = PurePath(name).name
    if LOCK_FILE.fullmatch(name):
        return "lock file"
    return (
        "generated"
        if GENERATED_NAME.fullmatch(name) or GENERATED_HEADER.search(before or b"", 0, 400)
        else ""
    )
