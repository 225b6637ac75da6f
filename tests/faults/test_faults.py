"""A quick slice of the fault campaign. ETABLI_TEST_FAULTS=1000 runs that many seeds instead."""

import os

import pytest

from tests.faults.campaign import run_seed


@pytest.mark.parametrize("seed", range(int(os.environ.get("ETABLI_TEST_FAULTS", 24))))
def test_nothing_is_lost(seed, tmp_path):
    run_seed(seed, tmp_path)
