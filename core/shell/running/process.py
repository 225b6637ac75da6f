"""Child processes that cannot prompt, hold no model credential, and leave nothing running."""

import asyncio
import contextlib
import os
import random
import re
import resource
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from etabli.core import priority
from etabli.core.base import EtabliError
from etabli.core.provider import chosen_provider
from etabli.core.settings import Settings
from etabli.core.shell.sandbox.systems import bash

_MODEL_CREDENTIALS = r"(ANTHROPIC|CLAUDE)_\w*(KEY|TOKEN|HEADERS|SECRET)(_\w+)?|AWS_BEARER_TOKEN_BEDROCK"
# A cloud's keys are the model's credential only while the model is reached through that cloud.
_CLOUD_CREDENTIALS = {
    "bedrock": ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"),
    "vertex": ("GOOGLE_APPLICATION_CREDENTIALS",),
    "foundry": ("AZURE_CLIENT_SECRET",),
}
_READ_SIZE = 1 << 20
_GRACE_SECONDS = 0.3  # between SIGTERM and SIGKILL, for git to remove its lock and a test run to report

# A process can leave its group and drop its environment, but it keeps its resource limits. Linux has not
# enforced the one on file locks since 2.4, so its value is free to mark all that a command starts.
_RLIMIT_LOCKS = 10
_MARKS_WORK = sys.platform == "linux"

# Sleeps on a pipe whose last line lists the running commands, and ends them if etabli dies first.
_WATCHDOG = r"""
while read -r line; do running=$line; done
for command in $running; do
  kill -KILL -- "-${command%:*}"
  for file in $(grep -l "^Max file locks  *${command#*:} " /proc/[0-9]*/limits); do
    kill -KILL "${file//[^0-9]}"
  done
done
"""

# Its own thread, which no scan delays. It must last: --die-with-parent follows the thread, not the process.
_LAUNCHER = ThreadPoolExecutor(1, "launcher")

Sink = Callable[[bytes], None]
Launched = tuple[subprocess.Popen[bytes], int, int]  # with the pipes from its two outputs


def environment(settings: Settings) -> dict[str, str]:
    """The user's environment without the model's credentials."""
    withheld = _CLOUD_CREDENTIALS.get(chosen_provider(settings), ())
    is_credential = re.compile("|".join((_MODEL_CREDENTIALS, *withheld))).fullmatch
    variables = os.environ | settings.variables()
    return {name: value for name, value in variables.items() if not is_credential(name)}


class Process:
    """A running script and everything that it starts."""

    def __init__(
        self, mark: int, popen: subprocess.Popen[bytes], stdin: bytes, pipes: dict[int, Sink]
    ) -> None:
        self.mark = mark
        self.pid = popen.pid
        self.left_running = False  # whether `Processes.finish` had to kill something
        self._loop = asyncio.get_running_loop()
        self._pipes = pipes
        self._exited: asyncio.Future[int] = self._loop.create_future()
        for descriptor in pipes:
            os.set_blocking(descriptor, False)
            self._loop.add_reader(descriptor, self._read, descriptor)
        threading.Thread(target=self._feed_and_wait, args=(popen, stdin), daemon=True).start()

    async def wait(self, timeout: float | None = None) -> int | None:
        """The script's exit status, negative for a signal; None if it still runs after `timeout` seconds."""
        await asyncio.wait([self._exited], timeout=timeout)
        return self._exited.result() if self._exited.done() else None

    def meanwhile(self, work: Coroutine[None, None, None]) -> None:
        """Do this until the script ends."""
        task = asyncio.create_task(work)
        self._exited.add_done_callback(lambda _: task.cancel())

    async def stop(self) -> None:
        """Ask the script to end, and give it a moment."""
        if not self._exited.done():
            self._signal_group(signal.SIGTERM)
            await self.wait(_GRACE_SECONDS)

    def kill(self) -> bool:
        """Returns whether there was anything left to kill."""
        in_group = self._signal_group(signal.SIGKILL)
        killed = {self.pid}
        while _MARKS_WORK and (found := self._marked() - killed):  # again, in case one forked meanwhile
            for pid in found:
                with contextlib.suppress(OSError):
                    os.kill(pid, signal.SIGKILL)
            killed |= found
        return in_group or len(killed) > 1

    def close_pipes(self) -> None:
        """Take what was already written. A child may hold a pipe open for ever, so its end is not awaited."""
        for descriptor in list(self._pipes):
            self._read(descriptor)
            self._close(descriptor)

    def _signal_group(self, number: int) -> bool:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, number)
            return True
        return False

    def _marked(self) -> set[int]:
        marked = set()
        for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
            with contextlib.suppress(OSError):
                if resource.prlimit(pid, _RLIMIT_LOCKS)[0] == self.mark:
                    marked.add(pid)
        return marked

    def _feed_and_wait(self, popen: subprocess.Popen[bytes], stdin: bytes) -> None:
        popen.communicate(stdin)  # closes stdin, and tolerates a script that never reads it
        with contextlib.suppress(RuntimeError):  # the loop is gone
            self._loop.call_soon_threadsafe(self._exited.set_result, popen.returncode)

    def _read(self, descriptor: int) -> None:
        with contextlib.suppress(BlockingIOError):
            if data := os.read(descriptor, _READ_SIZE):
                self._pipes[descriptor](data)
            else:
                self._close(descriptor)

    def _close(self, descriptor: int) -> None:
        if self._pipes.pop(descriptor, None):
            self._loop.remove_reader(descriptor)
            os.close(descriptor)


