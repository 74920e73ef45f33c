"""The user's own Python functions as tools. They run in the user's process, unconfined."""

import inspect
from collections.abc import Callable
from typing import Any

import pydantic
import pydantic_core

from squadlab.background import in_own_thread
from squadlab.errors import InvalidValueError, ToolError
from squadlab.tools.tool import Caller, Tool
from squadlab.values.agent import FunctionTool


def function_tool(given: FunctionTool) -> Tool:
    function = given.function
    if function is None:
        raise InvalidValueError(
            f"The tool {given.name} is a Python function, and only its name was stored. "
            "Pass the squad that has it: squad=..."
        )

    async def action(_: Caller, /, **arguments: Any) -> str:
        try:
            return _as_text(await _call(function, arguments))
        except Exception as error:
            raise ToolError(f"{type(error).__name__}: {error}") from error

    made = Tool(function, action, repeatable=False)
    try:
        _ = made.spec
    except (pydantic.PydanticUserError, NameError, TypeError, ValueError) as error:
        reason = str(error).split(". ")[0]
        raise InvalidValueError(
            f"{given.name} cannot be a tool: its parameters need JSON types. {reason}"
        ) from None
    return made


async def _call(function: Callable[..., Any], arguments: dict[str, Any]) -> object:
    parameters = inspect.signature(function).parameters.values()
    by_position = [arguments.pop(p.name) for p in parameters if p.kind is p.POSITIONAL_ONLY]
    value = await in_own_thread(function, *by_position, **arguments)
    return await value if inspect.isawaitable(value) else value


def as_csv(frame: Any) -> str:
    """The index is left out only if it merely numbers the rows."""
    numbers_rows = frame.index.names == [None] and frame.index.tolist() == list(range(len(frame)))
    return str(frame.to_csv(index=not numbers_rows))


def _as_text(value: object) -> str:
    if hasattr(value, "to_csv") or isinstance(value, str):
        return str(_in_full(value))
    return pydantic_core.to_json(value, fallback=_in_full).decode()


def _in_full(value: Any) -> object:
    """The usual text of a frame or an array leaves out its middle."""
    if hasattr(value, "to_csv"):
        return as_csv(value)
    return value.tolist() if hasattr(value, "tolist") else str(value)
