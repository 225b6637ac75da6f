"""What is known of each model: its limits, its prices, and what a reply therefore cost."""

from dataclasses import dataclass

from etabli.core.base import Json
from etabli.core.model.names import full_name
from etabli.core.settings import Settings

CACHE_WRITE_FACTOR = 1.25  # on the price of input
LONG_PROMPT_TOKENS = 100_000
WEB_SEARCH_DOLLARS = 0.01


@dataclass(frozen=True)
class Price:
    """Dollars for a million tokens."""

    input: float
    output: float
    cache_read: float = 0.1  # as a share of `input`
    long_prompt: float = 1  # the factor on everything once the prompt is over LONG_PROMPT_TOKENS

    def of(self, usage: Json) -> float:
        written = usage.get("cache_creation_input_tokens") or 0
        read = usage.get("cache_read_input_tokens") or 0
        prompt = (usage.get("input_tokens") or 0) + CACHE_WRITE_FACTOR * written + self.cache_read * read
        dollars = (prompt * self.input + (usage.get("output_tokens") or 0) * self.output) / 1e6
        factor = self.long_prompt if prompt_tokens(usage) > LONG_PROMPT_TOKENS else 1
        return float(dollars * factor + _searches(usage) * WEB_SEARCH_DOLLARS)


@dataclass(frozen=True)
class ModelSpec:
    window: int | None = None
    max_output: int | None = None
    price: Price | None = None


def _priced(
    price: Price, *models: str, window: int = 1_000_000, output: int = 128_000
) -> dict[str, ModelSpec]:
    return {f"claude-{model}": ModelSpec(window, output, price) for model in models}


KNOWN = {
    **_priced(Price(8, 40, cache_read=0.025), "fable-5-2", "mythos-5-2"),
    **_priced(Price(10, 50, cache_read=0.025), "fable-5-1", "mythos-5-1"),
    **_priced(Price(10, 50), "fable-5", "mythos-5"),
    **_priced(Price(4, 20, cache_read=0.05), "opus-5-6", "opus-5-5"),
    **_priced(Price(5, 25), "opus-5", "opus-4-8", "opus-4-7", "opus-4-6"),
    **_priced(Price(5, 25), "opus-4-5", window=200_000, output=64_000),
    **_priced(Price(2, 10, cache_read=0.05), "sonnet-5-6", "sonnet-5-5"),
    **_priced(Price(2, 10), "sonnet-5"),
    **_priced(Price(3, 15), "sonnet-4-6"),
    **_priced(Price(0.10, 0.50, long_prompt=5), "haiku-5-5"),
    **_priced(Price(1, 5), "haiku-4-5", window=200_000, output=64_000),
}


def configured_models(settings: Settings) -> dict[str, ModelSpec]:
    """What the user's `models` setting says."""
    found = {}
    for layer in reversed(settings.personal_layers):
        for name in layer.read("models", default={}):
            window = int(layer.read("models", name, "window", default=0))
            output = int(layer.read("models", name, "maxOutput", default=0))
            price = layer.read("models", name, "price", default=[])
            if len(price) not in (0, 2) or not all(isinstance(each, int | float) for each in price):
                raise layer.error(("models", name, "price"), "a price is two numbers, as in [0.5, 1.5]")
            if min(window, output, *price) < 0:
                raise layer.error(("models", name), "a limit or a price cannot be negative")
            found[full_name(name)] = ModelSpec(
                window or None, output or None, Price(*price) if price else None
            )
    return found


def prompt_tokens(usage: Json) -> int:
    fields = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
    return sum(usage.get(field) or 0 for field in fields)


def _searches(usage: Json) -> int:
    return int((usage.get("server_tool_use") or {}).get("web_search_requests") or 0)


class Spending:
    """Tokens and dollars so far, retries, summaries and subagents included."""

    def __init__(self) -> None:
        kinds = ("input", "output", "cache_creation_input", "cache_read_input")
        self.tokens = {f"{kind}_tokens": 0 for kind in kinds}
        self.searches = 0
        self.dollars: float | None = 0.0  # None once a model of unknown price has been used

    def add(self, usage: Json, dollars: float | None) -> None:
        for field in self.tokens:
            self.tokens[field] += usage.get(field) or 0
        self.searches += _searches(usage)
        self.dollars = None if dollars is None or self.dollars is None else self.dollars + dollars

    def describe(self) -> str:
        sent = prompt_tokens(self.tokens)
        cached = self.tokens["cache_read_input_tokens"]
        hits = f" ({cached / sent:.0%} from the cache)" if sent else ""
        price = (
            "unknown, as is a model's price"
            if self.dollars is None
            else f"${self.dollars:.4f} at list prices"
        )
        return f"{sent:,} tokens sent{hits}, {self.tokens['output_tokens']:,} received. Cost: {price}."
