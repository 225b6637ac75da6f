"""Where commands run: the draft's mount, and confinement for those that nobody was asked about."""

from etabli.core.shell.sandbox.confinement import RETRY, Confinement
from etabli.core.shell.sandbox.layer import Layer
from etabli.core.shell.sandbox.mount import Mount, mount_problem
from etabli.core.shell.sandbox.sandbox import Sandbox, opens_no_files
from etabli.core.shell.sandbox.systems import advice, works

__all__ = [
    "RETRY",
    "Confinement",
    "Layer",
    "Mount",
    "Sandbox",
    "advice",
    "mount_problem",
    "opens_no_files",
    "works",
]
