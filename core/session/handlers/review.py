"""The review's operations."""

import asyncio
import contextlib
from collections.abc import Callable
from dataclasses import replace

from etabli.core.base import EtabliError, clip, few
from etabli.core.changes.change import FileChange
from etabli.core.gate.effects import to_the_end
from etabli.core.model.replay import replay
from etabli.core.protocol import review as operations
from etabli.core.protocol.events import FilesChanged, Notice, TextDelta, UserMessage
from etabli.core.protocol.review import Applied, Problem, ProposedFile, ReviewChanged, ReviewState, Scope
from etabli.core.repository import GitError, git
from etabli.core.review import applying, report
from etabli.core.review.commit import commit, still_to_commit
from etabli.core.review.review import Review
from etabli.core.review.reviews import Reviews
from etabli.core.session import kept
from etabli.core.session.session import Session
lazy from etabli.core.changes.uncommitted import uncommitted
lazy from etabli.core.review import asking
lazy from etabli.core.session import rerun

CHECK_SECONDS = 600


async def load_review(session: Session, operation: operations.LoadReview) -> ReviewState:
    async with _reviews(session).lock:
        await _reviews(session).load(operation.scope)
    _reviews(session).problems = _problems(session)
    return _reviews(session).state()


def _problems(session: Session) -> tuple[Problem, ...] | None:
    """None unless some changed file has been checked, and no check is under way."""
    reviews, diagnostics = _reviews(session), session.engine.gate.effects.diagnostics
    if reviews.scope != Scope() or not reviews.current.files:
        return None
    found = [Problem(session.workspace.name(it.path), it.line, it.message) for it in diagnostics.introduced()]
    checked = any(diagnostics.checked(file.change.path) for file in reviews.current.files)
    return tuple(found) if found or (checked and not diagnostics.pending()) else None


async def mark_hunks(session: Session, operation: operations.MarkHunks) -> None:
    _reviews(session).current.mark(operation.keys, operation.accepted)


async def split_hunk(session: Session, operation: operations.SplitHunk) -> ReviewState:
    return _after(session, lambda review: review.split(operation.key))


async def amend_hunk(session: Session, operation: operations.AmendHunk) -> ReviewState:
    _require_files(session)
    return _after(session, lambda review: review.amend_hunk(operation.key, operation.text))


async def read_proposed(session: Session, operation: operations.ReadProposed) -> ProposedFile:
    _require_files(session)
    return _reviews(session).current.proposed(operation.key)


async def amend_file(session: Session, operation: operations.AmendFile) -> ReviewState:
    return _after(
        session, lambda it: it.amend_file(operation.key, operation.name, operation.opened, operation.saved)
    )


async def set_comment(session: Session, operation: operations.SetComment) -> ReviewState:
    return _after(session, lambda review: review.comment(operation.place, operation.text))


async def take_back(session: Session, _: operations.TakeBack) -> ReviewState:
    return _after(session, Review.take_back)


def _require_files(session: Session) -> None:
    if _reviews(session).state().read_only:
        raise EtabliError("That needs the branch to be checked out.")


def _after(session: Session, change: Callable[[Review], None]) -> ReviewState:
    change(_reviews(session).current)
    return _reviews(session).state()


async def bring_back(session: Session, _: operations.BringBack) -> ReviewState:
    async with _reviews(session).lock:
        paths = await asyncio.to_thread(session.workspace.bring_back)
        await _reviews(session).load(Scope())
    names = few([session.workspace.name(path) for path in paths], report.NAMED_FILES)
    session.reminders.add(f"The user brought rejected changes back into the draft: {names}.")
    session.show(FilesChanged(tuple(paths)))
    return _reviews(session).state()


async def apply_review(session: Session, operation: operations.ApplyReview) -> Applied:
    async with session.restoring, _reviews(session).lock:
        await _reviews(session).load()  # a hunk that has changed since it was marked has another key
        review = _reviews(session).current
        state = review.state()
        planned = applying.plan(review.files, state.marks)
        other_branch = await asyncio.to_thread(lambda: session.workspace.draft.other_branch)
        if not operation.confirmed and (question := applying.question(planned, other_branch)):
            return Applied(confirm=question)
        return await to_the_end(_write(session, planned, state))


