"""Published pages."""

from dataclasses import dataclass

from etabli.core.protocol.operations import Operation


@dataclass(frozen=True)
class OpenLatestPage(Operation[None]):
    pass
