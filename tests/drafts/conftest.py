import pytest

from tests.drafts.support import Bench, lines, save
from tests.support.git import commit


@pytest.fixture
def bench(project):
    for name in ("a.txt", "b.txt", "src/c.txt", "src/deep/d.txt"):
        save(project / name, lines())
    save(project / ".gitignore", "data/\nbuild/\n*.log\n")
    commit(project)
    save(project / "data/survey.csv", "the only copy\n")
    made = Bench(project)
    yield made
    made.workspace.close()
