import os
import shutil

import pytest


def needs(*programs):
    """Skip a test where a program is missing, except in CI, which installs them all."""
    missing = [name for name in programs if not shutil.which(name)]
    return pytest.mark.skipif(bool(missing) and not os.environ.get("CI"), reason=f"needs {missing}")
