"""NotebookEdit: replace, insert or delete one cell of a Jupyter notebook."""

from etabli.core.base import EtabliError, Json
from etabli.core.tools.base import parameter, parameters
from etabli.core.tools.changing import ChangingTool
from etabli.core.tools.support.near_paths import explain_missing
lazy from etabli.core.changes.notebook import Notebook


class NotebookEdit(ChangingTool):
    name = "NotebookEdit"
    description = (
        "Replace, insert or delete one cell of a Jupyter notebook that you have read. "
        "Stored outputs stay as they are. To change part of a cell, use Edit."
    )
    schema = parameters(
        "notebook_path",
        notebook_path=parameter("string"),
        cell_id=parameter("string", "As Read shows it. insert goes after this cell, or first without one"),
        new_source=parameter("string", "The whole cell; not for delete"),
        cell_type=parameter("string", "Default: unchanged, or code", enum=["code", "markdown", "raw"]),
        edit_mode=parameter("string", "Default: replace", enum=["replace", "insert", "delete"]),
    )
    path_parameter = "notebook_path"
    deferred = True

    def without_effect(self, arguments: Json) -> dict[str, str]:
        if arguments.get("edit_mode") != "delete":
            return {}
        return {name: "the cell is deleted" for name in ("new_source", "cell_type") if arguments.get(name)}

    def propose(self, arguments: Json, before: bytes | None) -> bytes:
        path = self.path(arguments)
        if before is None:
            raise EtabliError(explain_missing(self.workspace, path))
        try:
            notebook = Notebook(before)
        except ValueError as error:
            raise EtabliError(
                f"{self.workspace.name(path)} is not a notebook of format 4: {error}."
            ) from None
        mode = arguments.get("edit_mode", "replace")
        index = notebook.find(arguments["cell_id"]) if arguments.get("cell_id") else None
        if mode != "delete" and "new_source" not in arguments:
            raise EtabliError(f"new_source is required to {mode} a cell.")
        if mode == "insert":
            place = 0 if index is None else index + 1
            return notebook.insert(place, arguments["new_source"], arguments.get("cell_type", "code"))
        if index is None:
            raise EtabliError(f"cell_id is required to {mode} a cell.")
        # Unlike Edit's old_string, a cell's id does not show that the model knows what it replaces.
        if not self.workspace.reads.knows(self.workspace.resolve(path), before):
            raise EtabliError(f"You have not read {self.workspace.name(path)} as it is now. Read it first.")
        if mode == "delete":
            return notebook.delete(index)
        return notebook.set_source(index, arguments["new_source"], arguments.get("cell_type"))
