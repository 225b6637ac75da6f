"""Finds the function that carries out an operation, by the operation's module and name."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from functools import cache
from importlib import import_module
from typing import Any

Handler = Callable[[Any, Any], Awaitable[Any]]  # takes the session and the operation

_loaded: set[str] = set()


@cache
def load_handler(operation: type) -> Handler:
    topic = operation.__module__.rpartition(".")[2]
    module = import_module(f"etabli.core.session.handlers.{topic}")
    _loaded.add(operation.__module__)
    handler: Handler = getattr(module, re.sub("(?<!^)(?=[A-Z])", "_", operation.__name__).lower())
    return handler


async def find_handler(operation: type) -> Handler:
    """A topic's first import happens in a thread, so that no key waits for it."""
    if operation.__module__ in _loaded:
        return load_handler(operation)
    return await asyncio.to_thread(load_handler, operation)
