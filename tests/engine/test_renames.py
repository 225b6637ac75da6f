"""Stored data follows a project's folder, and never passes to another folder by its content."""

import shutil

from etabli.core.disk import project_folder
from etabli.core.model.transcript import find_conversation
from tests.support.driver import drive


def with_data(root, text):
    root.mkdir()
    (project_folder(root) / "trust.json").write_text(text)
    return root


def data_of(root):
    file = project_folder(root) / "trust.json"
    return file.read_text() if file.exists() else None


async def test_a_conversation_goes_on_after_a_rename(project):
    async with drive(project) as run:
        await run.say("Before the move")
    moved = project.rename(project.with_name("moved"))
    async with drive(moved, resume=find_conversation(moved, "")) as run:
        await run.say()
    assert "Before the move" in run.api.told()


def test_neither_a_copy_nor_a_folder_with_a_reused_inode_gets_the_data(tmp_path):
    first = with_data(tmp_path / "first", "trusted")
    copy = shutil.copytree(first, tmp_path / "copy")
    first.rmdir()
    (tmp_path / "next").mkdir()
    assert data_of(copy) is None and data_of(tmp_path / "next") is None


def test_a_new_project_at_a_renamed_ones_path_starts_afresh(tmp_path):
    shop = with_data(tmp_path / "shop", "trusted")
    old = shop.rename(tmp_path / "shop-old")
    shop.mkdir()
    assert data_of(shop) is None and data_of(old) == "trusted"


def test_folders_that_swap_names_keep_their_own_data(tmp_path):
    a, b = with_data(tmp_path / "a", "A"), with_data(tmp_path / "b", "B")
    a.rename(tmp_path / "between")
    b.rename(a)
    (tmp_path / "between").rename(b)
    assert (data_of(a), data_of(b)) == ("B", "A")


def test_a_fresh_clone_at_the_same_path_keeps_the_data(tmp_path):
    shop = with_data(tmp_path / "shop", "kept")
    shop.rmdir()
    shop.mkdir()
    assert data_of(shop) == "kept"
