import pytest

from etabli.core.protocol.events import Approval
from tests.support.driver import drive
from tests.support.fake_api import Fail, Reply, call

SEARCH = call("WebSearch", query="kiln temperatures", allowed_domains=["example.org"])
USE = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {"query": "kiln"}}
PAGE = {
    "type": "web_search_result",
    "title": "Kilns",
    "url": "https://example.org/k",
    "encrypted_content": "x",
}


def outcome(content):
    return {"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": content}


async def test_nothing_is_searched_without_an_approval(project):
    async with drive(project, [SEARCH]) as run:
        await run.say()
    assert len(run.questions) == 1 and run.api.results()[0]["is_error"]
    assert not any(tool["name"] == "web_search" for request in run.api.requests for tool in request["tools"])


async def test_an_approved_search_sends_only_its_query_and_is_paid_for(project):
    usage = {"server_tool_use": {"web_search_requests": 100}}
    script = [SEARCH, Reply([USE, outcome([PAGE])], stop="pause_turn", usage=usage), "About 1,200 °C."]
    async with drive(project, script, answers=[Approval("once")]) as run:
        await run.say("A private remark")
    assert run.api.requests[1]["tools"][0]["allowed_domains"] == ["example.org"]
    assert "private" not in run.api.told(1)
    assert run.api.results()[0]["text"] == "About 1,200 °C.\n\nSources:\n- Kilns: https://example.org/k"
    assert 1 < run.session.conversation.spending.dollars < 1.1


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (
            [USE, outcome({"type": "web_search_tool_result_error", "error_code": "unavailable"})],
            "unavailable",
        ),
        ("From memory.", "did not search"),
        (Fail(400, "invalid_request_error", "web search is not enabled"), "not available"),
    ],
)
async def test_a_search_that_did_not_happen_is_an_error(project, answer, said):
    async with drive(project, [SEARCH, answer], allowed_tools=("WebSearch",)) as run:
        await run.say()
    [result] = run.api.results()
    assert result["is_error"] and said in result["text"]
