"""Each of the engine's questions, put in words."""

from etabli.core.protocol.events import Approval, Approve, ApprovePlan, Choose, PlanVerdict
from etabli.tui.display.text import visible
from etabli.tui.plain.lines import Lines


async def approve(lines: Lines, question: Approve) -> Approval | None:
    decision = question.decision
    action = question.intent.action
    subject = question.intent.command.text if question.intent.command else question.subject
    lines.say(f"Allow {question.tool}?", visible(subject, strict=True), decision.reason)
    if action:
        lines.say(*(f"{label}: {value}" for label, value in action.details), *action.warnings)
    for consequence in question.consequences:
        lines.say(consequence.headline, *consequence.items)
    always = ""
    if question.offers_always and decision.offers_trust:
        always = "a trust this project, "
    elif question.offers_always:
        always = f"a always, saving {', '.join(decision.rules)} in {question.rules_file}, "
    answer = await lines.read(f"y once, {always}n refuse, or type a reason to refuse:")
    word = (answer or "").lower()
    if word in ("y", "yes") or (word == "a" and always):
        return Approval("always" if word == "a" else "once")
    return Approval("refuse", _reason(answer or ""))


async def choose(lines: Lines, question: Choose) -> tuple[str, ...] | None:
    labels = {str(number): label for number, (label, _) in enumerate(question.options, 1)}
    options = [f"{number}. {label}. {about}" for number, (label, about) in enumerate(question.options, 1)]
    lines.say(question.text, *options)
    how = f"Type {'numbers' if question.several else 'a number'}, or your own answer:"
    answer = await lines.read(how if labels else "Type your answer:")
    numbers = (answer or "").replace(",", " ").split()
    if numbers and all(number in labels for number in numbers):
        return tuple(labels[number] for number in numbers)
    return (answer,) if answer else None


async def approve_plan(lines: Lines, question: ApprovePlan) -> PlanVerdict:
    lines.say("The plan:", question.plan)
    answer = await lines.read("y approve, n refuse, or type what to change:") or ""
    if answer in ("y", "yes"):
        return PlanVerdict("default", question.plan)
    return PlanVerdict(None, question.plan, _reason(answer))


def _reason(answer: str) -> str:
    """A mere `n` or `no` is not passed on to the model."""
    return answer if len(answer) > len("no") else ""
