"""`--max-budget-usd`: a request is sent only if what is left can pay for it."""

import asyncio
import time

from etabli.core.base import EtabliError
from etabli.core.model.failures import OverBudget
from etabli.core.model.models import Price
from etabli.core.model.request import Request

CACHE_SECONDS = 300


class Budget:
    def __init__(self, dollars: float) -> None:
        self._given = self._left = dollars
        self._last_spent = float("-inf")
        self.lock = asyncio.Lock()  # concurrent requests would each count on the whole remainder

    def longest_reply(self, request: Request, model: str, price: Price | None) -> int:
        """In tokens, once the input is paid for."""
        if price is None:
            raise EtabliError(
                f"--max-budget-usd needs the price of {model}: give it in the `models` setting."
            )
        cached = request.sent_before if time.monotonic() - self._last_spent < CACHE_SECONDS else 0
        usage = {"cache_read_input_tokens": cached, "cache_creation_input_tokens": request.tokens - cached}
        sending = price.of(usage)
        each_token = price.of(usage | {"output_tokens": 1}) - sending
        if self._left < sending + each_token:
            raise OverBudget(
                f"${max(self._left, 0):.4f} is left of the budget of ${self._given:g}, and the next request "
                f"would cost about ${sending:.4f} to send. Raise --max-budget-usd to go on."
            )
        return int((self._left - sending) / max(each_token, 1e-12))

    def spend(self, dollars: float) -> None:
        self._left -= dollars
        self._last_spent = time.monotonic()
