"""One conversation's reviews: which is open, and all that takes more than the open review to do."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from etabli.core.base import EtabliError, clip, count
from etabli.core.checkpoints import Recorder
from etabli.core.protocol.review import Problem, ReviewState, Scope
from etabli.core.repository import top_folder
from etabli.core.review.applying import accepted_by
from etabli.core.review.branch import BranchSource, commits_ahead
from etabli.core.review.checks import CheckLog
from etabli.core.review.commit import Accepted, head_commit
from etabli.core.review.file import ReviewedFile
from etabli.core.review.review import Review
from etabli.core.review.source import PathOutcome, Source
from etabli.core.review.sources import DraftSource, LandedSource, TurnSource
from etabli.core.review.store import ReviewStore, packed, unpacked
from etabli.core.workspace.changes import DraftChange
from etabli.core.workspace.workspace import Workspace

SHOWN_MOVES = 3


class Reviews:
    def __init__(self, workspace: Workspace, checkpoints: Recorder) -> None:
        self.scope = Scope()
        self.problems: tuple[Problem, ...] | None = None
        self.lock = asyncio.Lock()  # held while the changes are read or written
        self._workspace = workspace
        self._checkpoints = checkpoints
        self._store = ReviewStore(workspace.root)
        self.checks = CheckLog(self._store, workspace, checkpoints)
        self._open: tuple[str, Scope, Review] | None = None
        self._around = ReviewState()  # all but the files and what the user has done

    def close(self) -> None:
        self._store.close()

    @property
    def current(self) -> Review:
        if self._open is None or self._open[0] != self._workspace.draft.id:
            raise EtabliError("No review is open.")
        return self._open[2]

    def state(self) -> ReviewState:
        own = self.current.state()
        fields = ("files", "repeats", "marks", "revised", "comments")
        return replace(self._around, problems=self.problems, **{name: getattr(own, name) for name in fields})

    async def load(self, scope: Scope | None = None) -> None:
        """Hold `lock`. If it fails, the review that was open stays open."""
        conversation = self._workspace.draft.id
        same_conversation = self._open is not None and self._open[0] == conversation
        scope = scope or (self.scope if same_conversation else Scope())
        if self._open and same_conversation and scope == self.scope:
            review = self._open[2]
        else:
            review = await asyncio.to_thread(self._new_review, scope)
        files = await asyncio.to_thread(review.read)
        is_empty_branch = scope.kind == "branch" and not files
        if is_empty_branch and await asyncio.to_thread(commits_ahead, self._workspace.root, scope.name) > 0:
            await self.load(Scope("branch", f"HEAD...{scope.name}"))  # the user means that branch's own work
            return
        self._around = await asyncio.to_thread(self._surroundings, scope, files)
        review.take(files)
        self._open, self.scope = (conversation, scope, review), scope

    def accepted(self) -> list[Accepted]:
        """What reviews have accepted since the last commit that was made from one."""
        saved = self._store.read(self._workspace.draft.id, "accepted").values()
        root = self._workspace.root
        return [Accepted(root / name, unpacked(old), unpacked(new), *rest) for name, old, new, *rest in saved]

    def note_accepted(self, accepted: Sequence[Accepted]) -> None:
        """Blocks."""
        conversation, root = self._workspace.draft.id, self._workspace.root
        if accepted and top_folder(root):
            head = head_commit(root)
            rows = (
                [self._workspace.name(path), packed(before), packed(after), mode_changed, whole, head]
                for path, before, after, mode_changed, whole, _ in accepted
            )
            numbered = enumerate(rows, len(self._store.keys(conversation, "accepted")))
            self._store.write(conversation, "accepted", {str(number): row for number, row in numbered})

    def land_whole(self, changes: Sequence[DraftChange]) -> None:
        """Accept these without a review on screen, so that /commit covers them too. Blocks."""
        shown = [DraftSource(self._workspace).shown(change) for change in changes if not change.files]
        self._workspace.land(changes)
        self.note_accepted([accepted_by(PathOutcome(each, each.after, each.after)) for each in shown])

    def forget_accepted(self) -> None:
        conversation = self._workspace.draft.id
        self._store.write(conversation, "accepted", dict.fromkeys(self._store.keys(conversation, "accepted")))

    def _new_review(self, scope: Scope) -> Review:
        sources: list[Source]
        id = self._workspace.draft.id
        if scope.kind == "branch":  # its marks hold for any conversation, and any revision with those hunks
            write = partial(self._checkpoints.revert_to, id)
            id, sources = "branch", [BranchSource(self._workspace.root, scope.name, write)]
        elif scope.kind == "turn":
            id, sources = f"{id} turn {scope.name}", [TurnSource(self._checkpoints, int(scope.name))]
        else:
            sources = [DraftSource(self._workspace), LandedSource(self._checkpoints)]
        return Review(self._workspace.root, self._store, id, sources)

    def _surroundings(self, scope: Scope, files: Sequence[ReviewedFile]) -> ReviewState:
        conversation = self._workspace.draft.id
        state = ReviewState(scope, waiting=self._workspace.draft.waiting)
        if scope.kind == "turn":
            prompts = {str(turn.id): turn.prompt for turn in self._checkpoints.turns(conversation)}
            return replace(state, title=f"the turn “{clip(prompts.get(scope.name, ''), 40)}”")
        source = files[0].source if files else None
        if isinstance(source, BranchSource) and source.other_branch:
            title = f"{scope.name} ({source.other_branch} is not checked out)"
            return replace(state, title=title, read_only=True)
        names = [name for file in files if not file.change.contains for name in file.names]
        checks = self.checks.checks(names) if files else ()
        if scope.kind == "branch":
            own = tuple([check for check in checks if check.accepted])
            state = replace(state, title=f"all that differs from {scope.name}", checks=own)
            if ahead := commits_ahead(self._workspace.root, scope.name):
                line = f"{scope.name} has {count(ahead, 'commit')} of its own: /review HEAD...{scope.name}"
                state = replace(state, git_moves=(line,))
            return state
        can_commit = self._store.keys(conversation, "accepted")
        moves = tuple([move.line for move in self._checkpoints.git_moves(conversation)[-SHOWN_MOVES:]])
        return replace(state, checks=checks, git_moves=moves, can_commit=bool(can_commit))
