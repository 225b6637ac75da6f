"""Test runners, linters, type checkers, formatters and compilers.

Whatever is a check stops being one with a flag from `names.NOT_ONLY_CHECKING`, such as `--fix`.
"""

from etabli.core.shell.tables.rule import (
    ask,
    build,
    check,
    destructive,
    fact,
    options,
    read,
    removal,
    service,
    unconfined,
    work,
)

_FORMATS = "rewrites source files"
_SERVES = "starts a server, which nobody could reach in the sandbox"
_PYTHON_FORMATTERS = "black|isort|usort|ufmt|autoflake|docformatter|mdformat|djlint|blue"
_GO_LINTERS = "golangci-lint staticcheck gotestsum govulncheck"
_GO_RUNS = "-exec -toolexec -vettool -overlay -mod=mod"

# fmt: off
RULES = [
    # Versions, beside the `--version` that every program in the tables has.
    fact("terraform|tofu|helm|zig|openssl|kustomize|pulumi|hugo|bazel|kind|buf|glab|gh version", at_most=0),
    fact("docker|podman compose version, docker-compose version", at_most=0),
    fact("kubectl|oc version", when="--client", at_most=0),
    fact("tsc|node|npm|pnpm|yarn|bun|ruby|php|perl|gcc|clang|nginx|gem|bundle|lua|elixir", when="-v",
         at_most=0, unless="-[!v]* -v?*"),
    fact("cargo|rustc|python|pip", when="-V -vV", at_most=0, unless="-[cm]"),
    fact("psql|mysql|ssh|tmux|nvcc", when="-V", at_most=0, unless="-[!V]*"),
    fact("java|javac|kotlinc|scala|ffmpeg|ffprobe", when="-version", at_most=0),
    fact("gcc|g++|cc|clang", when="-dumpversion -dumpmachine", at_most=0, unless="-[!d]*"),

    # Python.
    removal("pytest|py.test", "empties the folder it is given", when="--basetemp", loses="unknown"),
    check("pytest|py.test", values="-k -m -p -n -W -o --deselect --tb", unless="--pastebin"),
    check("""unittest|doctest|nose2|nosetests|trial|behave|ward|stestr|mypy|pyright|basedpyright|pyre|pytype|
          flake8|pylint|pyflakes|pycodestyle|pydocstyle|pep8|bandit|vulture|radon|xenon|deptry|interrogate|
          lint-imports|py_compile|compileall|tabnanny|pydoclint|refurb|prospector|pylama|mypy.stubtest""",
          values="-k", unless="--install-types --createstub infer"),
    check("ty|pyrefly|zuban|tach|twine check, dmypy run|check, coverage report|json|xml|html|lcov|combine"),
    read("json.tool", at_most=1),
    fact("site|sysconfig|platform", at_most=0),
    work("ruff, ruff check", "rewrites source files", when="--fix-only --add-noqa"),
    check("ruff check, ruff analyze"),
    fact("ruff rule|linter|version|config"),
    check(f"ruff format, {_PYTHON_FORMATTERS}", when="--check --check-only --diff --lint"),
    check("isort", when="-c"),
    check("yapf|autopep8", unless="-i --in-place"),
    work(f"ruff format, {_PYTHON_FORMATTERS}|yapf|autopep8|pyupgrade", _FORMATS),
    check("ruff", unless="clean server"),
    options("tox|nox", values="-e -s -m -k -t --session --sessions"),
    unconfined("tox|nox", "runs a session that does more than check",
        when="""-[es]=*fix* -[es]=*format* -[es]=*fmt* -[es]=*publish* -[es]=*release* -[es]=*deploy*
        -[es]=*doc* -[es]=*clean* -[es]=*build* -[es]=*dev* --session*=* exec e devenv d -x --override"""),
    check("tox|nox"),
    check("hatch|rye fmt", when="--check"),
    work("hatch|rye fmt, uv format", _FORMATS),
    unconfined("uv|poetry|hatch|pdm|flit build", "builds a package, with tools that it downloads"),
    ask("setup.py install|develop, ensurepip", "changes what is installed", routine=True),
    options("mypy", online="--install-types"),
    check("manage.py|django-admin|django test|check, setup.py test|check"),
    check("manage.py|django-admin|django makemigrations", when="--dry-run --check"),
    destructive("manage.py|django-admin|django flush|reset_db|reset_schema", "empties the database"),
    destructive("manage.py|django-admin|django migrate", "drops an application's tables", when="zero"),
    destructive("setup.py upload", "publishes a package"),
    unconfined("manage.py|django-admin|django runserver|runserver_plus|testserver", _SERVES),
    work("manage.py|django-admin|django makemigrations|makemessages|compilemessages|startapp|collectstatic",
         "writes files", analysis="manage"),
    ask("manage.py|django-admin|django", "may change the database", analysis="manage"),
    unconfined("pre-commit|prek|lefthook|lint-staged", "runs hooks, which often rewrite files"),

    # JavaScript and the web.
    work("jest|vitest|ava|tap, vitest run, playwright|bun test, react-scripts|ng test", "rewrites snapshots",
        when="-u"),
    check("""jest|vitest|mocha|ava|tap|tape|jasmine|uvu|karma|cucumber-js|tsd,
          vitest run|related|list|typecheck""",
          values="-t -g --testNamePattern --grep", unless="init watch dev"),
    check("""playwright test, cypress run, react-scripts|ng|bun|deno|expo|vue-cli-service test,
          ng|next|expo lint, astro check, nuxi|nuxt typecheck, deno lint|check,
          biome|rome check|lint|ci|format, prisma validate""",
          values="-t -g --grep", unless="--record"),
    check("tsc|vue-tsc|tsgo", when="--noEmit --noemit --showConfig --listFilesOnly",
          values="--pretty --incremental --composite --skipLibCheck --strict", unless="false -w --init"),
    build("tsc|vue-tsc|tsgo", "writes compiled files"),
    work("markdownlint", _FORMATS, when="-f"),
    check("sort-package-json", when="--check"),
    check("""eslint|eslint_d|oxlint|tslint|stylelint|jshint|standard|xo|svelte-check|knip|depcheck|madge|
          publint|attw|htmlhint|html-validate|ts-prune|flow|markdownlint|markdownlint-cli2|cspell|
          type-coverage""",
          unless="--init init --suppress* --prune-suppressions --image"),
    work("prettier", _FORMATS, when="-w --write"),
    check("prettier"),
    check("deno fmt, oxfmt", when="--check"),
    check("dprint check"),
    work("deno|dprint fmt, oxfmt", _FORMATS),
    check("node|nodejs|tsx", when="--test --check -c", skip=0, inputs="--import --require -r --loader",
          unless="-e -p --eval --print"),

    # Go.
    options("go", folder="-C"),
    options("go test|vet|list|build, gcc|g++|cc|c++|clang|clang++|xcodebuild", one_dash=True),
    work("go test|vet|list", "runs another program or writes files", when=f"{_GO_RUNS} -c -o -fuzz"),
    check("go test|vet", values="-run -bench -skip -tags -count -timeout -coverpkg"),
    fact("go list", unless="-u -f -json", prints="names"),
    fact("go version|doc|help, go list, go mod graph|why|verify", unless="-u -http"),
    fact("go env", unless="-w -u"),
    check("go mod tidy", when="-diff"),
    check("go tool cover", when="-func"),
    check("go tool", "runs one of the module's tools", analysis="command", when=_GO_LINTERS),
    removal("go clean", "deletes build results or caches", loses="unknown"),
    build("go run, cargo run|r, dotnet run", analysis="verbs", online="*.*/*@*"),
    build("go build|generate|tool"),
    work("go fmt|fix", _FORMATS),
    work("gofmt|goimports|gofumpt|golines|shfmt", _FORMATS, when="-w --write"),
    check("gofmt|goimports|gofumpt|golines|shfmt|staticcheck|golint|revive|gosec|errcheck|gotestsum|deadcode|"
          "govulncheck|gocyclo|ineffassign, golangci-lint run|linters|version, golangci-lint config verify"),
    check("ginkgo", unless="bootstrap generate unfocus"),

    # Rust.
    options("cargo", harmless="+* -q -v --quiet --verbose --locked --offline --frozen"),
    work("cargo test|check|clippy", "can be made to run another program", when="--config"),
    check("""cargo test|t|check|c|clippy|llvm-cov|tarpaulin|machete|udeps, cargo nextest run|list,
          cargo miri test, cargo deny check, cargo insta test, cargo hack check|test|clippy,
          cross|wasm-pack test""",
          values="-p --package --features -E", unless="--review clean"),
    check("cargo fmt, rustfmt", when="--check"),
    check("cargo fmt", when="[-]-check"),  # as an operand, after `--`
    work("cargo fmt|fix, rustfmt", _FORMATS),
    check("cargo tree|metadata|pkgid|verify-project|locate-project", "resolves the project's dependencies"),
    fact("cargo", when="--list", at_most=0),
    fact("cargo version, rustup show, rustup toolchain|target|component list"),
    fact("rustc", when="--print", values="--print", at_most=0, unless="-o --print=*=*"),
    work("cargo new|init|expand, go mod init|edit, go work init|use|edit", "writes or expands source files"),
    build("cargo build|b|bench|doc, rustc"),

    destructive("dotnet remove", "removes a dependency or a reference"),
    service("dotnet add|restore|tool|workload, dart|flutter pub, swift package,"
            "deno install|add|cache, mix deps.get|deps.update, playwright|cypress install",
            "changes what is installed, or contacts a registry"),

    # The JVM, .NET, and Apple's and Google's toolchains. Gradle and Maven are task runners.
    check("ktlint|detekt|checkstyle|pmd|clj-kondo", unless="-F --format --auto-correct"),
    check("scalafmt", when="--check --test"),
    check("bazel|bazelisk|buck2 test", operands="text", unless="--run_under"),
    check("dotnet|swift|dart|flutter|zig|meson|dune|cabal|stack|gleam|forge|fvm|sui test,"
          "dart|flutter analyze, gleam check, dune runtest, rebar3 eunit|ct|dialyzer|xref, crystal spec,"
          "nimble test, hlint, elm-test", values="--filter"),
    check("ctest", values="-R -E", one_dash=True, unless="-D -S -M -T --dashboard --script"),
    check("""scala-cli|bb|dub|fpm|odin|pants|rush|rye|buck test, nim check,
          fvm flutter test|analyze, pants lint|check, rye lint, R CMD check, cue vet, promtool check|test,
          kube-linter|protolint lint, statix check"""),
    check("hardhat|truffle test", unless="--network"),
    options("hardhat|truffle, hardhat|truffle test", online="--network"),
    check("zig build", when="test", at_most=1),
    check("clojure|clj", when="-[MX]:test", at_most=0, unless="-e"),
    options("cmake", values="-t --target --build"),
    removal("cmake", "deletes build results", when="-t=clean --target=clean", loses="unknown"),
    check("dotnet format", when="--verify-no-changes"),
    fact("dotnet", when="--info --list-sdks --list-runtimes", at_most=0),
    check("dart format", when="--output=none -o=none", values="-o --output"),
    check("zig fmt, mix format, stylua, taplo fmt|format, terraform|tofu fmt, csharpier, nixfmt, ormolu",
          when="--check -check --check-formatted"),
    work("terraform|tofu fmt, prisma format", _FORMATS),
    work("prisma generate, helm template", "generates files"),
    check("swiftlint", unless="autocorrect --format"),
    check("swiftformat", when="--lint --dryrun"),
    check("xcodebuild", when="test analyze", unless="archive install"),

    # Ruby, PHP, Elixir, Lua, Perl, R.
    work("rubocop|standardrb|erblint", _FORMATS, when="-a -A -x --auto-gen-config"),
    check("rspec|rubocop|standardrb|erblint|reek|brakeman|cucumber|minitest, srb tc, steep check, rails test",
          values="-e", unless="--init"),
    work("phpstan", "writes a baseline", when="-b"),
    check("phpunit|pest|paratest|phpstan|psalm|phpcs|phpmd|behat|phan, artisan test, codecept run,"
          "composer validate", unless="--alter --set-baseline --init"),
    check("php-cs-fixer fix|check, rector, pint", when="--dry-run --test"),
    check("php", when="-l", skip=0, unless="-r"),
    check("ruby|perl", when="-c", skip=0, unless="-e -i"),
    check("console lint:twig|lint:yaml|lint:container"),
    check("mix sobelow", unless="--mark-skip-all --clear-skip --save-config"),
    check("mix test|credo|dialyzer|coveralls, busted|luacheck|selene|prove|perlcritic", unless="gen.*"),

    # C and C++.
    check("gcc|g++|cc|c++|clang|clang++", when="-fsyntax-only", unless="-wrapper -fplugin* -B*"),
    check("clang-format", unless="-i"),
    removal("ccache|latexmk", "deletes build results or caches", when="-C -c --clear", loses="unknown"),
    check("clang-tidy|cppcheck|cpplint"),
    unconfined("vite", _SERVES, at_most=0, routine=True),
    build("""gcc|g++|cc|c++|clang|clang++|javac|kotlinc|cmake|configure|protoc|esbuild|webpack|rollup|vite|
          tsup|swc|babel|sphinx-build|mkdocs|xcodebuild|meson|zig,
          dotnet|swift|bazel|dune|cabal|stack build"""),

    # Servers.
    unconfined("""uvicorn|gunicorn|hypercorn|daphne|nodemon|http-server|live-server|webpack-dev-server|
               http.server, flask|streamlit run, fastapi dev|run, jupyter lab|notebook,
               vite|next|nuxt|nuxi|astro|remix dev|serve|start|preview, react-scripts|expo start,
               webpack|ng|mkdocs|hugo|jekyll|vue-cli-service|artisan serve, hugo server, rails server|s,
               mix phx.server""", _SERVES, routine=True),

    # Shell, configuration and prose.
    check("bash|sh|zsh|dash|ksh", "only checks the syntax", when="-n", skip=0, unless="-c -i +*"),
    check("""shellcheck|bats|shellspec|yamllint|actionlint|hadolint|tflint|tfsec|checkov|ansible-lint|
          jsonlint|vale|proselint|rstcheck|doc8|editorconfig-checker|check-jsonschema|kubeconform|cfn-lint|
          zizmor|dotenv-linter|pymarkdown|haml-lint|slim-lint|vint|gdlint|solhint""",
          unless="fix sync --init"),
    check("ansible-playbook", when="--syntax-check"),
    check("pre-commit|prek validate-config|validate-manifest"),
    check("codespell|typos", unless="-w -i --write-changes"),
    check("terraform|tofu|packer validate, helm|sqlfluff|buf|spectral|taplo|swift-format|redocly lint,"
          "taplo check, buf breaking, opa|conftest test|check"),
]
