"""Where etabli keeps its files, and how any file is replaced without ever being half written."""

import os
from pathlib import Path
lazy import hashlib

import platformdirs

lazy from etabli.core.renames import follow_rename


def config_folder() -> Path:
    return platformdirs.user_config_path("etabli")


def data_folder(*parts: str) -> Path:
    """A folder for stored data, created if need be, that only its owner can enter."""
    folder = platformdirs.user_data_path("etabli")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for part in parts:
        folder /= part
        folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def project_folder(root: Path, *parts: str) -> Path:
    """Like `data_folder`, for what belongs to one project. It follows the project's folder when renamed."""
    follow_rename(root, _named_by_path)
    return data_folder("projects", _named_by_path(root).name, *parts)


def _named_by_path(root: Path) -> Path:
    return data_folder("projects") / hashlib.sha256(os.fsencode(root)).hexdigest()[:16]


def replace_file(path: Path, data: bytes, mode: int | None = 0o600) -> None:
    """Give `path` this content, whole or not at all. A `mode` of None leaves it to the umask."""
    temporary = path.with_name(f".etabli-{os.urandom(6).hex()}.tmp")
    descriptor = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666 if mode is None else 0o600)
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            if mode is not None:
                os.fchmod(descriptor, mode)
            os.fsync(descriptor)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
