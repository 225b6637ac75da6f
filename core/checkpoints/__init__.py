"""Checkpoints: what the agent changed in a project, kept so that it can be shown and taken back."""

from etabli.core.checkpoints.recorder import Checkpoints, Recorder
from etabli.core.checkpoints.watcher import Watch

__all__ = ["Checkpoints", "Recorder", "Watch"]
