"""Finds the built-in tools: every named subclass of `Tool` in this folder."""

import functools
import importlib
import os
import pkgutil

from etabli.core.tools.base import Tool, ToolContext
from etabli.core.tools.structured_output import StructuredOutput
from etabli.core.tools.tool_search import ToolSearch
from etabli.core.tools.toolbox import CallTool, Toolbox


@functools.cache
def builtin_tools() -> list[type[Tool]]:
    """Sorted by name, so that requests are the same from run to run."""
    kinds = {
        kind.name: kind
        for module in pkgutil.iter_modules([os.path.dirname(__file__)], f"{__spec__.parent}.")
        for kind in vars(importlib.import_module(module.name)).values()
        if isinstance(kind, type) and issubclass(kind, Tool) and kind.automatic and "name" in vars(kind)
    }
    return [kinds[name] for name in sorted(kinds)]


def full_toolbox(context: ToolContext, native: bool) -> Toolbox:
    toolbox = Toolbox(context, [kind(context) for kind in builtin_tools()], native)
    toolbox.add(ToolSearch(context, toolbox))
    if not toolbox.native:
        toolbox.add(CallTool(context))
    options = context.project.options
    if options.json_schema is not None:
        toolbox.add(StructuredOutput(context, options.json_schema))
    for name in set(options.tools or ()) - {kind.name for kind in builtin_tools()} - toolbox.fixed.keys():
        context.settings.warn(f"--tools: there is no built-in tool named {name}")
    toolbox.follow_servers()
    return toolbox
