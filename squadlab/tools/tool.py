"""A tool is a typed function: its signature is the schema, its docstring the description."""

import inspect
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol, get_type_hints

import pydantic

from squadlab.errors import ToolError
from squadlab.values.conversation import Image, ToolCall, ToolSpec
from squadlab.values.value import explain

if TYPE_CHECKING:
    from squadlab.tools.desk import Desk

_WASTE = ("title", "$defs", "discriminator")


class Caller(Protocol):
    """The agent that calls a tool."""

    @property
    def desk(self) -> "Desk": ...

    async def ask(self, question: str, options: Sequence[str]) -> str | None: ...


Action = Callable[..., Awaitable[str | Image]]
Approve = Callable[[Caller, str, str], Awaitable[str | None]]
"""Takes the caller, the grant that would cover it and the request. Gives any refusal."""


@dataclass(frozen=True)
class Tool:
    described_by: Callable[..., Any]
    action: Action
    """Takes the caller, then the arguments by name."""
    final: bool = False
    """A call that succeeds ends the agent's turn."""
    repeatable: bool = True
    """A call that was interrupted can safely be made again."""
    needs_approval: bool = False
    """Under `approvals="ask"`."""

    @property
    def name(self) -> str:
        return self.described_by.__name__

    @cached_property
    def spec(self) -> ToolSpec:
        description = " ".join((inspect.getdoc(self.described_by) or self.name).split())
        schema = self._model.model_json_schema()
        parameters = _lean(schema, schema.get("$defs", {}))
        return ToolSpec(name=self.name, description=description, parameters=parameters)

    def arguments(self, call: ToolCall) -> dict[str, Any]:
        """The call's arguments, checked and converted to the signature's types."""
        if call.problem:
            raise ToolError(call.problem)
        try:
            valid = self._model.model_validate(call.arguments)
        except pydantic.ValidationError as error:
            raise ToolError(f"Bad arguments for {self.name}: {explain(error)}") from None
        return dict(zip(self._parameters, valid.__dict__.values(), strict=True))

    @cached_property
    def _parameters(self) -> dict[str, inspect.Parameter]:
        parameters = list(inspect.signature(self.described_by).parameters.values())
        takes_the_caller = self.action is self.described_by
        return {
            parameter.name: parameter
            for parameter in parameters[takes_the_caller:]
            if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        }

    @cached_property
    def _model(self) -> type[pydantic.BaseModel]:
        hints = get_type_hints(self.described_by, include_extras=True)
        # Aliases, because a parameter may have a name that pydantic keeps for itself.
        fields: dict[str, Any] = {
            f"field_{index}": (
                hints.get(name, Any),
                pydantic.Field(... if found.default is found.empty else found.default, alias=name),
            )
            for index, (name, found) in enumerate(self._parameters.items())
        }
        config = pydantic.ConfigDict(extra="forbid", coerce_numbers_to_str=True)
        return pydantic.create_model(self.name, __config__=config, **fields)


def tool(**traits: bool) -> Callable[[Action], Tool]:
    return lambda action: Tool(action, action, **traits)


def _lean(schema: dict[str, Any], definitions: dict[str, Any], depth: int = 0) -> dict[str, Any]:
    """The schema with references written out, and without what only costs tokens."""
    if depth > 12:  # A type that contains itself.
        return {}
    if "$ref" in schema:
        beside = dict(schema)
        definition = definitions[beside.pop("$ref").rpartition("/")[2]]
        return _lean(definition | beside, definitions, depth + 1)

    def inner(nested: dict[str, Any]) -> dict[str, Any]:
        return _lean(nested, definitions, depth + 1)

    lean = {key: value for key, value in schema.items() if key not in _WASTE}
    if not lean.get("default"):
        lean.pop("default", None)
    if "properties" in lean:
        lean["properties"] = {name: inner(one) for name, one in lean["properties"].items()}
    for key in lean.keys() & {"anyOf", "oneOf", "prefixItems"}:
        lean[key] = list(map(inner, lean[key]))
    for key in lean.keys() & {"items", "additionalProperties"}:
        if isinstance(nested := lean.pop(key), dict):
            lean[key] = inner(nested)
    return lean
