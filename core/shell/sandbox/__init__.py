"""Confinement for commands that run on their verdict alone."""

from etabli.core.shell.sandbox.confinement import Confinement
from etabli.core.shell.sandbox.layer import Layer
from etabli.core.shell.sandbox.mount import Mount
from etabli.core.shell.sandbox.sandbox import Sandbox
from etabli.core.shell.sandbox.systems import advice, works

__all__ = ["Confinement", "Layer", "Mount", "Sandbox", "advice", "works"]
