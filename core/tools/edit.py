"""Edit: replace one string in a file."""

from pathlib import Path

from etabli.core.base import EtabliError, Json
from etabli.core.changes.charset import HEAD_BYTES, encoding_to_write
from etabli.core.changes.replace import replace, rewrite
from etabli.core.changes.text import decode
from etabli.core.tools.base import parameter, parameters
from etabli.core.tools.changing import ChangingTool
from etabli.core.tools.support.near_paths import explain_missing
lazy from etabli.core.changes.notebook import Notebook


class Edit(ChangingTool):
    name = "Edit"
    description = (
        "Replace exact text in a file. old_string must occur once, unless replace_all: "
        "copy it exactly, without line numbers, and keep it short. Line endings follow the file."
    )
    schema = parameters(
        "file_path old_string new_string",
        file_path=parameter("string"),
        old_string=parameter("string"),
        new_string=parameter("string"),
        replace_all=parameter("boolean"),
    )

    def propose(self, arguments: Json, before: bytes | None) -> bytes:
        old, new = arguments["old_string"], arguments["new_string"]
        if old == new:
            raise EtabliError("old_string and new_string are the same, so there is nothing to change.")
        path = self.path(arguments)
        if not old:
            if before and decode(before).text:
                raise EtabliError("old_string is empty, but the file is not. Give the text to replace.")
            return rewrite(before, new, self._encoding(path, before, new))
        if before is None:
            raise EtabliError(explain_missing(self.workspace, path))
        every = bool(arguments.get("replace_all"))
        notebook = _notebook(before) if path.suffix.lower() == ".ipynb" else None
        if notebook and (after := notebook.replace_text(old, new, every)):
            return after
        head = before[:HEAD_BYTES].decode("ascii", "replace").replace(old, new, 1)
        return replace(before, old, new, every, self._encoding(path, before, head))

    def _encoding(self, path: Path, before: bytes | None, new_head: str) -> str:
        return encoding_to_write(path, before, new_head, self.workspace.source)


def _notebook(data: bytes) -> Notebook | None:
    """None for a damaged one, which is edited as text so that it can be repaired."""
    try:
        return Notebook(data)
    except ValueError:
        return None
