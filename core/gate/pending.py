"""One call on its way through the gate, and how it ended."""

from dataclasses import dataclass, field

from etabli.core.base import EtabliError, Json
from etabli.core.policy.decision import Decision
from etabli.core.protocol.events import CallStatus
from etabli.core.tools.base import Result


class Refused(EtabliError):
    """The call may not run; the message tells the model why."""


@dataclass
class PendingCall:
    id: str
    name: str
    arguments: Json
    unreadable: str = ""  # why the model's input could not be parsed
    by_user: bool = False  # typed after `!`
    subject: str = ""
    decision: Decision | None = None
    approved_content: str = field(default="", repr=False)  # secrets that its result may show
    is_edit: bool = False
    follows_failed_edit: bool = False  # the files are not as the model expected when it wrote this call
    announced: bool = False
    running: bool = False
    status: CallStatus | None = None
    result: Result = field(default_factory=lambda: Result(""))

    def record(self) -> Json:
        """What the conversation keeps of a finished call."""
        content = self.result.content
        has_content = content.strip() if isinstance(content, str) else content
        decision = None
        if self.decision:
            decision = {
                "outcome": self.decision.outcome,
                "by": self.decision.by,
                "reason": self.decision.reason,
            }
        return {
            "call": self.id,
            "tool": self.name,
            "subject": self.subject,
            "status": self.status,
            "summary": self.result.summary,
            "content": content if has_content else "(no output)",
            "decision": decision,
        }
