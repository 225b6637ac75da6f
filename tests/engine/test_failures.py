"""Retries are visible and can be cancelled; what cannot be retried says what to do."""

import pytest

from etabli.core.model import credentials
from etabli.core.protocol.events import Notice, TurnEnded, Waiting
from etabli.core.settings import Settings
from tests.support.driver import drive, until
from tests.support.fake_api import Fail, Reply


@pytest.mark.parametrize("status", [408, 409, 429, 500, 529])
async def test_a_passing_error_is_retried_in_sight(project, status):
    async with drive(project, [Fail(status), Fail(status), "Through."]) as run:
        await run.say()
    assert [wait.reason[-12:] for wait in run.of(Waiting)] == ["retry 1 of 8", "retry 2 of 8"]
    assert run.of(TurnEnded)[-1].ending == "finished"


async def test_retries_end(project):
    async with drive(project, [Fail(529)] * 20) as run:
        await run.say()
    assert len(run.api.requests) == 9 and "tried 9 times" in run.of(Notice)[-1].text


async def test_a_long_retry_after_is_shown_and_can_be_cancelled(project):
    async with drive(project, [Fail(429, headers={"retry-after": "3600"})]) as run:
        run.session.send("Go")
        assert (await until(lambda: run.of(Waiting)))[0].seconds == 3600
        run.session.interrupt()
        await run.session.wait()
        await run.say("Again")
    assert [event.ending for event in run.of(TurnEnded)] == ["interrupted", "finished"]


async def test_a_stall_is_shown(project, monkeypatch):
    monkeypatch.setattr("etabli.core.model.stream.STALL_SECONDS", 0.05)
    async with drive(project, [Reply("Slow", fault="stall", at=1)]) as run:
        run.session.send("Go")
        assert "Nothing from the API" in (await until(lambda: run.of(Waiting)))[0].reason


@pytest.mark.parametrize(
    ("failure", "advice"),
    [
        (Fail(401, "authentication_error"), "/login"),
        (Fail(404, "not_found_error"), "/model"),
        (Fail(429, "rate_limit_error", code="enforced_spend_limit_reached"), "Raise its limit"),
        (Fail(400, "invalid_request_error", "This model needs 30-day data retention."), "another model"),
        (Fail(500, headers={"x-should-retry": "false"}), "refused"),
    ],
)
async def test_a_lasting_error_says_what_to_do(project, failure, advice):
    async with drive(project, [failure]) as run:
        await run.say()
    assert len(run.api.requests) == 1 and advice in run.of(Notice)[-1].text


def test_a_stored_key_is_private_and_goes_to_anthropic_alone(project, home, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.delenv("ANTHROPIC_BASE_URL")
    settings = Settings(project)
    assert not credentials.has_credentials(settings)
    credentials.store_key(" sk-ant-stored\n")
    [file] = home.rglob("credentials.json")
    assert file.stat().st_mode & 0o777 == 0o600
    assert credentials.connect(settings).api_key == "sk-ant-stored"
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-ant-from-the-environment")
    credentials.use_local_server(settings, "http://127.0.0.1:9", "smol")
    assert credentials.connect(settings).api_key == "none"


def test_a_project_cannot_choose_the_server(project, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_BASE_URL")
    (project / ".etabli").mkdir()
    (project / ".etabli/settings.json").write_text('{"baseUrl": "http://127.0.0.1:9", "provider": "vertex"}')
    assert credentials.is_first_party(Settings(project))
