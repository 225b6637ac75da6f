"""Keys in the Kitty keyboard protocol, rewritten into the simple form that Textual reads."""

import re

# code:shifted:base ; modifiers:event ; text
_KEY = re.compile(r"\x1b\[(\d*)(?::\d*(?::(\d*))?)?(?:;(\d*)(?::(\d*))?(?:;([\d:]*))?)?([u~A-S])")
_RELEASE = "3"
_SHORTCUT_BITS = 0b111110  # every modifier but Shift and the locks
# For terminals that do not report the base key: the letters of the usual Cyrillic and Greek layouts.
_LATIN = str.maketrans(
    "йцукенгшщзфывапролдячсмитьі" + "ςερτυθιοπασδφγηξκλζχψωβνμ",
    "qwertyuiopasdfghjklzxcvbnms" + "wertyuiopasdfghjklzxcvbnm",
)


def simplified(sequence: str) -> str | None:
    """A shortcut on a non-Latin layout becomes the Latin one on the same key. None: ignore the key."""
    if not (match := _KEY.fullmatch(sequence)):
        return sequence
    code, base, modifiers, event, text, end = match.groups("")
    if event == _RELEASE or any(int(number or 0) > 0x10FFFF for number in (code, base, *text.split(":"))):
        return None
    if int(code or 0) > 0x7F and not text and (int(modifiers or 1) - 1) & _SHORTCUT_BITS:
        code = base or str(ord(chr(int(code)).translate(_LATIN)))
    return f"\x1b[{f'{code};{modifiers};{text}'.rstrip(';')}{end}"
