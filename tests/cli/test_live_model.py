"""A real model makes an edit through the full-screen app, in a copy of Django's source. Opt-in:

ETABLI_TEST_URL=http://127.0.0.1:11434 ETABLI_TEST_MODEL=NAME ETABLI_TEST_DJANGO=FOLDER
./dev test -k live_model
"""

import os
import shutil

import pytest

from tests.support.terminal import Terminal

FILE = "django/utils/hashable.py"


@pytest.mark.skipif("ETABLI_TEST_URL" not in os.environ, reason="needs a real model")
@pytest.mark.timeout(900)
def test_a_live_model_makes_a_dictated_edit(tmp_path):
    project = shutil.copytree(os.environ["ETABLI_TEST_DJANGO"], tmp_path / "django", symlinks=True)
    before = (project / FILE).read_text()
    request = (
        f'Call the Edit tool with file_path "{FILE}", old_string "Attempt to make" '
        f'and new_string "Try to make". The file is @{FILE}'
    )
    arguments = ["--model", os.environ["ETABLI_TEST_MODEL"], "--max-turns", "3", request]
    with Terminal(
        project, *arguments, size=(160, 50), ANTHROPIC_BASE_URL=os.environ["ETABLI_TEST_URL"]
    ) as terminal:
        terminal.until(lambda: "hunk 1 of" in terminal.text, timeout=600)
        assert (project / FILE).read_text() == before
        terminal.answer("y accept", "A\x13")
        terminal.until(lambda: (project / FILE).read_text() != before)
    assert (project / FILE).read_text() == before.replace("Attempt to make", "Try to make")
