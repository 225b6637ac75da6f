"""Runs the user's hooks for an event, and passes on what they have to say."""

from collections.abc import Callable

from etabli.core.base import Json
from etabli.core.intents import Intent
from etabli.core.policy.hooks import Confine, HookOutcome, Hooks
from etabli.core.protocol.events import Event, Notice
from etabli.core.reminders import Reminders


class HookRunner:
    def __init__(
        self, hooks: Hooks, identity: Callable[[], Json], show: Callable[[Event], None], reminders: Reminders
    ) -> None:
        self.hooks = hooks
        self.identity = identity
        self._show = show
        self._reminders = reminders
        self.stop: str | None = None  # set when a hook has asked for the turn to end

    async def fire(
        self,
        event: str,
        match: str = "",
        intent: Intent | None = None,
        confine: Confine | None = None,
        /,
        **fields: object,
    ) -> HookOutcome:
        outcome = await self.hooks.run(event, self.identity() | fields, match, intent, confine)
        for warning in outcome.warnings:
            self._show(Notice(warning, "warning"))
        if outcome.context:
            self._reminders.add(f"From a {event} hook:\n{outcome.context}")
        if outcome.stop is not None:
            self.stop = outcome.stop or f"A {event} hook ended the turn."
        return outcome
