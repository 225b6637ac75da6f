"""Every test runs with a throwaway home and none of the caller's credentials."""

import os

import pytest
from hypothesis import HealthCheck, settings

from tests.support.environment import scrubbed
from tests.support.git import git

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("home").resolve()
    environment = scrubbed(os.environ, folder)
    for name in set(os.environ) - set(environment):
        monkeypatch.delenv(name)
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    return folder


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty git repository, which is the working directory."""
    root = tmp_path.resolve() / "project"
    root.mkdir()
    git(root, "init", "-q", "-b", "main")
    monkeypatch.chdir(root)
    return root
