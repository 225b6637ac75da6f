"""The glob patterns that choose the files of a search."""

import re

from etabli.core.base import EtabliError


class GlobPattern:
    """Matches relative paths; without a slash, at any depth.

    ripgrep's own --glob would override the ignore rules, so it gets only the file name, as a file type.
    """

    deepest: int | None  # the most parts that a matching path can have

    _TOKEN = re.compile(r"\\.|(?<![^/{,])\*\*/|\*\*?|\[[!^]?\]?[^\]/]*\]|.", re.DOTALL)
    _MEANING = {"**/": "(?:[^/]+/)*", "**": ".*", "*": "[^/]*", "?": "[^/]"}

    def __init__(self, pattern: str) -> None:
        anywhere = "" if "/" in pattern else "**/"
        tokens = self._TOKEN.findall(anywhere + pattern.removeprefix("./").removeprefix("/"))
        if pattern.endswith("/"):
            tokens.append("**")
        try:
            self._regex = re.compile(self._translate(tokens), re.DOTALL)
        except re.error as error:
            raise EtabliError(f"{pattern} is not a valid glob: check its braces and brackets.") from error
        self.deepest = None if any("**" in token for token in tokens) else "".join(tokens).count("/") + 1
        name = pattern.rpartition("/")[2]
        simple = re.fullmatch(r"(?!.*\*\*)([\w.*?-]|\{[\w.*?-]+(,[\w.*?-]+)*\})+", name, re.ASCII)
        self.prefilter = [f"--type-add=wanted:{name}", "--type=wanted"] if simple and "?" not in name else []

    def _translate(self, tokens: list[str]) -> str:
        parts = []
        depth = 0
        for token in tokens:
            if token == "{" or (depth and token in ",}"):
                depth += {"{": 1, ",": 0, "}": -1}[token]
                parts.append({"{": "(?:", ",": "|", "}": ")"}[token])
            elif token[0] == "[" and len(token) > 2:
                # Routers name files `[id].tsx`, so brackets also stand for themselves.
                parts.append(f"(?:{_character_class(token)}|{re.escape(token)})")
            else:
                parts.append(self._MEANING.get(token) or re.escape(token[-1] if token[0] == "\\" else token))
        return "".join(parts)

    def matches(self, path: str) -> bool:
        return self._regex.fullmatch(path) is not None


def _character_class(token: str) -> str:
    opening, members = ("[^/", token[2:-1]) if token[1] in "!^" else ("[", token[1:-1])
    return opening + re.escape(members).replace(r"\-", "-") + "]"
