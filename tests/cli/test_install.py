"""The built wheel holds everything that the program needs, and nothing else."""

import subprocess
import zipfile
from pathlib import Path

from etabli.core.base import VERSION
from tests.support.git import git

CHECKOUT = Path(__file__).parents[2]


def test_the_wheel_holds_every_file_of_both_packages(tmp_path):
    subprocess.run(
        ["hatchling", "build", "--target", "wheel", "--directory", tmp_path], cwd=CHECKOUT, check=True
    )
    [wheel] = tmp_path.glob(f"etabli-{VERSION}-*.whl")
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    listed = git(
        CHECKOUT, "ls-files", "--cached", "--others", "--exclude-standard", "core", "tui"
    ).splitlines()
    assert packed == {f"etabli/{name}" for name in listed if (CHECKOUT / name).exists()} | {
        "etabli/__init__.py"
    }
