"""etabli as `pip install --user` leaves it."""

import subprocess
import sys
import sysconfig
from pathlib import Path


def installed_for_user():
    """A Python outside the virtual environment, which finds etabli only through the test's HOME."""
    python = sys._base_executable
    asked = [python, "-c", "import site; print(site.getusersitepackages())"]
    folder = Path(subprocess.check_output(asked, text=True).strip())
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "etabli.pth").write_text(f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})")
    return python
