"""The Python that makes what a form holds. It never holds a key."""

from pydantic import BaseModel

from squadlab.values.agent import Agent, FunctionTool
from squadlab.values.model import Escalate, ModelSpec
from squadlab.values.team import Team

WIDTH = 88


def call(function: str, *first: object, **named: object) -> str:
    arguments = [*map(spelled, first), *(f"{k}={spelled(v)}" for k, v in named.items())]
    return _wrapped(f"{function}(", arguments, ")")


def spelled(value: object) -> str:
    match value:
        case FunctionTool():
            return value.name
        case Team() | Agent():
            defaults = type(value).model_fields
            own = {name: one for name, one in value if one != defaults[name].default}
            return call("sl.Squad" if isinstance(value, Team) else "sl.Agent", **own)
        case Escalate():
            return call("sl.Escalate", value.steps)
        case BaseModel():
            name = "Model" if isinstance(value, ModelSpec) else type(value).__name__
            return call(f"sl.{name}", **value.model_dump(exclude_defaults=True))
        case tuple() | list():
            return _wrapped("[", list(map(spelled, value)), "]")
        case dict():
            return _wrapped("{", [f"{spelled(k)}: {spelled(v)}" for k, v in value.items()], "}")
        case str() if '"' not in value:
            return f'"{repr(value)[1:-1]}"'
    return repr(value)


def _wrapped(start: str, items: list[str], end: str) -> str:
    flat = start + ", ".join(items) + end
    if len(flat) <= WIDTH and "\n" not in flat:
        return flat
    return (
        "\n    ".join([start, *(item.replace("\n", "\n    ") + "," for item in items)]) + f"\n{end}"
    )
