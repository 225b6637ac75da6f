"""What a request holds, less whatever the server has refused."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice

from etabli.core.base import EtabliError, Json
from etabli.core.model.failures import Invalid, TooLong
from etabli.core.model.history import estimate_tokens
from etabli.core.model.models import KNOWN, ModelSpec
from etabli.core.model.names import plain_name, thinks_adaptively
from etabli.core.protocol.events import Event, Notice

USUAL_OUTPUT = 64_000
UNKNOWN_OUTPUT = 16_000
LEAST_OUTPUT = 1_024
# What a compatible server may lack, after the word that its refusal would hold. One is dropped at a time.
OPTIONAL = (
    ("eager_input_streaming", "eager tool input"),
    ("output_config", "effort"),
    ("effort", "effort"),
    ("thinking", "thinking"),
    ("cache_control", "caching"),
)
UNNAMED = re.compile(
    r"(?:unknown|unrecognized|unexpected|unsupported|extra) (?:field|param|input)", re.IGNORECASE
)


@dataclass(frozen=True)
class Request:
    system: str
    tools: list[Json]
    messages: list[Json]
    tokens: int  # estimated
    sent_before: int = 0  # how many of those the server has seen, and may have cached
    full_length: bool = False  # allow the longest reply that the model can give
    compaction: Json | None = None
    continued: bool = True  # later requests will begin with these messages, so they are worth caching

    @classmethod
    def single(cls, system: str, content: list[Json]) -> Request:
        messages = [{"role": "user", "content": content}]
        return cls(system, [], messages, estimate_tokens([system, content]), continued=False)

    async def unchanged(self) -> Request:
        """For `Model.ask`, when a retry has nothing to add."""
        return self


class RequestBuilder:
    """Builds request bodies for one model, within its limits and without what its server has refused."""

    def __init__(self, model: str, configured: ModelSpec) -> None:
        """The user's `configured` limits and price override the table and the Models API."""
        self.model = model
        self.spec = configured
        self.knows_limits = False
        self._unsupported: set[str] = set()
        if known := KNOWN.get(plain_name(model)):
            self._complete(known)

    def learn(self, description: Json) -> None:
        """From the Models API."""
        self._complete(ModelSpec(description.get("max_input_tokens"), description.get("max_tokens")))

    def adapt(self, failure: EtabliError, request: Request, show: Callable[[Event], None]) -> bool:
        """Ask for less of what the server's refusal names; say whether there was any such thing."""
        refusal = str(failure)
        if "max_tokens" in refusal and isinstance(failure, Invalid | TooLong):
            half = self._output_limit(request) // 2
            # When the window is at fault, a summary helps more than ever shorter replies.
            least = 4 * LEAST_OUTPUT if isinstance(failure, TooLong) else LEAST_OUTPUT
            if half < least:
                return False
            self.spec = replace(self.spec, max_output=half)
            return True
        if not isinstance(failure, Invalid) or failure.refused_block:
            return False
        named = [feature for word, feature in OPTIONAL if word in refusal]
        if not named and UNNAMED.search(refusal):
            named = [feature for _, feature in OPTIONAL]
        if feature := next((feature for feature in named if feature not in self._unsupported), None):
            self._unsupported.add(feature)
        if feature in ("caching", "effort", "thinking"):
            show(Notice(f"This server does not take {feature}, so etabli goes without."))
        return feature is not None

    def body(self, request: Request, effort: str | None) -> Json:
        mark = self._if_supported("caching", cache_control={"type": "ephemeral"})
        body: Json = {"model": self.model, "max_tokens": self._output_limit(request), "stream": True}
        body |= {"system": [{"type": "text", "text": request.system, **mark}], "messages": request.messages}
        if request.tools:
            # A diff can be drawn while it is written only if its input comes unbuffered.
            eager = self._if_supported("eager tool input", eager_input_streaming=True)
            body["tools"] = [
                tool | eager if tool["name"] in ("Edit", "Write") else tool for tool in request.tools
            ]
        if request.continued:
            body["messages"] = _marked(request.messages, mark)
        if thinks_adaptively(self.model):
            body |= self._if_supported("thinking", thinking={"type": "adaptive", "display": "summarized"})
        if effort:
            body |= self._if_supported("effort", output_config={"effort": effort})
        if request.compaction:
            body["compaction"] = request.compaction
        return body

    def _complete(self, more: ModelSpec) -> None:
        own = self.spec
        self.knows_limits = True
        self.spec = ModelSpec(
            own.window or more.window, own.max_output or more.max_output, own.price or more.price
        )

    def _output_limit(self, request: Request) -> int:
        most = self.spec.max_output or UNKNOWN_OUTPUT * (2 if request.full_length else 1)
        limit = most if request.full_length else min(most, USUAL_OUTPUT)
        if window := self.spec.window:  # some servers want the input and the limit to fit together
            return min(limit, max(LEAST_OUTPUT, window - request.tokens * 5 // 4))
        return limit

    def _if_supported(self, feature: str, **fields: object) -> Json:
        return {} if feature in self._unsupported else fields


def _marked(messages: list[Json], mark: Json) -> list[Json]:
    """Marks blocks, since gateways drop a mark on the whole request.

    The server looks only 20 blocks back from a mark, so the end of the previous request is marked too.
    """
    marked = list(messages)
    ends = (
        index
        for index in reversed(range(len(messages)))
        if messages[index]["role"] == "user"
        and (index == len(messages) - 1 or messages[index + 1]["role"] != "user")
    )
    for index in islice(ends, 2):
        *earlier, last = messages[index]["content"]
        marked[index] = messages[index] | {"content": [*earlier, last | mark]}
    return marked
