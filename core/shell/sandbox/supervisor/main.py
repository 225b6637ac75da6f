"""Runs `NAME=VALUE ... -- COMMAND ...`; `mount.py` writes the options, `confinement.py` reads the report."""

import _signal  # type: ignore[import-not-found]
import _socket
import os
import select
import sys
import time

from . import kernel, renames, sharing
from .overlays import View

FAILED = 125
# The user's saves reach a running command at the next refresh. A server that runs on is refreshed less often.
_REFRESH_SECONDS = 0.04
_LATER_REFRESH_SECONDS = 0.25
_LATER_SECONDS = 30
_MAX_REPORTED = 200
# These are meant for the command, which is in the same process group.
_BLOCKED = (_signal.SIGINT, _signal.SIGQUIT, _signal.SIGTERM, _signal.SIGHUP, _signal.SIGTSTP)


class SupervisorArguments:
    def __init__(self, words: list[str]) -> None:
        end = words.index("--")
        self._pairs = [word.split("=", 1) for word in words[:end]]
        self.command = words[end + 1 :]

    def all(self, name: str) -> list[str]:
        return [value for key, value in self._pairs if key == name]

    def one(self, name: str) -> str:
        return "".join(self.all(name))

    def layers(self, kind: str) -> list[tuple[str, str, str]]:
        values = self.all(kind)
        return list(zip(values[::3], values[1::3], values[2::3], strict=True))


class Report:
    """Lines for etabli, written as they become known, so that a kill loses none."""

    def __init__(self, path: str) -> None:
        self._file = os.open(path or os.devnull, os.O_WRONLY | os.O_APPEND)
        self._written: set[str] = set()

    def add(self, line: str) -> None:
        if line not in self._written and len(self._written) < _MAX_REPORTED:
            self._written.add(line)
            os.write(self._file, f"{line}\n".encode())


