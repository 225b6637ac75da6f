"""Who serves the model. Commands need to know too, since they must not inherit its credentials."""

import os

from etabli.core.settings import Settings

CLOUDS = ("bedrock", "vertex", "foundry")


def chosen_provider(settings: Settings) -> str:
    switched_on = (
        name for name in CLOUDS if os.environ.get(f"CLAUDE_CODE_USE_{name.upper()}") in ("1", "true")
    )
    return str(settings.personal("provider", next(switched_on, "anthropic")))
