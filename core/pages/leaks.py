"""Text that looks like a credential. A finding says where it is, never what it is."""

import re
from collections.abc import Iterator

from etabli.core.secrets.shapes import Span, shaped_secrets

MOST_FINDINGS = 5

# Ordinary data can have these shapes, such as a list of signed links, so the user judges them.
_UNCERTAIN = {"authorization", "jwt", "password", "url-password", "url-token"}
# Too loose to redact by, but worth a warning. Each starts with a literal, which `re` finds at memory speed.
_ASSIGNMENTS = [
    word + r"""\w{0,20}["']? ?[:=] ?["']?(?=[\w+/!@#$%-]{0,80}\d)[\w+/!@#$%-]{8}"""
    for stem in ("password", "secret", "token", "api_key", "apiKey", "api-key")
    for word in (stem[1:], stem[1:].upper())
]


def find_leaks(name: str, text: str, *, unmistakable: bool = False) -> list[str]:
    """One sentence for each line of `text` that seems to hold a secret, up to a handful."""
    spans = shaped_secrets(text)
    if unmistakable:
        found = [span for span in spans if span[2] not in _UNCERTAIN]
    else:
        found = [*spans, *_assignments(text)]
    kinds: dict[int, str] = {}
    line, position = 1, 0
    for start, _, kind in sorted(found):
        line += text.count("\n", position, start)
        position = start
        if kinds.get(line, "password") == "password":  # any other kind says more
            kinds[line] = kind
    findings = [f"{name}, line {line}, seems to hold a secret ({kind})." for line, kind in kinds.items()]
    if len(findings) > MOST_FINDINGS:
        return [*findings[:MOST_FINDINGS], f"{name} seems to hold more secrets."]
    return findings


def _assignments(text: str) -> Iterator[Span]:
    for pattern in _ASSIGNMENTS:
        yield from ((*match.span(), "password") for match in re.finditer(pattern, text))
