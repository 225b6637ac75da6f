"""StructuredOutput: the answer that `--json-schema` asks for.

A tool works on every server and with every schema. The API's own output format takes only a subset.
"""

import contextlib
import json
from typing import Any

lazy from jsonschema import Draft202012Validator, SchemaError
lazy from jsonschema.exceptions import best_match
lazy from jsonschema.validators import validator_for
lazy from referencing import Registry

from etabli.core.base import EtabliError, Json
from etabli.core.tools.base import Call, Result, Tool, ToolContext, parameters
lazy from etabli.core.mcp.schemas import adapt

MOST_FAILURES = 5


class StructuredOutput(Tool):
    name = "StructuredOutput"
    automatic = False

    def __init__(self, context: ToolContext, schema: Json) -> None:
        super().__init__(context)
        kind = validator_for(schema, Draft202012Validator)
        try:
            kind.check_schema(schema)
        except SchemaError as error:
            raise EtabliError(f"--json-schema is not a valid schema: {error.message}") from error
        self._validator = kind(schema, registry=Registry())  # an empty registry fetches no remote `$ref`
        self._wrapped = schema.get("type", "object" if "properties" in schema else None) != "object"
        if self._wrapped:  # a tool's input must be an object
            definitions = {key: schema[key] for key in ("$defs", "definitions") if key in schema}
            schema = parameters("value", value=schema) | definitions
        self.schema, note = adapt(schema)
        self.description = f"Give your final answer. Call it once, when the work is done. {note}".strip()
        self.answer: str | None = None  # as JSON
        self._failures = 0

    @property
    def gave_up(self) -> bool:
        return self.answer is None and self._failures >= MOST_FAILURES

    def begin_turn(self) -> None:
        self.answer, self._failures = None, 0

    def request(self, sent_tools: list[Json]) -> str:
        """A resumed conversation keeps its tools, which may lack this one or have another schema."""
        if any(tool["name"] == self.name and tool["input_schema"] == self.schema for tool in sent_tools):
            return f"End this turn by calling {self.name} with your answer."
        return f"End this turn with only JSON that fits this schema: {json.dumps(self._validator.schema)}"

    def accept_text(self, text: str) -> bool:
        """Whether there is an answer. The model's last text counts too, if it is fitting JSON."""
        if self.answer is None:
            self._failures += 1
            with contextlib.suppress(ValueError):
                value = json.loads(text.strip().removeprefix("```json").strip("`"))
                if self._validator.is_valid(value):
                    self.answer = json.dumps(value)
        return self.answer is not None

    def validate(self, arguments: Json) -> Json:
        if error := best_match(self._validator.iter_errors(self._value(arguments))):
            self._failures += 1
            raise EtabliError(f"It does not fit the schema. {error.json_path}: {error.message[:400]}")
        return arguments

    async def run(self, call: Call) -> Result:
        self.answer = json.dumps(self._value(call.arguments))
        return Result("Recorded. End your turn.", "recorded")

    def _value(self, arguments: Json) -> Any:
        return arguments.get("value") if self._wrapped else arguments
