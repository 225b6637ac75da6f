"""The prompt, as its writer meets it."""

import asyncio
import json
import os
import random
import stat

import pytest

from etabli.core.base import EtabliError
from etabli.core.disk import project_folder
from etabli.core.protocol.events import FilesChanged, QueueChanged
from etabli.tui.desktop.editor import edit
from etabli.tui.prompt import completion, history
from etabli.tui.prompt.files import FileIndex
from etabli.tui.prompt.history import PromptHistory
from tests.support.driver import until
from tests.support.pilot import launch
from tests.talk.stage import staged


@pytest.fixture
async def app(project, monkeypatch):
    monkeypatch.setattr(completion, "LONGEST_WAIT", 25)
    async with staged(project) as app:
        app.prompt.set_commands({"model": "Choose [/b] a model", "mcp": "Servers", "compact": "Shorten"})
        yield app


def texts(app):
    return [text for text, _ in app.sent]


async def test_keys_typed_at_once_keep_their_order(app):
    await app.type(
        "<enter>", "onx", "<backspace>", "e", "<ctrl+j>", "日本語", "<enter>", "two", "<enter>", "3"
    )
    assert texts(app) == ["one\n日本語", "two"]
    assert app.prompt.text == "3"


async def test_it_grows_to_ten_rows_keeps_the_cursor_in_view_and_shrinks(app):
    await app.type("a", "<shift+enter>", "b")
    await until(lambda: app.lines[-2:] == [" › a", "   b"])
    await app.type(*["<ctrl+j>"] * 15, "end")
    await until(lambda: app.prompt.size.height == 10 and app.lines[-1] == "   end")
    await app.type("<enter>")
    await until(lambda: app.prompt.size.height == 1)


@pytest.mark.parametrize(
    ("keys", "sent"),
    [
        (["a\\", "<enter>", "b"], "a\nb"),
        (["!ls \\", "<enter>", "-l"], "!ls \\\n-l"),
        (["C:\\ "], "C:\\ "),
        (["one two three", "<alt+b>", "<alt+b>", "<alt+d>", "<alt+f>", "!"], "one  three!"),
    ],
)
async def test_a_backslash_goes_on_to_a_new_line_and_alt_moves_by_words(app, keys, sent):
    await app.type(*keys, "<enter>")
    assert texts(app) == [sent]


async def test_undoing_a_new_line_shrinks_the_prompt(app):
    await app.type("a", "<ctrl+j>", "<ctrl+underscore>")
    assert app.prompt.text == "a" and app.prompt.size.height == 1


@pytest.mark.parametrize("seed", [0, 6])
async def test_no_run_of_editing_keys_breaks_the_prompt(app, seed):
    chance = random.Random(seed)
    names = "ctrl+j ctrl+j backspace delete ctrl+w ctrl+u ctrl+k alt+d left up down home shift+up ctrl+y"
    keys = ["a", "日 ", "/m", "\\", *(f"<{name}>" for name in names.split()), *["<ctrl+underscore>"] * 3]
    for _ in range(10):
        await app.paste(chance.choice(["line\n" * 40, "two\nlines", "word " * 30]))
        await app.type(*chance.choices(keys, k=15))
    await app.type("<escape>", "end")
    assert "end" in app.prompt.text


async def test_the_keys_can_be_swapped(app):
    app.set_keymap({"prompt.send": "ctrl+s", "prompt.new_line": "enter"})
    await app.type("a", "<enter>", "b", "<ctrl+s>")
    assert texts(app) == ["a\nb"]


@pytest.mark.parametrize("newline", ["\n", "\r", "\r\n"])
async def test_a_large_paste_is_folded_never_submitted_and_sent_whole(app, newline):
    lines = [f"line {n}" for n in range(300)]
    await app.paste(newline.join(lines))
    assert "[Paste 1: 300 lines]" in app.text and not app.sent
    await app.paste("x" * 5_000_000)
    await app.type("<backspace>", " why?", "<enter>")
    assert texts(app) == ["\n".join(lines) + " why?"]


async def test_a_small_paste_is_editable_and_its_escapes_never_reach_the_terminal(app):
    await app.paste("[/b] \x1b[2J\rsecond")
    await app.sees("[/b] �[2J")
    await app.type("<enter>")
    assert texts(app) == ["[/b] \x1b[2J\nsecond"]


