"""What a confined command sees of the home folder: the programs, caches and settings of toolchains."""

import contextlib
import os
import pwd
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
lazy import hashlib

from etabli.core.disk import data_folder, replace_file
from etabli.core.shell.sandbox.layout import Layout, existing
from etabli.core.shell.secrets import is_secret_variable

# A name is below the home folder. One that begins with a variable is there if that is set.
_PROGRAMS = """
    .local/bin .local/lib .local/include .local/pipx bin .pyenv .rye .pixi .conda/envs miniconda3 miniforge3
    anaconda3 micromamba .virtualenvs .nvm .fnm .volta .nodenv .bun .deno .yarn .npm-global .node_modules
    .cargo/bin .rustup go/bin sdk .goenv .sdkman .jdks .jenv .rbenv .rvm .gem .asdf .nix-profile .linuxbrew
    .ghcup .opam .dotnet .swiftly .platformio .mix .kiex .phpenv perl5 R Android/Sdk .fonts
    .local/share/uv/python .local/share/uv/tools .local/share/pipx .local/share/virtualenvs .local/share/mise
    .local/share/fnm .local/share/pnpm .local/share/gem .local/share/hatch .local/share/pdm .local/share/fonts
    .local/share/pypoetry .local/share/mamba .local/share/nvm .local/state/mise .local/state/fnm_multishells
    .cache/ms-playwright .cache/puppeteer .cache/Cypress .cache/node .cache/node-gyp .cache/huggingface/hub
    .cache/torch nltk_data .config/composer/vendor
    .tool-versions .python-version .nvmrc .editorconfig .gitignore .gitignore_global .gitattributes
    .config/git/ignore .config/git/attributes .config/ruff .config/mypy .config/black .config/rustfmt
    .m2/toolchains.xml
    $CARGO_HOME/bin $GOPATH/bin $GOROOT $RUSTUP_HOME $JAVA_HOME $MAVEN_HOME $M2_HOME $GRADLE_HOME $PYENV_ROOT
    $NVM_DIR $VOLTA_HOME $PNPM_HOME $CONDA_PREFIX $ASDF_DATA_DIR $MISE_DATA_DIR $SDKMAN_DIR $DOTNET_ROOT
    $ANDROID_HOME $GEM_HOME $UV_PYTHON_INSTALL_DIR $UV_TOOL_DIR $PLAYWRIGHT_BROWSERS_PATH $SSL_CERT_FILE
    $SSL_CERT_DIR $NODE_EXTRA_CA_CERTS $REQUESTS_CA_BUNDLE
""".split()  # noqa: SIM905
_SEARCH_PATHS = """
    PYTHONPATH NODE_PATH CLASSPATH GEM_PATH PERL5LIB LD_LIBRARY_PATH LIBRARY_PATH CPATH PKG_CONFIG_PATH
    CMAKE_PREFIX_PATH
""".split()  # noqa: SIM905
# Shown without their credentials. Mirrors matter offline too: caches are keyed by them.
_SETTINGS = """
    .gitconfig .config/git/config .npmrc .yarnrc .yarnrc.yml .config/pnpm/rc .cargo/config .cargo/config.toml
    .config/go/env .config/uv/uv.toml .config/pip/pip.conf .pip/pip.conf .config/pypoetry/config.toml
    .config/mise/config.toml .condarc .m2/settings.xml .gradle/gradle.properties .bundle/config .bazelrc
    $CARGO_HOME/config.toml $GRADLE_USER_HOME/gradle.properties $GIT_CONFIG_GLOBAL $UV_CONFIG_FILE
""".split()  # noqa: SIM905
_XDG = {".cache": "XDG_CACHE_HOME", ".config": "XDG_CONFIG_HOME", ".local/share": "XDG_DATA_HOME"}
_JAVA_FOLDERS = (".m2", ".gradle", ".ivy2", ".sbt")
_OTHER_HOMES = ("/home", "/root", "/mnt/c/Users")
_SIGNS_OF_INSTALLATION = ("pyvenv.cfg", "lib", "libexec", "pkg", "versions", "conda-meta")

_USER_IN_URL = re.compile(r"(?<=://)[^/\s@\"']+@")
_XML_SECRET = re.compile(r"<([\w.-]+)>[^<]*</\1>|<(httpHeaders)>.*?</\2>", re.DOTALL)
_ASSIGNMENT = re.compile(r"""([\w.-]+)"?([ \t]*=[ \t]*|:[ \t]+)("[^"\n]*"|'[^'\n]*'|[^\s\[{].*)""")


def homes() -> list[Path]:
    """The folders that a command sees empty: the user's home, and other people's."""
    folders = existing([Path.home(), *_account_home(), *_OTHER_HOMES])
    return [folder for folder in folders if folder != folder.parent]


