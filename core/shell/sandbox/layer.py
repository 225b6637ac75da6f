"""One folder of a project with a draft's changes laid over it."""

from pathlib import Path
from typing import NamedTuple


class Layer(NamedTuple):
    """Absolute paths with links resolved. `upper` and `work` share a file system."""

    lower: Path  # the real folder, and where commands see the result
    upper: Path  # the changes, in overlayfs's upper form (`userxattr`)
    work: Path  # belongs to the mount, which creates it
