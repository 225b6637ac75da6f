"""What the demo's model says. It follows the results of its calls, and cannot read what you type."""

import itertools
import json

from etabli.core.base import Json
from etabli.core.model.history import text_block
from etabli.core.model.scripted import Exchange, ScriptedServer, wire_events

MODEL = "scripted-demo"
FIRST_MESSAGE = "The cart's total is sometimes a cent off. Fix it."
CHUNK, PAUSE = 12, 0.012
NEW_TEST = """\
import unittest
from decimal import Decimal

from shop.cart import Cart


class RoundingTest(unittest.TestCase):
    def test_total_is_rounded_once(self):
        cart = Cart()
        for name in ("tea", "milk", "bread"):
            cart.add(name, "0.99")
        self.assertEqual(cart.total(), Decimal("3.13"))
"""
FAREWELL = """\
That is the whole script. Everything else is real, so try:

- `/undo` to take the landing back into the draft
- `!rm -rf exports` to see what a command would destroy
- **Ctrl+T** for a second task, `?` for every key, and `/quit` to leave"""

_call_ids = (f"toolu_demo_{number}" for number in itertools.count())


def _call(tool: str, **arguments: object) -> Json:
    return {"type": "tool_use", "id": next(_call_ids), "name": tool, "input": arguments}


def _edit(old: str, new: str) -> Json:
    return _call("Edit", file_path="shop/cart.py", old_string=old, new_string=new)


def reply(step: int, went_well: bool) -> list[Json]:
    match step:
        case 0:
            text = "*This model is scripted; the tools are real.*\n\nFirst, where is the rounding done?"
            return [
                text_block(text),
                _call("Grep", pattern=r"round\(", output_mode="content"),
                _call("Glob", pattern="tests/*.py"),
            ]
        case 1:
            return [_call("Read", file_path="shop/cart.py")]
        case 2:
            return [
                text_block("Each line is rounded **before** the sum, so cents drift. A test should show it."),
                _call("Write", file_path="tests/test_rounding.py", content=NEW_TEST),
                _call("Bash", command="python3 -m unittest"),
            ]
        case 3:
            return [
                text_block("Now the fix. All this happens in a draft, so you are not stopped."),
                _edit(
                    "[round(with_tax(p * q), 2) for _, p, q in self.lines]\n        return sum(amounts)",
                    "[with_tax(p * q) for _, p, q in self.lines]\n        return round(sum(amounts), 2)",
                ),
                _edit('f"Total {self.total()}"', 'f"TOTAL: {self.total()}!"'),
                _call("Bash", command="python3 -m unittest"),
            ]
        case 4:
            outcome = (
                "The total is rounded once, and the tests pass." if went_well else "The tests do not pass."
            )
            review = (
                "You did not ask for the change to the receipt: mark it with `n`, the rest with `y`, "
                "and apply with **Ctrl+S**."
            )
            return [text_block(f"{outcome} {review}\n\n{FAREWELL}")]
    return [text_block(f"I am scripted, so I cannot answer that. {FAREWELL}")]


class DemoServer(ScriptedServer):
    def answer(self, exchange: Exchange, request: bytes) -> None:
        body = json.loads(request)
        messages = body["messages"]
        step = sum(message["role"] == "assistant" for message in messages) if body.get("tools") else -1
        content = reply(step, not any(block.get("is_error") for block in messages[-1]["content"]))
        stop = {"stop_reason": "tool_use" if content[-1]["type"] == "tool_use" else "end_turn"}
        exchange.begin()
        for event in wire_events(content, stop, {}, CHUNK):
            exchange.emit(event)
            self.closing.wait(PAUSE)
        exchange.send_chunk()
