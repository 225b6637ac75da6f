"""python -m tests.screen.keys_page rewrites the tables of docs/keys.md from the widgets' own bindings."""

from pathlib import Path

from etabli.tui.app import keymap

PAGE = Path(__file__).parents[2] / "docs/keys.md"
MARK = "<!-- `python -m tests.screen.keys_page` writes the rest of this page. -->\n"


def tables():
    lines = []
    for place, bindings in keymap.keys_by_place().items():
        lines += ["", f"## {place}", "", "| Keys | Action | Name |", "|---|---|---|"]
        for name, binding in bindings.items():
            keys = " ".join(f"`{label}`" for label in keymap.labels(binding.key))
            lines.append(f"| {keys} | {keymap.meaning(binding)} | `{name}` |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(PAGE.read_text().partition(MARK)[0] + MARK + tables())
