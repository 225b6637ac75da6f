"""Fills in the arguments, variables and inline commands of a command's or skill's text."""

import re
import shlex
from collections.abc import Awaitable, Callable, Mapping, Sequence

# The last two alternatives match text that only shows a command: an example block, or a code span.
# A block for plain output, such as ``` or ```diff, is a usual place for a real one.
_COMMAND_OR_CODE = re.compile(
    r"^[ \t]*```![ \t]*\n(?P<block>(?s:.+?))\n[ \t]*```[ \t]*$"
    r"|(?<!\S)!`(?P<inline>[^`\n]+)`"
    r"|^[ \t]*(?P<fence>````++|```(?=(?!(?:text|txt|diff|json|log|console|bash|sh|shell)\b)\w))"
    r"(?s:.*?)(?:^[ \t]*(?P=fence)[ \t]*$|\Z)"
    r"|(?<!`)(?P<ticks>`{1,3}+)(?!`)[^\n]{1,999}?(?<!`)(?P=ticks)(?!`)",
    re.MULTILINE,
)
_VARIABLE = r"\$\{(?P<variable>CLAUDE_\w+)\}"
_AWK_PROGRAM = re.compile(r"\b[gm]?awk\b[^'\n|]{0,80}(?:'[^'{}\n]{0,9}' +)?'[^']{1,2000}'")


def with_variables(text: str, variables: Mapping[str, str]) -> str:
    return re.sub(_VARIABLE, lambda match: variables.get(match["variable"], match[0]), text)


class Template:
    def __init__(self, body: str, names: Sequence[str], arguments: str, variables: Mapping[str, str]) -> None:
        """`names` are those that the front matter gives to the arguments, in order."""
        self._body = body
        self._names = names
        self._arguments = arguments
        self._variables = variables
        try:
            self._words = shlex.split(arguments)
        except ValueError:
            self._words = arguments.split()
        named = "".join(f"|{re.escape(name)}\\b" for name in sorted(names, key=len, reverse=True))
        self._placeholder = re.compile(
            rf"{_VARIABLE}|(?P<slashes>\\{{0,2}})\$"
            rf"(?P<token>ARGUMENTS\[\d{{1,3}}\]|ARGUMENTS\b{named}|\d\w*(?:[.,]\d+)*)"
        )
        self._awk_programs = [range(*match.span()) for match in _AWK_PROGRAM.finditer(body)]
        self._used_arguments = False

    async def render(self, run: Callable[[str], Awaitable[str]]) -> str:
        """Commands are found first, so an argument can never become one."""
        prompt = ""
        done = 0
        for match in _COMMAND_OR_CODE.finditer(self._body):
            if match["block"] or match["inline"]:
                output = await run(self._filled(*match.span("block" if match["block"] else "inline")))
                prompt += self._filled(done, match.start()) + output.rstrip("\n")
                done = match.end()
        prompt = (prompt + self._filled(done, len(self._body))).strip()
        is_unused = self._arguments and not self._used_arguments
        return f"{prompt}\n\nArguments: {self._arguments}" if is_unused else prompt

    def _filled(self, start: int, end: int) -> str:
        return self._placeholder.sub(lambda match: self._fill(match, start), self._body[start:end])

    def _fill(self, match: re.Match[str], offset: int) -> str:
        if match["variable"]:
            return self._variables.get(match["variable"], match[0])
        token = match["token"]
        if match["slashes"] == "\\":
            return f"${token}"
        is_awk_field = token.isdigit() and any(offset + match.start() in each for each in self._awk_programs)
        if is_awk_field or (value := self._value(token)) is None:
            return match[0]
        self._used_arguments = True
        return match["slashes"] + value

    def _value(self, token: str) -> str | None:
        """None for what stays as written: a price such as `$0.50`, or an argument that was not given."""
        if token == "ARGUMENTS":
            return self._arguments
        if token in self._names:
            return "".join(self._words[self._names.index(token) :][:1])
        digits = token.removeprefix("ARGUMENTS[").removesuffix("]")
        is_index = re.fullmatch(r"0|[1-9][0-9]?", digits) and int(digits) < len(self._words)
        return self._words[int(digits)] if is_index else None
