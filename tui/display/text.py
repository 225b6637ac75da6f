"""Text from files, commands and the model, made safe to put on a terminal."""

import re

_HIDDEN = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f"  # controls, except tab and newline
    "\xad\u034f\u061c\u115f\u1160\u180e\u200b\u200e\u200f\u2028-\u202e\u2060-\u206f\u3164\ufeff\uffa0"
    "\ud800-\udfff\ufff9-\ufffb\U000e0000-\U000e01ef]"
    "|(?<![^\x00-\x7f])[\u200c\u200d]"  # joiners belong in emoji and some scripts, never after ASCII
)
_UNPRINTABLE_OR_BLANK = re.compile(r"[^\S \t\n]|[\u200c\u200d\ufe00-\ufe0f\u2800]")


def visible(text: str, *, strict: bool = False) -> str:
    """Replace each hidden character by a sign: `␛` for an escape, `‹U+202E›` for a direction override.

    Tabs and newlines stay. `strict` is for text about to be approved: it also shows joiners, and
    whatever passes for a space without being one.
    """
    text = _HIDDEN.sub(_sign, text)
    return _UNPRINTABLE_OR_BLANK.sub(_sign, text) if strict else text


def one_line(text: str) -> str:
    """Like `visible`, for a title or a row of a list."""
    return visible(text).replace("\n", "↵").replace("\t", " ")


def line_count(text: str) -> int:
    return text.rstrip("\n").count("\n") + 1


def _sign(match: re.Match[str]) -> str:
    code = ord(match[0])
    return chr(0x2400 + code) if code < 0x20 else f"‹U+{code:04X}›"
