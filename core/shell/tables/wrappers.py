"""Programs that run other programs. What they run is judged in its turn."""

from etabli.core.shell.tables.rule import ask, build, check, read

_RUNS = "runs a command"
_IN_PROJECT = "runs a command in the project's environment"
_UV = "--extra --group --package --python -p --only-group --no-group"

# fmt: off
RULES = [
    read("time", _RUNS, analysis="command", values="-f --format", harmless="-p -v -l -f --format --verbose"),
    read("timeout|gtimeout", _RUNS, analysis="command", skip=1, values="-s -k --signal --kill-after",
         harmless="*"),
    read("nice|ionice|stdbuf", _RUNS, analysis="command", values="-n -c -i -o -e", harmless="-[!pPu]*"),
    read("builtin|exec|caffeinate|chronic|unbuffer|busybox|cross-env", _RUNS, analysis="command"),
    read("command", _RUNS, analysis="lookup", harmless="-p -v -V"),
    read("env", _RUNS, analysis="command", values="-u --unset -S --split-string", folder="-C --chdir",
         harmless="-i -u --unset --ignore-environment"),
    read("xargs|gxargs", _RUNS, analysis="xargs", values="-I -J -n -P -L -d -s -E -a --max-args --max-procs",
         harmless="-[!a]* --null --no-run-if-empty --max-* --verbose --delimiter --replace"),
    read("watch", _RUNS, analysis="line", values="-n --interval",
         harmless="-[ndtcegb]* --interval --differences"),
    ask("eval", "runs text as a command", analysis="line", routine=True),
    ask("alias", "gives a name another meaning"),
    ask("trap", "runs a command later", analysis="line", routine=True),
    read("bash|sh|dash|zsh|ksh|ash", _RUNS, analysis="shell", values="-o",
         harmless="-[ceuxvol]* --norc --noprofile"),
    ask("fish|csh|tcsh|pwsh|powershell|nu", "runs another kind of shell", analysis="shell", harmless="*"),

    ask("sudo|doas|pkexec|run0", "runs a command as another user", analysis="command", harmless="*",
        values="-u -g -p -h -C -D -U --user --group"),
    ask("su|runuser|nix-shell|script", _RUNS, analysis="line", values="-c --command --run", harmless="*",
        skip=9),
    ask("""nohup|setsid|strace|ltrace|valgrind|unshare|nsenter|fakeroot|firejail|proxychains|dotenv|entr|
        coproc""",
        "runs a command in a way that cannot be judged", analysis="command", harmless="*", values="-o -e"),
    ask("flock|chroot|taskset|chrt", _RUNS, analysis="command", skip=1, values="-w -c --command",
        harmless="*"),
    ask("parallel", "runs many commands", analysis="xargs", values="-j -n -N -I -a -S --jobs", harmless="*"),
    ask("hyperfine|concurrently|at|batch", _RUNS, analysis="line", harmless="*", routine=True),
    ask("ssh|mosh", "runs a command on another machine", analysis="line", skip=1, remote=True, harmless="*",
        values="-i -p -l -o -F -J -L -R -D -b -c -E -S -W"),
    ask("vagrant ssh, adb shell", "runs a command elsewhere",
        analysis="line", remote=True, values="-c --command", harmless="*"),
    ask("sshpass", _RUNS, analysis="command", values="-p -f", harmless="*"),

    check("uv run", _IN_PROJECT, analysis="command", values=f"{_UV} --with", folder="--directory --project",
          harmless=f"""{_UV} -q -m --module --quiet --frozen --locked --no-sync --offline --all-* --dev
          --no-dev --active --no-project --no-cache --no-progress"""),
    check("hatch|pdm|pipenv|pixi|rye run", "runs a task", analysis="task", at_most=1,
          when="test* lint* check* typecheck* types* cov*", unless="*/* *.*"),
    check("poetry|pipenv|pdm|hatch|rye|pixi run, bundle exec, pnpm|yarn exec, xvfb-run|nyc|c8", _IN_PROJECT,
          analysis="command", harmless="-a -q --silent --reporter --all --check-coverage"),
    check("hatch test"),
    check("conda|mamba|micromamba run", _IN_PROJECT, analysis="command", values="-n --name",
          harmless="-n --name --no-capture-output"),
    check("npx|bunx, npm exec|x, bun x", _IN_PROJECT, analysis="package", values="-p --package -c --call",
          harmless="--no --no-install --offline -q --quiet --bun"),
    ask("uvx|pnpx, pipx run, uv tool run, pnpm|yarn dlx", "downloads a program and runs it",
        analysis="command",
        values="--from --with --spec -p --python", harmless="*"),
    check("mise exec|x", _IN_PROJECT, analysis="command", when="--", unless="*@*"),
    ask("mise exec|x, direnv exec, op|doppler|heroku|railway run", _RUNS, analysis="command", harmless="*"),

    build("python|py|pypy, coverage run", "runs Python code", analysis="script", values="-W -X",
          harmless="-[BEIOPSbsu] -W -X --source --branch"),
    build("node|nodejs|tsx|ts-node|ruby|perl|php|lua|Rscript|julia|java, deno run|eval", "runs code",
          analysis="script", values="-I",
          harmless="-I --experimental-vm-modules --no-warnings --max-old-space-size"),
    read("sqlite3", analysis="sqlite", operands="text"),
]
