"""A layout in sandbox-exec's words, for macOS."""

import json
from collections.abc import Iterable
from pathlib import Path

from etabli.core.shell.sandbox.layout import Layout

# Apple's mktemp, and Foundation, ignore TMPDIR: they use the user's T and C folders under /var/folders.
_BASE = """(version 1)
(allow default)
(deny network* file-write* appleevent-send lsopen signal)
(allow signal (target same-sandbox))
(deny mach-lookup (global-name "com.apple.SecurityServer") (global-name "com.apple.pasteboard.1"))
(allow file-write* (regex #"^/dev/(null|zero|ptmx|ttys[0-9]+|dtracehelper|fd/[0-9]+)$"))
(allow file-write* (regex #"^/private/var/folders/[^/]+/[^/]+/[TC]/"))"""


def seatbelt(program: str, layout: Layout) -> list[str]:
    """The last rule that matches wins."""
    scratch = [layout.scratch] if layout.scratch else []
    rules = [
        _BASE,
        *_rules("allow file-write* {}", layout.writable),
        *_rules("deny file-write* {}", layout.read_only),
        *_rules("deny file-read-data file-write* {}", layout.hidden),
        *_rules("allow file-read-data file-write* {}", scratch),  # it lies in the hidden data folder
        # A command may serve itself on a Unix socket wherever it may write. The machine's lie elsewhere.
        *_rules("allow network-bind (local unix-socket {})", layout.writable + scratch),
        *_rules("allow network-inbound (local unix-socket {})", layout.writable + scratch),
        *_rules("allow network-outbound (remote unix-socket {})", layout.writable),
        *_rules("deny network-outbound (remote unix-socket {})", layout.hidden),
        *_rules("allow network-outbound (remote unix-socket {})", scratch),
    ]
    if layout.loopback:
        rules.append('(allow network-bind network-inbound (local ip "localhost:*"))')
        rules.append('(allow network-outbound (remote ip "localhost:*"))')
    return [program, "-p", "\n".join(rules)]


def _rules(form: str, paths: Iterable[Path]) -> list[str]:
    subpaths = (f"(subpath {json.dumps(str(path), ensure_ascii=False)})" for path in paths)
    return [f"({form.format(subpath)})" for subpath in subpaths]