@pytest.mark.parametrize("form", ["{}/a b.png", "'{}/a b.png' ", "{}/a\\ b.png", "file://{}/a%20b.png"])
async def test_a_dropped_image_is_attached(app, project, form):
    (project / "a b.png").write_bytes(b"png")
    await app.paste(form.format(project))
    await app.paste("missing.png")
    await app.type("<enter>")
    assert app.sent == [("[Image 1: a b.png] missing.png", (project / "a b.png",))]


async def test_commands_complete_and_a_whole_name_is_sent_at_once(app):
    await app.type("/m")
    await app.sees("Choose [/b] a model")
    await app.type("<down>", "<tab>")
    assert app.prompt.text == "/model " and "Commands" not in app.text
    await app.type("<enter>", "/mcp", "<enter>", "/comp", "<enter>", "<enter>", "/nothing", "<enter>")
    assert texts(app) == ["/model ", "/mcp", "/compact ", "/nothing"]


async def test_mentions_are_fuzzy_quoted_and_see_new_files(app, project):
    (project / "my docs").mkdir()
    for name in ("my docs/notes.txt", "shopping_cart.py", "ignored.py"):
        (project / name).touch()
    (project / ".gitignore").write_text("ignored.py\n")
    await app.type("@shcart", "<tab>", "@my", "<tab>", "no", "<enter>", "a@b.c")
    await until(lambda: app.prompt.text == '@shopping_cart.py @"my docs/notes.txt" a@b.c')
    await app.type(" @ignored")
    await app.sees("No match")
    (project / "ignored_no_more.py").touch()
    await app.show(FilesChanged(()))
    await app.type("_")
    await app.sees("ignored_no_more.py")
    await app.type("<escape>", "<enter>")
    assert texts(app)[0].endswith("@ignored_")


async def test_the_best_path_comes_first(tmp_path):
    index = FileIndex(None)
    filler = [f"pkg{n // 50}/file{n}.js" for n in range(5_000)]
    index.load(
        [*filler, "a/query_set.py", "a/b/Query.py", "subquery.py", "query/x.py", "q/u/ery.py", "İ/a[1].py"]
    )
    assert await index.find("query.", 9) == [
        "a/b/Query.py",
        "subquery.py",
        "a/query_set.py",
        "query/x.py",
        "q/u/ery.py",
    ]
    assert await index.find("a[1]", 9) == ["İ/a[1].py"]
    assert await index.find("pkg99/4999", 9) == ["pkg99/file4999.js"]
    assert await index.find("", 3) == ["a/", "q/", "İ/"]


async def test_a_shell_command_is_marked_and_a_question_mark_alone_asks_for_help(app):
    await app.type("?", "!ls ?")
    assert app.asked_for == ["help"]
    assert app.lines[-1].startswith(" $ !ls ?") and "runs in your shell" in app.text


async def test_up_and_down_walk_the_history_and_give_the_draft_back(app):
    await app.type("first", "<enter>", "two", "<ctrl+j>", "lines", "<enter>", "draft", "<up>")
    assert app.prompt.text == "two\nlines"
    await app.type("<up>", "<up>")
    assert app.prompt.text == "first"
    await app.type("<down>", "<down>")
    assert app.prompt.text == "draft"


async def test_up_takes_back_queued_messages_first(app):
    await app.show(QueueChanged(("later",)))
    await app.type("<up>")
    assert app.asked_for == ["queued"]


async def test_history_is_searched_across_runs(app, project):
    for text in ("fix the cart", "run tests", "fix the tax"):
        PromptHistory(project).add(text)
    await app.type("<ctrl+r>", "THE fix")
    await app.sees("fix the cart")
    assert "run tests" not in app.text
    await app.type("<ctrl+r>", "<enter>")
    assert app.prompt.text == "fix the cart" and not app.sent


