"""Imports the Anthropic SDK without the thousands of modules that no request needs."""

import importlib
import os
import re
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

_IMPORT = re.compile(r"^from (\.[\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)
_INDEXES = re.compile(r"anthropic(\.types.*|\.lib\._tracing)?")  # packages whose `__init__` only lists names
# The client imports one function from each of these modules, which import over a thousand types between them.
# The first is called when a request fails, and the second for tracing, which is off.
_SELDOM_CALLED = {
    "anthropic._error_classes": "make_status_error",
    "anthropic.lib._tracing._api_call": "finish_api_call_span",
}
_postponing: set[str] = set()


def import_on_demand() -> None:
    """Call this before `import anthropic`. Every name of the SDK stays available."""
    if "anthropic" in sys.modules or "ANTHROPIC_LOG" in os.environ:  # the index itself sets up the log
        return
    postpone_imports_in("anthropic")


def postpone_imports_in(*packages: str) -> None:
    """What the packages' modules import is loaded only when it is first used."""
    _postponing.update(f"{package}." for package in packages)
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)


class _Finder:
    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not f"{name}.".startswith(tuple(_postponing)):
            return None
        spec = PathFinder.find_spec(name, path)
        if spec and spec.origin and isinstance(spec.loader, SourceFileLoader):
            if name in _SELDOM_CALLED:
                spec.loader = _LateLoader(name, spec.origin)
            elif _INDEXES.fullmatch(name) and spec.submodule_search_locations:
                spec.loader = _IndexLoader(name, spec.origin)
            else:
                spec.loader = _LazyLoader(name, spec.origin)
        return spec


class _LazyLoader(SourceFileLoader):
    """Makes every import of a module lazy. A global filter would make other modules' `lazy import` eager."""

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        module = ModuleType(spec.name)
        vars(module)["__lazy_modules__"] = self
        return module

    def __contains__(self, name: str) -> bool:
        return name != "__future__"


class _LateLoader(_LazyLoader):
    """Runs a module only once its function is called, or another of its names is asked for."""

    def exec_module(self, module: ModuleType) -> None:
        function = _SELDOM_CALLED[self.name]

        def fetch(name: str) -> Any:
            if name.startswith("__"):
                raise AttributeError(name)
            if vars(module).pop("__getattr__", None):
                SourceFileLoader.exec_module(self, module)
            return getattr(module, name)

        vars(module)[function] = lambda *arguments, **named: fetch(function)(*arguments, **named)
        vars(module)["__getattr__"] = fetch


class _IndexLoader(_LazyLoader):
    """Reads an index instead of running it, and imports each name when it is first asked for."""

    def exec_module(self, package: ModuleType) -> None:
        origins = {
            name: module
            for module, names in _IMPORT.findall(self.get_source(self.name) or "")
            for name in re.findall(r"\w+", names)
        }

        def fetch(name: str) -> object:
            if name in origins:
                return getattr(importlib.import_module(origins[name], self.name), name)
            if name.startswith("__") or PathFinder.find_spec(name, package.__path__):
                raise AttributeError(name)  # a submodule, which the import system then loads itself
            del package.__getattr__
            SourceFileLoader.exec_module(self, package)  # the name comes from an `import *`
            return getattr(package, name)

        vars(package)["__getattr__"] = fetch
