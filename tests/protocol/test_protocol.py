"""Everything that crosses the client boundary is plain data, and every operation has its handler."""

import base64
import dataclasses
import importlib
import json
import pkgutil
import typing
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from etabli.core import protocol
from etabli.core.protocol.events import Approval, Event, Notice, Question, QuestionUpdated
from etabli.core.protocol.forms import ConfirmAction
from etabli.core.protocol.operations import Operation
from etabli.core.session.dispatch import load_handler
from tests.support.driver import drive
from tests.support.fake_api import call

MODULES = [
    importlib.import_module(m.name) for m in pkgutil.iter_modules(protocol.__path__, "etabli.core.protocol.")
]
KINDS = [
    kind
    for module in MODULES
    for kind in vars(module).values()
    if dataclasses.is_dataclass(kind) and kind.__module__ == module.__name__
]
LEAVES = {
    typing.Any: st.none() | st.integers() | st.text(max_size=3),
    float: st.floats(allow_nan=False, allow_infinity=False),
    Path: st.sampled_from([Path("/a b/é"), Path("/\udce9")]),
    Event: st.builds(Notice, st.text(max_size=3)),
    Question: st.builds(ConfirmAction, st.just("Sure?"), st.just("")),
    **{kind: st.from_type(kind) for kind in (str, int, bool, bytes, type(None))},
}


def values(kind, depth=0):
    """Fails for a type that is not plain data, such as a function or an object with state."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    most = 2 if depth < 4 else 0
    if isinstance(kind, typing.TypeAliasType):
        return values(kind.__value__, depth)
    if origin is typing.Literal:
        return st.sampled_from(arguments)
    if (origin or kind) in LEAVES:
        return LEAVES[origin or kind]
    if dataclasses.is_dataclass(kind) or hasattr(kind, "_fields"):
        hints = typing.get_type_hints(kind)
        return st.builds(kind, **{name: values(hints[name], depth + 1) for name in names_of(kind)})
    parts = [st.deferred(lambda each=each: values(each, depth + 1)) for each in arguments if each is not ...]
    if origin is typing.Union:
        return st.one_of(parts)
    if origin is dict:
        return st.dictionaries(*parts, max_size=most)
    if origin is tuple and ... not in arguments:
        return st.tuples(*parts)
    assert origin and origin.__name__ in ("tuple", "list", "Sequence", "frozenset"), (
        f"{kind} is not plain data"
    )
    return st.lists(parts[0], max_size=most).map(origin if origin in (list, frozenset) else tuple)


def names_of(kind):
    return getattr(kind, "_fields", None) or [field.name for field in dataclasses.fields(kind)]


def encode(value):
    """Anything but a JSON scalar becomes a pair of its type's name and its content."""
    kind = type(value)
    if dataclasses.is_dataclass(value) or hasattr(value, "_fields"):
        fields = {name: encode(getattr(value, name)) for name in names_of(kind)}
        return [f"{kind.__module__}:{kind.__name__}", fields]
    if kind in (tuple, list, frozenset, dict):
        return [kind.__name__, [encode(each) for each in (value.items() if kind is dict else value)]]
    if kind is bytes:
        return ["bytes", base64.b64encode(value).decode()]
    return ["path", str(value)] if isinstance(value, Path) else value


def decode(data):
    if not isinstance(data, list):
        return data
    name, content = data
    if isinstance(content, dict):
        return pkgutil.resolve_name(name)(**{key: decode(each) for key, each in content.items()})
    if isinstance(content, str):
        return Path(content) if name == "path" else base64.b64decode(content)
    return pkgutil.resolve_name(f"builtins:{name}")(map(decode, content))


def through_json(value):
    return decode(json.loads(json.dumps(encode(value))))


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.__name__)
def test_a_message_and_its_reply_survive_json(kind):
    replies = [
        reply
        for base in vars(kind).get("__orig_bases__", ())
        for reply in typing.get_args(base)
        if not isinstance(reply, typing.TypeVar)
    ]

    @settings(max_examples=4)
    @given(st.tuples(*map(values, [kind, *(each or type(None) for each in replies)])))
    def check(messages):
        assert through_json(messages) == messages

    assert kind.__dataclass_params__.frozen
    check()


def test_every_operation_has_a_handler():
    operations = [kind for kind in KINDS if issubclass(kind, Operation)]
    assert operations and all(callable(load_handler(kind)) for kind in operations)


async def test_a_real_turn_sends_plain_data_and_its_consequences_as_updates(project):
    (project / "a").write_text("only copy\n")
    script = [call("Grep", pattern="only"), call("Bash", command="rm a")]
    async with drive(project, script, answers=[lambda _: Approval("refuse")]) as run:
        await run.say()
    assert through_json([*run.events, *run.questions]) == [*run.events, *run.questions]
    first, *_, last = (update.question for update in run.of(QuestionUpdated))
    assert first.assessing and "Deletes" in first.consequences[0].headline
    assert not last.assessing and last.id == first.id
