"""Imported once by the fork server, so that no run spends its time on imports."""

import gc
import importlib
import pkgutil

import etabli.core

LIBRARIES = (
    "anthropic",
    "anyio._backends._asyncio",
    "bs4",
    "git",
    "httpcore2",
    "jsonschema",
    "mcp",
    "rapidfuzz",
)

for module in pkgutil.walk_packages(etabli.core.__path__, "etabli.core."):
    if not module.name.startswith(("etabli.core.pages", "etabli.core.shell.sandbox.supervisor")):
        importlib.import_module(module.name)
for name in (*LIBRARIES, "tests.faults.actor"):
    importlib.import_module(name)
gc.freeze()
