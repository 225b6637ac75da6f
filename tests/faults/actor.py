"""One etabli process of a fault run: it talks, and does to itself what its plan says."""

import asyncio
import os
import random
import resource
import signal
from dataclasses import dataclass

import etabli.core.model.retries
from etabli.core.protocol.events import Approval, Approve, CallEnded, Notice, TurnEnded
from etabli.core.session import Session
from etabli.core.settings import Options


@dataclass
class Plan:
    seed: int
    root: object
    environment: dict
    mode: str
    mcp_configs: tuple = ()
    resume: str | None = None
    mishap: str | None = None  # "kill", "interrupt" or "full"
    at_event: int = 0


class Actor:
    can_ask = True

    def __init__(self, plan, report):
        self.plan, self.report, self.random = plan, report, random.Random(plan.seed)
        self.events = 0
        self.timer = None

    def show(self, event):
        if isinstance(event, CallEnded) and event.status == "done":
            self.report.send(("done", event.call_id))
        elif isinstance(event, TurnEnded):
            self.report.send(("ended", event.ending))
        if "etabli failed" in (text := getattr(event, "text" if isinstance(event, Notice) else "output", "")):
            self.report.send(("bug", text))
        self.events += 1
        if self.events == self.plan.at_event and self.plan.mishap:
            # A timer of the system's, so that a kill can fall between any two instructions.
            if self.plan.mishap == "kill":
                signal.signal(signal.SIGALRM, signal.SIG_DFL)
                signal.setitimer(signal.ITIMER_REAL, self.random.uniform(1e-5, 0.01))
            else:
                act = self.session.interrupt if self.plan.mishap == "interrupt" else self.fill_disk
                self.timer = asyncio.get_running_loop().call_later(self.random.uniform(0, 0.01), act)

    def fill_disk(self, room=200):
        """No file can grow past `room` bytes."""
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))

    async def ask(self, question):
        if isinstance(question, Approve):
            return Approval(self.random.choice(["once", "once", "refuse"]))
        path = self.random.choice(question.review.paths)
        if self.random.random() < 0.3 and path.exists() and self.plan.mishap != "full":
            line = f"user {self.plan.seed} {self.events}\n"
            with path.open("a") as file:
                file.write(line)
            self.report.send(("wrote", (path, line)))
        question.review.decide_all(self.random.random() < 0.8)
        return True

    async def run(self):
        plan = self.plan
        options = Options(
            plan.root, mode=plan.mode, resume=plan.resume, mcp_configs=plan.mcp_configs, trust=True
        )
        self.session = session = Session(options, self)
        self.report.send(("id", session.conversation.id))
        await session.start()
        for text in ("Work", "And more")[: 1 if plan.resume else 2]:
            session.send(text)
            await session.wait()
        self.plan.mishap = None
        if self.timer:
            self.timer.cancel()
        resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        await session.close()


def act(plan, report):
    os.environ.clear()
    os.environ.update(plan.environment)
    os.chdir(plan.root)
    etabli.core.model.retries.FIRST_DELAY = 0.001
    asyncio.run(Actor(plan, report).run())
