"""Edit: replace one string in a file."""

from etabli.core.base import EtabliError, Json
from etabli.core.changes.mismatch import explain_missing
from etabli.core.changes.replace import replace, rewrite
from etabli.core.changes.text import decode
from etabli.core.tools.base import ChangingTool, parameter, parameters


class Edit(ChangingTool):
    name = "Edit"
    description = (
        "Replace exact text in a file you have read. old_string must occur once, unless replace_all: "
        "copy it exactly, without line numbers, and keep it short. Line endings follow the file. "
        "The user may reject or amend parts; the result says what was written."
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
        if not old:
            if before and decode(before).text:
                raise EtabliError("old_string is empty, but the file is not. Give the text to replace.")
            return rewrite(before, new)
        if before is None:
            path = self.path(arguments)
            raise EtabliError(explain_missing(path, self.workspace.root))
        return replace(before, old, new, every=bool(arguments.get("replace_all")))