class Processes:
    """Starts scripts, and answers for their end even if etabli is killed."""

    def __init__(self) -> None:
        self._running: set[Process] = set()
        self._watchdog: subprocess.Popen[bytes] | None = None
        self._watched: dict[int, str] = {}  # process groups, by their marks
        self._telling = threading.Lock()
        self._bash = ""

    async def start(
        self,
        script: str,
        *,
        cwd: Path,
        env: dict[str, str],
        stdin: bytes,
        stdout: Sink,
        stderr: Sink,
        arguments: Sequence[str] = (),
        wrapper: Sequence[str] = (),
    ) -> Process:
        """Run `script` with bash, in a session of its own and so without a terminal."""
        self._bash = self._bash or bash()
        mark = random.SystemRandom().randrange(10**14, 10**15)
        marking = f"ulimit -Sx {mark} 2>/dev/null; " if _MARKS_WORK else ""
        if wrapper and marking:
            # A sandbox leaves the group while it is still being set up, so it must be marked by then.
            # `-p` keeps this unconfined shell from running $BASH_ENV.
            wrapper = [self._bash, "--norc", "-p", "-c", f'{marking}exec "$@"', "bash", *wrapper]
        gives_way = priority.is_crowded()
        script = marking + (priority.LOWER_OWN_SESSION if gives_way else "") + script
        words = [*wrapper, self._bash, "--norc", "-c", script, "bash", *arguments]
        # On a busy machine a child takes many frames to reach its program, and Popen waits for that.
        launching = asyncio.wrap_future(_LAUNCHER.submit(self._launch, words, cwd, env, mark, gives_way))
        try:
            await asyncio.shield(launching)
        except asyncio.CancelledError:
            await asyncio.shield(self._abandon(mark, launching))
            raise
        popen, out, err = launching.result()
        process = Process(mark, popen, stdin, {out: stdout, err: stderr})
        self._running.add(process)
        if gives_way:
            process.meanwhile(priority.keep_lowering(popen.pid))
        return process

    def _launch(
        self, words: list[str], cwd: Path, env: dict[str, str], mark: int, gives_way: bool
    ) -> Launched:
        (out, out_end), (err, err_end) = os.pipe(), os.pipe()
        try:
            self._tell_watchdog(mark, "unknown")
            popen = subprocess.Popen(
                words,
                cwd=cwd,
                env=env,
                stdin=subprocess.PIPE,
                stdout=out_end,
                stderr=err_end,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            os.close(out)
            os.close(err)
            self._watched.pop(mark, None)
            raise EtabliError(f"The shell could not be started: {error}") from error
        finally:
            os.close(out_end)
            os.close(err_end)
        if gives_way:
            priority.lower(popen.pid)
        # Before it gets its input, so that etabli cannot be killed with a command running unwatched.
        self._tell_watchdog(mark, str(popen.pid))
        return popen, out, err

    async def _abandon(self, mark: int, launching: asyncio.Future[Launched]) -> None:
        with contextlib.suppress(EtabliError):
            popen, *pipes = await launching
            process = Process(mark, popen, b"", dict.fromkeys(pipes, lambda _: None))
            self._running.add(process)
            self.finish(process)

    def finish(self, process: Process, *, kill: bool = True) -> None:
        """Collect a script's last output and, unless told otherwise, end whatever is left of it."""
        if process in self._running:
            self._running.remove(process)
            process.left_running = kill and process.kill()
            process.close_pipes()
            self._tell_watchdog(process.mark, None)

    async def close(self) -> None:
        for process in list(self._running):
            self.finish(process)
        if watchdog := self._watchdog:
            self._watchdog = None
            await asyncio.to_thread(watchdog.communicate)

    def _tell_watchdog(self, mark: int, group: str | None) -> None:
        """A `group` of None says that the command has ended."""
        with self._telling:
            if group:
                self._watched[mark] = group
            else:
                del self._watched[mark]
            if not self._watchdog or self._watchdog.poll() is not None:
                self._watchdog = subprocess.Popen(
                    [self._bash, "--norc", "-c", _WATCHDOG, "etabli-watchdog"],
                    bufsize=0,
                    cwd="/",
                    env={"PATH": os.environ.get("PATH", os.defpath)},
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,
                )
            assert self._watchdog.stdin
            line = " ".join(f"{group}:{mark}" for mark, group in self._watched.copy().items())
            self._watchdog.stdin.write(f"{line}\n".encode())