class Supervisor:
    def __init__(self, options: SupervisorArguments) -> None:
        self._options = options
        self._report = Report(options.one("report"))
        self._owner = kernel.open_process(int(options.one("owner")))
        self._offline = bool(options.one("offline"))
        self._may_have_failed = False  # whether to look at the network's counters
        lock = sharing.lock(options.one("state"))
        self._member = sharing.Member(options.one("state"), options.one("bubblewrap"))
        self._view = View(self._member.folder)
        self._mount()
        os.close(lock)
        if self._offline:
            kernel.leave_network()

    def _mount(self) -> None:
        options, view = self._options, self._view
        layers = options.layers("layer")
        throwaway = options.one("throwaway")
        for lower, upper, work in layers:
            # A folder cannot be a lower layer beside one that holds it, so then the mounts are stacked.
            if not throwaway or upper.startswith(f"{lower}/"):
                view.share(lower, upper, work)
        for layer in options.layers("cache"):
            try:
                view.share(*layer)
            except OSError:
                view.bind(layer[0], layer[0], read_only=True)
        view.separate()
        for lower, upper, _ in layers if throwaway else ():
            os.makedirs(upper, exist_ok=True)
            view.discard_writes(lower, upper)
        for path in dict.fromkeys(options.all("discard")):
            try:
                view.discard_writes(path)
            except OSError:
                view.bind(path, path, read_only=True)
        for path in options.all("real"):
            view.bind(path, path)
        for path in options.all("scratch"):
            view.bind(path, "/tmp")
        view.assemble([lower for lower, _, _ in layers])

    def run(self) -> int:
        """Returns the command's wait status."""
        kernel.prctl(kernel.PR_SET_CHILD_SUBREAPER, 1)
        ours, theirs = _socket.socketpair()
        os.chdir(self._options.one("cwd"))
        if not (child := os.fork()):
            _become(self._options.command, theirs)
        theirs.close()
        os.chdir("/")
        try:
            return self._serve(child, kernel.receive_descriptors(ours))
        finally:
            self._end_descendants()
            self._count_failures()
            self._member.leave()

    def _serve(self, child: int, listeners: list[int]) -> int:
        server = self._member.server.fileno()
        poll = select.poll()
        for descriptor in (kernel.open_process(child), self._owner, server, *listeners):
            poll.register(descriptor, select.POLLIN)
        started = refreshed = time.monotonic()
        while True:
            interval = _REFRESH_SECONDS if refreshed - started < _LATER_SECONDS else _LATER_REFRESH_SECONDS
            ready = dict(poll.poll(interval * 1000))
            if self._owner in ready:
                return int(_signal.SIGKILL)
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == child:
                    return ended[1]
            try:
                if server in ready or time.monotonic() - refreshed >= interval:
                    refreshed = time.monotonic()
                    self._view.refresh()
                    if self._may_have_failed or not listeners:
                        self._count_failures()
                if server in ready:
                    self._member.answer()
                if listeners and ready.get(listeners[0], 0) & select.POLLIN:
                    self._handle(kernel.InterceptedCall(listeners[0]))
            except OSError:  # whoever was waiting has gone
                continue

    def _handle(self, call: kernel.InterceptedCall) -> None:
        error = 0
        try:
            if call.name.startswith("rename"):
                if error := renames.prepare(call, self._view.devices):
                    self._report.add("masked-rename")
            elif self._offline:
                address = call.memory(call.arguments[1], min(call.arguments[2] & 0xFFFF, 110))
                self._report.add(f"{call.name} {address.hex()}")
                self._may_have_failed = True
        except OSError, RecursionError:  # the kernel gives the caller the reason
            pass
        call.resume(error)

    def _count_failures(self) -> None:
        """Reports which of the network namespace's counters of failed connections have risen."""
        if not self._offline:
            return
        self._may_have_failed = False
        lines = [line.split() for line in kernel.read("/proc/self/net/snmp").decode().splitlines()]
        pairs = zip(lines[::2], lines[1::2], strict=True)
        counters = {name: value for names, values in pairs for name, value in zip(names, values, strict=True)}
        if os.path.exists("/proc/self/net/snmp6"):
            words = kernel.read("/proc/self/net/snmp6").decode().split()
            counters |= zip(words[::2], words[1::2], strict=True)
        for name in ("AttemptFails", "OutNoRoutes", "NoPorts", "Ip6OutNoRoutes"):
            if counters.get(name, "0") != "0":
                self._report.add(f"counter {name}")

    def _end_descendants(self) -> None:
        """As a subreaper, this process inherits each generation when the one before it dies."""
        try:
            while children := kernel.read(f"/proc/self/task/{os.getpid()}/children").split():
                for pid in map(int, children):
                    if not self._offline:  # in a sandbox it is only bubblewrap's init
                        self._report.add("left-running")
                    os.kill(pid, _signal.SIGKILL)
                    os.waitpid(pid, 0)
        except OSError:
            return


def _become(command: list[str], parent: _socket.socket) -> None:
    try:
        kernel.prctl(kernel.PR_SET_PDEATHSIG, _signal.SIGKILL)
        kernel.send_descriptors(parent, kernel.intercept_calls())
        for number in (_signal.SIGPIPE, _signal.SIGXFSZ, _signal.SIGINT):  # Python's start-up changed these
            _signal.signal(number, _signal.SIG_DFL)
        _signal.pthread_sigmask(_signal.SIG_UNBLOCK, _BLOCKED)
        # Not `os.environ`, to which Python may have added LC_CTYPE.
        entries = kernel.read("/proc/self/environ").split(b"\0")
        environment = dict(entry.partition(b"=")[::2] for entry in entries if entry.find(b"=") > 0)
        # The repository may lie above the mount, and git would not look beyond it.
        environment.setdefault(b"GIT_DISCOVERY_ACROSS_FILESYSTEM", b"1")
        if "/" in command[0]:
            os.execve(command[0], command, environment)
        os.execve("/usr/bin/env", ["env", "--", *command], environment)  # `os.execvpe` imports a module
    except OSError as error:
        print(f"etabli: {command[0]}: {error.strerror}", file=sys.stderr, flush=True)
    finally:
        os._exit(127)


def main() -> None:
    _signal.pthread_sigmask(_signal.SIG_BLOCK, _BLOCKED)
    try:
        status = os.waitstatus_to_exitcode(Supervisor(SupervisorArguments(sys.argv[1:])).run())
    except OSError as error:
        print(f"etabli could not set up the draft: {error}", file=sys.stderr, flush=True)
        status = FAILED
    os._exit(status if status >= 0 else 128 - status)
