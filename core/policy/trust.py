"""Which of a project's own hooks, rules, servers and commands the user has seen and accepted."""

import hashlib
import json
import os
import shlex
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from etabli.core.base import EtabliError, short_path
from etabli.core.disk import project_folder, replace_file
from etabli.core.json_file import read_json
from etabli.core.locations import customization_files, customization_folders, markdown_files
from etabli.core.policy.declared import Declared, Hook
from etabli.core.policy.hook_scripts import fingerprint, scripts_in_front_matter
from etabli.core.repository import top_folder
from etabli.core.settings import Settings, SettingsFile

VERSION = 1


@dataclass(frozen=True)
class Item:
    """One thing that trust would enable."""

    kind: str
    text: str
    content: str = ""  # what else must stay the same for it to stay trusted

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps([self.kind, self.text, self.content]).encode()).hexdigest()


class Trust:
    """Kept item by item in the user's data folder, where a project cannot write."""

    def __init__(self, settings: Settings, declared: list[Declared], on_change: Callable[[], None]) -> None:
        self._settings = settings
        self._root = settings.root
        self._on_change = on_change
        self._file = project_folder(self._root) / "trust.json"
        self._trusted, self._accepted = self._load()
        self._declared = declared
        self._scripts: dict[Path, str] = {}  # the fingerprints, at launch, of what skills' hooks run

    @property
    def granted(self) -> bool:
        """The project is trusted, and has gained nothing since."""
        return self._trusted and not self.pending()

    @property
    def was_granted(self) -> bool:
        """The project is trusted, if perhaps not with all that it holds now."""
        return self._trusted

    def pending(self) -> tuple[tuple[str, str], ...]:
        return tuple((item.kind, item.text) for item in self._items if not self.covers(item))

    def covers(self, item: Item) -> bool:
        return item.digest in self._accepted

    def changed_scripts(self, hook: Hook) -> list[Path]:
        """For a hook of a project's skill, command or agent: its scripts that changed since launch."""
        if hook.layer.is_file or not hook.layer.from_project:
            return []
        return [script for script in hook.scripts if fingerprint(script) != self._scripts.get(script)]

    def grant(self, *, lasting: bool = True) -> None:
        """Trust the project as `pending` showed it."""
        self._trusted = True
        self._accepted = {item.digest for item in self._items}
        if lasting:
            self._store(trusted=True, accepted=self._accepted)
        self._on_change()

    def revoke(self) -> None:
        self._trusted = False
        self._accepted = set()
        self._store(trusted=False, accepted=set())
        self._on_change()

    def accept(self, items: Iterable[Item]) -> None:
        """Items that the user wrote need no asking, and say nothing about the rest of the project."""
        digests = {item.digest for item in items}
        trusted, accepted = self._load()  # without what --trust lent to this run
        self._store(trusted, accepted | digests)
        self._accepted |= digests

    def reconsider(self, declared: list[Declared]) -> None:
        self._declared = declared
        self.__dict__.pop("_items", None)

    @cached_property
    def _items(self) -> list[Item]:
        items: list[Item] = []
        for source in self._declared:
            if source.layer.from_project:
                items += map(hook_item, source.hooks)
                items += (rule_item(rule.text) for rule in source.rules if rule.effect == "allow")
                items += map(folder_item, source.folders)
                items += _other_settings(source.layer)
                if source.mode == "acceptEdits":
                    items.append(mode_item(source.mode))
        return list(dict.fromkeys([*items, *self._read_at_launch]))

    @cached_property
    def _read_at_launch(self) -> list[Item]:
        """Servers and commands are loaded once, so what is shown for trust must not move on without them."""
        servers = (item for folder in self._settings.folders for item in _servers(folder))
        return [*servers, *self._commands()]

    def _commands(self) -> Iterator[Item]:
        settings = self._settings
        for folder, owner in customization_folders(settings.folders, settings.main_folders).items():
            paths = markdown_files(folder / "rules")
            for kind, _, path in customization_files(folder):
                paths.append(path)
                # A skill of the main checkout may run its hooks there or here.
                roots = dict.fromkeys((owner, folder.parent))
                scripts = [script for root in roots for script in scripts_in_front_matter(path, root)]
                self._scripts |= {script: fingerprint(script) for script in scripts}
                content = fingerprint(path) + "".join(self._scripts[script] for script in scripts)
                yield Item(kind, short_path(path, folder.parent), content)
            top = top_folder(folder.parent) or folder.parent
            parents = (Path(os.path.realpath(path.parent)) for path in paths)
            yield from (linked_item(parent) for parent in parents if not parent.is_relative_to(top))

    def _load(self) -> tuple[bool, set[str]]:
        """Until the user decides here, their answer for the repository or its main checkout holds."""
        folders = (*self._settings.folders, *self._settings.main_folders.values())
        files = (project_folder(folder) / self._file.name for folder in folders)
        file = next(filter(Path.exists, files), self._file)
        record = read_json(file)
        if record.get("version", VERSION) != VERSION:
            raise EtabliError(f"{file} was written by a newer etabli: upgrade, or delete that file")
        return record.get("trusted") is True, set(record.get("accepted", ()))

    def _store(self, trusted: bool, accepted: set[str]) -> None:
        record = {
            "version": VERSION,
            "root": str(self._root),
            "trusted": trusted,
            "accepted": sorted(accepted),
        }
        replace_file(self._file, json.dumps(record, indent=2).encode())


def rule_item(text: str) -> Item:
    return Item("allow rule", text)


def folder_item(folder: Path) -> Item:
    return Item("directory", str(folder))


def mode_item(mode: str) -> Item:
    return Item("default mode", mode)


def linked_item(folder: Path) -> Item:
    return Item("linked folder", str(folder))


def hook_item(hook: Hook) -> Item:
    return Item("hook", hook.text, hook.fingerprint)


def _other_settings(layer: SettingsFile) -> Iterator[Item]:
    """`Settings.is_trusted` is asked about the same kinds and texts."""
    for name, value in layer.variables().items():
        yield Item("variable", f"{name}={value}")
    if not layer.ours and (model := layer.read("model", default="")):
        yield Item("model", model)


def _servers(root: Path) -> Iterator[Item]:
    try:
        servers = read_json(root / ".mcp.json").get("mcpServers")
    except EtabliError:
        return  # it enables nothing, and whoever starts the servers reports it
    if not isinstance(servers, dict):
        return
    for name, server in servers.items():
        yield Item("MCP server", f"{name}: {_describe_server(server)}", json.dumps(server, sort_keys=True))


def _describe_server(server: object) -> str:
    """Its command line or address, then every other field: `env` can change what runs as much as `args`."""
    if not isinstance(server, dict) or not isinstance(server.get("args", []), list):
        return json.dumps(server, ensure_ascii=False)
    fields = dict(server)
    words = (
        [fields.pop("command"), *fields.pop("args", ())] if "command" in fields else [fields.pop("url", "")]
    )
    others = (f"{key} {json.dumps(value, ensure_ascii=False)}" for key, value in fields.items() if value)
    return ", ".join((shlex.join(map(str, words)), *others))
