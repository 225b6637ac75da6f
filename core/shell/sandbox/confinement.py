"""How one command is wrapped, and what the model is told about its sandbox."""

import contextlib
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from etabli.core.disk import data_folder
from etabli.core.shell.sandbox.bubblewrap import shows
from etabli.core.shell.sandbox.connections import desktop_sockets, refused
from etabli.core.shell.sandbox.layout import Layout
from etabli.core.shell.sandbox.systems import ON_MAC
from etabli.core.shell.secrets import is_secret_variable

Level = Literal["read", "check", "work"]

RETRY = "retry with dangerouslyDisableSandbox, which asks the user"
_PASSWORD_IN_URL = re.compile(r"://[^/\s:@]*:[^/\s@]+@")
_MISSING_PACKAGE = re.compile("No module named|Failed to spawn")
_OFFLINE = re.compile(r"[Nn]etwork (connectivity is|was) disabled|--offline was specified|using offline mode")
_REFUSED_WRITE = re.compile(r"(?i:read-only file system)|EROFS|resource busy|^bwrap:|hidden by etabli", re.M)
# Without a supervisor there are no counters, and these words are all the evidence there is.
_REFUSED_UNCOUNTED = re.compile(
    r"operation not permitted|EPERM|network is unreachable|ENETUNREACH|name resolution|resolve host"
    r"|dns error|EAI_AGAIN|ENOTFOUND|connection refused|ECONNREFUSED",
    re.IGNORECASE,
)
_FOREIGN_OWNER = re.compile(r"value too large for (defined )?data type|EOVERFLOW", re.IGNORECASE)
_MISSING_OBJECT = re.compile(r"bad (tree )?object|unable to read|invalid object|hash mismatch|but not in")
_MAX_PATHS_CHECKED = 50


@dataclass
class Confinement:
    level: Level | None  # None if the sandbox is lifted
    variables: dict[str, str] = field(default_factory=dict)
    wrapper: list[str] = field(default_factory=list)
    layout: Layout | None = None
    cleanup: contextlib.ExitStack = field(default_factory=contextlib.ExitStack)
    remarks: list[str] = field(default_factory=list)  # for the model, whatever the outcome
    unsearched: str = ""  # the masked files, if the command is a search
    hides_history: bool = False  # git has only the current files, since secrets were committed
    masked_read: Callable[[], str] = str  # the masked files, if the command read one
    on_foreign_owner: Callable[[], str] = str  # prepares a second try, and says so
    _withheld: list[str] = field(default_factory=list)
    _report_file: int | None = None
    _report: list[str] | None = None

    def environment(self, env: dict[str, str]) -> dict[str, str]:
        if self.level in ("read", "work"):
            secret = (name for name in env if is_secret_variable(name) or _PASSWORD_IN_URL.search(env[name]))
            self._withheld = list(secret)
        return {name: value for name, value in env.items() if name not in self._withheld} | self.variables

    @property
    def sets_cwd(self) -> bool:
        """Then the wrapper enters the folder, which may exist only in the draft, and ends what is left."""
        return bool(self.wrapper) and not ON_MAC

    def open_report(self) -> str:
        """The supervisor's option that makes it report here."""
        self._report_file = os.open(data_folder(), os.O_TMPFILE | os.O_RDWR, 0o600)
        return f"report=/proc/{os.getpid()}/fd/{self._report_file}"

    @property
    def report(self) -> list[str]:
        if self._report_file is not None:
            self._report = os.pread(self._report_file, 1 << 20, 0).decode().splitlines()
        return self._report or []

    @property
    def refused_connections(self) -> str:
        """The addresses that the sandbox has kept it from, so far."""
        return refused(self.report) if self.level and self.report else ""

    def release(self) -> None:
        """Call once the command has ended."""
        self.cleanup.close()
        if self._report_file is not None:
            self._report = self.report
            os.close(self._report_file)
            self._report_file = None

    def explain(self, output: str) -> str:
        """For a command that failed: a note, if there is evidence against the sandbox. May block."""
        if _FOREIGN_OWNER.search(output) and (note := self.on_foreign_owner()):
            return note
        if not self.level:
            return ""
        if "UV_NO_SYNC" in self.variables and _MISSING_PACKAGE.search(output):
            return "This ran in a sandbox, where uv installs nothing. If a package is missing, run `uv sync`."
        if self.unsearched and not output:
            return f"The sandbox keeps secret and denied files out of searches: {self.unsearched}."
        cause = self._cause(output)
        return f"This ran in a sandbox, which {cause}. If that is why it failed, {RETRY}." if cause else ""

    def hindrance(self, errors: str) -> str:
        """What the sandbox did to a hook, whatever its status. It completes "a sandbox, which …"."""
        if not self.level:
            return ""
        if addresses := self.refused_connections:
            return f"refused its connections to {addresses}"
        if errors and (desktop := desktop_sockets(self.report)):
            return f"hides {desktop[0]}"
        return self._cause(errors)

    def _cause(self, output: str) -> str:
        if "masked-rename" in self.report:
            return "cannot rename a folder that holds a secret or denied file"
        if self.hides_history and _MISSING_OBJECT.search(output):
            return "keeps old versions of files from scripts, since git holds a secret (plain git has them)"
        if _OFFLINE.search(output):
            return "has no network"
        if _REFUSED_WRITE.search(output):
            where = "/tmp" if self.level == "read" else "the project and /tmp"
            return f"allows writes only in {where}, and masks secret files"
        if self._report is None and _REFUSED_UNCOUNTED.search(output):
            return "has no network and allows few writes"
        if names := [name for name in self._withheld if re.search(rf"\b{re.escape(name)}\b", output)]:
            return f"withholds ${names[0]}"
        if path := self._out_of_sight(output):
            return f"hides {path}"
        masked = self.masked_read()
        return f"showed it a placeholder for a secret file ({masked})" if masked else ""

    def _out_of_sight(self, output: str) -> str:
        """A path in the output that the machine has but the command could not see."""
        if not self.layout or not self.layout.emptied:
            return ""
        folders = "|".join(re.escape(str(folder)) for folder in self.layout.emptied)
        named = list(dict.fromkeys(re.findall(rf"(?:{folders})/[^\s'\"`:,;()]+", output)))
        for path in map(Path, named[-_MAX_PATHS_CHECKED:]):
            is_new = self.layout.refuses_home_writes and not os.path.lexists(path)
            known = path.parent if is_new else path
            exists = os.path.isdir(known) if is_new else os.path.isfile(known)
            if exists and known not in self.layout.emptied and not shows(self.layout, known.resolve()):
                return str(known)
        return ""
