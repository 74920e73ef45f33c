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


def _as_text(value: object) -> str:
    if isinstance(value, str):
        return value
    if hasattr(value, "to_csv"):  # A DataFrame's own text leaves out rows and columns.
        return str(value.to_csv())
    return pydantic_core.to_json(value, fallback=str).decode()
