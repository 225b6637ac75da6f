"""One etabli process of a fault run: its tasks talk, its user saves and reviews, and a mishap strikes."""

import asyncio
import contextlib
import os
import random
import re
import resource
import signal
from dataclasses import dataclass

import etabli.core.model.retries
from etabli.core.base import EtabliError
from etabli.core.protocol.events import Approval, Approve, CallEnded, CallStarted, Notice, TurnEnded
from etabli.core.session import Session
from etabli.core.settings import Options

NAMES = ("a.txt", "b.txt", "c.txt")


def markers(name, data):
    """What the agent has put in a file: each changed line, or the file itself if it is new."""
    return set(re.findall(r"\S+ line \d+ new", data.decode())) if name in NAMES else {name}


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
    tasks: int = 1


class Actor:
    """What all the tasks of the process share."""

    def __init__(self, plan, report):
        self.plan, self.report, self.random = plan, report, random.Random(plan.seed)
        self.events = 0
        self.timer = None
        self.tasks = []

    def count_event(self):
        self.events += 1
        if self.random.random() < 0.06 and self.plan.mishap != "full":
            self.save()
        if self.events == self.plan.at_event and self.plan.mishap:
            # A timer of the system's, so that a kill can fall between any two instructions.
            if self.plan.mishap == "kill":
                signal.signal(signal.SIGALRM, signal.SIG_DFL)
                signal.setitimer(signal.ITIMER_REAL, self.random.uniform(1e-5, 0.03))
            else:
                act = self.tasks[0].session.interrupt if self.plan.mishap == "interrupt" else self.fill_disk
                self.timer = asyncio.get_running_loop().call_later(self.random.uniform(0, 0.01), act)

    def save(self):
        path = self.plan.root / self.random.choice(NAMES)
        line = f"user {self.plan.seed} {os.getpid()} {self.events}\n"
        with path.open("a") as file:
            file.write(line)
        self.report.send(("wrote", (path, line)))

    def fill_disk(self, room=200):
        """No file can grow past `room` bytes."""
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))

    async def run(self):
        plan = self.plan
        options = Options(
            plan.root, mode=plan.mode, resume=plan.resume, mcp_configs=plan.mcp_configs, trust=True
        )
        for _ in range(plan.tasks):
            task = Task(self)
            task.session = Session(options, task, self.tasks[0].session.group if self.tasks else None)
            self.tasks.append(task)
            self.report.send(("id", task.session.conversation.id))
            await task.session.start()
        await asyncio.gather(*(task.work() for task in self.tasks))
        self.plan.mishap = None
        if self.timer:
            self.timer.cancel()
        resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        for task in self.tasks:
            await task.session.close()


class Task:
    can_ask = True

    def __init__(self, actor):
        self.actor, self.send, self.random = actor, actor.report.send, actor.random
        self.calls = {}

    def show(self, event):
        if isinstance(event, CallStarted):
            self.calls[event.call_id] = event
        elif isinstance(event, CallEnded) and event.status == "done":
            self.send(("done", (self.session.conversation.id, event.call_id)))
            call = self.calls[event.call_id]
            if call.tool in ("Edit", "Write"):
                name = call.arguments["file_path"]
                self.send(("edited", markers(name, f"{name} {call.arguments.get('new_string')}".encode())))
        elif isinstance(event, TurnEnded):
            self.send(("ended", event.ending))
        if "etabli failed" in (text := getattr(event, "text" if isinstance(event, Notice) else "output", "")):
            self.send(("bug", text))
        self.actor.count_event()

    async def ask(self, question):
        if isinstance(question, Approve):
            return Approval(self.random.choice(["once", "once", "refuse"]))
        return await self.review()

    async def review(self):
        workspace = self.session.workspace
        with contextlib.suppress(EtabliError, OSError):  # the disk is full, or the user has just saved
            changes = await asyncio.to_thread(workspace.draft.changes)
            chosen = [change for change in changes if not change.hold and self.random.random() < 0.8]
            marked = {each for change in chosen for each in markers(change.path.name, change.after.read())}
            accepts = self.random.random() < 0.8
            self.send(("accepted" if accepts else "rejected", marked))
            await asyncio.to_thread(workspace.land if accepts else workspace.drop, chosen)
            return accepts and chosen == changes
        return False

    async def work(self):
        for text in ("Work", "And more")[: 1 if self.actor.plan.resume else 2]:
            self.session.send(text)
            await self.session.wait()
            if self.random.random() < 0.7:
                await self.review()


def act(plan, report):
    os.environ.clear()
    os.environ.update(plan.environment)
    os.chdir(plan.root)
    etabli.core.model.retries.FIRST_DELAY = 0.001
    asyncio.run(Actor(plan, report).run())
