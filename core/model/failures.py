"""What a failed request means: try again, send less, or tell the user what to do."""

import contextlib
import os
import re
from collections.abc import Iterator

lazy import anthropic
lazy from anthropic import APIError, APIStatusError
lazy from httpx2 import Response

from etabli.core.base import EtabliError

TOO_LONG = re.compile(
    r"(?:prompt|input) is too long|context (?:length|size|window|limit)|too many images|too much media",
    re.IGNORECASE,
)
REFUSED_BLOCKS = {
    "thinking": r"signature|(?:messages\.\d|block).*thinking",
    "compaction": "compact",
    "image": "(?i)image|vision|multimodal",
}
HOUR = 3_600
LONGEST_WAIT = HOUR
PERMANENT_STREAM_ERRORS = (
    "invalid_request_error",
    "authentication_error",
    "permission_error",
    "billing_error",
)


class Transient(EtabliError):
    def __init__(self, reason: str, wait: float | None = None) -> None:
        super().__init__(reason)
        self.wait = wait  # what the server asked for


class RateLimited(Transient):
    pass


class Unavailable(EtabliError):
    """This model cannot answer, though another might."""


class Overloaded(Transient, Unavailable):
    pass


class TooLong(EtabliError):
    """The history does not fit in the model's window."""


class Invalid(EtabliError):
    """The server refuses this request as it stands."""

    @property
    def refused_block(self) -> str | None:
        """The kind of block in the history that it objects to."""
        return next((kind for kind, words in REFUSED_BLOCKS.items() if re.search(words, str(self))), None)


class OverBudget(EtabliError):
    """Nothing is left of `--max-budget-usd`."""


@contextlib.contextmanager
def translating_errors(model: str, provider: str) -> Iterator[None]:
    """Turns the SDK's errors into ours."""
    try:
        yield
    except EtabliError:
        raise
    except anthropic.APIError as error:
        if provider != "anthropic" and isinstance(error, anthropic.AuthenticationError):
            raise EtabliError(f"{provider} refused the credentials ({_server_message(error)}).") from error
        raise _translate(error, model) from error
    except Exception as error:
        if provider == "anthropic" and not isinstance(error, anthropic.AnthropicError):
            raise
        # A cloud's own library signs each request, and has errors of its own.
        raise EtabliError(f"The {provider} client cannot send the request: {error}") from error


def _translate(error: APIError, model: str) -> EtabliError:
    if not isinstance(error, anthropic.APIStatusError):
        return Transient(f"No answer from {error.request.url.netloc.decode()}: {error.message}")
    status = error.status_code
    said = _server_message(error)
    if "spend_limit_reached" in (error.error_code or "") or status == 402 or "credit balance" in said:
        return EtabliError(
            f"The account cannot spend more ({said}). Raise its limit or add credit, then retry."
        )
    if status == 413 or (status != 429 and TOO_LONG.search(said)):
        return TooLong(said)
    return _to_retry(error) if _is_transient(error) else _permanent(error, model)


def _is_transient(error: APIStatusError) -> bool:
    status = error.status_code
    if (advice := error.response.headers.get("x-should-retry")) in ("true", "false"):
        return advice == "true"
    if status == 200:  # an error inside a stream arrives with the stream's own status
        return error.type not in PERMANENT_STREAM_ERRORS
    return status in (408, 409, 429) or status >= 500


def _to_retry(error: APIStatusError) -> EtabliError:
    status = error.status_code
    kind = {429: "Rate limited", 200: "The API failed"}.get(status, f"API error {status}")
    reason = f"{kind}: {_server_message(error)}"
    wait = error.response.headers.get("retry-after", "")
    seconds = float(wait) if re.fullmatch(r"\d+(\.\d+)?", wait) else None
    if seconds and seconds > LONGEST_WAIT:
        return EtabliError(f"{reason}. Try again in {seconds / HOUR:.1f} hours.")
    if status == 429 or error.type == "rate_limit_error":
        return RateLimited(reason, seconds)
    overloaded = status in (503, 529) or error.type == "overloaded_error"
    return (Overloaded if overloaded else Transient)(reason, seconds)


def _permanent(error: APIStatusError, model: str) -> EtabliError:
    status = error.status_code
    said = _server_message(error)
    if status == 401:
        if os.environ.get("ANTHROPIC_AUTH_TOKEN"):
            return EtabliError(f"The token was refused ({said}). Correct or unset ANTHROPIC_AUTH_TOKEN.")
        return EtabliError(
            f"The key was refused ({said}). Correct ANTHROPIC_API_KEY, or enter another with /login."
        )
    if status == 400 and "workspace" in said.lower():
        return EtabliError(f"{said} ANTHROPIC_WORKSPACE_ID names the workspace.")
    if status == 403:
        return Unavailable(f"This key may not do that ({said}). Check its workspace, or try another /model.")
    if status == 404 and "/v1/v1/" in error.request.url.path:
        return EtabliError("The server's address must not end in /v1: etabli adds that.")
    if status == 404:
        return Unavailable(
            f"{error.request.url.netloc.decode()} does not offer {model} ({said}). "
            "It may be retired or misspelt: choose another with /model or --model."
        )
    if "retention" in said:
        return Unavailable(f"{said} Choose another model with /model or --model.")
    return Invalid(f"The API refused the request ({status}): {said}")


def require_events(response: Response) -> None:
    kind = response.headers.get("content-type", "").partition(";")[0]
    if kind in ("application/json", "text/html"):
        host = response.request.url.netloc.decode()
        raise EtabliError(f"{host} answered with {kind}, not a stream of events. Is it a Messages API?")


def _server_message(error: APIError) -> str:
    detail = error.body.get("error", error.body) if isinstance(error.body, dict) else error.message
    return str(detail.get("message", detail) if isinstance(detail, dict) else detail)[:600]
