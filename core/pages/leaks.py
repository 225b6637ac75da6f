"""Text that looks like a credential. A finding says where it is, never what it is."""

import re
from itertools import islice

MOST_FINDINGS = 5

# Each pattern starts with a literal, which `re` finds at memory speed.
_UNMISTAKABLE = [
    ("a private key", r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY"),
    ("an API key", r"sk-(?<!\wsk-)(?:ant-|proj-)[\w-]{16}"),
    ("an API key", r"sk-(?<!\wsk-)[A-Za-z0-9]{32}"),
    ("a Stripe key", r"k_live_[A-Za-z0-9]{16}"),
    ("an AWS access key", r"AKIA(?<![\w+/]AKIA)[A-Z0-9]{16}\b"),
    ("a Google API key", r"AIza(?<![\w+/]AIza)[\w-]{35}"),
    ("a GitHub token", r"gh[pousr]_[A-Za-z0-9]{30}"),
    ("a GitHub token", r"github_pat_\w{30}"),
    ("a GitLab token", r"glpat-[\w-]{20}"),
    ("a Slack token", r"xox[abprs]-[\w-]{16}"),
    ("a page server's token", r"etabli_pages_[\w-]{22}"),
]
_LIKELY = [
    ("a signed token", r"eyJ(?<![\w-]eyJ)[\w-]{10,200}\.eyJ[\w-]{10}"),
    ("a password in a URL", r"://[^\s/:@]{1,100}:[^\s/@]{3,100}@"),
    *(
        ("a password or key", word + r"""\w{0,20}["']? ?[:=] ?["']?(?=[\w+/!@#$%-]{0,80}\d)[\w+/!@#$%-]{8}""")
        for stem in ("password", "secret", "token", "api_key", "apiKey", "api-key")
        for word in (stem[1:], stem[1:].upper())
    ),
]


def find_leaks(name: str, text: str, *, unmistakable: bool = False) -> list[str]:
    """One sentence for each line of `text` that seems to hold a secret, up to a handful."""
    kinds: dict[int, str] = {}
    for kind, pattern in _UNMISTAKABLE if unmistakable else _UNMISTAKABLE + _LIKELY:
        for match in islice(re.finditer(pattern, text), MOST_FINDINGS + 1):
            kinds.setdefault(text.count("\n", 0, match.start()) + 1, kind)
    found = [f"{name}, line {line}, seems to hold {kinds[line]}." for line in sorted(kinds)]
    if len(found) > MOST_FINDINGS:
        return [*found[:MOST_FINDINGS], f"{name} seems to hold more secrets."]
    return found
