"""/hooks: let a hook out of the sandbox that it runs in while changes wait, or put it back."""

from etabli.core.policy.free_hooks import FOLLOWING_EVENTS, is_free, set_free
from etabli.core.protocol.forms import ConfirmAction, Pick, PickerRow
from etabli.core.session.session import Session

TITLE = "Hooks that run on the draft while changes wait"
NOTHING = "No hook follows a call or a turn."
RISK = "It will have the network and your home folder, also when it runs code that you have not reviewed."


async def hooks(session: Session, argument: str) -> None:
    following = [hook for hook in session.policy.book.hooks if hook.event in FOLLOWING_EVENTS]
    ask = session.client.ask
    while True:
        rows = tuple(
            PickerRow(str(number), hook.text, "free" if is_free(hook) else "confined")
            for number, hook in enumerate(following)
        )
        if not (choice := await ask(Pick(TITLE, rows, {"enter": "free or confine"}, empty=NOTHING))):
            return
        hook = following[int(choice[1])]
        if is_free(hook):
            set_free(hook, False)
        elif await ask(ConfirmAction("Free this hook for good?", f"{hook.text}\n\n{RISK}")):
            set_free(hook, True)
