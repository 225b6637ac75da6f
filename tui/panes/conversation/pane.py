"""The conversation pane."""

from __future__ import annotations

from textual.widgets import Log

from core.events import CallEnded, CallStarted, Event, Notice, TextGrew, UserSpoke


class ConversationPane(Log):
    def show(self, event: Event) -> None:
        match event:
            case TextGrew(text):
                self.write(text)
            case UserSpoke(text) | Notice(text) | CallStarted(subject=text) | CallEnded(summary=text):
                self.write(f"\n{text}\n")
