"""What a review asks the model apart from the conversation: an answer about a hunk, and a commit message."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from etabli.core.base import EtabliError, clip, short_path
from etabli.core.changes.change import FileChange
from etabli.core.changes.compare import Comparison, patch_lines
from etabli.core.changes.diffs import FileDiff
from etabli.core.model.client import Model
from etabli.core.model.history import text_block
from etabli.core.model.request import Request
from etabli.core.protocol.review import Comment

ANSWERING = """\
You are a coding agent, and the user is reviewing a change. Answer their question about it in a few plain \
sentences, without Markdown. You cannot run or edit anything here: if the answer needs code that you are \
not shown, say so. If the question shows a fault in the change, say that plainly."""
COMMITTING = """\
Write the git commit message for this change: a subject of at most 72 characters, in the manner of the \
repository's recent ones, and where it helps a blank line and a short body that says why. Describe only \
what the patch holds. Answer with the message alone."""
PATCH_CHARACTERS = 40_000
TALK_CHARACTERS = 20_000
AROUND_A_QUESTION = 20  # lines


async def answer(model: Model, talk: str, patch: str, question: Comment, earlier: Sequence[Comment]) -> str:
    before = "".join(f"\nEarlier they asked: {each.text}\nYou answered: {each.answer}" for each in earlier)
    about = (
        f"The question is about {question.where}\n{question.quote}{before}\n\nThe question: {question.text}"
    )
    return await _ask(model, ANSWERING, talk, patch, about)


async def commit_message(model: Model, talk: str, patch: str, subjects: str) -> str:
    message = await _ask(model, COMMITTING, talk, patch, f"<recent_subjects>\n{subjects}\n</recent_subjects>")
    return message.removeprefix("```").removesuffix("```").strip()


def as_patch(files: Iterable[FileDiff], may_read: Callable[[str], bool], context: int = 3) -> str:
    """Cut short where it would be too long. Of a file that the model may not read, only the name."""
    lines: list[str] = []
    room = PATCH_CHARACTERS
    for file in files:
        lines.append(f"=== {file.name} ({file.status})")
        for hunk in file.hunks if not file.folded and room > 0 and may_read(file.name) else ():
            text = "\n".join([f"@@ {hunk.about or hunk.start + 1}", *patch_lines(file, hunk, context)])
            if room > 0:
                lines.append(clip(text, room))
            room -= len(text)
    return "\n".join(lines)


def as_diffs(changes: Iterable[FileChange], root: Path) -> list[FileDiff]:
    return [Comparison(change).file_diff(short_path(change.path, root)) for change in changes]


async def _ask(model: Model, instructions: str, talk: str, patch: str, rest: str) -> str:
    prompt = f"<conversation>\n{talk[-TALK_CHARACTERS:]}\n</conversation>\n<patch>\n{patch}\n</patch>\n{rest}"
    reply = await model.ask(Request.single(instructions, [text_block(prompt)]).unchanged, lambda event: None)
    if not reply.text.strip():
        raise EtabliError("The model gave no answer.")
    return reply.text.strip()
