"""When a failed request is sent again. Requests of one process to one model share their rate limit."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass
from weakref import WeakValueDictionary

from etabli.core.base import EtabliError
from etabli.core.model.failures import LONGEST_WAIT, RateLimited, Transient, Unavailable
from etabli.core.protocol.events import Event, Waiting

ATTEMPTS = 9
FIRST_DELAY = 0.5
LONGEST_DELAY = 30.0


@dataclass
class _SharedLimit:
    requests: int = 0  # under way or waiting
    paused_until: float = 0.0
    succeeded_at: float = 0.0


_limits: WeakValueDictionary[Hashable, _SharedLimit] = WeakValueDictionary()


class Retries:
    """The waits of one request."""

    def __init__(self, endpoint: Hashable, show: Callable[[Event], None]) -> None:
        self._limit = _limits.setdefault(endpoint, _SharedLimit())
        self._show = show
        self._began = self._failed_at = time.monotonic()
        self._failures = 0
        self._counted = 0

    async def run[Result](
        self, attempt: Callable[[], Awaitable[Result | None]], give_up_if_unavailable: bool
    ) -> Result:
        """An attempt that returns None is repeated at once."""
        self._limit.requests += 1
        try:
            while True:
                await self._wait_for_others()
                try:
                    if (result := await attempt()) is not None:
                        self._limit.succeeded_at = time.monotonic()
                        return result
                except Transient as failure:
                    if give_up_if_unavailable and isinstance(failure, Unavailable):
                        raise
                    await self._wait_after(failure)
        finally:
            self._limit.requests -= 1
            if not self._limit.requests:
                self._limit.paused_until = 0

    async def _wait_for_others(self) -> None:
        """A request sent while another waits out a rate limit would only be refused too."""
        while (delay := self._limit.paused_until - time.monotonic()) > 0:
            self._show(Waiting("Rate limited", delay))
            await asyncio.sleep(delay + random.uniform(0, FIRST_DELAY))

    async def _wait_after(self, failure: Transient) -> None:
        """Raises once the attempts are used up."""
        limit, now = self._limit, time.monotonic()
        # Our own other requests may have used up the limit. That slows this one, and must not fail it.
        contended = isinstance(failure, RateLimited) and (
            limit.requests > 1 or limit.succeeded_at > self._failed_at
        )
        self._failed_at = now
        self._failures += 1
        self._counted += not contended
        stuck = contended and now - max(self._began, limit.succeeded_at) > LONGEST_WAIT
        if self._counted >= ATTEMPTS or stuck:
            raise EtabliError(f"{failure} (tried {self._failures} times).") from failure
        backoff = min(FIRST_DELAY * 2 ** min(self._failures - 1, ATTEMPTS), LONGEST_DELAY)
        delay = backoff * random.uniform(0.75, 1) if failure.wait is None else failure.wait
        if isinstance(failure, RateLimited):
            limit.paused_until = max(limit.paused_until, now + (failure.wait or 0))
        if contended:  # uncounted retries must neither spin nor all come back at once
            delay += random.uniform(0.1, 1) * FIRST_DELAY
        retry = "waiting" if contended else f"retry {self._counted} of {ATTEMPTS - 1}"
        self._show(Waiting(f"{failure}; {retry}", delay))
        await asyncio.sleep(delay)
