"""Programs that run other programs. What they run is judged in its turn."""

from etabli.core.shell.tables.rule import ask, build, check, options, outside, read, unconfined, work

_RUNS = "runs a command"
_UNJUDGED = "runs a command in a way that cannot be judged"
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
    work("eval", "runs text as a command", analysis="line", routine=True),
    work("alias", "gives a name another meaning"),
    work("trap", "runs a command later", analysis="line", routine=True),
    read("bash|sh|dash|zsh|ksh|ash", _RUNS, analysis="shell", values="-o",
         harmless="-[ceuxvol]* --norc --noprofile"),
    work("fish|csh|tcsh|pwsh|powershell|nu", "runs another kind of shell", analysis="shell", harmless="*"),

    ask("sudo|doas|pkexec|run0", "runs a command as another user", analysis="command", harmless="*",
        values="-u -g -p -h -C -D -U --user --group", weight=3),
    ask("su|runuser|nix-shell|script", _RUNS, analysis="line", values="-c --command --run", harmless="*",
        skip=9),
    options("nohup|setsid|strace|ltrace|valgrind|fakeroot|entr|coproc|unshare|nsenter|firejail|proxychains|"
            "dotenv", analysis="command", harmless="*", values="-o -e"),
    work("nohup|setsid|strace|ltrace|valgrind|fakeroot|entr|coproc", _UNJUDGED),
    unconfined("unshare|nsenter|firejail|proxychains|dotenv", _UNJUDGED),
    options("flock|chroot|taskset|chrt", analysis="command", skip=1,
            values="-w -c --command", harmless="*"),
    work("flock|taskset|chrt", _RUNS),
    ask("chroot", _RUNS),
    work("parallel", "runs many commands", analysis="xargs", values="-j -n -N -I -a -S --jobs", harmless="*"),
    build("hyperfine|concurrently", _RUNS, analysis="line", harmless="*"),
    ask("at|batch", _RUNS, analysis="line", harmless="*", routine=True),
    outside("ssh|mosh", "runs a command on another machine", analysis="line", skip=1, remote=True,
            harmless="*", values="-i -p -l -o -F -J -L -R -D -b -c -E -S -W"),
    outside("vagrant ssh, adb shell", "runs a command elsewhere",
        analysis="line", remote=True, values="-c --command", harmless="*"),
    outside("sshpass", _RUNS, analysis="command", values="-p -f", harmless="*"),

    check("uv run", _IN_PROJECT, analysis="command", values=f"{_UV} --with", folder="--directory --project",
          online="--with --with-* --upgrade* -U --refresh* --reinstall* --isolated",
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
          online="-p --package",
          harmless="--no --no-install --offline -q --quiet --bun"),
    unconfined("uvx|pnpx, pipx run, uv tool run, pnpm|yarn dlx", "downloads a program and runs it",
        analysis="command",
        values="--from --with --spec -p --python", harmless="*"),
    check("mise exec|x", _IN_PROJECT, analysis="command", when="--", unless="*@*"),
    unconfined("mise exec|x, direnv exec, op|doppler|heroku|railway run", _RUNS,
               analysis="command", harmless="*"),

    build("python|py|pypy, coverage run", "runs Python code", analysis="script", values="-W -X",
          harmless="-[BEIOPSbsu] -W -X --source --branch"),
    build("node|nodejs|tsx|ts-node|ruby|perl|php|lua|Rscript|julia|java, deno run|eval", "runs code",
          analysis="script", values="-I",
          harmless="-I --experimental-vm-modules --no-warnings --max-old-space-size"),
    read("sqlite3", analysis="sqlite", operands="text"),
]
