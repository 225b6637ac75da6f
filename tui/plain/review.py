"""The review in lines: one hunk at a time, with the app's keys as answers."""

import asyncio
from collections.abc import Iterator
from pathlib import Path

from etabli.core.base import EtabliError, count
from etabli.core.changes.compare import patch_lines
from etabli.core.protocol import review
from etabli.core.protocol.operations import Connection
from etabli.core.protocol.review import Place, Scope
from etabli.tui.desktop.editor import run_editor
from etabli.tui.display.text import one_line, visible
from etabli.tui.plain.lines import Lines
from etabli.tui.review import wording
from etabli.tui.review.cursor import ReviewCursor
from etabli.tui.review.items import mark_of

PROMPT = "y accept, n reject, A all, c comment, apply, later, or ? for more:"
DECIDED = "Everything is marked. Type apply, commit, u to take back, later, or ? for more:"
HELP = (
    "y or n marks this hunk, a or d the rest of the file, A or D everything. Marks change no file.",
    "apply lands what is accepted, drops what is rejected and sends the comments. commit also commits.",
    "c comments on the hunk; c 41 on line 41, c file on the file, c all on everything. q asks the model.",
    "j and k go by hunks, J and K by files. l lists the files. o opens a repeated edit or a folded file.",
    "s splits the hunk, e opens your editor, u takes back. U brings back what was rejected.",
    "r reruns the checks on what is accepted; r and a command runs that instead. R shows their output.",
    "later leaves, with your marks kept; /review comes back.",
)
APPLY = ("apply", "\x13")  # the second is Ctrl+S, where the terminal passes it on
SIGNS = {"-": "Removed: ", "+": "Added: ", " ": "Unchanged: "}


