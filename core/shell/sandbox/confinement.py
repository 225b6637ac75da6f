"""The sandbox of one running command, and what the model is told about it."""

import contextlib
import re
from dataclasses import dataclass, field
from typing import Literal

from etabli.core.shell.secrets import is_secret_variable

_SIGNS_OF_MISSING_PACKAGE = re.compile("No module named|Failed to spawn")
_SIGNS_OF_CONFINEMENT = re.compile(
    r"read-only file system|operation not permitted|resource busy|EROFS|EPERM|bwrap:|hidden by etabli"
    r"|network is unreachable|ENETUNREACH|name resolution|resolve host|dns error|EAI_AGAIN|ENOTFOUND|dial tcp"
    r"|connection refused|ECONNREFUSED|(failed to|could ?n.t|cannot) connect|name or service not known"
    r"|\.sock\b|cross-device|offline|network (connectivity is|was) disabled"
    r"|ENOENT.*, mkdir ",  # how Node reports a read-only file system
    re.IGNORECASE,
)


@dataclass
class Confinement:
    level: Literal["read", "check"]
    variables: dict[str, str]
    wrapper: list[str] = field(default_factory=list)
    cleanup: contextlib.ExitStack = field(default_factory=contextlib.ExitStack)
    remarks: list[str] = field(default_factory=list)
    unsearched: str = ""  # the masked files, if the command is a search

    def environment(self, env: dict[str, str]) -> dict[str, str]:
        if self.level == "read":
            env = {name: value for name, value in env.items() if not is_secret_variable(name)}
        return env | self.variables

    def release(self) -> str:
        """Tidy up after the command. Returns what the model should know."""
        self.cleanup.close()
        return "".join(f"\n{remark}" for remark in self.remarks)

    def explain(self, output: str) -> str:
        """For a command that failed: a note, if its output suggests that confinement was the cause."""
        if "UV_NO_SYNC" in self.variables and _SIGNS_OF_MISSING_PACKAGE.search(output):
            return "This ran in a sandbox, where uv installs nothing. If a package is missing, run `uv sync`."
        if self.unsearched and not output:
            return f"The sandbox keeps secret and denied files out of searches: {self.unsearched}."
        if not _SIGNS_OF_CONFINEMENT.search(output):
            return ""
        writes = "no writes" if self.level == "read" else "writes only in the project (not .git) and /tmp"
        return (
            f"This ran in a sandbox: no network or host services, no credentials, {writes}. "
            "If that is why it failed, retry with dangerouslyDisableSandbox, which asks the user."
        )
