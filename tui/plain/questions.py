"""Each of the engine's questions, put in words."""

from etabli.core.base import short_path
from etabli.core.changes.choices import Choices
from etabli.core.changes.review import Review
from etabli.core.protocol.events import Approval, Approve, ApprovePlan, Choose, PlanVerdict
from etabli.tui.display.text import visible
from etabli.tui.plain.lines import Lines

REVIEW_KEYS = (
    "y accept, n reject, a or d the rest of the file, A or D everything, s split, c comment, u take back:"
)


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


async def review(lines: Lines, changes: Review) -> bool:
    choices = Choices(changes.files)
    while not choices.done:
        name = short_path(choices.file.change.path, changes.root)
        where = f"{name}, line {choices.hunk.start + 1}, hunk {choices.position} of {choices.total}."
        lines.say(where, choices.file.warning, *_hunk_lines(choices))
        match await lines.read(REVIEW_KEYS):
            case None:
                return False
            case "y" | "n" as key:
                choices.decide(key == "y")
            case "a" | "d" | "A" | "D" as key:
                choices.decide_rest(key in "aA", choices.files if key.isupper() else [choices.file])
            case "s":
                choices.split()
            case "c":
                choices.comment(await lines.read("Comment:") or "")
            case "u":
                choices.take_back()
    return True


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


def _hunk_lines(choices: Choices) -> list[str]:
    file = choices.file
    if file.opaque:
        return [file.opaque]
    return [
        f"{word}: " + visible(line.removesuffix("\n"), strict=True)
        for run in choices.hunk.runs
        for word, raw in (("Removed", file.old[run.start : run.end]), ("Added", run.lines))
        for line in file.readable(raw)
    ]
