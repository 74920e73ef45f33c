"""The actions that a model may take now, as a schema that bounds all it can write."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from squadlab.providers.request import Guidance
from squadlab.values.conversation import ToolSpec

BODIES = {"write_file": "content", "edit_file": "new"}
"""Arguments that hold code. Small models garble code inside JSON, so it comes in a fence."""
MAX_TEXT = 400
LONGER_TEXTS = {"report": 1500, "old": 1500}
MAX_ITEMS = 6

Schema = dict[str, Any]


@dataclass(frozen=True)
class Action:
    name: str
    fields: Mapping[str, Schema]
    """The arguments, without the body."""
    required: Sequence[str]
    body: str | None

    @property
    def fixed(self) -> dict[str, Any]:
        """The arguments that leave no choice."""
        values = {name: self.fields[name].get("enum", ()) for name in self.required}
        return {name: found[0] for name, found in values.items() if len(found) == 1}

    @property
    def open(self) -> dict[str, Schema]:
        return {name: field for name, field in self.fields.items() if name not in self.fixed}

    @property
    def prose(self) -> str | None:
        """The one argument left open, if it is free text."""
        if len(self.open) != 1 or self.body:
            return None
        [(name, field)] = self.open.items()
        return name if field.get("type") == "string" and "enum" not in field else None

    def schema(self, fields: Mapping[str, Schema]) -> Schema:
        return _object(fields, [name for name in self.required if name in fields])


def offered(tools: Sequence[ToolSpec], guidance: Guidance) -> list[Action]:
    chosen = [tool for tool in tools if tool.name in guidance.choices] or tools
    return [_action(tool, guidance.choices.get(tool.name, {})) for tool in chosen]


def choice_among(actions: Sequence[Action]) -> Schema:
    calls = [
        _object(
            {"name": {"enum": [action.name]}, "arguments": action.schema(action.fields)},
            ["name", "arguments"],
        )
        for action in actions
    ]
    return calls[0] if len(calls) == 1 else {"anyOf": calls}


def _action(tool: ToolSpec, named: Mapping[str, Sequence[str]]) -> Action:
    properties: Schema = tool.parameters.get("properties", {})
    body = BODIES.get(tool.name) if BODIES.get(tool.name) in properties else None
    needed = {*tool.parameters.get("required", ()), *named} - {body}
    fields = {
        name: _among(field, named[name])
        if named.get(name)
        else _bounded(field, LONGER_TEXTS.get(name, MAX_TEXT))
        for name, field in properties.items()
        if name in needed or (not named and name != body)
    }
    return Action(tool.name, fields, [name for name in fields if name in needed], body)


def _among(field: Schema, values: Sequence[str]) -> Schema:
    among = {"type": "string", "enum": list(dict.fromkeys(values))}
    return _bounded(field | {"items": among}, MAX_TEXT) if field.get("type") == "array" else among


def _bounded(field: Schema, length: int) -> Schema:
    bounded = {key: value for key, value in field.items() if key not in ("default", "description")}
    if field.get("type") == "string" and not field.keys() & {"enum", "const", "format"}:
        bounded.setdefault("maxLength", length)
    if field.get("type") == "array":
        bounded.setdefault("maxItems", max(MAX_ITEMS, field.get("minItems", 0)))
    if isinstance(field.get("items"), dict):
        bounded["items"] = _bounded(field["items"], length)
    if "anyOf" in field:
        bounded["anyOf"] = [_bounded(one, length) for one in field["anyOf"]]
    if "properties" in field:
        inner = {name: _bounded(one, length) for name, one in field["properties"].items()}
        bounded |= _object(inner, field.get("required", []))
    return bounded


def _object(fields: Mapping[str, Schema], required: Sequence[str]) -> Schema:
    return {
        "type": "object",
        "properties": dict(fields),
        "required": list(required),
        "additionalProperties": False,
    }
