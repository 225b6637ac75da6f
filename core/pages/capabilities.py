"""What a page may do beyond showing itself, and which of that the settings leave on."""

from typing import NamedTuple

from etabli.core.base import EtabliError, Json
from etabli.core.settings import Settings


class Capabilities(NamedTuple):
    live_data: tuple[str, ...] = ()  # files, named from the project's root
    shared_state: bool = False

    @classmethod
    def from_json(cls, data: Json) -> Capabilities:
        return cls(tuple(data.get("live_data", ())), bool(data.get("shared_state")))

    def exceed(self, other: Capabilities) -> bool:
        gains_state = self.shared_state and not other.shared_state
        return gains_state or not set(self.live_data) <= set(other.live_data)

    def __str__(self) -> str:
        names = [f"live data from {', '.join(self.live_data)}"] if self.live_data else []
        if self.shared_state:
            names.append("shared state")
        return "; ".join(names) or "none"


def available(settings: Settings) -> list[str]:
    """Any settings file can switch a capability off, and no other can switch it back on."""
    sections = [layer.data.get("pages") for layer in settings.layers if layer.ours]
    return [
        name
        for name, key in (("live_data", "liveData"), ("shared_state", "sharedState"))
        if all(section.get(key, True) is True for section in sections if isinstance(section, dict))
    ]


def require(settings: Settings, name: str) -> None:
    if name not in available(settings):
        raise EtabliError(f"The {name} capability is switched off in the settings.")
