"""The model's shell: a working directory that lasts, and the commands running in it."""

import asyncio
import os
import re
from collections.abc import Callable
from pathlib import Path

from etabli.core.base import EtabliError
from etabli.core.shell.running.output import Output, OutputLog
from etabli.core.shell.running.process import Processes
from etabli.core.shell.sandbox import Confinement

MAX_BACKGROUND_JOBS = 32
_REPORT_BYTES = 8192
_NO_PROMPTS = {
    **dict.fromkeys(("PAGER", "GIT_PAGER", "MANPAGER"), "cat"),
    **dict.fromkeys(("EDITOR", "VISUAL", "GIT_SEQUENCE_EDITOR"), "false"),
    "GIT_EDITOR": "true",  # keeps a prepared message, as in `git rebase --continue`; an empty one aborts
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "DEBIAN_FRONTEND": "noninteractive",
    "TERM": "dumb",
    "PYTHONUNBUFFERED": "1",  # or output would be lost with an interrupted script
}
# The command comes through stdin, which has no size limit and keeps it out of `pkill -f`'s sight. Both of its
# outputs go to one pipe, in order. The other, kept as descriptor 19, reports the pipelines' statuses, the
# shell's last folder and, in a sandbox, the processes there.
# It is one line, so that bash's messages give the command's own line numbers.
_SCRIPT = (
    "IFS= read -rd '' __etabli; exec </dev/null 19>&2 2>&1; __etabli_pipes=; "
    r"""trap '{ builtin printf "\0%s\0" "$__etabli_pipes"; builtin pwd -P; builtin printf "\0"; set +f; """
    """[[ $PPID != 1 ]] || builtin printf "%s " /proc/[0-9]*; } 2>/dev/null >&19' EXIT; """
)
# Before each command, notes the statuses of the pipeline before it. Its last argument keeps `$_` as it was.
_NOTE_PIPELINES = (
    '__etabli_note() { [[ $1 != *" "* || $1 == "${__etabli_seen-}" || ${#__etabli_pipes} -gt 1000 ]] || '
    """__etabli_pipes+="$1:${__etabli_last-}"$'\\1'; __etabli_seen=$1 __etabli_last=${2:0:80}; }; """
    """trap '{ __etabli_note "${PIPESTATUS[*]}" "$BASH_COMMAND" "$_"; } 2>/dev/null' DEBUG; """
)
_RUN = 'eval "$__etabli"'
_HEREDOC = re.compile(r"""(?<!<)<<-?\s*['"\\]?([\w.-]+)""")


