"""What a client holds: every part put together, behind a few commands."""

from etabli.core.session.session import Session

__all__ = ["Session"]
