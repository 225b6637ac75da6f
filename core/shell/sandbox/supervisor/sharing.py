"""How the commands of one draft, in any process, come to share one mount namespace.

Each supervisor listens on `runs/ID/socket` in the draft's state folder and hands the namespace to whoever
connects. Only supervisors hold it, so the kernel unmounts everything when the last one ends, however it ends.
"""

import _socket
import fcntl
import os

from . import kernel


def lock(state: str) -> int:
    """Held while mounting. Close the descriptor to release it."""
    os.makedirs(f"{state}/runs", mode=0o700, exist_ok=True)
    descriptor = os.open(state, os.O_RDONLY)
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    return descriptor


def runs(state: str) -> list[str]:
    try:
        return [f"{state}/runs/{name}" for name in os.listdir(f"{state}/runs")]
    except FileNotFoundError:
        return []


def connect(run: str) -> _socket.socket | None:
    """None if that supervisor has ended."""
    connection = _socket.socket(_socket.AF_UNIX)
    try:
        folder = os.open(run, os.O_PATH)
        try:
            connection.connect(f"{kernel.path_of(folder)}/socket")  # a socket's path has at most 107 bytes
        finally:
            os.close(folder)
    except FileNotFoundError, ConnectionError:
        connection.close()
        return None
    return connection


def ask(run: str) -> list[int]:
    """Has a supervisor refresh its mounts. Returns the user namespace, the mount namespace and its root."""
    if not (connection := connect(run)):
        return []
    try:
        return kernel.receive_descriptors(connection)
    except ConnectionError:
        return []
    finally:
        connection.close()


def remove_tree(top: str) -> None:
    """Also removes what a command made unreadable, since a supervisor has CAP_DAC_OVERRIDE."""
    for folder, folders, files in os.walk(top, topdown=False):
        for path in (f"{folder}/{name}" for name in folders + files):
            try:
                os.unlink(path)
            except IsADirectoryError:
                os.rmdir(path)
    if os.path.lexists(top):
        os.rmdir(top)


class Member:
    """This process's share in the namespace, which it enters or creates. The caller holds the lock."""

    def __init__(self, state: str, bubblewrap: str) -> None:
        ended = []
        self._namespace: list[int] = []
        for run in runs(state):
            if connection := connect(run):
                connection.close()
                self._namespace = self._namespace or ask(run)
            else:
                ended.append(run)
        if self._namespace:
            _enter(*self._namespace[:2])
        else:
            _create(bubblewrap)
            paths = ("/proc/self/ns/user", "/proc/self/ns/mnt", "/")
            self._namespace = [os.open(path, os.O_RDONLY) for path in paths]
        for run in ended:
            _discard(run)
        self.folder = f"{state}/runs/{os.urandom(6).hex()}"
        os.mkdir(self.folder)
        os.chdir(self.folder)
        self.server = _socket.socket(_socket.AF_UNIX)
        self.server.bind("socket")
        self.server.listen(64)

    def answer(self) -> None:
        descriptor, _ = self.server._accept()  # type: ignore[attr-defined]
        connection = _socket.socket(fileno=descriptor)
        try:
            kernel.send_descriptors(connection, self._namespace)
        finally:
            connection.close()

    def leave(self) -> None:
        self.server.close()
        os.setns(self._namespace[1], os.CLONE_NEWNS)  # where its throwaway overlays are not in the way
        _discard(self.folder)


def _discard(run: str) -> None:
    try:
        remove_tree(run)
    except OSError:  # another supervisor is removing it too, or the next one will
        return


def _enter(user: int, mounts: int) -> None:
    if not os.path.samestat(os.fstat(user), os.stat("/proc/self/ns/user")):
        os.setns(user, os.CLONE_NEWUSER)
    os.setns(mounts, os.CLONE_NEWNS)


def _create(bubblewrap: str) -> None:
    try:
        os.unshare(os.CLONE_NEWNS)  # root needs no user namespace, and so can change any owner's files
    except PermissionError:
        _enter_new_user_namespace(bubblewrap)
        os.unshare(os.CLONE_NEWNS)
    kernel.mount("", "/", kernel.MS_REC | kernel.MS_SLAVE)


def _enter_new_user_namespace(bubblewrap: str) -> None:
    """bubblewrap creates it, because Ubuntu grants that right program by program."""
    (its_input, hold), (answer, its_output) = os.pipe(), os.pipe()
    command = [bubblewrap, "--unshare-user", "--dev-bind", "/", "/", "/bin/sh", "-c", "echo $$; read line"]
    actions = [(os.POSIX_SPAWN_DUP2, its_input, 0), (os.POSIX_SPAWN_DUP2, its_output, 1)]
    child = os.posix_spawn(bubblewrap, command, {}, file_actions=actions)
    os.close(its_input)
    os.close(its_output)
    try:
        if not (pid := os.read(answer, 32).strip()):
            raise OSError("bubblewrap could not create a user namespace")
        namespace = os.open(f"/proc/{int(pid)}/ns/user", os.O_RDONLY)
    finally:
        os.close(hold)
        os.close(answer)
        os.waitpid(child, 0)
    os.setns(namespace, os.CLONE_NEWUSER)
