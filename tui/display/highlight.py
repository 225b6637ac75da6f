"""The one Pygments wrapper: code in, coloured lines out."""

from functools import cache, lru_cache
from pathlib import PurePath

from rich.segment import Segment
from rich.style import Style
lazy from pygments.lexer import Lexer
lazy from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
lazy from pygments.util import ClassNotFound

LONGEST_LINE = 1_000  # longer lines are left plain: some lexers take quadratic time

# A Pygments token type, and its style on a dark and on a light background. Subtypes inherit.
STYLES = {
    "Comment": ("italic #8b93a3", "italic #667080"),
    "Comment.Preproc": ("#c9a0e8", "#8238b8"),
    "Generic.Deleted": ("#ee8b8b", "#b42f2f"),
    "Generic.Emph": ("italic", "italic"),
    "Generic.Heading": ("bold #86b7f0", "bold #1f5cb0"),
    "Generic.Inserted": ("#a3cc8c", "#2c7030"),
    "Generic.Prompt": ("#8b93a3", "#667080"),
    "Generic.Strong": ("bold", "bold"),
    "Generic.Subheading": ("#86b7f0", "#1f5cb0"),
    "Keyword": ("#c9a0e8", "#8238b8"),
    "Keyword.Constant": ("#e8ad7c", "#a34e0c"),
    "Keyword.Type": ("#7cc9c4", "#0e7076"),
    "Literal.Number": ("#e8ad7c", "#a34e0c"),
    "Literal.String": ("#a3cc8c", "#2c7030"),
    "Name.Attribute": ("#e3c887", "#82620a"),
    "Name.Builtin": ("#7cc9c4", "#0e7076"),
    "Name.Class": ("#e3c887", "#82620a"),
    "Name.Decorator": ("#e3c887", "#82620a"),
    "Name.Exception": ("#e3c887", "#82620a"),
    "Name.Function": ("#86b7f0", "#1f5cb0"),
    "Name.Tag": ("#86b7f0", "#1f5cb0"),
    "Name.Variable": ("#7cc9c4", "#0e7076"),
    "Operator.Word": ("#c9a0e8", "#8238b8"),
}
_prepared: set[str] = set()


def highlight(code: str, language_or_filename: str, dark: bool) -> list[list[Segment]]:
    """The segments of each line of `code.split("\\n")`. None has a background; plain text has no style.

    Every character is kept as it is, so pass untrusted text through `etabli.tui.display.text.visible` first.
    """
    lines = code.split("\n")
    lexer = _lexer(PurePath(language_or_filename).name)
    if lexer is None:
        return [[Segment(line)] if line else [] for line in lines]
    short_lines = "".join(f"{line}\n" if len(line) <= LONGEST_LINE else "\n" for line in lines)
    coloured: list[list[Segment]] = [[]]
    for _, token, text in lexer.get_tokens_unprocessed(short_lines):
        style = _style(token, dark)
        for index, piece in enumerate(text.split("\n")):
            if index:
                coloured.append([])
            segments = coloured[-1]
            if segments and (segments[-1].style is style or piece.isspace()):  # fewer segments draw faster
                segments[-1] = Segment(segments[-1].text + piece, segments[-1].style)
            elif piece:
                segments.append(Segment(piece, style))
    coloured += [[] for _ in range(len(lines) - len(coloured))]
    # A line that the lexer skipped or altered is shown plain, never wrong.
    return [
        segments if "".join([segment.text for segment in segments]) == line else [Segment(line)]
        for line, segments in zip(lines, coloured, strict=False)
    ]


def is_prepared(language: str) -> bool:
    return not language or language in _prepared


def prepare(language: str) -> None:
    """A lexer compiles its patterns when it is first used, which takes long enough to belong in a thread."""
    highlight("x", language, dark=True)
    _prepared.add(language)


@lru_cache(maxsize=256)
def _lexer(name: str) -> Lexer | None:
    if not name:
        return None
    try:
        return get_lexer_by_name(name.rpartition(".")[2])  # most suffixes are also names, and found faster
    except ClassNotFound:
        try:
            return get_lexer_for_filename(name if "." in name else f"file.{name}")
        except ClassNotFound:
            return None


@cache
def _style(token: tuple[str, ...], dark: bool) -> Style | None:
    if not token:
        return None
    pair = STYLES.get(".".join(token))
    return Style.parse(pair[0 if dark else 1]) if pair else _style(token[:-1], dark)
