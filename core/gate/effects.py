"""Where a call's changes go, in the draft or in the project, and what the mode does with them afterwards."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Iterable, Sequence
from functools import cached_property
from pathlib import Path

from etabli.core.base import EtabliError, count, few, short_path
from etabli.core.changes.listing import quote
from etabli.core.checkpoints import Watch
from etabli.core.diagnostics.diagnostics import Diagnostics
from etabli.core.protocol.events import DraftChanged, DraftReady, FilesChanged, Notice
from etabli.core.shell.sandbox.mount import mount_problem
from etabli.core.tools.base import ToolContext
from etabli.core.workspace.changes import DraftChange, landable
from etabli.core.workspace.draft import Draft
from etabli.core.workspace.manifest import Origin
from etabli.core.workspace.merge import overlapping_runs
lazy from etabli.core.protocol.review import ReviewChanged
lazy from etabli.core.review.reviews import Reviews
lazy from etabli.core.workspace.saved import prune_drafts

CHANGED = "changed"  # in the conversation's state: the names of the files that it has changed
MOST_LISTED = 200
MOST_NAMED = 30
MOST_QUOTED_LINES = 20


class Effects:
    def __init__(self, context: ToolContext) -> None:
        self._context = context
        self._workspace = context.workspace
        self._show = context.client.show
        self._explained = False
        self._following: set[asyncio.Task[None]] = set()
        self.diagnostics = Diagnostics(context)
        context.reminders.poll(self._overlaps)
        context.reminders.keep_through_compaction(self._listing)

    @property
    def draft(self) -> Draft:
        return self._workspace.draft

    @cached_property
    def reviews(self) -> Reviews:
        reviews = Reviews(self._workspace, self._context.checkpoints)
        self.diagnostics.listeners.append(lambda: self._show(ReviewChanged()))
        return reviews

    async def refresh(self) -> None:
        """Let the next call see what the user has saved."""
        self.draft.extra_folders = self._context.policy.book.places.folders[1:]
        self.draft.denied_tools = self._context.project.options.disallowed_tools
        if not self.draft.is_empty:
            await asyncio.to_thread(self.draft.refresh)
        await self.diagnostics.follow_draft()

    @contextlib.asynccontextmanager
    async def in_project(
        self, label: str, also: Sequence[Path] = (), ends_landing: bool = False
    ) -> AsyncIterator[Watch]:
        """What changes on disk inside the block is shown, and can be undone."""
        watch = None
        show, checkpoints = self._show, self._context.checkpoints
        around = checkpoints.around_landing if ends_landing else checkpoints.around_command
        try:
            async with around(label, also, lambda text: show(Notice(text))) as watch:
                yield watch
        finally:
            self.draft.refresh_mount()
            if watch:
                for warning in watch.warnings:
                    show(Notice(warning, "warning"))
                if watch.changed:
                    self._note_changed(watch.changed)
                    self.diagnostics.files_changed(watch.changed)

    @contextlib.asynccontextmanager
    async def in_draft(self, origin: Origin) -> AsyncIterator[Watch]:
        """What is written to the draft's mount inside the block, or until `goes_on` ends, joins the draft."""
        draft = self.draft
        watch = Watch()
        earlier = {path for path, file in list(draft.files.items()) if file.changed}
        try:
            await to_the_end(asyncio.to_thread(draft.begin_command, origin))
            yield watch
        finally:
            if watch.goes_on:
                following = asyncio.create_task(self._follow(watch.goes_on, draft, earlier))
                self._following.add(following)
                following.add_done_callback(self._following.discard)
            else:
                await to_the_end(self._collect(draft, earlier))

    def report(self, paths: Sequence[Path]) -> None:
        self._note_changed(paths)
        if not self.draft.is_empty:
            self._show(DraftChanged(self.draft.id))

    async def end_turn(self) -> None:
        """Bring the review up, or say where the changes wait if nobody is there to see it."""
        await self.refresh()
        self.diagnostics.end_turn()
        if not self.draft.waiting or self._workspace.is_bypassed():
            return
        self._show(DraftReady(self.draft.id))
        if not self._context.client.can_ask:
            files = count(len(self.changed_names()), "changed file")
            how = f"`etabli drafts diff {self.draft.id}` shows it, and `etabli drafts accept` lands it"
            self._show(
                Notice(
                    f"A draft with {files} was left, and the project is as it was there: {how}.", "warning"
                )
            )

    async def settle(self) -> None:
        """Wait until what the background commands wrote has joined the draft."""
        await asyncio.gather(*self._following, return_exceptions=True)

    async def close(self) -> None:
        """Call it once the background commands have been stopped."""
        await self.settle()
        self.diagnostics.close()
        if self.draft.folder.exists():
            with contextlib.suppress(OSError):
                await asyncio.to_thread(prune_drafts, self.draft.root)
        self.close_reviews()

    def close_reviews(self) -> None:
        """The next use of `reviews` reads them from the disk again."""
        if "reviews" in vars(self):
            self.reviews.close()
            del self.reviews

    def explain_no_mount(self) -> None:
        """Said once, when it first costs the user a stop."""
        policy = self._context.policy
        if not (self._explained or policy.can_mount()):
            self._explained = True
            why = mount_problem(tuple(policy.book.places.folders))
            self._show(
                Notice(f"Commands cannot run on the draft here, so the review comes before them. {why}")
            )

    def changed_names(self) -> list[str]:
        files = sorted(self.draft.files.copy().items())
        return [self._workspace.name(path) for path, file in files if file.changed and not file.is_folder]

    def _note_changed(self, paths: Sequence[Path]) -> None:
        self._show(FilesChanged(tuple(paths)))
        own = [path for path in paths if not self._workspace.in_scratch(path)]
        self._context.keep(CHANGED, dict.fromkeys(map(self._workspace.name, own[:MOST_LISTED]), True))

    def _remind_of_created(self, draft: Draft, paths: Iterable[Path]) -> None:
        """A command's output rarely shows them, and a report or a cache would go to the review unnoticed."""
        files = ((path, draft.files.get(path)) for path in paths)
        created = [
            path for path, file in files if file and file.changed and not (file.is_folder or file.project)
        ]
        if names := few(sorted(map(self._workspace.name, created)), MOST_NAMED):
            self._context.reminders.add(
                f"Your command left new files in the draft, for the user to review: {names}."
            )

    async def _follow(self, command: asyncio.Future[None], draft: Draft, earlier: set[Path]) -> None:
        await asyncio.wait([command])
        await self._collect(draft, earlier)

    async def _collect(self, draft: Draft, earlier: set[Path]) -> None:
        paths = await asyncio.to_thread(draft.end_command)
        if draft.removed_repositories:
            self._announce(repositories_note(draft))
        if draft is not self.draft or not (paths or draft.outputs):
            return
        if denied := await asyncio.to_thread(draft.revert_denied, paths):
            names = few([self._workspace.name(path) for path in denied], MOST_NAMED)
            self._announce(f"A rule denies changes to {names}, so what the command did there was taken back.")
        await self.diagnostics.drafted(paths)
        if self._context.policy.mode == "acceptEdits" or not self._context.project.options.draft:
            try:
                await asyncio.to_thread(self._land_unreviewed, earlier)
            except (EtabliError, OSError) as error:
                self._announce(f"The command's changes stay in the draft. {error}")
        if paths:
            self._remind_of_created(draft, set(paths) - earlier)
            self.report(paths)

    def _land_unreviewed(self, earlier: set[Path]) -> None:
        """acceptEdits lands what this call changed; print mode without --draft, only new ignored output."""
        draft = self.draft
        lands_files = self._context.project.options.draft
        changes = draft.changes()
        # Rules that wait in the draft could pass any new file off as ignored.
        rules_wait = any(change.path.name == ".gitignore" and not change.files for change in changes)

        def lands(change: DraftChange) -> bool:
            file = draft.files.get(change.path)
            is_edit = file and file.origin == "edit"  # made in another mode, beside a background command
            if change.hold or change.needs_review or change.path in earlier or is_edit:
                return False
            return (lands_files or not rules_wait) if change.files else lands_files

        if landing := landable(changes, lands):
            self._workspace.land(landing, by_user=False)

    def _announce(self, text: str) -> None:
        self._show(Notice(text, "warning"))
        self._context.reminders.add(text)

    def _listing(self) -> str:
        names = self.changed_names()
        return f"Changed in your draft, and not yet reviewed: {few(names, MOST_LISTED)}" if names else ""

    def _overlaps(self) -> str:
        draft = self.draft
        parts = []
        while draft.new_overlaps:
            path = draft.new_overlaps.pop()
            if not ((file := draft.files.get(path)) and file.overlaps):
                continue
            text = (
                f"{short_path(path, draft.root)} was also changed in the project, where your change overlaps."
            )
            runs = overlapping_runs(file, draft.store) if self._context.policy.may_read(path) else []
            for run, lines in runs[:MOST_NAMED]:
                shown = [line.decode(errors="replace") for line in lines[:MOST_QUOTED_LINES]]
                text += (
                    f"\nThe project has:\n{quote(shown, run.start + 1)}"
                    if shown
                    else "\nLines were removed there."
                )
            mend = "Edit those lines to combine both" if runs else "The user will choose between the two"
            parts.append(f"{text}\nYour draft keeps your version. {mend}.")
        return self._context.policy.redactor.redact("\n\n".join(parts)) if parts else ""


def repositories_note(draft: Draft) -> str:
    """Empties `removed_repositories`."""
    paths, draft.removed_repositories = draft.removed_repositories, []
    names = ", ".join(short_path(path, draft.root) for path in paths[:MOST_NAMED])
    remedy = "Run `git init` by itself, or make it in /tmp."
    return f"A draft cannot hold a repository, so {names} was removed. {remedy}"


async def to_the_end[T](work: Awaitable[T]) -> T:
    """An interrupt waits for work that must not stop halfway."""
    task = asyncio.ensure_future(work)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        await task
        raise
