import pytest

from tests.losses.support import write
from tests.support.git import commit, git


@pytest.fixture
def shop(project):
    """Committed, staged, edited, untracked and ignored files."""
    tracked = ["a.txt", "src/kept.py", "src/edited.py", "src/staged.py", "docs/a.txt", "odd name é.txt"]
    write(project, {".gitignore": "*.log\nbuild/\n.env\n"} | {name: f"{name}\n" for name in tracked})
    commit(project)
    write(project, {"src/staged.py": "staged\n"})
    git(project, "add", "src/staged.py")
    loose = [
        "src/edited.py",
        "draft.txt",
        "src/new.py",
        "notes/n.md",
        "notes/n.log",
        "run.log",
        "build/o/x.js",
    ]
    write(project, {name: f"fresh {name}\n" for name in [*loose, ".env"]})
    (project / "link").symlink_to("docs")
    return project
