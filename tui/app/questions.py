"""The dialog for each question."""

from pathlib import Path
from typing import Any

from etabli.core.protocol import forms
from etabli.core.protocol.events import Approve, ApprovePlan, Choose, Question
from etabli.tui.app.restore import RestoreDialog
from etabli.tui.dialogs.approval import ApprovalDialog
from etabli.tui.dialogs.base import Dialog
from etabli.tui.dialogs.choice import ChoiceDialog
from etabli.tui.dialogs.picker import Picker
from etabli.tui.dialogs.plan import PlanDialog
from etabli.tui.dialogs.reading import ReadingDialog
from etabli.tui.dialogs.simple import AskText, Confirm
from etabli.tui.dialogs.trust import TrustDialog
from etabli.tui.dialogs.welcome import WelcomeDialog


def dialog_for(question: Question[Any], root: Path) -> Dialog[Any]:
    match question:
        case Approve():
            return ApprovalDialog(question, root)
        case Choose(options=()):
            return AskText(question.text)
        case Choose():
            return ChoiceDialog(question)
        case ApprovePlan():
            return PlanDialog(question)
        case forms.Pick():
            return Picker(
                question.title, question.rows, question.actions, question.searchable, question.empty
            )
        case forms.ConfirmAction():
            return Confirm(question.title, question.text)
        case forms.EnterText():
            return AskText(question.title, question.initial, question.secret)
        case forms.ReadText():
            return ReadingDialog(question)
        case forms.ConfirmTrust():
            return TrustDialog(str(question.root), question.pending, again=question.again)
        case forms.ChooseModelSource():
            return WelcomeDialog(question.problem)
        case forms.ConfirmRestore():
            return RestoreDialog(question, root)
    raise TypeError(f"There is no dialog for {type(question).__name__}.")


def is_unprompted(question: Question[Any]) -> bool:
    """Whether it can come up while the user is typing something else."""
    at_start = isinstance(question, forms.ConfirmTrust | forms.ChooseModelSource)
    return at_start or not isinstance(question, forms.Form)
