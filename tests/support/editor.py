"""An editor's side of the Agent Client Protocol, in plain JSON, so that it shares no code with the agent.

async with launched(project) as editor:
    session = await editor.new(project)
    await editor.prompt(session, "Go", answers=["accept"])
    editor.updates("tool_call"), editor.requests, editor.text()
"""

import asyncio
import contextlib
import functools
import itertools
import json
import os
import subprocess
from pathlib import Path

import jsonschema

NODE_MODULES = Path(__file__).parents[1] / "mcp/node/node_modules"
SCHEMA = NODE_MODULES / "@agentclientprotocol/sdk/schema/v1/schema.json"
PROGRAM = os.environ.get("ETABLI_TEST_PROGRAM", "etabli")
LONGEST_LINE = 2**28
NEVER = object()  # an answer that does not come


@functools.cache
def _validator(method, suffixes):
    """The schema's own root lets any message pass as an extension, so each method's part is used."""
    parts = json.loads(SCHEMA.read_text())["$defs"]
    [name] = [name for name in parts if parts[name].get("x-method") == method and name.endswith(suffixes)]
    return jsonschema.Draft202012Validator({"$ref": f"#/$defs/{name}", "$defs": parts})


def validate(messages):
    """Both directions, in order. A response is to the latest request with its id that is still open."""
    open_requests = {}
    for message in messages:
        assert message["jsonrpc"] == "2.0"
        if "method" in message:
            _validator(message["method"], ("Request", "Notification")).validate(message["params"])
            if "id" in message:
                open_requests.setdefault(message["id"], []).append(message["method"])
        elif "result" in message:
            _validator(open_requests[message["id"]].pop(), "Response").validate(message["result"])
        else:
            assert isinstance(message["error"]["code"], int) and message["error"]["message"]


class Refused(Exception):
    def __init__(self, error):
        super().__init__(error["message"])
        self.code = error["code"]


class Editor:
    def __init__(self, reader, writer):
        self.writer = writer
        self.log, self.requests, self.answers = [], [], []
        self._ids = (f"editor-{number}" for number in itertools.count())
        self._pending = {}
        self.reading = asyncio.create_task(self._read(reader))

    def send(self, **message):
        self.log.append({"jsonrpc": "2.0", **message})
        self.writer.write(json.dumps(self.log[-1]).encode() + b"\n")

    async def call(self, method, **params):
        id = next(self._ids)
        response = self._pending[id] = asyncio.get_running_loop().create_future()
        self.send(id=id, method=method, params=params)
        await asyncio.wait([response, self.reading], return_when=asyncio.FIRST_COMPLETED)
        assert response.done(), f"the agent has gone: {self.reading.exception()!r}"
        if "error" in response.result():
            raise Refused(response.result()["error"])
        return response.result()["result"]

    async def new(self, folder, servers=()):
        return (await self.call("session/new", cwd=str(folder), mcpServers=[*servers]))["sessionId"]

    async def prompt(self, session, *blocks, answers=()):
        """An answer is an option's id, a form's content, or a function of the request that gives one."""
        self.answers += answers
        blocks = [{"type": "text", "text": each} if isinstance(each, str) else each for each in blocks]
        return (await self.call("session/prompt", sessionId=session, prompt=blocks))["stopReason"]

    def cancel(self, session):
        self.send(method="session/cancel", params={"sessionId": session})

    def updates(self, kind, session=None):
        sent = (each["params"] for each in self.log if each.get("method") == "session/update")
        own = (each["update"] for each in sent if session in (None, each["sessionId"]))
        return [update for update in own if update["sessionUpdate"].startswith(kind)]

    def text(self, session=None):
        return "".join(each["content"]["text"] for each in self.updates("agent_message_chunk", session))

    def calls(self):
        """Each tool call as it stands after all its updates."""
        calls = {}
        for update in self.updates("tool_call"):
            assert (update["toolCallId"] in calls) == (update["sessionUpdate"] == "tool_call_update")
            calls.setdefault(update["toolCallId"], {}).update(update)
        return list(calls.values())

    async def _read(self, reader):
        while line := await reader.readline():
            self.log.append(message := json.loads(line))
            if "method" not in message:
                if response := self._pending.pop(message["id"], None):
                    response.set_result(message)
            elif "id" in message:
                self._answer(message)

    def _answer(self, request):
        self.requests.append(request["params"])
        answer = self.answers.pop(0) if self.answers else None
        answer = answer(request["params"]) if callable(answer) else answer
        if isinstance(answer, dict):
            self.send(id=request["id"], result={"action": "accept", "content": answer})
        elif answer is not NEVER:
            outcome = {"outcome": "selected", "optionId": answer} if answer else {"outcome": "cancelled"}
            self.send(id=request["id"], result={"outcome": outcome})


@contextlib.asynccontextmanager
async def launched(folder, *flags):
    """Through the installed program."""
    process = await asyncio.create_subprocess_exec(
        PROGRAM, "acp", *flags, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, limit=LONGEST_LINE
    )
    editor = Editor(process.stdout, process.stdin)
    editor.process = process
    try:
        await editor.call("initialize", protocolVersion=1)
        yield editor
    finally:
        process.stdin.close()
        await process.wait()
        await editor.reading


def words(call):
    return "\n".join(each["content"]["text"] for each in call["content"] if each["type"] == "content")


def diffs(call):
    found = (each for each in call["content"] if each["type"] == "diff")
    return [(each["path"], each.get("oldText"), each["newText"]) for each in found]
