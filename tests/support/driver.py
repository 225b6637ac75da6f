"""The engine's third client: it records events and answers questions from a list.

async with drive(project, [call("Bash", command="rm a"), "Done."], answers=[Approval("once")]) as run:
    await run.say("Tidy up")
    run.api.results(), run.of(CallEnded), run.questions, run.session
"""

import asyncio
import contextlib
import inspect

from etabli.core.protocol.events import QuestionUpdated
from etabli.core.session import Session
from etabli.core.settings import Options
from tests.support.fake_api import FakeApi

NEVER = object()  # an answer that does not come
ACCEPT_ALL = object()  # the answer to a review


async def until(condition, timeout=30):
    async with asyncio.timeout(timeout):
        while not (value := condition()):
            await asyncio.sleep(0.005)
    return value


class Run:
    def __init__(self, api, answers):
        self.api = api
        self.can_ask = answers is not None
        self.answers = list(answers or ())
        self.events, self.questions = [], []
        self.session = None

    def show(self, event):
        self.events.append(event)

    async def ask(self, question):
        """An answer is a value, or a function of the question; when they run out, it is no."""
        self.questions.append(question)
        answer = self.answers.pop(0) if self.answers else None
        if answer is NEVER:
            await asyncio.Event().wait()
        if callable(answer):  # it gets the question with all its consequences
            question = self.questions[-1] = await until(lambda: self._complete(question))
        answer = self.accept_all if answer is ACCEPT_ALL else answer
        answer = answer(question) if callable(answer) else answer
        return await answer if inspect.isawaitable(answer) else answer

    def _complete(self, question):
        forms = [question, *(each.question for each in self.of(QuestionUpdated))]
        complete = (
            each for each in forms if each.id == question.id and not getattr(each, "assessing", False)
        )
        return next(complete, None)

    def accept_all(self, question=None):
        """Land the draft, as a user who accepts everything does. It also serves as an answer."""
        workspace = self.session.workspace
        workspace.land([change for change in workspace.draft.changes() if not change.hold])
        return True

    def of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    async def say(self, text="Go"):
        self.session.send(text)
        await self.session.wait()


@contextlib.asynccontextmanager
async def drive(root, script=(), *, answers=(), window=None, **options):
    """A started session over a fake API. With `answers=None` it cannot ask, like print mode."""
    with FakeApi(script, window=window) as api:
        run = Run(api, answers)
        run.session = Session(Options(root, **{"draft": answers is not None} | options), run)
        await run.session.start()
        try:
            yield run
        finally:
            await run.session.close()