class ShellJob:
    """One command, from its start until all that it started has ended."""

    def __init__(
        self,
        processes: Processes,
        command: str,
        confinement: Confinement | None,
        on_output: Callable[[bytes], None] | None,
        log: OutputLog | None,
    ) -> None:
        if "\0" in command:
            raise EtabliError("A command cannot hold a NUL character.")
        self.command = command
        self.confinement = confinement
        self.id = ""  # only a background job has one
        self.output = Output(redraws=True, log=log)  # what the model has not been given yet
        self.latest = Output(head_bytes=0, redraws=True)  # for the user to look at
        self.status: int | None = None  # the exit status, if it ended by itself
        self.pipelines: list[tuple[str, tuple[int, ...]]] = []  # each one's last command, and all statuses
        self.left_running = False  # whether processes outlived its shell, and were killed
        self.shown_refusals = ""  # the `refused_connections` that the user knows of
        self.stopped = False
        self._report = b""
        self._processes = processes
        self._on_output = on_output
        self.last_cwd: Path | None = None

    async def start(self, cwd: Path, env: dict[str, str]) -> None:
        command, confinement = self.command, self.confinement
        env = env | _NO_PROMPTS | {"PWD": str(cwd)}
        has_pipes = "|" in command.replace("||", "")
        self._process = await self._processes.start(
            _SCRIPT + (_NOTE_PIPELINES if has_pipes else "") + _RUN,
            cwd=Path("/") if confinement and confinement.sets_cwd else cwd,
            env=confinement.environment(env) if confinement else env,
            # `eval` would forget the last pipeline's statuses, unless a command follows it.
            stdin=os.fsencode(f"{command}\n\nexit" if has_pipes and _is_complete(command) else command),
            stdout=self._add,
            stderr=self._add_to_report,
            wrapper=confinement.wrapper if confinement else (),
        )
        self.ended = asyncio.create_task(self._follow())

    @property
    def state(self) -> str:
        if not self.ended.done():
            return "running"
        if self.status is None:
            return "stopped"
        return f"killed by signal {-self.status}" if self.status < 0 else f"exit code {self.status}"

    @property
    def refused_connections(self) -> str:
        return self.confinement.refused_connections if self.confinement else ""

    async def wait(self, timeout: float | None = None) -> bool:
        """Whether it has ended within `timeout` seconds."""
        await asyncio.wait([self.ended], timeout=timeout)
        return self.ended.done()

    async def stop(self) -> None:
        if not self.ended.done():
            self.stopped = True
            try:
                await self._process.stop()
            finally:
                self._process.kill()
            await self.wait(1)  # a process stuck in the kernel must not hold up the turn

    def _add(self, data: bytes) -> None:
        self.output.add(data)
        self.latest.add(data)
        if data and self._on_output:
            self._on_output(data)

    def _add_to_report(self, data: bytes) -> None:
        self._report = (self._report + data)[-_REPORT_BYTES:]

    async def _follow(self) -> None:
        try:
            status = await self._process.wait()
            self.status = None if self.stopped else status
        finally:
            # A sandbox or a supervisor that ends in good order takes its processes with it.
            is_contained = self.confinement and self.confinement.sets_cwd and 0 <= (self.status or 0) < 128
            self._processes.finish(self._process, kill=self.status is None or not is_contained)
            complaint, pipelines, folder, processes = (*self._report.split(b"\0"), b"", b"", b"")[:4]
            self._add(complaint)  # from before the command began
            self.last_cwd = Path(os.fsdecode(folder[:-1])) if folder else None
            for statuses, text in re.findall(r"([\d ]+):(.*?)\x01", pipelines.decode(errors="replace"), re.S):
                self.pipelines.append((text, tuple(map(int, statuses.split()))))
            if not (confinement := self.confinement) or not confinement.sets_cwd:
                self.left_running = self._process.left_running
            else:  # in a sandbox, bubblewrap's init and the shell are always there
                self.left_running = len(processes.split()) > 2 or "left-running" in confinement.report
            if confinement:
                confinement.release()


def _is_complete(command: str) -> bool:
    """Whether a line added after it would stand by itself."""
    lines = {line.strip() for line in command.split("\n")}
    return not command.rstrip().endswith(("|", "&&", "|&", "\\")) and lines.issuperset(
        _HEREDOC.findall(command)
    )


class Shell:
    def __init__(self, root: Path, on_end: Callable[[str], None] | None = None) -> None:
        self.root = self.cwd = root
        self._on_end = on_end  # gets a sentence for each background command that ends by itself
        self.jobs: dict[str, ShellJob] = {}  # those started in the background
        self._processes = Processes()

    async def start(
        self,
        command: str,
        cwd: Path,
        env: dict[str, str],
        confinement: Confinement | None = None,
        on_output: Callable[[bytes], None] | None = None,
        *,
        background: bool = False,
        log: OutputLog | None = None,
    ) -> ShellJob:
        try:
            if background and sum(not job.ended.done() for job in self.jobs.values()) >= MAX_BACKGROUND_JOBS:
                raise EtabliError(f"{MAX_BACKGROUND_JOBS} background commands are running: stop one first.")
            job = ShellJob(self._processes, command, confinement, on_output, log)
            await job.start(cwd, env)
        except EtabliError, asyncio.CancelledError:
            if confinement:
                confinement.release()
            raise
        if background:
            job.id = f"job{len(self.jobs) + 1}"
            self.jobs[job.id] = job
            job.ended.add_done_callback(lambda _: self._announce_end(job))
        return job

    def job(self, name: str) -> ShellJob:
        if name not in self.jobs:
            raise EtabliError(
                f"There is no background command {name!r}. Known: {', '.join(self.jobs) or 'none'}."
            )
        return self.jobs[name]

    async def close(self) -> None:
        await asyncio.gather(*(job.stop() for job in self.jobs.values()))
        for log in filter(None, (job.output.log for job in self.jobs.values())):
            log.close()
        await self._processes.close()

    def _announce_end(self, job: ShellJob) -> None:
        if self._on_end and job.status is not None:
            refused = job.shown_refusals = job.refused_connections
            text = f"The background command {job.id} has ended: {job.state}."
            self._on_end(f"{text} The sandbox refused its connections to {refused}." if refused else text)
