"""What is known of each model: its limits, its prices, and what a reply therefore cost."""

import re
from dataclasses import dataclass

from etabli.core.base import Json
from etabli.core.settings import Settings

DEFAULT_MODEL = "claude-opus-5-6"
ALIASES = {
    "opus": "claude-opus-5-6",
    "sonnet": "claude-sonnet-5-6",
    "fable": "claude-fable-5-2",
    "haiku": "claude-haiku-5-5",
}


CACHE_WRITE_FACTOR = 1.25  # on the price of input
LONG_PROMPT_TOKENS = 100_000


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
        return float(dollars * (self.long_prompt if prompt_tokens(usage) > LONG_PROMPT_TOKENS else 1))


@dataclass(frozen=True)
class Facts:
    window: int | None = None
    max_output: int | None = None
    price: Price | None = None


KNOWN = {
    "claude-opus-5-6": Facts(1_000_000, 128_000, Price(4, 20, cache_read=0.05)),
    "claude-sonnet-5-6": Facts(1_000_000, 128_000, Price(2, 10, cache_read=0.05)),
    "claude-fable-5-2": Facts(1_000_000, 128_000, Price(8, 40)),
    "claude-haiku-5-5": Facts(1_000_000, 128_000, Price(0.10, 0.50, long_prompt=5)),
    "claude-haiku-4-5": Facts(200_000, 64_000),
}


def facts_in(settings: Settings) -> dict[str, Facts]:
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
            found[full_name(name)] = Facts(window or None, output or None, Price(*price) if price else None)
    return found


def full_name(model: str) -> str:
    return ALIASES.get(model.lower(), model)


def plain_name(model: str) -> str:
    """A Claude model's name without a cloud's prefix or a date; empty for any other model."""
    found = re.search(r"claude-[a-z]+-\d(?:-\d(?!\d))?", model)
    return found[0] if found else ""


def thinks_adaptively(model: str) -> bool:
    return tuple(re.findall(r"\d", plain_name(model))) >= ("4", "6")


def prompt_tokens(usage: Json) -> int:
    fields = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
    return sum(usage.get(field) or 0 for field in fields)


class Spending:
    """Tokens and dollars so far, retries, summaries and subagents included."""

    def __init__(self) -> None:
        kinds = ("input", "output", "cache_creation_input", "cache_read_input")
        self.tokens = {f"{kind}_tokens": 0 for kind in kinds}
        self.dollars: float | None = 0.0  # None once a model of unknown price has been used

    def add(self, usage: Json, dollars: float | None) -> None:
        for field in self.tokens:
            self.tokens[field] += usage.get(field) or 0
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