def test_history_is_private_per_project_bounded_and_survives_a_torn_line(project, monkeypatch):
    monkeypatch.setattr(history, "FILE_LIMIT", 2_000)
    path = project_folder(project) / "prompts.jsonl"
    for n in range(200):
        PromptHistory(project).add(f"message {n} \udcff")
    assert path.stat().st_size <= 2_000 and stat.S_IMODE(path.stat().st_mode) == 0o600
    path.write_bytes(path.read_bytes() + b'\n{"version": 1, "te')
    PromptHistory(project).add("after the crash")
    assert PromptHistory(project).texts()[:2] == ["after the crash", "message 199 \udcff"]
    assert PromptHistory(project.parent).texts() == []


def test_a_newer_history_is_refused(project):
    (project_folder(project) / "prompts.jsonl").write_text(json.dumps({"version": 2}) + "\n")
    with pytest.raises(EtabliError, match="newer etabli"):
        PromptHistory(project).texts()


async def test_a_message_is_sent_even_if_the_history_cannot_be_saved(app, project):
    (project_folder(project) / "prompts.jsonl").mkdir()
    await app.type("hello", "<enter>", "<up>")
    assert texts(app) == ["hello"] and app.prompt.text == "hello"
    assert any("history cannot be saved" in toast.message for toast in app._notifications)


async def test_the_editor_gets_the_whole_draft_and_replaces_it(app, monkeypatch):
    monkeypatch.setenv("EDITOR", 'sh -c \'grep -c line "$0" > "$0.new"; mv "$0.new" "$0"\'')
    await app.paste("line\n" * 40)
    await app.type("<ctrl+g>")
    await until(lambda: app.prompt.text == "40")


async def test_a_second_editor_does_not_fight_the_first_for_the_terminal(app, tmp_path, monkeypatch):
    keyboard = tmp_path / "keyboard"
    os.mkfifo(keyboard)
    monkeypatch.setenv("EDITOR", f"cat {keyboard} >")
    first = asyncio.create_task(edit(app, "one"))
    with await asyncio.to_thread(keyboard.open, "w") as typing:  # opens once the editor reads it
        monkeypatch.setenv("EDITOR", "true")
        assert await edit(app, "two") is None
        typing.write("edited")
    assert await first == "edited"


@pytest.mark.parametrize(
    ("keys", "sent"),
    [
        (["<ctrl+w>"], "See "),
        (["<left>", "<left>", "<delete>"], "See "),
        (["<left>", "<left>", "!"], "See " + "line\n" * 40 + "!"),
    ],
)
async def test_a_folded_paste_cannot_be_torn(app, keys, sent):
    await app.type("See ")
    await app.paste("line\n" * 40)
    await app.type(*keys, "<enter>")
    assert texts(app) == [sent]


async def test_a_folded_paste_is_never_taken_for_a_shell_command(app):
    notebook = "!rm -r data\n" + "print(1)\n" * 20
    await app.paste(notebook)
    await app.type("<enter>", "<up>", "<enter>")
    assert texts(app) == [f" {notebook}"] * 2


async def test_an_image_dropped_into_a_shell_command_stays_a_path(app, project):
    (project / "a.png").touch()
    await app.type("!file ")
    await app.paste("a.png")
    assert app.prompt.text == "!file a.png"


async def test_a_huge_text_put_back_in_the_draft_is_folded(app):
    app.prompt.insert("x" * 1_000_000)
    assert len(app.prompt.text) < 50 and app.prompt.message == "x" * 1_000_000


@pytest.mark.parametrize(
    ("name", "typed"),
    [
        ('say "hi".txt', "sayhi"),
        ('"quoted".txt', "quoted"),
        ("a b\\c.txt", "abc"),
        ("cafe\u0301.txt", "café"),
        ("[b]$x.txt", "[b]"),
        ("日本語.txt", "本"),
        ("old\udce9.txt", "old"),
    ],
)
async def test_a_file_with_an_odd_name_is_offered_and_reaches_the_model(project, name, typed):
    (project / name).write_text("the secret word")
    async with launch(project) as user:
        await user.type(f"@{typed}")
        await user.sees(".txt")
        await user.press("tab", "enter")
        await user.sees("Done.")
        assert "the secret word" in user.api.told()


async def test_a_mention_from_the_tree_is_a_word_of_its_own(app):
    await app.type("see")
    app.prompt.mention("a b.py")
    app.prompt.mention("c.py")
    assert app.prompt.text == 'see @"a b.py" @c.py '
