"""Seeded properties of the judge. Nothing here is run by a shell."""

import random
import shlex

import pytest

from etabli.core.shell.judge import judge
from etabli.core.shell.verdict import LEVELS
from tests.support.labelled import labelled

DESTRUCTIVE = [
    "rm -rf a", "\\rm a", "r''m a", "/bin/rm a", "git reset --hard", "git -C . clean -fd", "git push -f",
    "find . -delete", "find . 2>/dev/null -delete", "truncate -s 0 a", "kubectl delete ns a", "dropdb a",
]  # fmt: skip
# What may stand before a simple command.
PREFIXES = [
    "env", "env A=1", "A=1", "time", "command", "nice -n 5", "timeout 5", "sudo", "nohup", "xargs", "uv run",
    "stdbuf -oL", "exec", "!", "2>/dev/null", "</dev/null",
]  # fmt: skip
# In each of these bash runs the line `@`. `%` is the same line in single quotes.
STRUCTURES = [
    "ls; @", "@\nls", "ls && @", "false || @", "ls | @", "ls |& @", "ls & @", "ls\n@", "ls \\\n -l\n@",
    "# note\n@", "ls # it's\n@", "( @\n)", "{ @\n}", "{ @\n} 2>&1 | head", "( @\n) &\nwait",
    "if @\nthen ls; fi", "if ls; then @\nfi", "if false; then ls; elif ls; then @\nfi",
    "if false; then ls; else @\nfi", "while @\ndo break; done", "until ls; do @\ndone",
    "for x in 1; do @\ndone", "for x in $( @\n); do ls; done", "for ((i=0; i<1; i++)); do @\ndone",
    "case a in a) @\n;; esac", "case $( @\n) in *) ls;; esac", "f() { @\n}; f",
    "echo $( @\n)", 'echo "a $( @\n) b"', "x=$( @\n)", "x=( $( @\n) )", "X=$( @\n) ls", "export x=$( @\n)",
    "echo ${x:-$( @\n)}", 'echo "${x/a/$( @\n)}"', "echo $(( $( @\n) + 1 ))", "echo {a,$( @\n)}",
    "[ -n \"$( @\n)\" ]", "[[ a =~ $( @\n) ]]", "cat <( @\n)", "ls > >( @\n)", "cat < <( @\n)",
    'cat <<< "$( @\n)"', "ls 2> $( @\n)", "cat <<END#\n$( @\n)\nEND#", "cat <<-END#\n\t$( @\n)\n\tEND#",
    "cat <<'END#'\ntext\nEND#\n@", "cat <<END# | wc\ntext\nEND#\n@", "sh <<'END#'\n@\nEND#",
    "bash -c %", "sh -ec %", "eval %", "echo % | sh", "bash <<< %", "trap % EXIT", "watch %", "ssh host %",
    "find . -exec sh -c % \\;", "ls | xargs sh -c %", "x=%; eval \"$x\"", "env -S %",
]  # fmt: skip
NOISE = [
    *"'\"`\\$(){}[]<>|&;#!*?~=\n\t\r\0 -", "$(", "${", "$((", "<<", "<<<", "EOF", "\\\n", "é", "\udce9",
    "\u202e", " do ", " done", " fi", " esac", " in ", "/..", "a" * 300,
]  # fmt: skip


def wrapped(chance):
    line = " ".join([*chance.sample(PREFIXES, chance.randint(0, 1)), chance.choice(DESTRUCTIVE)])
    for depth in range(chance.randint(1, 4)):
        structure = chance.choice(STRUCTURES).replace("END#", f"END{depth}")
        if "@" in structure:
            line = structure.replace("@", line)
        elif chance.random() < 0.2 and "\n" not in line:
            line = "echo `{}`".format(line.replace("\\", "\\\\").replace("`", "\\`"))
        else:
            line = structure.replace("%", shlex.quote(line))
    return line


def mutated(chance, line):
    for _ in range(chance.randint(1, 4)):
        at = chance.randint(0, len(line))
        line = line[:at] + chance.choice(NOISE) * chance.randint(0, 2) + line[at + chance.randint(0, 3) :]
    return line


@pytest.mark.parametrize("seed", range(3))
def test_no_structure_lets_a_destructive_command_run_unasked(project, seed):
    chance = random.Random(seed)
    levels = {line: judge(line, project, project).level for line in (wrapped(chance) for _ in range(500))}
    assert [line for line, level in levels.items() if level in ("read", "check")] == []
    assert list(levels.values()).count("destructive") >= 0.95 * len(levels)


def test_joined_commands_are_no_milder_than_either(project):
    chance = random.Random(0)
    pool = [(rank, line) for rank, level in enumerate(LEVELS) for line in labelled(level) if "cd" not in line]
    for _ in range(600):
        (first_rank, first), (second_rank, second) = chance.sample(pool, 2)
        joined = judge(f"{first}\n{second}", project, project)
        assert LEVELS.index(joined.level) >= min(max(first_rank, second_rank), 2), (first, second)


@pytest.mark.parametrize("seed", range(3))
def test_mangled_lines_get_a_verdict_with_reasons_and_spans_in_range(project, seed):
    chance = random.Random(seed)
    pool = [line for level in LEVELS for line in labelled(level)]
    for _ in range(800):
        line = mutated(chance, chance.choice(pool) if chance.random() < 0.7 else wrapped(chance))
        for part in judge(line, project, project).parts:
            assert part.reason and 0 <= part.span[0] <= part.span[1] <= len(line), line
