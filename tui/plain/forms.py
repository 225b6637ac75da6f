"""The forms of the slash commands, put in words."""

from typing import Any

from etabli.core.protocol import forms
from etabli.tui.display.text import one_line, visible
from etabli.tui.plain.lines import Lines

MOST_ROWS = 20  # of a list that can be searched
YES = ("y", "yes")


async def answer(lines: Lines, form: forms.Form[Any]) -> object:
    match form:
        case forms.Pick():
            return await _pick(lines, form)
        case forms.ConfirmAction():
            lines.say(form.title, form.text)
            return await lines.read("y or n:") in YES
        case forms.EnterText():
            return await lines.read(f"{form.title}:", secret=form.secret) or None
        case forms.ReadText():
            text = "".join(part if isinstance(part, str) else part.text for part in form.parts)
            lines.say(form.title, visible(text, strict=form.exact))
            offer = "".join(f"{key} {label}, " for key, label in form.actions.items())
            key = offer and await lines.read(f"{offer}or Enter to go back:")
            return key if key in form.actions else None
        case forms.ConfirmTrust():
            pending = (f"{kind}: {text}" for kind, text in form.pending)
            lines.say("Trusting this project enables:", "its tests and linters", *pending)
            return await lines.read("Trust it? y or n:") in YES
        case forms.ConfirmRestore():
            more = f"and {form.unlisted:,} more" if form.unlisted else ""
            lines.say(form.title, *map(one_line, form.listing), more, *form.notes, *form.warnings)
            overwrite = "o overwrite the files in conflict too, " if form.conflicts else ""
            key = await lines.read(f"y go ahead, {overwrite}n cancel:")
            return "restore" if key in YES else "overwrite" if key == "o" and overwrite else None
    return None


async def _pick(lines: Lines, form: forms.Pick) -> tuple[str, str] | None:
    others = "".join(f"add {key} to {label}; " for key, label in form.actions.items() if key != "enter")
    search = "words to search; " if form.searchable else ""
    rows = form.rows
    while rows:
        shown = {str(n): row for n, row in enumerate(rows[:MOST_ROWS] if form.searchable else rows, 1)}
        listed = (one_line(f"{number}. {row.label}  {row.detail}") for number, row in shown.items())
        lines.say(form.title, *listed, f"and {len(rows) - len(shown):,} more" * (len(rows) > len(shown)))
        typed = (
            await lines.read(f"A number: {form.actions['enter']}; {others}{search}Enter to go back:") or ""
        )
        number, _, key = typed.partition(" ")
        if number in shown and (key or "enter") in form.actions:
            return key or "enter", shown[number].id
        if not (typed and form.searchable):
            return None
        words = typed.casefold().split()
        rows = tuple(
            row for row in form.rows if all(w in f"{row.label} {row.detail}".casefold() for w in words)
        )
    lines.say("Nothing matches." if form.rows else form.empty)
    return None
