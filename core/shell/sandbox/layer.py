"""One folder of a project with a draft's changes laid over it."""

import contextlib
import os
import stat
from pathlib import Path
from typing import NamedTuple


class Layer(NamedTuple):
    """Absolute paths with links resolved. `upper` and `work` share a file system."""

    lower: Path  # the real folder, and where commands see the result
    upper: Path  # the changes, in overlayfs's upper form (`userxattr`)
    work: Path  # belongs to the mount, which creates it

    def source(self, path: Path) -> Path | None:
        """The file, link or folder that the mount shows at `path`, following no link in the draft."""
        above, merged = self.upper, True
        for name in path.relative_to(self.lower).parts:
            if os.path.islink(above) or os.path.isfile(above):
                return None
            above /= name
            if not os.path.lexists(above):
                return path if merged and os.path.lexists(path) else None
            if stat.S_ISCHR(above.lstat().st_mode):
                return None
            with contextlib.suppress(OSError):
                merged &= os.getxattr(above, "user.overlay.opaque", follow_symlinks=False) != b"y"
        return above if above != self.upper else path
