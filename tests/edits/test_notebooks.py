"""Notebooks are read and edited by cell, and the rest of the file keeps its bytes."""

import base64
import copy
import io
import json

import pytest
from PIL import Image

from etabli.core.base import EtabliError
from etabli.core.tools.notebook_edit import NotebookEdit
from tests.support.driver import drive
from tests.support.fake_api import call


def plot():
    Image.new("RGB", (8, 8), "red").save(buffer := io.BytesIO(), "PNG")
    return base64.b64encode(buffer.getvalue()).decode()


OUTPUTS = [
    {"output_type": "stream", "name": "stdout", "text": ["first\n", "noise\n" * 2000, "last\n"]},
    {"output_type": "display_data", "data": {"image/png": plot(), "text/plain": ["<Figure>"]}},
    {"output_type": "error", "ename": "KeyError", "evalue": "1", "traceback": ["\x1b[31mKeyError\x1b[0m: 1"]},
]
NOTEBOOK = {
    "cells": [
        {"cell_type": "markdown", "id": "intro", "metadata": {}, "source": ["# Café\n", "rate"]},
        {
            "cell_type": "code",
            "execution_count": 3,
            "id": "calc",
            "metadata": {"tags": ["keep"]},
            "outputs": OUTPUTS,
            "source": ['name = "x"\n', "rate = 1"],
        },
    ],
    "metadata": {"kernelspec": {"name": "python3"}},
    "nbformat": 4,
    "nbformat_minor": 5,
}
STYLES = {
    "jupyter": lambda value: json.dumps(value, indent=1, ensure_ascii=False) + "\n",
    "windows": lambda value: "\ufeff" + json.dumps(value, indent="\t").replace("\n", "\r\n"),
}


def edit_cell(desk, **arguments):
    desk.run(NotebookEdit, notebook_path="n.ipynb", **arguments)


def test_cells_are_shown_with_their_outputs(desk):
    desk.given("n.ipynb", json.dumps(NOTEBOOK))
    text, picture, notes = desk.read("n.ipynb")
    assert text["text"].startswith(
        "[markdown cell, id intro]\n# Café\nrate\n\n"
        '[code cell, id calc]\nname = "x"\nrate = 1\n[output]\nfirst\n'
    )
    assert text["text"].endswith("last\n<Figure>\nKeyError: 1") and "characters cut" in text["text"]
    assert picture["source"]["data"] == plot() and "read it alone" in notes["text"]
    assert "Continue with offset=2" in desk.read("n.ipynb", limit=1)
    assert "cut" not in desk.read("n.ipynb", offset=2, limit=1)[0]["text"]


@pytest.mark.parametrize("style", STYLES.values(), ids=STYLES)
def test_each_edit_gives_what_the_files_own_writer_would(desk, style):
    wanted = copy.deepcopy(NOTEBOOK)
    cells = wanted["cells"]
    path = desk.given("n.ipynb", style(wanted))

    desk.edit("n.ipynb", '"x"\nrate = 1', '"é"\nrate = 2\nprint(rate)')
    cells[1]["source"] = ['name = "é"\n', "rate = 2\n", "print(rate)"]
    assert path.read_bytes() == style(wanted).encode()

    edit_cell(desk, cell_id="intro", new_source="Hello")
    cells[0]["source"] = ["Hello"]
    assert path.read_bytes() == style(wanted).encode()

    for place, after in ((0, None), (2, "intro"), (4, "calc")):
        edit_cell(desk, edit_mode="insert", cell_id=after, new_source="a\nb")
        new_id = json.loads(path.read_bytes())["cells"][place]["id"]
        blank = {"cell_type": "code", "execution_count": None, "id": new_id, "metadata": {}, "outputs": []}
        cells.insert(place, blank | {"source": ["a\n", "b"]})
        assert path.read_bytes() == style(wanted).encode()
    assert len({cell["id"] for cell in cells}) == 5

    edit_cell(desk, cell_id="calc", new_source="text", cell_type="markdown")
    cells[3] = {"cell_type": "markdown", "id": "calc", "metadata": {"tags": ["keep"]}, "source": ["text"]}
    assert path.read_bytes() == style(wanted).encode()

    for place in (4, 0, 1, 0, 0):
        edit_cell(desk, edit_mode="delete", cell_id=f"cell-{place}")
        del cells[place]
        assert path.read_bytes() == style(wanted).encode()


def test_odd_spellings_survive_and_an_old_notebook_gets_no_ids(desk):
    before = (
        rb'{"nbformat_minor":2, "x":1.50e0,"cells" : ['
        rb'{"cell_type":"code","source":["a\u003cb\/\n","c"]}]}'
    )
    path = desk.given("n.ipynb", before)
    desk.edit("n.ipynb", "c", "d")
    assert path.read_bytes() == before.replace(b'"c"', b'"d"')
    desk.edit("n.ipynb", "1.50e0", "2")  # outside the cells, as Grep shows it
    edit_cell(desk, edit_mode="insert", new_source="", cell_type="raw")
    assert json.loads(path.read_bytes())["cells"][0] == {"cell_type": "raw", "metadata": {}, "source": []}


def test_mistakes_are_named(desk):
    desk.given("n.ipynb", json.dumps(NOTEBOOK))
    with pytest.raises(EtabliError, match="2 cells: intro, calc"):
        desk.edit("n.ipynb", "rate", "tax")
    with pytest.raises(EtabliError, match="the file has 'rate = 1'"):
        desk.edit("n.ipynb", "rate = 7", "tax")
    with pytest.raises(EtabliError, match=r"no cell 1\. .*intro, calc"):
        edit_cell(desk, cell_id="1", new_source="")
    with pytest.raises(EtabliError, match="new_source is required"):
        edit_cell(desk, cell_id="calc")
    (desk.root / "n.ipynb").write_text(json.dumps(NOTEBOOK, indent=2))
    with pytest.raises(EtabliError, match="Read it first"):
        edit_cell(desk, cell_id="calc", edit_mode="delete")
    desk.given("n.ipynb", '{"cells": [\n<<<<<<< HEAD\n')
    assert "2\t<<<<<<< HEAD\n[Shown as text" in desk.read("n.ipynb")
    assert desk.edit("n.ipynb", "<<<<<<< HEAD", "]}").summary


async def test_the_api_takes_a_notebook_and_the_edit_waits_in_the_draft(project):
    (project / "n.ipynb").write_text(json.dumps(NOTEBOOK))
    script = [
        [call("Read", file_path="n.ipynb"), call("ToolSearch", query="select:NotebookEdit")],
        call("NotebookEdit", notebook_path="n.ipynb", cell_id="calc", new_source="rate = 2"),
        "Done.",
    ]
    async with drive(project, script) as run:
        await run.say()
        drafted = json.loads(run.session.workspace.load(project / "n.ipynb"))
    assert plot() in json.dumps(run.api.requests[1]["messages"])
    assert drafted["cells"][1] == NOTEBOOK["cells"][1] | {"source": ["rate = 2"]}
    assert json.loads((project / "n.ipynb").read_text()) == NOTEBOOK
