"""The log that a bug leaves behind, fit to attach to a report."""

import os
import platform
import re
import time
import traceback
from importlib.metadata import version

from etabli.core.disk import data_folder, replace_file

_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL", re.IGNORECASE)
_SECRET_SHAPE = re.compile(r"sk-[\w-]{8,}|(?<=Bearer )[^\s'\"]+|(?<=://)[^/\s@]+(?=@)")


def report(error: BaseException) -> str:
    """Log the traceback, without local variables or keys, and return what to tell the user."""
    versions = f"etabli {version('etabli')}, Python {platform.python_version()}, {platform.platform()}"
    log = _without_secrets(f"{versions}\n\n{''.join(traceback.format_exception(error))}")
    try:
        path = data_folder("crashes") / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}.log"
        replace_file(path, log.encode(errors="backslashreplace"))
    except OSError as failure:
        return f"{log}\netabli hit a bug, and could not save this log: {failure}"
    return f"etabli hit a bug ({type(error).__name__}). The details are in {path}"


def _without_secrets(text: str) -> str:
    for name, value in os.environ.items():
        if _SECRET_NAME.search(name) and len(value) >= 8:
            text = text.replace(value, "[removed]")
    return _SECRET_SHAPE.sub("[removed]", text)
