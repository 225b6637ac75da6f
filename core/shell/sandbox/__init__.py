"""Confinement for commands that run on their verdict alone."""

from core.shell.sandbox.confinement import Confinement
from core.shell.sandbox.sandbox import Sandbox
from core.shell.sandbox.systems import advice, works

__all__ = ["Confinement", "Sandbox", "advice", "works"]
