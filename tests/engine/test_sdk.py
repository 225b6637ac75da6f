import json
import subprocess
import sys

NAMES = """
import anthropic, anthropic.types.beta, json, sys
for package, names in zip((anthropic, anthropic.types, anthropic.types.beta), json.load(sys.stdin)):
    print([getattr(getattr(package, name), "__name__", "") for name in names])
"""
ON_DEMAND = "from core.model.sdk import import_on_demand; import_on_demand()\n"


def run(code, given=""):
    return subprocess.check_output([sys.executable, "-I", "-c", code], input=given, text=True)


def test_a_client_loads_none_of_the_resources():
    loaded = run(
        ON_DEMAND + "import anthropic, sys; anthropic.AsyncAnthropic(api_key='k'); print(*sys.modules)"
    )
    assert "anthropic._client" in loaded.split() and "anthropic.resources" not in loaded.split()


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