def locations(names: Iterable[str]) -> Iterator[Path]:
    """Where each of these names in the home folder is, if it exists."""
    home = os.path.expanduser("~")
    account = [folder for folder in _account_home() if folder != home]
    moved = {f"{name}/": os.environ[variable] for name, variable in _XDG.items() if os.environ.get(variable)}
    for name in names:
        if name.startswith("$"):
            variable, slash, rest = name[1:].partition("/")
            paths = [value + slash + rest for value in _paths_in(variable)]
        else:
            paths = [f"{home}/{name}"]
            paths += (f"{to}/{name[len(old) :]}" for old, to in moved.items() if name.startswith(old))
            if name.startswith(_JAVA_FOLDERS):  # Java goes by the account's home, not by $HOME
                paths += (f"{folder}/{name}" for folder in account)
        yield from map(Path, filter(os.path.exists, paths))


def programs(interpreters: Iterable[Path]) -> list[Path]:
    """The folders that programs run from. `interpreters` are links such as `.venv/bin/python`."""
    folders = [Path(name) for name in _paths_in("PATH")]
    links = list(interpreters)
    for folder in filter(_may_be_out_of_sight, folders):
        with contextlib.suppress(OSError), os.scandir(folder) as entries:
            links += (Path(entry.path) for entry in entries if _links_elsewhere(entry))
    shown = [path for folder in folders for path in _installation(folder)]
    for link in filter(os.path.isfile, links):
        real = link.resolve()
        shown += (link, *(_installation(real.parent) if real.parent.name == "bin" else ()))
    return [*shown, *locations(_PROGRAMS), *(Path(name) for key in _SEARCH_PATHS for name in _paths_in(key))]


def show_settings(layout: Layout) -> None:
    for path in locations(_SETTINGS):
        layout.needed.append(path)
        hide_credentials(layout, path)


def hide_credentials(layout: Layout, path: Path) -> None:
    """Show a copy of a settings file in its place, if it holds any."""
    with contextlib.suppress(OSError):
        text = path.read_text(errors="surrogateescape")
        if (cleaned := without_credentials(text)) != text:
            content = cleaned.encode(errors="surrogateescape")
            copy = data_folder("sandbox-settings") / hashlib.sha256(content).hexdigest()[:32]
            if not copy.exists():
                replace_file(copy, content)
            layout.replaced[path.resolve()] = copy


def without_credentials(settings: str) -> str:
    """Empties the values that look secret, in any of the formats that tools keep their settings in."""

    def is_secret(name: str) -> bool:
        words = re.sub(r"[.-]|(?<=[a-z])(?=[A-Z])", "_", name)
        return is_secret_variable(words) or name.lower() in ("extraheader", "httpheaders")

    def element(match: re.Match[str]) -> str:
        name = match[1] or match[2]
        return f"<{name}/>" if is_secret(name) else match[0]

    def assignment(match: re.Match[str]) -> str:
        is_kept = not is_secret(match[1]) or match[3].strip() in ("true", "false")
        return match[0] if is_kept else f'{match[0].removesuffix(match[3])}""'

    settings = _USER_IN_URL.sub(lambda match: match[0] if match[0] == "git@" else "", settings)
    if settings.lstrip("\ufeff \t\r\n").startswith("<"):
        return _XML_SECRET.sub(element, re.sub(r"(?s)<!--.*?-->", "", settings))
    return _ASSIGNMENT.sub(assignment, re.sub(r"(?m)^[ \t]*[#;].*", "", settings))


def _installation(folder: Path) -> list[Path]:
    """A folder of programs, and the one around it if that is a toolchain rather than somebody's files."""
    around = folder.parent
    if folder.name in ("bin", ".bin", "shims") and around.name != ".local" and _may_be_out_of_sight(folder):
        is_toolchain = any(os.path.exists(around / name) for name in _SIGNS_OF_INSTALLATION)
        if (is_toolchain or around.name == "node_modules") and not os.path.exists(around / ".git"):
            return [folder, around]
    return [folder]


def _may_be_out_of_sight(path: Path) -> bool:
    return not f"{path}/".startswith(("/usr/", "/bin/", "/sbin/", "/nix/", "/snap/", "/mnt/c/"))


def _links_elsewhere(entry: os.DirEntry[str]) -> bool:
    return entry.is_symlink() and "/" in os.readlink(entry)


def _paths_in(variable: str) -> list[str]:
    return [name for name in os.environ.get(variable, "").split(os.pathsep) if name.startswith("/")]


def _account_home() -> list[str]:
    try:
        return [pwd.getpwuid(os.getuid()).pw_dir]
    except KeyError:
        return []
