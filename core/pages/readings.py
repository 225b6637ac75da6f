"""What a page is shown of a live file: its latest reading if that looks whole, else the last good one."""

import json
import time
from typing import NamedTuple

END_THE_LINE = "If it is complete, end it with a line break."
MAYBE_INCOMPLETE = f"its last line may be incomplete. {END_THE_LINE}"


class Reading(NamedTuple):
    """A live file at one moment."""

    json: str | None  # None when there is an error
    error: str = ""
    withheld: bool = False  # the user's settings forbid showing the file, so its old data goes too
    unterminated: bool = False  # a table that does not end with a line break
    short_row: str = ""  # describes a table's first row with fewer cells than headings
    has_total: bool = False  # a table whose last row is labelled as a total


class LiveValue(NamedTuple):
    """The last good data, and what is wrong with the file now. The fields are stored in this order.

    `allows_…` is an irregularity that the file has had since it was published, and so is not damage.
    """

    json: str | None = None
    error: str = ""
    stale_since: float | None = None  # when the file was first found unusable
    allows_unterminated: bool = True
    allows_short_rows: bool = True
    allows_total: bool = True


def next_value(name: str, reading: Reading, before: LiveValue) -> LiveValue:
    """A table that was cut off still parses. It is recognised by comparing it with the last good one."""
    if reading.withheld:
        return LiveValue(None, reading.error)
    if error := reading.error or _damage(name, reading, before):
        return before._replace(error=error, stale_since=before.stale_since or time.time())
    warning = ""
    if reading.has_total and not before.allows_total:
        warning = f"{name} now ends in a total, which the page may count as data. Publish again to accept it."
    elif reading.unterminated and not before.allows_unterminated and _is_changed(reading, before):
        warning = f"{name}: {MAYBE_INCOMPLETE}"  # a row typed by hand and a row half appended look the same
    return LiveValue(
        reading.json,
        warning,
        allows_unterminated=reading.unterminated and before.allows_unterminated,
        allows_short_rows=bool(reading.short_row),
        allows_total=reading.has_total and before.allows_total,
    )


def _damage(name: str, reading: Reading, before: LiveValue) -> str:
    if before.json is None or reading.json is None:
        return ""
    if reading.short_row and not before.allows_short_rows:
        return f"{name}, {reading.short_row}. Complete the row, or publish the page again to accept it."
    if not reading.unterminated:
        return ""
    rows, old_rows = json.loads(reading.json), json.loads(before.json)
    if not rows:
        return f"{name} is empty, or cut off in its header." if old_rows else ""
    if len(rows) <= len(old_rows):
        last, old = _joined(rows[-1]), _joined(old_rows[len(rows) - 1])
        if last != old and old.startswith(last):
            return f"{name} seems cut off in its last line. {END_THE_LINE}"
    return ""


def _is_changed(reading: Reading, before: LiveValue) -> bool:
    """Since the file last ended with a line break."""
    return reading.json != before.json or before.error.endswith(MAYBE_INCOMPLETE)


def _joined(row: dict[str, str]) -> str:
    return "\0".join(row.values()).rstrip("\0")
