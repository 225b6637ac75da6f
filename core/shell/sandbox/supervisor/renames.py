"""Lets a command rename one of the project's folders, which an unprivileged overlay refuses with EXDEV.

Only a folder that takes nothing from the lower layer can be renamed. So just before the kernel sees the call,
the folder's entries are moved into a new folder, which then takes its name.
"""

import errno
import os
import stat

from . import kernel

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


class _Folder:
    """An open descriptor, closed with the object."""

    def __init__(self, descriptor: int) -> None:
        self.fd = descriptor

    def __del__(self) -> None:
        os.close(self.fd)

    def child(self, name: str, flags: int = _FOLDER) -> _Folder:
        return _Folder(os.open(name, flags, dir_fd=self.fd))


def prepare(call: kernel.InterceptedCall, overlays: set[int]) -> int:
    """Returns the error to fail the call with, or 0. `overlays` are the devices to act on."""
    first, second, third, fourth = call.arguments[:4]
    here = kernel.AT_FDCWD
    old, new = (
        ((here, first), (here, second)) if call.name == "rename" else ((first, second), (third, fourth))
    )
    root = _Folder(os.open(f"/proc/{call.pid}/root", os.O_PATH))
    parent, name = _locate(root, call.path(*old))
    status = os.lstat(name, dir_fd=parent.fd)
    if not stat.S_ISDIR(status.st_mode) or status.st_dev not in overlays or name in (".", ".."):
        return 0
    new_parent, new_name = _locate(root, call.path(*new))
    mount = kernel.mount_id(parent.fd)
    if kernel.mount_id(new_parent.fd) != mount or _is_taken(new_parent, new_name):
        return 0  # the kernel has its own answer
    if _holds_a_mount(parent, name, mount):
        return errno.EBUSY  # a masked file must not get a new path, where no rule would hide it
    temporary = f".etabli-{os.urandom(6).hex()}.tmp"
    try:
        _move(parent, name, parent, temporary)
    finally:
        _move(parent, temporary, parent, name)
    return 0


def _locate(root: _Folder, path: str) -> tuple[_Folder, str]:
    folder, name = os.path.split(path.rstrip("/"))
    return _Folder(kernel.open_folder_in(root.fd, folder)), name


def _is_taken(parent: _Folder, name: str) -> bool:
    try:
        folder = parent.child(name)
    except OSError as error:
        return error.errno != errno.ENOENT
    return bool(os.listdir(folder.fd))


def _holds_a_mount(parent: _Folder, name: str, mount: bytes) -> bool:
    entry = parent.child(name, os.O_PATH | os.O_NOFOLLOW)
    if kernel.mount_id(entry.fd) != mount:
        return True
    if not stat.S_ISDIR(os.fstat(entry.fd).st_mode):
        return False
    folder = parent.child(name)
    return any(_holds_a_mount(folder, child, mount) for child in os.listdir(folder.fd))


def _move(parent: _Folder, name: str, new_parent: _Folder, new_name: str) -> None:
    """Merges into a folder that exists, so moving back also repairs a move that failed half way."""
    try:
        os.rename(name, new_name, src_dir_fd=parent.fd, dst_dir_fd=new_parent.fd)
        return
    except OSError as error:
        if error.errno not in (errno.EXDEV, errno.ENOTEMPTY):
            raise
    source = parent.child(name)
    status = os.fstat(source.fd)
    if not os.access(new_name, os.F_OK, dir_fd=new_parent.fd, follow_symlinks=False):
        os.mkdir(new_name, dir_fd=new_parent.fd)
    target = new_parent.child(new_name)
    for child in os.listdir(source.fd):
        _move(source, child, target, child)
    os.chown(target.fd, status.st_uid, status.st_gid)
    os.chmod(target.fd, stat.S_IMODE(status.st_mode))
    os.utime(target.fd, ns=(status.st_atime_ns, status.st_mtime_ns))
    os.rmdir(name, dir_fd=parent.fd)
