import json
import subprocess
import sys

from tests.support.fake_api import Fail, FakeApi

NAMES = """
import anthropic, anthropic.types.beta, json, sys
for package, names in zip((anthropic, anthropic.types, anthropic.types.beta), json.load(sys.stdin)):
    print([getattr(getattr(package, name), "__name__", "") for name in names])
"""
ON_DEMAND = "from etabli.core.model.sdk import import_on_demand; import_on_demand()\n"


def run(code, given=""):
    return subprocess.check_output([sys.executable, "-I", "-c", code], input=given, text=True)


def test_a_client_loads_none_of_the_resources_or_types():
    loaded = run(
        ON_DEMAND + "import anthropic, sys; anthropic.AsyncAnthropic(api_key='k'); print(*sys.modules)"
    )
    assert "anthropic._client" in loaded.split()
    assert "anthropic.resources" not in loaded and "anthropic.types" not in loaded


def test_a_failed_request_raises_the_sdks_own_error():
    request = """
import anthropic
try:
    anthropic.Anthropic(max_retries=0).post("/v1/messages", body={}, cast_to=object)
except anthropic.EnforcedSpendLimitReachedError as error:
    print(error.status_code)
"""
    with FakeApi([Fail(429, "rate_limit_error", code="enforced_spend_limit_reached")], strict=False):
        assert run(ON_DEMAND + request) == "429\n"


def test_names_mean_what_they_do_after_a_plain_import():
    names = [
        [
            "APIError",
            "AsyncStream",
            "RateLimitError",
            "AsyncAnthropicFoundry",
            "AsyncAnthropicBedrock",
            "Omit",
        ],
        ["Message", "RateLimitError", "TextBlockParam", "message"],
        ["BetaMessage"],
    ]
    assert run(ON_DEMAND + NAMES, json.dumps(names)) == run(NAMES, json.dumps(names))
