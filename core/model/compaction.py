"""Replacing a long history with a summary: by the server where it offers that, otherwise by us."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace

from etabli.core.base import EtabliError, Json
from etabli.core.model.client import Model
from etabli.core.model.failures import Invalid, TooLong
from etabli.core.model.history import estimate_tokens, reminder_block, text_block, without
from etabli.core.model.replay import plain_text
from etabli.core.model.reply import FINISHED
from etabli.core.model.request import Request
from etabli.core.protocol.events import Event, Notice, Waiting

SUMMARISER = """\
You write the notes from which a coding agent will carry on once the conversation itself is gone. Keep: \
what the user asked for and every constraint they gave, in their own words; decisions and their reasons; \
what was changed, refused or reverted, by path; what was learnt about the code; the commands that test it \
and how they last went; and what remains, the very next step first. Leave out what no longer matters. \
Answer with the notes alone."""
RESULT_CHARACTERS = 4_000
LARGEST_PIECE = 1_200_000  # characters summarised in one request
SMALLEST_PIECE = 2_000
KEPT_TOKENS = 20_000
MOST_KEPT_TOKENS = 50_000
SHORTEST_KEPT = 200  # characters
SHORTEST_CUT_NOTES = 3_000  # characters; a small window may never let the notes end


@dataclass(frozen=True)
class Kept:
    """What follows the summary word for word, as far as there is room."""

    user_texts: list[str]  # those already answered
    reminders: list[str]
    request: list[Json]  # the message that is being worked on, if any

    def blocks(self, room: int) -> list[Json]:
        """The request may take `room` tokens, and each of the other two half as many."""
        characters = 3 * min(room // 2, MOST_KEPT_TOKENS)
        blocks: list[Json] = []
        if texts := _sharing(self.user_texts, characters):
            blocks += map(text_block, ["The user's earlier messages, already answered:", *texts])
        if reminders := _sharing(self.reminders, characters):
            blocks.append(reminder_block("\n\n".join(reminders)))
        if self.request:
            blocks += [text_block("The user's current request:"), *_fitted(self.request, room)]
        return blocks


async def compact(
    model: Model, whole: Request, kept: Kept, focus: str, show: Callable[[Event], None]
) -> list[Json]:
    """The messages that stand in for the history. They hold no thinking, whose signatures would be void."""

    def show_waits(event: Event) -> None:
        show(event if isinstance(event, Waiting | Notice) else Waiting("Compacting the conversation"))

    instructions = f"{SUMMARISER}\nThe user adds: {focus}" if focus else SUMMARISER
    room = model.window // 4 if model.window else max(KEPT_TOKENS, whole.tokens // 4)
    verbatim = kept.blocks(room)
    if model.compacts_on_server and (blocks := await _ask_server(model, whole, instructions, show_waits)):
        messages = [{"role": "assistant", "content": blocks}, {"role": "user", "content": verbatim}]
        return [message for message in messages if message["content"]]
    latest = _latest_exchange(whole.messages, model.window)
    earlier = whole.messages[: len(whole.messages) - len(latest)]
    notes = await _summarise(model, instructions, "\n\n".join(map(_as_text, earlier)), show_waits)
    summary = reminder_block(f"The conversation was compacted. These are your notes on it:\n\n{notes}")
    return [{"role": "user", "content": [summary, *verbatim]}, *without("thinking", latest)]


async def _ask_server(
    model: Model, whole: Request, instructions: str, show: Callable[[Event], None]
) -> list[Json]:
    """The blocks of the server's own summary; none if it will not make one."""
    request = replace(whole, compaction={"type": "summarize", "instructions": instructions})
    try:
        reply = await model.ask(request.unchanged, show)
    except TooLong, Invalid:
        return []
    return [block for block in reply.content() if block["type"] == "compaction" and block["content"]]


def _fitted(request: list[Json], room: int) -> list[Json]:
    """Word for word if it fits. Otherwise each text keeps its two ends, or compacting would free nothing."""
    if estimate_tokens(request) <= room:
        return request
    texts = [block["text"] for block in request if block["type"] == "text"] or ["[Images]"]
    return list(map(text_block, _sharing(texts, 3 * room)))


def _sharing(texts: list[str], characters: int) -> list[str]:
    """The longest are shortened until all fit. If that is not enough, the first and the latest stay."""
    if sum(min(len(text), SHORTEST_KEPT) for text in texts) > characters:
        latest = max(characters // SHORTEST_KEPT - 1, 1)
        texts = texts[:1] + texts[1:][-latest:]
    limit = left = characters
    for done, length in enumerate(sorted(map(len, texts))):
        limit = left // (len(texts) - done)
        if length > limit:
            break
        left -= length
    return [_clipped(text, limit) for text in texts]


def _latest_exchange(messages: list[Json], window: int | None) -> list[Json]:
    """The last calls with their results, which the model has yet to see, if they are small enough to keep."""
    pair = messages[-2:]
    answered = len(pair) == 2 and pair[1]["content"][0]["type"] == "tool_result"
    room = min(KEPT_TOKENS, (window or estimate_tokens(messages)) // 5)
    return pair if answered and estimate_tokens(pair) <= room else []


async def _summarise(model: Model, instructions: str, text: str, show: Callable[[Event], None]) -> str:
    """Piece by piece, each as large as the server will take, so that any length can be summarised."""
    notes = ""
    done = 0
    piece = min(LARGEST_PIECE, 2 * (model.window or LARGEST_PIECE))
    while done < len(text):
        earlier = f"<notes_so_far>\n{notes}\n</notes_so_far>\n" if notes else ""
        prompt = f"{earlier}<conversation>\n{text[done : done + piece]}\n</conversation>\nWrite the notes."
        try:
            reply = await model.ask(Request.single(instructions, [text_block(prompt)]).unchanged, show)
        except TooLong:
            piece = min(piece, len(text) - done) // 2
            if piece < SMALLEST_PIECE:
                raise
            continue
        too_little = SHORTEST_CUT_NOTES if reply.stop_reason not in FINISHED else 0
        if len(reply.text.strip()) <= too_little or reply.stop_reason == "refusal":
            raise EtabliError("The model did not finish a summary, so the conversation stays as it is.")
        notes = reply.text
        done = done + piece
    return notes


def _as_text(message: Json) -> str:
    lines = []
    for block in message["content"]:
        match block["type"]:
            case "text":
                lines.append(f"[{message['role']}] {block['text']}")
            case "compaction":
                lines.append(f"[earlier notes] {block['content']}")
            case "tool_use":
                lines.append(
                    f"[call {block['name']}] {_clipped(json.dumps(block['input'], ensure_ascii=False))}"
                )
            case "tool_result":
                lines.append(f"[result] {_clipped(plain_text(block['content']))}")
    return "\n".join(lines)


def _clipped(text: str, length: int = RESULT_CHARACTERS) -> str:
    half = length // 2 + 1
    return text if len(text) <= 2 * half else f"{text[:half]}\n[…]\n{text[-half:]}"
