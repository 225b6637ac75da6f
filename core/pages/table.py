"""CSV as people and spreadsheets save it, turned into rows for a page."""

import csv
import io
import itertools
import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from etabli.core.base import EtabliError, count, size
from etabli.core.pages.header import SAMPLE_ROWS, CsvRow, find_header

DELIMITERS = "\t;,|"  # in a tie the earlier wins: between semicolons, commas are decimal
MAX_ROWS = 200_000
MAX_EXPANDED_BYTES = 32 * 2**20  # the headings, which every row repeats
SHOWN_ROW_CHARACTERS = 300
_TOTAL = re.compile(r"(grand |sub-? ?)?totals?\b|sum$|summe$|gesamt", re.IGNORECASE)


class Table(NamedTuple):
    rows: list[dict[str, str]]
    short_row: str = ""  # describes the first row with fewer cells than headings


def parse_table(text: str) -> Table:
    """Rows by column name. Cells stay strings: whether `1.234` is a thousand is for the page to know."""
    hint = re.match(r"sep=(.)[\r\n]", text, re.IGNORECASE)  # Excel's
    delimiter = hint[1] if hint else max(DELIMITERS, key=lambda sign: _fit(text, sign))
    rows = list(itertools.islice(_rows(text, delimiter, skip=1 if hint else 0), MAX_ROWS + 1))
    if len(rows) > MAX_ROWS:
        raise EtabliError(f"it is over the limit of {MAX_ROWS:,} rows")
    if not rows:
        return Table([])
    start = find_header(rows[: SAMPLE_ROWS + 1], delimiter)
    line, header, _ = rows[start]
    body = [(row.line, row.cells) for row in rows[start + 1 :]]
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
    if long_rows := [row for row in body if any(row[1][len(header) :])]:
        raise EtabliError(_mismatch(*long_rows[0], header))
    columns = {
        name or f"column {index + 1}": index
        for index, name in enumerate(header)
        if name or any(_cell(cells, index) for _, cells in body)
    }
    width = max(columns.values()) + 1
    short_row = next((_mismatch(line, cells, header) for line, cells in body if len(cells) < width), "")
    return Table([{name: _cell(cells, at) for name, at in columns.items()} for _, cells in body], short_row)


def ends_in_total(rows: list[dict[str, str]]) -> bool:
    return len(rows) > 1 and bool(_TOTAL.match(next(filter(None, rows[-1].values()), "")))


def describe_table(name: str, rows: list[dict[str, str]], short_row: str) -> str:
    """Its two ends, which is where a second header, a row of units or a total would be."""
    if not rows:
        return f"{name} has no rows yet."
    first_and_last = [rows[0], rows[-1]] if len(rows) > 1 else rows
    ends = (json.dumps(row, ensure_ascii=False)[:SHOWN_ROW_CHARACTERS] for row in first_and_last)
    padded = f" (missing cells are empty; {short_row})" if short_row else ""
    return f"The page gets {name} as {count(len(rows), 'row')}: {' to '.join(ends)}{padded}"


def _mismatch(line: int, cells: list[str], header: list[str]) -> str:
    return f"line {line}: {count(len(cells), 'cell')} under {count(len(header), 'heading')}"


def _rows(text: str, delimiter: str, skip: int) -> Iterator[CsvRow]:
    """Those that are not blank. Strict, since an unclosed quote would swallow the rows after it."""
    if '" ' in text:  # padding after a closing quote, which strict mode refuses
        text = re.sub(rf"""(?<![^{re.escape(delimiter)}\r\n])( *+"(?:[^"]++|"")*+") *""", r"\1", text)
    lines = list(io.StringIO(text, newline=""))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if line > skip and any(cells):
                yield CsvRow(line, cells, lines[line - 1])
            line = reader.line_num + 1
    except csv.Error as error:
        is_quote = "end of data" in str(error) or "expected after" in str(error)
        reason = 'a quote (") is not closed at the end of its cell' if is_quote else error
        raise EtabliError(f"line {line}: {reason}") from error


def _cell(cells: list[str], index: int) -> str:
    return cells[index] if index < len(cells) else ""


def _fit(text: str, delimiter: str) -> float:
    """The share of the first rows that split alike. A file of one column counts as comma-separated."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [row for row in itertools.islice(reader, SAMPLE_ROWS) if row]
    except csv.Error:
        return -1
    alike = max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)
    if alike > 1 or (rows and len(rows[0]) > 1):
        return alike / len(rows)
    return 0 if delimiter == "," else -1