async def _write(session: Session, planned: applying.Plan, state: ReviewState) -> Applied:
    reviews, review = _reviews(session), _reviews(session).current
    is_usual = reviews.scope.kind == "waiting"
    written = await asyncio.to_thread(applying.write, planned)
    # Elsewhere an accepted hunk stays in the list, so it keeps its mark.
    used = {
        key: mark for file in written.files for key in file.keys if (mark := state.marks.get(key)) is not None
    }
    used = {key: mark for key, mark in used.items() if is_usual or not mark}
    comments = [] if written.failures else [each for each in state.comments if each.answer is None]
    session.reminders.add(
        session.policy.redactor.redact(report.for_model(written.files, used, session.policy.may_read))
    )
    review.forget(written.files, used, comments=not written.failures)
    if is_usual:
        await asyncio.to_thread(reviews.note_accepted, written.accepted)
    summary = report.for_user(written.files, used, len(comments))
    await reviews.load()
    review.note_all_seen()
    if is_usual and not any(not file.change.contains for file in review.files):
        _reviews(session).checks.clear()
    if is_usual and not (comments or reviews.state().waiting):
        kept.close_comments(session.conversation)
    if summary:
        can_commit = written.accepted and reviews.state().can_commit
        session.show(Notice(summary + " /commit commits what you accepted." * bool(can_commit)))
    outcomes = [(file.source.landed, each) for file in written.files for each in planned[file]]
    changed = [it.change.path for landed, it in outcomes if not (landed and it.rejects_none)]
    session.show(FilesChanged(tuple(changed)))
    if comments:
        readable = [
            each if _may_read(session, each.place.name) else replace(each, quote="") for each in comments
        ]
        text, quoted = report.comments_message(readable, reviews.state().title or "your changes")
        quoted = session.policy.redactor.redact(quoted)
        kept.add_comments(session.conversation, f"{text}\n\n{quoted}".rstrip())
        session.send(text, quoted=quoted)
    objected = written.failures or comments or False in used.values()
    return Applied(summary, tuple(written.failures), all_accepted=not (objected or reviews.state().waiting))


async def ask_about(session: Session, operation: operations.AskAbout) -> ReviewState:
    review, place = _reviews(session).current, operation.place
    if place.name and not _may_read(session, place.name):
        raise EtabliError(f"The model may not read {place.name}.")
    question = replace(review.located(place), text=operation.question)
    question = replace(question, quote=session.policy.redactor.redact(question.quote))
    earlier = [each for each in review.comments if each.answer and each.place == place]
    files = sorted(review.state().files, key=lambda file: file.name != place.name)
    patch = asking.as_patch(files, lambda name: _may_read(session, name), asking.AROUND_A_QUESTION)
    review.comment(place, operation.question, answer="")
    session.show(ReviewChanged())
    try:
        answer = await asking.answer(
            session.model, _talk(session), session.policy.redactor.redact(patch), question, earlier
        )
    except EtabliError as error:
        answer = f"None came: {error}"
    review.comment(place, operation.question, answer)
    return _reviews(session).state()


async def rerun_checks(session: Session, operation: operations.RerunChecks) -> ReviewState:
    _require_files(session)
    await rerun.run_on_accepted(session.context, _reviews(session), operation.command.strip())
    return await load_review(session, operations.LoadReview())


async def propose_commit_message(session: Session, _: operations.ProposeCommitMessage) -> str:
    """Without the model, the conversation's first request stands in."""
    review = _reviews(session).current
    marked = applying.accepted_in(applying.plan(review.files, review.marks))
    earlier = _reviews(session).accepted()
    earlier = earlier and await asyncio.to_thread(still_to_commit, session.root, earlier)
    changes = [FileChange(each.path, each.before, each.after) for each in (*earlier, *marked)]
    if not changes:
        raise EtabliError("Nothing has been accepted in a review since the last commit.")
    files = await asyncio.to_thread(asking.as_diffs, changes, session.root)
    patch = session.policy.redactor.redact(asking.as_patch(files, lambda name: _may_read(session, name)))
    subjects = ""
    with contextlib.suppress(GitError):  # no commit yet
        subjects = await asyncio.to_thread(git, session.root, "log", "-10", "--format=%s")
    try:
        return await asking.commit_message(session.model, _talk(session), patch, subjects)
    except EtabliError:
        turns = session.conversation.turns()
        return clip(turns[0].prompt.strip().partition("\n")[0], 72) if turns else ""


async def commit_accepted(session: Session, operation: operations.CommitAccepted) -> str:
    async with session.restoring, _reviews(session).lock:
        accepted = _reviews(session).accepted()
        line = await to_the_end(asyncio.to_thread(commit, session.root, accepted, operation.message))
        _reviews(session).forget_accepted()
    session.show(Notice(line))
    session.reminders.add(f"The user committed what they accepted. {line}")
    session.show(FilesChanged(()))
    return line


async def list_changes(session: Session, operation: operations.ListChanges) -> tuple[FileChange, ...]:
    if operation.since == "head":
        return tuple(await asyncio.to_thread(uncommitted, session.root))
    only_last = operation.since == "turn"
    return tuple(await asyncio.to_thread(session.checkpoints.changes, session.conversation.id, only_last))


def _reviews(session: Session) -> Reviews:
    return session.engine.gate.effects.reviews


def _may_read(session: Session, name: str) -> bool:
    return session.policy.may_read(session.root / name)


def _talk(session: Session) -> str:
    """What the user and the model have said, without the calls."""
    said = (
        event for event in replay(session.conversation.records) if isinstance(event, UserMessage | TextDelta)
    )
    return "\n".join(f"[{'user' if isinstance(each, UserMessage) else 'you'}] {each.text}" for each in said)
