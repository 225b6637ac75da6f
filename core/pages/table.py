"""CSV as people and spreadsheets save it, turned into rows for a page."""

import csv
import io
import itertools
import json
import re
from collections import Counter
from typing import TYPE_CHECKING

from etabli.core.base import EtabliError, count, size

if TYPE_CHECKING:
    from _csv import Reader

DELIMITERS = "\t;,|"  # in a tie the earlier wins: between semicolons, commas are decimal
SAMPLE_ROWS = 50
MAX_ROWS = 200_000
MAX_EXPANDED_BYTES = 32 * 2**20  # the headings, which every row repeats
SHOWN_ROW_CHARACTERS = 300


def parse_table(text: str) -> list[dict[str, str]]:
    """Rows by column name. Cells stay strings: whether `1.234` is a thousand is for the page to know."""
    hint = re.match(r"sep=(.)[\r\n]", text, re.IGNORECASE)  # Excel's
    delimiter = hint[1] if hint else max(DELIMITERS, key=lambda sign: _fit(text, sign))
    rows = _numbered_rows(text, delimiter, skip=1 if hint else 0)
    if not rows:
        return []
    # Titles above the header fill the first cell alone.
    start = next((index for index, (_, cells) in enumerate(rows[:-1][:SAMPLE_ROWS]) if any(cells[1:])), 0)
    line, header = rows[start]
    body = rows[start + 1 :]
    number = delimiter.join(header)
    if start and not hint and re.fullmatch(r"-?[\d. ]+,\d+", number):
        raise EtabliError(
            f"line {line}: {number} may be two headings or one number. "
            "Begin the file with the line `sep=,` for headings, or `sep=;` for a number"
        )
    if len(body) * sum(len(json.dumps(name)) + len(': "", ') for name in header) > MAX_EXPANDED_BYTES:
        raise EtabliError(
            f"repeated in each of {count(len(body), 'row')}, its headings are over the limit of "
            f"{size(MAX_EXPANDED_BYTES)}"
        )
    repeated = [name for name, times in Counter(header).items() if name and times > 1]
    if repeated:
        raise EtabliError(f"line {line}: two columns are named {repeated[0]!r}")
    for line, cells in body:
        if any(cells[len(header) :]):
            raise EtabliError(
                f"line {line}: {count(len(cells), 'cell')} under {count(len(header), 'heading')}"
            )
    columns = {
        name or f"column {index + 1}": index
        for index, name in enumerate(header)
        if name or any(_cell(cells, index) for _, cells in body)
    }
    return [{name: _cell(cells, index) for name, index in columns.items()} for _, cells in body]


def describe_table(name: str, rows: list[dict[str, str]]) -> str:
    """Its two ends, which is where a second header, a row of units or a total would be."""
    if not rows:
        return f"{name} has no rows yet."
    first_and_last = [rows[0], rows[-1]] if len(rows) > 1 else rows
    ends = (json.dumps(row, ensure_ascii=False)[:SHOWN_ROW_CHARACTERS] for row in first_and_last)
    return f"The page gets {name} as {count(len(rows), 'row')}: {' to '.join(ends)}"


def _numbered_rows(text: str, delimiter: str, skip: int) -> list[tuple[int, list[str]]]:
    """The rows that are not blank, each after the number of its line."""
    reader = _reader(text, delimiter)
    stripped = ([cell.strip() for cell in row] for row in itertools.islice(reader, skip, None))
    try:
        rows = [(reader.line_num, cells) for cells in itertools.islice(filter(any, stripped), MAX_ROWS + 1)]
    except csv.Error as error:
        raise EtabliError(f"line {reader.line_num}: {error}") from error
    if len(rows) > MAX_ROWS:
        raise EtabliError(f"it is over the limit of {MAX_ROWS:,} rows")
    return rows


def _cell(cells: list[str], index: int) -> str:
    return cells[index] if index < len(cells) else ""


def _reader(text: str, delimiter: str) -> Reader:
    return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)


def _fit(text: str, delimiter: str) -> float:
    """The share of the first rows that split alike. A file of one column counts as comma-separated."""
    try:
        rows = [row for row in itertools.islice(_reader(text, delimiter), SAMPLE_ROWS) if row]
    except csv.Error:
        return -1
    alike = max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)
    if alike > 1 or (rows and len(rows[0]) > 1):
        return alike / len(rows)
    return 0 if delimiter == "," else -1
