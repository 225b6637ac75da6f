"""The Linux system calls that `os` lacks."""

import _socket
import ctypes
import errno
import fcntl
import os
import struct

MS_REMOUNT = 0x20
MS_BIND = 0x1000
MS_REC = 0x4000
MS_SLAVE = 0x80000
PR_SET_PDEATHSIG = 1
PR_SET_CHILD_SUBREAPER = 36
AT_FDCWD = -100

_libc = ctypes.CDLL(None, use_errno=True)
_PIDFD_OPEN, _OPENAT2, _MOUNT_SETATTR = 434, 437, 442  # the same on every architecture
_AT_RECURSIVE = 0x8000
_RESOLVE_IN_ROOT = 0x10
_SIOCSIFFLAGS = 0x8914
# By machine: its audit architecture, the number of seccomp(2), and the calls to intercept.
_MACHINES = {
    "x86_64": (0xC000003E, 317, {82: "rename", 264: "renameat", 316: "renameat", 42: "connect", 49: "bind"}),
    "aarch64": (0xC00000B7, 277, {38: "renameat", 276: "renameat", 203: "connect", 200: "bind"}),
}
_ARCHITECTURE, _SECCOMP, _INTERCEPTED = _MACHINES.get(os.uname().machine, (0, 0, {}))
_NOTIFICATION = struct.Struct("QIIiIQ6Q")
_NOTIF_RECV, _NOTIF_SEND = 0xC0502100, 0xC0182101


def _checked(result: int, subject: str = "") -> int:
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, os.strerror(number), subject)
    return result


def _syscall(number: int, *arguments: int | bytes) -> int:
    words = (ctypes.c_long(word) if isinstance(word, int) else word for word in (number, *arguments))
    return _checked(_libc.syscall(*words))


def path_of(descriptor: int) -> str:
    """A path that needs no quoting in mount options, and that later mounts cannot cover."""
    return f"/proc/self/fd/{descriptor}"


def mount(source: str, target: str, flags: int = 0, kind: str = "", options: str = "") -> None:
    words = [os.fsencode(word) or None for word in (source, target, kind, options)]
    _checked(_libc.mount(*words[:3], ctypes.c_ulong(flags), words[3]), target)


def make_read_only(target: str) -> None:
    attributes = struct.pack("4Q", 1, 0, 0, 0)
    _syscall(_MOUNT_SETATTR, AT_FDCWD, os.fsencode(target), _AT_RECURSIVE, attributes, len(attributes))


def prctl(option: int, value: int) -> None:
    _checked(_libc.prctl(option, ctypes.c_ulong(value), 0, 0, 0))


def open_process(pid: int) -> int:
    """Readable once it has ended. `os.pidfd_open` is missing from Pythons built against old headers."""
    return _syscall(_PIDFD_OPEN, pid, 0)


def open_folder_in(root: int, path: str) -> int:
    """Resolves `path`, and the links on it, as a process whose root is `root` would."""
    how = struct.pack("3Q", os.O_PATH | os.O_DIRECTORY | os.O_CLOEXEC, 0, _RESOLVE_IN_ROOT)
    return _syscall(_OPENAT2, root, os.fsencode(path), how, len(how))


def read(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.readall()


def mount_id(descriptor: int) -> bytes:
    return read(f"/proc/self/fdinfo/{descriptor}").partition(b"mnt_id:")[2].split()[0]


def leave_network() -> None:
    """Enter a network namespace that has only a loopback interface."""
    os.unshare(os.CLONE_NEWNET)
    control = _socket.socket(_socket.AF_INET, _socket.SOCK_DGRAM)
    fcntl.ioctl(control.fileno(), _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", 1))
    control.close()


def send_descriptors(connection: _socket.socket, descriptors: list[int]) -> None:
    packed = struct.pack(f"{len(descriptors)}i", *descriptors)
    connection.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, packed)])


def receive_descriptors(connection: _socket.socket) -> list[int]:
    _, attached, _, _ = connection.recvmsg(1, 256, _socket.MSG_CMSG_CLOEXEC)
    return [number for _, _, packed in attached for (number,) in struct.iter_unpack("i", packed)]


def intercept_calls() -> list[int]:
    """Makes renames, binds and connects wait for a listener, here and in all descendants.

    Returns the listener, or nothing where there can be none, as below another listener.
    """
    load, equals, give = 0x20, 0x15, 0x06
    count = len(_INTERCEPTED)
    program = [(load, 0, 0, 4), (equals, 0, count + 1, _ARCHITECTURE), (load, 0, 0, 0)]
    program += ((equals, count - index, 0, number) for index, number in enumerate(_INTERCEPTED))
    program += ((give, 0, 0, 0x7FFF0000), (give, 0, 0, 0x7FC00000))  # allow; notify
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in program))
    header = struct.pack("HP", len(program), ctypes.addressof(code))
    # NEW_LISTENER and SPEC_ALLOW; from Linux 5.19, WAIT_KILLABLE_RECV spares the caller an EINTR.
    for flags in (8 | 4 | 32, 8 | 4) if _INTERCEPTED else ():
        try:
            return [_syscall(_SECCOMP, 1, flags, header)]
        except OSError:
            continue
    return []


class InterceptedCall:
    """A system call that waits until `resume`."""

    def __init__(self, listener: int) -> None:
        self._listener = listener
        received = bytearray(_NOTIFICATION.size)
        fcntl.ioctl(listener, _NOTIF_RECV, received)
        self._id, self.pid, _, number, _, _, *arguments = _NOTIFICATION.unpack(received)
        self.name = _INTERCEPTED[number]
        self.arguments: list[int] = arguments

    def memory(self, address: int, length: int) -> bytes:
        if address >> 63:
            raise OSError(errno.EFAULT, os.strerror(errno.EFAULT))
        with open(f"/proc/{self.pid}/mem", "rb", buffering=0) as file:
            return os.pread(file.fileno(), length, address)

    def path(self, folder: int, address: int) -> str:
        """A path argument, made absolute as the caller sees it."""
        path = os.fsdecode(self.memory(address, 4096).partition(b"\0")[0])
        folder = ctypes.c_int(folder).value
        base = "cwd" if folder == AT_FDCWD else f"fd/{folder}"
        return path if path.startswith("/") else f"{os.readlink(f'/proc/{self.pid}/{base}')}/{path}"

    def resume(self, error: int = 0) -> None:
        """Let the kernel carry the call out, or fail it with `error`."""
        fcntl.ioctl(self._listener, _NOTIF_SEND, struct.pack("QqiI", self._id, 0, -error, 0 if error else 1))
