"""The small languages inside arguments: sed, awk, jq, SQL and one-line programs."""

import os
import re

from etabli.core.shell.parsing.words import UNKNOWN, Origin, Word
from etabli.core.shell.programs import verbs
from etabli.core.shell.programs.call import Effect, Invocation, Nested
from etabli.core.shell.programs.lookup import Match
from etabli.core.shell.programs.operands import Files
from etabli.core.shell.tables import names
from etabli.core.shell.verdict import Loss

MAX_PROGRAM = 4_000  # characters of sed or awk
_MAX_BRACKET_DEPTH = 8
_JQ_READS_MORE = (
    r"""(?<![\w."/$-])(env|import|include|load\w*)\b(?![\w./:"-])|\$ENV|(?<![\w./])env\.|strenv"""
)
_SED_ADDRESS = r"""
    (?: \d+(?:~\d+)? | \$ | [+~]\d+                         # a line
      | /(?:\\.|\[\^?\]?[^\]\n]*\]|[^/\\\n])*+/[IM]*        # /pattern/
      | \\([^\\\n])(?:\\.|(?!\{n}).)*+\{n}                  # \%pattern%
    )
"""
_SED_COMMAND = rf"""
    [\s;]*+ (?:{_SED_ADDRESS.format(n=1)} (?:\s*,\s*{_SED_ADDRESS.format(n=2)})?)? [ \t!]*+
    (?: [{{}}] | [dDgGhHnNpPxz=F] | [lqQ][ ]*\d* | [:btT][ ]*\w* | \#.* | [aic](?:\\\n|\\.|.)*+
      | [sy](?P<mark>[^\\\n]) (?:\\[\s\S]|\[\^?\]?(?:\[:\w+:\]|[^\]\n])*\]|(?!(?P=mark))[^\\\n])*+ (?P=mark)
        (?:\\[\s\S]|(?!(?P=mark))[^\\\n])*+ (?P=mark) [gpiImM\d]*+ (?![ \t]*[we])
    )
"""
_EXPANSION = re.compile(r"\$\(\([^()]*\)\)|\$\([^()]*\)|\$\{?\w+\}?")
_AWK_LITERAL = r'"(?:\\.|[^"\\\n])*"|(?:^|(?<=[~(,!&|{};=\n]))\s*/(?:\\.|\[[^\]\n]*\]|[^/\\\n])*/|#.*'


def sed(match: Match, call: Invocation, effect: Effect) -> None:
    """Harmless if every command in the script is one that only edits the stream."""
    if match.arguments.match("-i --in-place", abbreviated=True):
        edited = [word for word in match.arguments.operands if word.text]
        if not match.arguments.match("-e -f --expression --file"):
            edited = edited[1:]  # the first is the script
        for word in edited:
            Files(effect, match.name, match.folder).write(word)
    for script in _programs(match, effect, "-e --expression"):
        text = script.rstrip("; \t\n")
        position = 0
        command = re.compile(_SED_COMMAND, re.VERBOSE)
        while found := command.match(text, position):
            position = found.end()
        if position < len(text):
            effect.raise_to("ask", "This `sed` script may write a file or run a command.")
            for line in re.findall(r"(?:^|[;\d$/])\s*e\s+(.+)", text[position:]):
                effect.nested.append(Nested(match.folder, line=line))


def awk(match: Match, call: Invocation, effect: Effect) -> None:
    for program in _programs(match, effect, "-e --source"):
        code = re.sub(_AWK_LITERAL, '""', program.replace("\\\n", ""))
        if re.search(r"\bsystem\b|(?<!\|)\|(?!\|)|@", code) or re.search(r"\bsystem\s*\(", program):
            effect.raise_to("ask", "This `awk` program runs other commands.")
            for line in re.findall(r'(?:system\s*\(|\|)\s*"([^"]+)', program):
                effect.nested.append(Nested(match.folder, (*map(Word, line.split()), UNKNOWN)))
        if re.search(r"\b(ENVIRON|ARGV|SYMTAB)\b|\bgetline\b[^;}]*<", code):
            effect.raise_to("ask", "This `awk` program reads the environment or files of its own choosing.")
        for _ in range(_MAX_BRACKET_DEPTH):  # in brackets, `>` compares
            code = re.sub(r"\((?![^()]*\bprint)[^()]*\)", " ", code)
        if re.search(r"\bprintf?\b(?:,\s*|[^;}\n])*>", code):
            effect.raise_to("ask", "This `awk` program writes files.")


def jq(match: Match, call: Invocation, effect: Effect) -> None:
    for word in match.arguments.operands:
        if re.search(_JQ_READS_MORE, word.text):
            reason = f"This `{match.name}` filter reads the environment or other files."
            effect.raise_to("ask", reason, reach="outside")


def sql(match: Match, call: Invocation, effect: Effect) -> None:
    for word in (*match.words, call.stdin):
        text = re.sub(r"^-(\w|-\w+=)", "", word.text)
        # Words inside string values destroy nothing, unless a command quotes the whole statement.
        if statement := names.DESTRUCTIVE_QUERY.search(re.sub(r"(?i)(=|like|\(|,)\s*'[^']*'", "", text)):
            said = statement[0].split()[0].strip(".(")
            reason = f"`{match.name}` is given {said}, which destroys data."
            effect.raise_to("destructive", reason, reach="project")
        elif text.endswith(".sql") and names.is_destructive_word(os.path.basename(text)):
            reason = f"`{match.name}` runs {text}, which looks like it destroys data."
            effect.raise_to("destructive", reason, reach="project")


def sqlite(match: Match, call: Invocation, effect: Effect) -> None:
    sql(match, call, effect)
    database, *queries = match.arguments.operands or [Word("")]
    Files(effect, match.name, match.folder).read(database)
    for query in queries or [call.stdin]:
        statements = filter(str.strip, re.split(r";|\n(?=\s*\.)|(?<=\.tables)\n", query.text))
        if not query.literal or not all(map(names.READING_QUERY.fullmatch, statements)):
            effect.raise_to("ask", f"`{match.name}` may change the database.", reach="project")
    if effect.level == "destructive":
        effect.losses.clear()
        Files(effect, match.name, match.folder).write(database, "overwrite")


def inline_code(match: Match, call: Invocation, effect: Effect) -> None:
    if effect.level != "ask":
        return
    for word in (*match.words, call.stdin):
        if found := names.DESTRUCTIVE_CODE.search(word.text):
            said = " ".join(re.findall(r"[\w-]+(?:\.\w+)?", found[0]))
            reason = f"The code given to `{match.name}` calls {said}, which destroys."
            only_files = not names.DESTROYS_MORE_THAN_FILES.search(word.text)
            effect.raise_to("destructive", reason, reach="local" if only_files else "project")
            effect.losses.append(Loss("unknown", match.folder))
            return


def manage(match: Match, call: Invocation, effect: Effect) -> None:
    """A framework's own command line, which takes code as well as the project's own subcommands."""
    inline_code(match, call, effect)
    verbs.of_program(match, call, effect)


def _programs(match: Match, effect: Effect, options: str) -> list[str]:
    words = match.arguments.values_of(options) or match.arguments.operands[:1]
    if any(len(word.text) > MAX_PROGRAM for word in words):
        effect.raise_to("ask", f"The program given to `{match.name}` is too long to judge.")
        return []
    if any(word.origin > Origin.LISTED or word.found for word in words):
        effect.raise_to("ask", f"The program given to `{match.name}` cannot be known beforehand.")
    # A listed value is a number or a file's name: neither is a command.
    return [word.text if word.literal else _EXPANSION.sub("1", word.text) for word in words]
