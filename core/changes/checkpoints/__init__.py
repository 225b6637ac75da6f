"""Checkpoints: what the agent changed in a project, kept so that it can be shown and taken back."""

from core.changes.checkpoints.recorder import Checkpoints
from core.changes.checkpoints.watcher import Watch

__all__ = ["Checkpoints", "Watch"]