class PlainReview:
    def __init__(self, lines: Lines, connection: Connection) -> None:
        self._lines = lines
        self._request = connection.request
        self._cursor = ReviewCursor()
        self.all_accepted = False

    async def run(self, scope: Scope, reason: str = "") -> bool:
        """Whether the user applied anything."""
        cursor = self._cursor
        cursor.load(await self._request(review.LoadReview(scope)))
        if not cursor.items:
            self._lines.say("There is nothing to review.")
            return False
        self._lines.say(reason, *self._overview())
        shown = None
        while cursor.items:
            if shown != (cursor.step, cursor.item.folded):
                shown = cursor.step, cursor.item.folded
                self._lines.say(*self._step())
            answer = await self._lines.read(DECIDED if cursor.done else PROMPT)
            if answer in (None, "later"):
                self._lines.say("Your marks are kept. /review comes back to them.")
                return False
            try:
                if answer in (*APPLY, "commit"):
                    if await (self.commit() if answer == "commit" else self._apply()):
                        return True
                else:
                    await self._act(*answer.partition(" ")[::2])
            except (EtabliError, OSError) as error:
                self._lines.say(f"Error: {error}")
        return False

    async def _act(self, key: str, argument: str) -> None:
        cursor, request = self._cursor, self._request
        marks = dict.fromkeys("yn", cursor.mark_step) | dict.fromkeys("ad", cursor.mark_item)
        marks |= dict.fromkeys("AD", cursor.mark_all)
        match key:
            case "c":
                place = self._place(argument)
                cursor.load(await request(review.SetComment(place, await self._lines.read("Comment:") or "")))
            case "q":
                if question := argument or await self._lines.read("Question:"):
                    cursor.load(await request(review.AskAbout(self._place(""), question)))
                    answers = (each.answer or "" for each in cursor.state.comments if each.text == question)
                    self._lines.say(*answers)
            case _ if argument and key != "r":
                self._lines.say(*HELP)
            case _ if key in marks:
                if keys := marks[key](key in "yaA"):
                    await request(review.MarkHunks(keys, key in "yaA"))
                    if key == "A" and not cursor.done:
                        self._lines.say(wording.passed_over(cursor))
                else:
                    self._lines.say(wording.refusal(cursor))
            case "j" | "k":
                cursor.move(1 if key == "j" else -1)
            case "J" | "K":
                cursor.move_by_items(1 if key == "J" else -1)
            case "l":
                self._lines.say(*self._overview())
            case "o" | "s" if key == "o" or cursor.item.folded:
                cursor.toggle_fold()
            case "s":
                cursor.load(await request(review.SplitHunk(cursor.step.keys[0])))
            case "u":
                cursor.take_back(await request(review.TakeBack()))
            case "e" | "E":
                await self._amend()
            case "r":
                cursor.load(await request(review.RerunChecks(argument)))
                self._lines.say(*self._evidence())
            case "U":
                cursor.load(await request(review.BringBack()))
            case "R":
                self._lines.say(wording.check_results(cursor))
            case _:
                self._lines.say(*HELP)

    def _place(self, words: str) -> Place:
        step = self._cursor.step
        if words in ("", "file", "all"):
            return Place(step.file.name if words != "all" else "", "" if words else step.keys[0])
        shift = step.shift
        for key, run in zip(step.hunk.keys, step.hunk.runs, strict=False):
            offset = int(words) - 1 - run.start - shift if words.isdecimal() else -1
            if 0 <= offset < len(run.lines):
                return Place(step.file.name, key, "new", offset)
            shift += run.growth
        raise EtabliError("After c comes nothing, file, all, or the number of a line that this hunk adds.")

    async def _amend(self) -> None:
        step = self._cursor.step
        proposed = await self._request(review.ReadProposed(step.keys[0]))
        with self._lines.paused():
            saved = await asyncio.to_thread(
                run_editor, proposed.content, Path(step.file.name).name, proposed.line
            )
        amendment = review.AmendFile(step.keys[0], step.file.name, proposed.content, saved)
        self._cursor.load(await self._request(amendment))

    async def _apply(self) -> bool:
        if not wording.pending(self._cursor):
            raise EtabliError("Nothing is marked yet.")
        applied = await self._request(review.ApplyReview())
        if applied.confirm:
            if await self._lines.read(f"{applied.confirm} y or n:") not in ("y", "yes"):
                return False
            applied = await self._request(review.ApplyReview(confirmed=True))
        if applied.failures:
            self._cursor.load(await self._request(review.LoadReview()))
            raise EtabliError("\n".join(applied.failures))
        self.all_accepted = applied.all_accepted
        return True

    async def commit(self) -> bool:
        """Apply any marks, and commit what has been accepted."""
        self._cursor.load(await self._request(review.LoadReview()))
        proposed = await self._request(review.ProposeCommitMessage())
        self._lines.say("The proposed message:", proposed)
        answer = await self._lines.read("y commit with it, n do not commit, or type another message:")
        if answer in (None, "", "n", "no") or (wording.pending(self._cursor) and not await self._apply()):
            return False
        await self._request(review.CommitAccepted(proposed if answer in ("y", "yes") else answer or ""))
        return True

    def _overview(self) -> Iterator[str]:
        cursor = self._cursor
        yield f"Review{cursor.state.title and f' of {cursor.state.title}'}: {wording.progress(cursor)}."
        yield from cursor.state.git_moves
        for item in cursor.items:
            added, removed = item.tally
            status = "" if item.repeat or item.file.status == "changed" else item.file.status
            facts = [item.repeat, status, item.file.folded, item.file.hold, item.progress(cursor.marks)]
            yield one_line(
                f"{item.title}: {added:,} added, {removed:,} removed, {', '.join(filter(None, facts))}."
            )
        yield from self._evidence()

    def _evidence(self) -> Iterator[str]:
        for check in wording.evidence(self._cursor):
            yield f"Check: {check.command} {check.words}. {check.summary}".strip()
        yield wording.diagnostics(self._cursor).capitalize()
        yield from (
            f"{each.name}, line {each.line}: {each.message}" for each in self._cursor.state.problems or ()
        )

    def _step(self) -> Iterator[str]:
        cursor = self._cursor
        item, step = cursor.item, cursor.step
        file, hunk = step.file, step.hunk
        mark = mark_of(step, cursor.marks)
        facts = [
            one_line(file.name),
            file.status if file.status != "changed" else "",
            hunk.about or f"line {step.line}",
            wording.position(cursor),
            "amended" if hunk.amended else "",
            "new since your marks" if mark is None and set(step.keys) & set(cursor.state.revised) else "",
            "" if mark is None else f"marked {wording.mark_word(file, mark)}",
        ]
        if item.repeat and item.folded:
            places = count(len(item.members), "place")
            yield f"{item.title}, {places}: {item.repeat}. o opens them. The first:"
        yield from (", ".join(filter(None, facts)) + ".", file.note, wording.hold_note(file), file.warning)
        if item.folded and not item.repeat:
            yield f"{file.folded.capitalize()}, folded. o opens it."
        else:
            lines = patch_lines(file, hunk)
            if all(line.endswith("\r") for line in lines):  # only mixed line endings are worth a sign
                lines = [line[:-1] for line in lines]
            yield from (SIGNS[line[0]] + visible(line[1:], strict=True) for line in lines)
            yield from map(one_line, file.contains)
        own = (each for each in cursor.state.comments if each.place.key in step.keys and each.answer is None)
        yield from (f"Your comment: {each.text}" for each in own)
