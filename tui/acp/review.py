"""The draft as a permission request. Choosing hunks is left to `etabli review`."""

import asyncio
from collections.abc import Sequence

from acp import schema

from etabli.core.base import count
from etabli.core.changes.diffs import FileDiff
from etabli.core.protocol import review
from etabli.core.protocol.events import Notice
from etabli.core.protocol.operations import Requester
from etabli.core.protocol.review import ReviewState, Scope, ShowReview
from etabli.tui.acp import content
from etabli.tui.acp.editor import Editor, option
from etabli.tui.review import wording
from etabli.tui.review.cursor import ReviewCursor

MOST_CHARACTERS = 8_000_000  # of diffs in one request; editors lay all of it out at once
MOST_NAMED = 50
HOLDS = {
    "guarded": "a guarded path",
    "ignored": "git ignores it, so yours may be the only copy",
    "overlap": "you or another task changed it too, and accepting replaces those lines",
    "denied": "a rule denies this path, so it never lands",
}
ACCEPT = option("accept", "Accept")
KEEP = option("keep", "Keep in the draft", "reject_once")
DISCARD = option("discard", "Discard", "reject_always")
CANCEL = option("cancel", "Cancel", "reject_once")


class DraftReview:
    def __init__(self, connection: Requester, editor: Editor) -> None:
        self._request = connection.request
        self._editor = editor
        self._kept: set[str] = set()  # the keys of the hunks that were refused during this prompt

    def begin_prompt(self) -> None:
        self._kept.clear()

    async def offer(self, reason: str = "") -> bool:
        """Ask once about all that is not held. True if that leaves nothing waiting."""
        state = await self._request(review.LoadReview(Scope()))
        usual, apart = _split(state)
        if not usual:
            if held := [_why_apart(file) for file in apart if not file.is_output]:
                self._editor.show(Notice(f"Held in the draft: {'; '.join(_few(held))}."))
            return not state.waiting
        if not reason and self._kept.issuperset(_keys(usual)):
            return False
        notes = [content.listing(f"Waiting to run, if you accept everything: {reason}")] if reason else []
        return await self._decide(state, usual, [*notes, *_left_out(apart)], [ACCEPT, KEEP])

    async def open(self, wanted: ShowReview) -> None:
        """/review and /commit. Only here is each held change offered, by itself."""
        if wanted.commits:
            await self._commit()
            return
        state = await self._request(review.LoadReview(wanted.scope))
        usual, apart = _split(state) if wanted.scope.kind == "waiting" else ([], [])
        if usual:
            await self._decide(state, usual, _left_out(apart), [ACCEPT, KEEP, DISCARD])
        for file in apart:
            options = [KEEP, DISCARD] if file.hold == "denied" else [ACCEPT, KEEP, DISCARD]
            await self._decide(state, [file], [content.listing(_why_apart(file))], options)
        if usual or apart:
            return
        if not state.files:
            self._editor.show(Notice("There is nothing to review."))
            return
        title = f"Review of {state.title or 'what has landed'}: {_tally(state.files)}"
        async with self._editor.own_call(title, "edit", []) as call:
            shown = await asyncio.to_thread(self._diffs, state.files)
            self._editor.show(schema.ToolCallProgress(tool_call_id=call.tool_call_id, content=[*shown]))
            call.status = "completed"
        self._editor.show(Notice("To revert single hunks, use /review in `etabli`, in a terminal."))

    async def _decide(
        self,
        state: ReviewState,
        files: Sequence[FileDiff],
        notes: Sequence[content.Part],
        options: Sequence[schema.PermissionOption],
    ) -> bool:
        shown = [*notes, *_evidence(state), *await asyncio.to_thread(self._diffs, files)]
        async with self._editor.own_call(f"Land the draft: {_tally(files)}", "edit", shown) as call:
            call.locations = [content.location(self._editor.root / it.name, it) for it in files[:MOST_NAMED]]
            chosen = await self._editor.request(call, options)
            if chosen not in ("accept", "discard"):
                self._kept.update(_keys(files))
                return False
            # A key stands for a hunk's content, so one that has changed since it was shown does not land.
            await self._request(review.MarkHunks(_keys(files), chosen == "accept"))
            applied = await self._request(review.ApplyReview())
            if applied.confirm:
                question = [content.code(applied.confirm)]
                if await self._editor.ask("Go ahead?", question, [option("yes", "Yes"), CANCEL]) != "yes":
                    await self._request(review.TakeBack())
                    return False
                applied = await self._request(review.ApplyReview(confirmed=True))
            for failure in applied.failures:
                self._editor.show(Notice(failure, "error"))
            if applied.summary and not applied.failures:
                call.status = "completed"
            return applied.all_accepted

    async def _commit(self) -> None:
        message = await self._request(review.ProposeCommitMessage())
        options = [option("commit", "Commit"), CANCEL]
        if await self._editor.ask("Commit what you accepted?", [content.code(message)], options) == "commit":
            await self._request(review.CommitAccepted(message))

    def _diffs(self, files: Sequence[FileDiff]) -> list[content.Part]:
        diffs: list[content.Part] = []
        facts, unshown = [], []
        room = MOST_CHARACTERS
        for file in files:
            own = content.diffs(self._editor.root / file.name, file)
            if (length := sum(len(each.old_text or "") + len(each.new_text) for each in own)) > room:
                unshown.append(file.name)
            else:
                room -= length
                diffs += own
            said = ["deleted" * (file.status == "deleted"), *(hunk.about for hunk in file.hunks)]
            if about := ", ".join(filter(None, [*said, file.note, file.warning])):
                facts.append(f"{file.name}: {about}")
        notes = [content.listing("Beyond the lines shown:", facts)] if facts else []
        if unshown:
            headline = f"The diffs of {count(len(unshown), 'more file')} do not fit here. They are included:"
            notes.append(content.listing(headline, _few(unshown)))
        return [*notes, *diffs]


