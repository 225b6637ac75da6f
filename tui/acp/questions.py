"""The engine's questions and the slash commands' forms, put to the editor."""

import asyncio
import contextlib
from typing import Any, Literal

from acp import schema

from etabli.core.base import EtabliError, Mode
from etabli.core.protocol import events, forms
from etabli.core.protocol.events import Approval, Notice, PlanVerdict
from etabli.core.protocol.files import ReadLines
from etabli.core.protocol.operations import Requester
from etabli.tui.acp import content
from etabli.tui.acp.editor import Editor, Field, option

MOST_ROWS = 30
CANCEL = option("cancel", "Cancel", "reject_once")
PLAN_MODES: dict[str | None, Mode] = {"default": "default", "acceptEdits": "acceptEdits"}
RESTORES: dict[str | None, Literal["restore", "overwrite"]] = {"restore": "restore", "overwrite": "overwrite"}


class Questions:
    def __init__(self, connection: Requester, editor: Editor) -> None:
        self._request = connection.request
        self._editor = editor
        self._assessed: dict[int, asyncio.Future[events.Approve]] = {}  # by the id of an open question
        self._menus: set[str] = set()

    def begin_prompt(self) -> None:
        self._menus.clear()

    def update(self, question: events.Question[Any]) -> None:
        is_complete = isinstance(question, events.Approve) and not question.assessing
        if is_complete and (assessed := self._assessed.get(question.id)) and not assessed.done():
            assert isinstance(question, events.Approve)
            assessed.set_result(question)

    async def answer(self, question: events.Question[Any]) -> object:
        match question:
            case events.Approve():
                return await self._approve(question)
            case events.Choose():
                return await (self._fill_in(question) if self._editor.has_forms else self._choose(question))
            case events.ApprovePlan():
                return await self._approve_plan(question)
            case forms.ConfirmTrust():
                return await self._trust(question)
            case forms.ConfirmAction(title, text):
                options = [option("yes", "Yes"), CANCEL]
                return await self._editor.ask(title, [content.code(text)], options) == "yes"
            case forms.ConfirmRestore():
                return await self._restore(question)
            case forms.Pick():
                return await self._pick(question)
            case forms.ReadText():
                text = "".join(part if isinstance(part, str) else part.text for part in question.parts)
                self._editor.show(Notice(f"{question.title}\n\n{text}"))
                return await self._action(question.title, question.actions) if question.actions else None
            case forms.EnterText(title, initial, secret):
                if self._editor.has_forms and not secret:
                    field = schema.ElicitationStringPropertySchema(title=title, default=initial)
                    return str((await self._editor.fill_in(title, text=field)).get("text", "")) or None
                self._editor.show(
                    Notice(f"{title}: this editor cannot ask for it. Use `etabli` in a terminal.")
                )
        return None

    async def _approve(self, question: events.Approve) -> Approval | None:
        if question.assessing:  # a request cannot change once it is sent
            assessed = self._assessed[question.id] = asyncio.get_running_loop().create_future()
            try:
                question = await assessed
            finally:
                del self._assessed[question.id]
        decision, command, action = question.decision, question.intent.command, question.intent.action
        shown = [content.code(command.text, strict=True)] if command else []
        shown.append(content.listing(decision.reason))
        if action:
            shown += (content.code(f"{label}: {value}", strict=True) for label, value in action.details)
            shown += map(content.listing, action.warnings)
        shown += (content.listing(each.headline, each.items) for each in question.consequences)
        options = [option("once", "Allow once"), option("refuse", "Refuse", "reject_once")]
        if question.offers_always and decision.offers_trust:
            options.insert(1, option("always", "Trust this project", "allow_always"))
        elif question.offers_always:
            shown.append(content.listing(f"“Always” saves in {question.rules_file}:", decision.rules))
            options.insert(1, option("always", f"Always allow {', '.join(decision.rules)}", "allow_always"))
        current = None
        if question.tool == "Write" and (path := question.intent.change):
            with contextlib.suppress(EtabliError, OSError):  # a new file, or one without lines
                current = "".join(f"{line}\n" for line in await self._request(ReadLines(path)))
        match await self._editor.ask_about(question.call_id, shown, options, current):
            case "once":
                return Approval("once")
            case "always":
                return Approval("always")
        return None

    async def _approve_plan(self, question: events.ApprovePlan) -> PlanVerdict:
        options = [
            option("default", "Approve, and review the changes"),
            option("acceptEdits", "Approve, and accept edits", "allow_always"),
            option("refuse", "Keep planning", "reject_once"),
        ]
        chosen = await self._editor.ask_about(question.call_id, [content.markdown(question.plan)], options)
        return PlanVerdict(PLAN_MODES.get(chosen), question.plan)

    async def _fill_in(self, question: events.Choose) -> tuple[str, ...] | None:
        choices = [
            schema.EnumOption(const=label, title=f"{label}: {about}" if about else label)
            for label, about in question.options
        ]
        fields: dict[str, Field] = {}
        if choices and question.several:
            items = schema.TitledMultiSelectItems(any_of=choices)
            fields["choice"] = schema.ElicitationMultiSelectPropertySchema(title="Choose any", items=items)
        elif choices:
            fields["choice"] = schema.ElicitationStringPropertySchema(title="Choose one", one_of=choices)
        fields["other"] = schema.ElicitationStringPropertySchema(title="In your own words")
        answer = await self._editor.fill_in(question.text, **fields)
        chosen = answer.get("choice")
        given = [*(chosen if isinstance(chosen, list) else [chosen]), answer.get("other")]
        return tuple(str(each) for each in given if each) or None

    async def _choose(self, question: events.Choose) -> tuple[str, ...] | None:
        """A permission request takes one answer, so several are chosen one by one."""
        left = {str(number): label for number, (label, _) in enumerate(question.options)}
        about = [f"{label}: {about}" for label, about in question.options if about]
        chosen: list[str] = []
        while left and (question.several or not chosen):
            stop = option("stop", "No more" if chosen else "None of these", "reject_once")
            options = [*(option(key, label) for key, label in left.items()), stop]
            key = await self._editor.ask(question.text, [content.listing(question.text, about)], options)
            if key not in left:
                break
            chosen.append(left.pop(key))
        return tuple(chosen) or None

    async def _trust(self, form: forms.ConfirmTrust) -> bool:
        what = "has changed since you trusted it. Trust" if form.again else "is not trusted yet. Trust"
        shown = [content.listing(f"{form.root} {what} lets its tests and linters run unasked, and enables:")]
        shown += (content.code(f"{kind}: {text}", strict=True) for kind, text in form.pending)
        options = [option("trust", "Trust", "allow_always"), option("refuse", "Not now", "reject_once")]
        return await self._editor.ask("Trust this project?", shown, options) == "trust"

    async def _restore(self, form: forms.ConfirmRestore) -> str | None:
        more = [f"and {form.unlisted:,} more"] if form.unlisted else []
        shown = [content.listing(form.title, [*form.listing, *more, *form.notes, *form.warnings])]
        for change in form.changes:
            if not change.is_description:
                shown += (await asyncio.to_thread(content.edit, change))[0]
        overwrite = [option("overwrite", "Also overwrite the files in conflict")] if form.conflicts else []
        options = [option("restore", "Go ahead"), *overwrite, CANCEL]
        return RESTORES.get(await self._editor.ask(form.title, shown, options))

    async def _pick(self, form: forms.Pick) -> tuple[str, str] | None:
        if form.title in self._menus:
            return None  # a menu that comes back after each action would never let the prompt end
        self._menus.add(form.title)
        if not (rows := form.rows[:MOST_ROWS]):
            self._editor.show(Notice(form.empty or f"{form.title}: there is nothing to choose."))
            return None
        details = [f"{row.label}: {row.detail}" for row in rows if row.detail]
        if more := len(form.rows) - len(rows):
            details.append(f"and {more:,} more, which `etabli` lists in a terminal")
        options = [*(option(str(number), row.label) for number, row in enumerate(rows)), CANCEL]
        title = form.title if len(form.actions) > 1 else f"{form.title}: {form.actions['enter']}"
        chosen = await self._editor.ask(title, [content.listing(form.title, details)], options)
        if not (chosen and chosen.isdecimal()):
            return None
        row = rows[int(chosen)]
        key = await self._action(row.label, form.actions) if len(form.actions) > 1 else "enter"
        return (key, row.id) if key else None

    async def _action(self, title: str, actions: dict[str, str]) -> str | None:
        options = [*(option(key, label.capitalize()) for key, label in actions.items()), CANCEL]
        key = await self._editor.ask(title, [], options)
        return key if key in actions else None
