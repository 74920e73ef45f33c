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
Named = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Action:
    name: str
    fields: Mapping[str, Schema]
    """The arguments, without a body that is still to be written."""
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


def _action(tool: ToolSpec, named: Named) -> Action:
    properties: Schema = tool.parameters.get("properties", {})
    body = BODIES.get(tool.name) if BODIES.get(tool.name) in properties else None
    if body and not named.get(body):
        properties = {name: field for name, field in properties.items() if name != body}
    schema = _narrowed({**tool.parameters, "properties": properties}, "", named)
    return Action(tool.name, schema["properties"], schema["required"], body)


def _narrowed(field: Schema, name: str, named: Named) -> Schema:
    """Guidance names a property at any depth, such as the `agent` of a plan's tasks."""
    narrow = {key: value for key, value in field.items() if key not in ("default", "description")}
    if field.get("type") == "array":
        narrow.setdefault("maxItems", max(MAX_ITEMS, field.get("minItems", 0)))
        narrow["items"] = _narrowed(field.get("items", {}), name, named)
    elif named.get(name):
        return {"type": "string", "enum": list(dict.fromkeys(named[name]))}
    elif field.get("type") == "string" and not field.keys() & {"enum", "const", "format"}:
        narrow.setdefault("maxLength", LONGER_TEXTS.get(name, MAX_TEXT))
    elif "anyOf" in field:
        narrow["anyOf"] = [_narrowed(one, name, named) for one in field["anyOf"]]
    elif "properties" in field:
        needed = [key for key in field["properties"] if key in (*field.get("required", ()), *named)]
        kept = needed if named else field["properties"]
        narrow |= _object(
            {key: _narrowed(field["properties"][key], key, named) for key in kept}, needed
        )
    return narrow


def _object(fields: Mapping[str, Schema], required: Sequence[str]) -> Schema:
    return {
        "type": "object",
        "properties": dict(fields),
        "required": list(required),
        "additionalProperties": False,
    }
