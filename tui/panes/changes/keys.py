"""The review's keys. Letters only mark or open a box: Ctrl+S alone writes a file."""

from typing import Any

from textual.binding import Binding, BindingType


def _key(key: str, action: str, name: str, meaning: str, label: str = "", **more: Any) -> Binding:
    # With priority, keys are handled strictly in order: what follows `c` is text, never a mark.
    return Binding(
        key, action, label, bool(label), tooltip=meaning, id=f"review.{name}", priority=True, **more
    )


REVIEW_KEYS: list[BindingType] = [
    _key("y", "mark('hunk', True)", "accept", "Mark this hunk as accepted", "accept"),
    _key("n", "mark('hunk', False)", "reject", "Mark this hunk as rejected", "reject"),
    _key("ctrl+s", "apply", "apply", "Apply the marks and send the comments", "apply"),
    _key("c", "comment", "comment", "Comment on the line, the hunk, the file or all", "comment"),
    _key("a", "mark('file', True)", "accept_file", "Accept the rest of this file", "file", key_display="a/d"),
    _key("d", "mark('file', False)", "reject_file", "Reject the rest of this file"),
    _key("A", "mark('all', True)", "accept_all", "Accept all that is undecided", "all", key_display="A/D"),
    _key("D", "mark('all', False)", "reject_all", "Reject all that is undecided"),
    _key("o,enter", "fold", "fold", "Open or fold a repeated edit or a generated file"),
    _key("e", "amend", "amend", "Amend this hunk in place", "amend"),
    _key("E", "amend_outside", "amend_outside", "Amend the file in $EDITOR, at this line"),
    _key("q", "ask", "ask", "Ask the model about this hunk, and stay in the review", "ask"),
    _key("r", "rerun", "rerun", "Run the checks again on only what is accepted", "rerun"),
    _key("R", "results", "results", "Show what the checks printed"),
    _key("C", "commit", "commit", "Apply, and commit what is accepted", "commit"),
    _key("j", "move(1)", "next", "Next hunk", "move", key_display="j/k"),
    _key("k", "move(-1)", "previous", "Previous hunk"),
    _key("J,right", "move_by_files(1)", "next_file", "Next file"),
    _key("K,left", "move_by_files(-1)", "previous_file", "Previous file"),
    _key("s", "split", "split", "Split this hunk into its parts, or a part into its lines", "split"),
    _key("u", "take_back", "take_back", "Take back the last mark, split, amendment or comment", "take back"),
    _key("U", "bring_back", "bring_back", "Bring back what was last rejected or discarded"),
]
