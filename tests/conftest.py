"""Every test runs with a throwaway home and none of the caller's credentials."""

import os

import pytest
from hypothesis import HealthCheck, settings

from tests.support.git import git

KEPT = {"PATH", "CI", "TMPDIR", "ETABLI_LIVE_URL", "ETABLI_LIVE_MODEL", "ETABLI_LIVE_REPO"}

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("home").resolve()
    for name in set(os.environ) - KEPT:
        if not name.startswith("PYTEST_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("LANG", "C.UTF-8")
    monkeypatch.setenv("TERM", "xterm-256color")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-ant-dummy-key-for-tests")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "http://127.0.0.1:9")
    return folder


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty git repository, which is the working directory."""
    root = tmp_path.resolve() / "project"
    root.mkdir()
    git(root, "init", "-q", "-b", "main")
    monkeypatch.chdir(root)
    return root
