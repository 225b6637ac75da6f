"""Accepting gives what running directly gives, discarding gives the user's tree, and a kill loses neither."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support.policy import needs_sandbox

SEEDS = int(os.environ.get("ETABLI_TEST_SERIES", 12))
CHECKOUT = Path(__file__).parents[2]


@needs_sandbox
@pytest.mark.timeout(60 + SEEDS)
@pytest.mark.parametrize("ordinary", [False, True], ids=["as this user", "as an ordinary user"])
def test_any_series_of_edits_commands_and_saves(ordinary):
    command = [sys.executable, "-m", "tests.drafts.series"]
    with tempfile.TemporaryDirectory() as folder:
        if ordinary:  # mapped to an id other than root's, a process has no capabilities
            command = ["unshare", "--user", "--map-user=1234", "--map-group=1234", *command]
        seeds = [str(SEEDS * ordinary), str(SEEDS * ordinary + SEEDS)]
        done = subprocess.run([*command, folder, *seeds], cwd=CHECKOUT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
