"""Tells a table's header from the titles and notes above it."""

import re
from collections import Counter
from typing import NamedTuple

SAMPLE_ROWS = 50
MOST_TITLES = 15
_NUMBER = re.compile(r"\W*\d[\d\W]*")  # an amount or a date, however it is spelt
_YEAR = re.compile(r"(?:19|20)\d\d(?:[-/]\d\d)?")


class CsvRow(NamedTuple):
    line: int
    cells: list[str]
    text: str  # its first line, as typed

    @property
    def filled(self) -> int:
        """The number of cells up to the last that is not empty."""
        return max(index for index, cell in enumerate(self.cells, 1) if cell)


def find_header(rows: list[CsvRow], delimiter: str) -> int:
    """The index of the header. Without evidence of a title, it is the first row that fills two cells."""
    first = next((index for index, row in enumerate(rows[:-1]) if row.filled > 1), 0)
    for index in reversed(range(first + 1, min(len(rows), first + MOST_TITLES))):
        header, below = rows[index], rows[index + 1 :]
        if _may_be_header(header) and all(
            _is_title(row, header, below, delimiter) for row in rows[first:index]
        ):
            return index
    return first


def _may_be_header(row: CsvRow) -> bool:
    numbers = [cell for cell in row.cells if _NUMBER.fullmatch(cell)]
    # Years head columns in a run, but a lone one is more likely data.
    return row.filled > 1 and len(numbers) != 1 and all(map(_YEAR.fullmatch, numbers))


def _is_title(row: CsvRow, header: CsvRow, below: list[CsvRow], delimiter: str) -> bool:
    if row.filled == 1:
        return True
    if len(row.cells) == len(header.cells) > 2 and all(map(_YEAR.fullmatch, row.cells[1:])):
        return False  # "region, 2025, 2026"
    is_prose = f"{delimiter} " in row.text and f"{delimiter} " not in header.text
    if _heads_numbers(header, below) and (is_prose or row.filled < header.filled):
        return True
    if is_prose and re.search(r"\d|^# |: ", row.text):  # "Sales report, Q3 2026", "Source: ERP, nightly"
        return True
    widths = Counter(len(each.cells) for each in below)
    # One cell short may be a header over row names, or over cells with an unquoted separator.
    is_narrow = len(row.cells) < len(header.cells) - (0 if is_prose else 1)
    return is_narrow and bool(widths) and widths.most_common(1)[0][0] == len(header.cells)


def _heads_numbers(header: CsvRow, below: list[CsvRow]) -> bool:
    """Whether it has a word above a column of numbers."""
    for index, name in enumerate(header.cells):
        column = [row.cells[index] for row in below if index < len(row.cells) and row.cells[index]]
        numbers = sum(bool(_NUMBER.fullmatch(cell)) for cell in column)
        if name and not _NUMBER.fullmatch(name) and numbers > len(column) / 2:
            return True
    return False
