"""One conversation, with every part put together. Clients reach it through `connect`."""

lazy from etabli.core.session.session import Session

__all__ = ["Session"]
