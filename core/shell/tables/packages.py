"""Package managers and task runners."""

from etabli.core.shell.tables.rule import (
    ask,
    check,
    destructive,
    fact,
    options,
    outside,
    read,
    removal,
    service,
)

_TASK = "runs a task"
_QUIET = "-s -q --silent --quiet --verbose --no-color --color"
_NODE = f"{_QUIET} -w -r -F -ws --workspace* --filter --recursive --if-present --parallel --loglevel --stream"
_NODE_VALUES = "--workspace --filter -F --loglevel"
_NODE_FOLDER = "--prefix -C --dir --cwd"

# fmt: off
RULES = [
    # Publishing cannot be taken back.
    ask("npm|pnpm|yarn|bun|cargo|poetry|uv|deno|jsr publish", "contacts the registry", when="--dry-run"),
    destructive("""npm|pnpm|yarn|bun|cargo|poetry|uv|hatch|flit|pdm|rye|deno|jsr|lerna|changeset|vsce|ovsx|
                maturin|gleam|nimble|wasm-pack publish, yarn npm publish,
                twine|cabal|stack|anaconda|conan upload, gem|nuget|choco|helm push, dotnet nuget push,
                dart|flutter pub publish, pod trunk push, mix hex.publish, goreleaser|cargo release,
                semantic-release|release-it|np""",
                "publishes a release, which cannot be taken back"),
    destructive("npm|pnpm unpublish|deprecate, cargo|gem yank", "withdraws a published release"),

    # Asking what is installed.
    read("npm|pnpm ls|list|ll|la|explain|why|root|prefix|bin, yarn list|why|bin, npm pkg get, bun pm ls,"
         "yarn workspaces list|info", operands="text", unless="-g --global"),
    fact("npm|pnpm|bun run|run-script, npm|pnpm|yarn config get registry", at_most=0),
    fact("""pip list|show|freeze|check, uv pip list|show|freeze|check|tree, uv python find|dir|list,
         pipdeptree, pipx|conda|mamba|micromamba|gem list, conda|mamba|micromamba|poetry env list|info,
         poetry|bundle|composer show, bundle list|check|info, pyenv|rbenv|nodenv versions|version|which,
         nvm ls|list|current, asdf|mise current|list|ls|which, mise tasks, mise tasks ls|list, brew list|ls,
         mix|npm help, apt list|show, apt-cache policy|show|search|depends, dpkg-query|pkg-config""",
         unless="-o -u --outdated --latest --uptodate --log -r --remote"),
    fact("dpkg", when="-l -L -s -S --list --listfiles --status --get-selections", unless="-i -r -P"),
    fact("rpm", when="-q --query", unless="-e -i -U --pipe --eval -E"),
    fact("pacman", when="-Q", unless="-R -S -U"),
    check("poetry check, uv tree"),
    check("uv|poetry lock", when="--check --locked"),

    # Installing and removing. What a manager installed, it can install again.
    outside("npm|pnpm|yarn|bun outdated|info|view|audit, npm search|whoami, pip index, cargo|gem search",
            "contacts the registry", unless="fix --fix"),
    ask("""npm|pnpm|yarn|bun install|i|ci|add|remove|rm|uninstall|un|update|upgrade|up|link|dedupe|prune|
        rebuild|init|create|version|pack|audit|outdated|info|view|config|set|login|dlx""",
        "changes dependencies or contacts the registry"),
    destructive("uv venv, venv|virtualenv", "empties an environment", when="--clear", loses="unknown"),
    ask("pip|pipx|uv|poetry|pdm|pipenv|rye|hatch|cargo|go|gem|bundle|rustup|pod|venv|virtualenv|corepack",
        "changes what is installed, or contacts a registry"),
    removal("cargo|dotnet|flutter|bazel|stack|cabal|dune|swift|hatch|ruff|conda clean, coverage erase",
                "deletes build results", loses="unknown"),
    destructive("npm|yarn|uv|pip|poetry|pnpm|go cache clean|clear|purge|prune, pnpm store prune,"
                "conda|mamba|micromamba|poetry env remove", "deletes a cache or an environment"),
    destructive("nix-collect-garbage", "deletes packages and old generations"),
    service("npm|conda|mamba|micromamba", "changes what is installed, or contacts a registry"),
    destructive("apt|apt-get|aptitude|dnf|yum|zypper|apk|brew|port|snap|flatpak|pkg|choco|winget|scoop "
                "remove|purge|autoremove|erase|uninstall|rm|del|delete|cleanup",
                "removes software from the system"),
    destructive("pacman|yay|paru", "removes software from the system", when="-R --remove"),
    destructive("dpkg|rpm", "removes software from the system", when="-r -P -e --remove --purge --erase"),
    service("""apt|apt-get|aptitude|dnf|yum|zypper|apk|brew|port|snap|flatpak|pkg|choco|winget|scoop|pacman|
            yay|dpkg|rpm|nix|nix-env|asdf|nvm|pyenv|rbenv|sdk""", "changes the software on this system"),

    # Tasks.
    options("npm|pnpm|yarn|bun, npm|pnpm|yarn|bun run|run-script|test|t, run-s|run-p|npm-run-all",
            values=_NODE_VALUES, folder=_NODE_FOLDER, harmless=f"{_NODE} -p -l"),
    options("npm, npm run|test|t", values=f"{_NODE_VALUES} -w"),
    check("npm|pnpm|yarn|bun run|run-script, pnpm|yarn|bun, run-s|run-p|npm-run-all", _TASK, analysis="task"),
    check("npm test|t|tst", _TASK, analysis="task", task="test"),
    check("npm start", _TASK, analysis="task", task="start"),
    check("yarn workspace", _TASK, analysis="task", skip=1),
    fact("just", when="-l --list --summary --show --dump", unless="--fmt"),
    fact("task|rake", when="-l --list --list-all -T --tasks", at_most=0),
    fact("make|gradle|mvn", when="-v", at_most=0, unless="-[!v]*"),
    check("make|gmake", _TASK, analysis="task", folder="-C --directory",
          harmless=f"{_QUIET} -j* -k -B -n --jobs --keep-going --no-print-directory --dry-run"),
    check("gradle|gradlew", _TASK, analysis="task", one_dash=True,
          values="--tests -x --console --warning-mode",
          folder="-p --project-dir",
          harmless=f"""{_QUIET} --tests -x -i -D* -P* --info --stacktrace --no-daemon --continue --offline
                   --console --rerun* --parallel --warning-mode --*build-cache"""),
    check("mvn|mvnw", _TASK, analysis="task", one_dash=True, values="-pl -T -P",
          harmless=f"""{_QUIET} -B -o -e -X -U -am -pl -T* -P* -D* -ntp -fae --batch-mode --offline
          --no-transfer*"""),
    check("turbo, turbo|nx|lerna|moon run, nx", _TASK, analysis="task", values="--filter -F --scope",
          harmless=f"{_NODE} --scope --force --continue --concurrency --skip-nx-cache"),
    check("nx run-many|affected", when="-t=test -t=lint -t=typecheck --target=test --target=lint", at_most=0,
          values="-t --target -p --projects --base"),
    check("""just|task|rake|sbt|mill|lein|ant|ninja|invoke|inv|poe|grunt|gulp|mage|composer|mix|rails,
          mise run|r, mise, deno task, composer run|run-script, cargo make|xtask""", _TASK, analysis="task",
          folder="-C", harmless=_QUIET),
    service("mise install|use|trust|uninstall|prune|env", "changes the tools in use"),
    ask("composer install|update|require|remove|global|exec|init|create-project|dump-autoload|config",
        "changes dependencies"),
    destructive("rails d", "deletes generated files", loses="unknown"),
    ask("rails runner|r|console|c", "runs code against the database", analysis="code"),
]
