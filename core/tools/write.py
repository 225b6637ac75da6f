"""Write: create a file, or replace all of one."""

from etabli.core.base import EtabliError, Json
from etabli.core.changes.charset import encoding_to_write
from etabli.core.changes.replace import rewrite
from etabli.core.tools.base import parameter, parameters
from etabli.core.tools.changing import ChangingTool


class Write(ChangingTool):
    name = "Write"
    description = (
        "Create a file, with any missing folders, or replace one you have read in full. "
        "To change part of a file, use Edit."
    )
    schema = parameters("file_path content", file_path=parameter("string"), content=parameter("string"))
    rewrites = True

    def propose(self, arguments: Json, before: bytes | None) -> bytes:
        if arguments["file_path"].endswith("/"):
            raise EtabliError("file_path ends with a slash, so it names a folder, not a file.")
        content = arguments["content"]
        return rewrite(
            before, content, encoding_to_write(self.path(arguments), before, content, self.workspace.source)
        )
