"""One conversation: its records, saved as they happen, and the history that they add up to."""

import json
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from etabli.core.base import EtabliError, Json, count
from etabli.core.model.history import MessageHistory, reminder_block
from etabli.core.model.models import Spending
from etabli.core.model.transcript import Transcript, as_line, read_records
from etabli.core.protocol.events import Event, Notice
from etabli.core.settings import Options

UNKNOWN_OUTCOME = (
    "etabli stopped before this call finished, so its outcome is unknown. It was not run again. "
    "Check what it did before you repeat it."
)

FORKED = "This is a copy of the conversation. Changes that had not yet landed in the project are not here."


@dataclass(frozen=True)
class Turn:
    id: str
    prompt: str


@dataclass(frozen=True)
class EncodedRecord:
    """A record as its line reads back, so that what is sent is exactly what a resume would send."""

    line: bytes
    record: Json

    @classmethod
    def of(cls, kind: str, **fields: object) -> EncodedRecord:
        line = as_line({"kind": kind, **fields})
        return cls(line, json.loads(line))


class Conversation:
    def __init__(
        self,
        root: Path | None,
        show: Callable[[Event], None],
        resume: str | None = None,
        new_id: str | None = None,
    ) -> None:
        """Without a project's root, as for a subagent, nothing is saved."""
        self.id = resume or new_id or str(uuid.uuid4())
        self.transcript = Transcript(root, self.id) if root else None
        self.records: list[Json] = []  # those that no rewind has taken back
        self.history = MessageHistory()
        self.spending = Spending()
        self.sent = False  # the last message has gone to the model
        self._show = show
        self._saving = True
        if resume and self.transcript:
            self._load(self.transcript)

    @classmethod
    def open(cls, options: Options, show: Callable[[Event], None]) -> Conversation:
        """The conversation that the command line asks for."""
        if options.resume and options.persist and not options.fork:
            return cls(options.root, show, options.resume)
        if options.new_id and Transcript(options.root, options.new_id).path.exists():
            raise EtabliError(f"There is a conversation {options.new_id} already. --resume goes on with it.")
        new_id = options.new_id if options.fork else options.resume or options.new_id
        conversation = cls(options.root if options.persist else None, show, new_id=new_id)
        if options.resume:
            conversation._copy(read_records(options.root, options.resume))
            conversation.add_reminder(FORKED if options.fork else "")
        return conversation

    def add(self, kind: str, **fields: object) -> None:
        if kind in ("said", "news") and self.sent:
            fields["apart"] = True
        self.add_encoded(EncodedRecord.of(kind, **fields))

    def add_encoded(self, encoded: EncodedRecord) -> None:
        if encoded.record["kind"] in ("said", "news", "reply", "compaction", "rewind"):
            self.sent = False
        self._apply(encoded.record)
        if self.transcript:
            if "typed" in encoded.record:
                self.transcript.entitle(encoded.record["typed"])
            self._save(self.transcript, encoded.line)

    @property
    def first_message(self) -> str:
        """As the user typed it."""
        return next((record["typed"] for record in self.records if "typed" in record), "")

    def add_reminder(self, text: str) -> None:
        """Something that etabli, not the user, has to tell the model."""
        if text.strip():
            self.add("news", content=[reminder_block(text)])  # the stored format's name for a reminder

    def keep(self, key: str, value: object) -> None:
        """Of a mapping, only the entries that have changed are written again."""
        if (kept := self.history.state.get(key)) == value:
            return
        if isinstance(value, dict) and kept:
            value = {name: entry for name, entry in value.items() if kept.get(name) != entry}
            if not value:
                return
        self.add("state", key=key, value=value)

    def remind_once(self, key: str, value: object) -> bool:
        """Note that the model is being told this; False if it already was."""
        if self.history.reminded.get(key) == value:
            return False
        self.add("told", key=key, value=value)
        return True

    def turns(self) -> list[Turn]:
        said = (record for record in self.records if record["kind"] == "said")
        return [Turn(record["turn"], record["typed"]) for record in said if "turn" in record]

    def rewind(self, turn_id: str) -> None:
        if turn_id not in (turn.id for turn in self.turns()):
            raise EtabliError("That turn is not part of this conversation.")
        self.add("rewind", to=turn_id)

    def close(self) -> None:
        if self.transcript:
            self.transcript.close()

    def _load(self, transcript: Transcript) -> None:
        records, damaged = transcript.load()
        for record in records:
            self._apply(record)
        self.sent = True
        self._close_open_calls(lambda result: self.add(**result))
        if damaged:
            text = f"{count(damaged, 'damaged line')} of {transcript.path} had to be skipped."
            self.records.append({"kind": "notice", "text": text, "severity": "warning"})

    def _copy(self, records: list[Json]) -> None:
        for record in records:
            if record["kind"] not in ("start", "spent"):
                self.add_encoded(EncodedRecord(as_line(record), record))
        self.sent = True
        self._close_open_calls(lambda result: self.add(**result))

    def _apply(self, record: Json) -> None:
        if record["kind"] == "spent":
            self.spending.add(record["usage"], record["dollars"])
        elif record["kind"] == "rewind":
            self._go_back_to(record["to"])
        else:
            if record["kind"] in ("said", "news", "reply"):  # a damaged line may have held a result
                self._close_open_calls(self._apply)
            self.records.append(record)
            self.history.apply(record)

    def _go_back_to(self, turn_id: str) -> None:
        self.records = list(takewhile(lambda record: record.get("turn") != turn_id, self.records))
        self.history = MessageHistory()
        for record in self.records:
            self.history.apply(record)

    def _close_open_calls(self, add: Callable[[Json], None]) -> None:
        unknown = {"kind": "result", "status": "interrupted", "summary": "outcome unknown"}
        for call_id in list(self.history.open_calls):
            add(unknown | {"call": call_id, "content": UNKNOWN_OUTCOME})

    def _save(self, transcript: Transcript, line: bytes) -> None:
        try:
            transcript.append(line)
            self._saving = True
        except OSError as error:
            if self._saving:
                reason = (
                    f"The conversation cannot be saved ({error.strerror}). It will be, once there is room."
                )
                self._show(Notice(reason, "error"))
            self._saving = False