def _split(state: ReviewState) -> tuple[list[FileDiff], list[FileDiff]]:
    """The draft's files: those that land together, and those that land only by themselves."""
    drafted = [file for file in state.files if not file.landed]
    usual = [file for file in drafted if not (file.hold or file.is_output)]
    return usual, [file for file in drafted if file.hold or file.is_output]


def _keys(files: Sequence[FileDiff]) -> tuple[str, ...]:
    return tuple([key for file in files for hunk in file.hunks for key in hunk.keys])


def _tally(files: Sequence[FileDiff]) -> str:
    added = sum(hunk.added for file in files for hunk in file.hunks)
    removed = sum(hunk.removed for file in files for hunk in file.hunks)
    return f"{files[0].name if len(files) == 1 else count(len(files), 'file')}, +{added:,} −{removed:,}"


def _why_apart(file: FileDiff) -> str:
    return f"{file.name} ({HOLDS.get(file.hold, 'new ignored output')})"


def _left_out(apart: Sequence[FileDiff]) -> list[content.Part]:
    headline = "These stay in the draft. /review offers each by itself:"
    return [content.listing(headline, _few([*map(_why_apart, apart)]))] if apart else []


def _evidence(state: ReviewState) -> list[content.Part]:
    cursor = ReviewCursor()
    cursor.load(state)
    checks = [f"{each.command} {each.words}" for each in wording.evidence(cursor)]
    problems = [f"{each.name}:{each.line}: {each.message}" for each in state.problems or ()]
    lists = {"Checks:": checks, "New diagnostics:": problems}
    return [content.listing(headline, _few(items)) for headline, items in lists.items() if items]


def _few(items: Sequence[str]) -> list[str]:
    more = len(items) - MOST_NAMED
    return [*items[:MOST_NAMED], *([f"and {more:,} more"] if more > 0 else [])]
