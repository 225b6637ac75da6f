import pytest


@pytest.fixture
def quick_retries(monkeypatch):
    monkeypatch.setattr("etabli.core.model.retries.FIRST_DELAY", 0.0)
