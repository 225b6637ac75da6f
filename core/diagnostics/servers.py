"""The language servers that etabli knows, and finding those that the user has."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from etabli.core.base import Json
from etabli.core.repository import top_folder

_PROGRAM_FOLDERS = (".venv/bin", "venv/bin", "node_modules/.bin")


@dataclass(frozen=True)
class ServerKind:
    command: str  # words separated by spaces
    options: Json = field(default_factory=dict)  # initializationOptions, and the answer to their section
    section: str = ""
    reports_status: bool = False  # says when it has loaded the project, and answers wrongly until then
    may_be_no_server: bool = False  # a program that only serves from some version on

    @property
    def name(self) -> str:
        return self.command.split()[0].removesuffix("-langserver")


@dataclass(frozen=True, eq=False)
class Language:
    ids: dict[str, str]  # the protocol's language id, by suffix
    markers: tuple[str, ...]  # files that stand at the top of a project in this language
    servers: tuple[ServerKind, ...]  # in order of preference
    checks_whole_project: bool = False  # also reports on files that were not opened


LANGUAGES = (
    Language(
        {".py": "python", ".pyi": "python"},
        ("pyproject.toml", "setup.py", "pyrightconfig.json", "requirements.txt"),
        (
            ServerKind("basedpyright-langserver --stdio"),
            ServerKind("pyright-langserver --stdio"),
            ServerKind("ty server"),
            ServerKind("pylsp"),
        ),
    ),
    Language(
        {
            **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
            **dict.fromkeys((".js", ".mjs", ".cjs"), "javascript"),
            ".tsx": "typescriptreact",
            ".jsx": "javascriptreact",
        },
        ("tsconfig.json", "jsconfig.json", "package.json"),
        (
            ServerKind("tsc --lsp --stdio", may_be_no_server=True),  # from TypeScript 7
            ServerKind("typescript-language-server --stdio", {"disableAutomaticTypingAcquisition": True}),
        ),
    ),
    Language(
        {".go": "go"},
        ("go.work", "go.mod"),
        # With this option gopls reports each round of checks as progress, which says when it is done.
        (ServerKind("gopls", {"verboseWorkDoneProgress": True, "diagnosticsDelay": "0s"}, "gopls"),),
        checks_whole_project=True,
    ),
    Language(
        {".rs": "rust"},
        ("Cargo.toml",),
        (
            # `cargo check` reads only the disk, so it could not be asked about a file as it was before.
            ServerKind(
                "rust-analyzer",
                {
                    "checkOnSave": False,
                    "cachePriming": {"enable": False},
                    "diagnostics": {"experimental": {"enable": True}},  # such as an undefined name
                },
                "rust-analyzer",
                reports_status=True,
            ),
        ),
    ),
)


def language_of(path: Path) -> Language | None:
    return next((language for language in LANGUAGES if path.suffix in language.ids), None)


def server_folder(language: Language, path: Path, root: Path) -> Path:
    """The project's outermost folder that holds one of the language's markers, so that few servers run."""
    inside = [folder for folder in reversed(path.parents) if folder.is_relative_to(root)]
    marked = (folder for folder in inside if any(os.path.exists(folder / name) for name in language.markers))
    return next(marked, root)


def program_folders(folder: Path, root: Path) -> list[str]:
    """Those of the environments in `folder` and above it, up to the repository's top."""
    top = top_folder(root) or root
    places = [each for each in (folder, *folder.parents) if each.is_relative_to(top)]
    return [str(place / name) for place in places for name in _PROGRAM_FOLDERS if os.path.isdir(place / name)]


def installed(
    language: Language, own_folders: list[str], path: str
) -> Iterator[tuple[ServerKind, list[str]]]:
    """Each server found, with its command. The project's own come first."""
    seen = set()
    for folders in (os.pathsep.join(own_folders), path):
        for kind in language.servers:
            name, *arguments = kind.command.split()
            if (program := shutil.which(name, path=folders)) and program not in seen:
                seen.add(program)
                yield kind, [os.path.abspath(program), *arguments]
