"""The strings of a call's JSON input, read while the model is still writing it. Only ever for display."""

from pathlib import Path

lazy import jiter

LONGEST_LINE = 4096  # bytes kept of a line, so that an endless one costs no more to draw than a short one


class PartialToolInput:
    """Input that is not JSON never raises: the fields stay as they last were."""

    def __init__(self) -> None:
        self.fields: dict[str, list[bytes]] = {}  # the lines so far, in UTF-8, of each top-level string
        self.path = Path("…")
        self.received = 0  # characters
        self._source = bytearray()
        self._parsed = 0  # the length of the source at the last parse
        self._last_line: dict[str, int] = {}  # where in each string its last line starts

    def add(self, fragment: str) -> None:
        self.received += len(fragment)
        self._source += fragment.encode(errors="replace")

    def catch_up(self) -> bool:
        """Parse what has arrived. False if nothing was added."""
        if self._parsed == len(self._source):
            return False
        self._parsed = len(self._source)
        try:
            values = jiter.from_json(bytes(self._source), partial_mode="trailing-strings")
        except ValueError:
            return True
        if isinstance(values, dict):
            for name, value in values.items():
                if isinstance(value, str):
                    self._extend(name, value.encode())
            # The last value may be unfinished.
            if "file_path" in self.fields and "file_path" in list(values)[:-1]:
                self.path = Path(str(values["file_path"]))
        return True

    def _extend(self, name: str, data: bytes) -> None:
        """The list grows in place: a copy for each frame would make the garbage collector hold up keys."""
        start = self._last_line.get(name, 0)
        if added := data[start:].splitlines(keepends=True):
            self._last_line[name] = len(data) - len(added[-1])
        self.fields.setdefault(name, [])[-1:] = map(_cut, added)


def _cut(line: bytes) -> bytes:
    if len(line) <= LONGEST_LINE:
        return line
    return (line[:LONGEST_LINE].decode(errors="ignore") + "…" + "\n" * line.endswith(b"\n")).encode()
