from tests.support.terminal import Terminal


def test_the_demo_needs_no_key_says_it_is_scripted_and_leaves_nothing(project, home, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    with Terminal(project, "demo", size=(160, 50)) as terminal:
        terminal.sees("scripted-demo", "This model is scripted")
        terminal.sees("passed on exactly this draft")
    assert not list(home.iterdir()) and [path.name for path in project.iterdir()] == [".git"]
