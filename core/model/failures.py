"""What a failed request means: try again, send less, or tell the user what to do."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from core.base import EtabliError

if TYPE_CHECKING:
    from anthropic import APIError

TOO_LONG = re.compile(
    r"(?:prompt|input) is too long|context (?:length|size|window|limit)|too many images|too much media",
    re.IGNORECASE,
)
LASTING_STREAM_ERRORS = ("invalid_request_error", "authentication_error", "permission_error", "billing_error")


class Transient(EtabliError):
    def __init__(self, reason: str, wait: float | None = None) -> None:
        super().__init__(reason)
        self.wait = wait  # what the server asked for


class TooLong(EtabliError):
    """The history does not fit in the model's window."""


class Invalid(EtabliError):
    """The server refuses this request as it stands."""


class OverBudget(EtabliError):
    """Nothing is left of `--max-budget-usd`."""


def diagnose(error: APIError, model: str) -> EtabliError:
    import anthropic

    if not isinstance(error, anthropic.APIStatusError):
        return Transient(f"No answer from {error.request.url.netloc.decode()}: {error.message}")
    status, headers, said = error.status_code, error.response.headers, _said(error)
    if error.error_code == "enforced_spend_limit_reached" or status == 402 or "credit balance" in said:
        return EtabliError(
            f"The account cannot spend more ({said}). Raise its limit or add credit, then retry."
        )
    if status == 413 or (status != 429 and TOO_LONG.search(said)):
        return TooLong(said)
    # An error inside a stream arrives with the stream's own status.
    passing = (
        status in (408, 409, 429)
        or status >= 500
        or (status == 200 and error.type not in LASTING_STREAM_ERRORS)
    )
    if {"true": True, "false": False}.get(headers.get("x-should-retry", ""), passing):
        wait = headers.get("retry-after", "")
        reason = (
            "Rate limited" if status == 429 else "The API failed" if status == 200 else f"API error {status}"
        )
        return Transient(f"{reason}: {said}", float(wait) if re.fullmatch(r"\d+(\.\d+)?", wait) else None)
    if status == 401:
        return EtabliError(
            f"The key was refused ({said}). Correct ANTHROPIC_API_KEY, or enter another with /login."
        )
    if status == 403:
        return EtabliError(f"This key may not do that ({said}). Check its workspace, or try another /model.")
    if status == 404:
        return EtabliError(
            f"{error.request.url.netloc.decode()} does not offer {model} ({said}). "
            "It may be retired or misspelt: choose another with /model or --model."
        )
    if "retention" in said:
        return EtabliError(f"{said} Choose another model with /model or --model.")
    return Invalid(f"The API refused the request ({status}): {said}")


def _said(error: APIError) -> str:
    detail = error.body.get("error", error.body) if isinstance(error.body, dict) else error.message
    return str(detail.get("message", detail) if isinstance(detail, dict) else detail)[:600]
