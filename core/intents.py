"""What a tool call means to do, stated before it runs so that the policy can judge it."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Command:
    text: str
    cwd: Path
    unconfined: bool = False  # the model asked to leave the sandbox
    background: bool = False


@dataclass(frozen=True)
class Action:
    """An effect beyond the project's files: an MCP call, a fetch, a publication. It asks by default."""

    reason: str  # one plain sentence on why it asks
    details: tuple[tuple[str, str], ...] = ()  # label and value, for the dialog
    warnings: tuple[str, ...] = ()
    subject: str = ""  # what a rule's brackets match, such as `domain:example.com`
    read_only: bool = False  # may still ask in plan mode
    rememberable: bool = True  # "always" may be offered
    explicit: bool = False  # only a rule that spells the subject allows it, never the bare tool name
    needs_project: bool = False  # may change the project's real files, as a local MCP server's tool can


@dataclass(frozen=True)
class Intent:
    """An empty intent is harmless. Paths are absolute, with links not yet resolved."""

    reads: tuple[Path, ...] = ()
    change: Path | None = None
    command: Command | None = None
    action: Action | None = None
