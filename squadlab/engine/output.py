"""`output=`: the run's answer as an instance of the user's pydantic model."""

import json
import re
from typing import Any

import pydantic

from squadlab.errors import InvalidValueError, ToolError
from squadlab.tools.functions import function_tool
from squadlab.values.agent import FunctionTool
from squadlab.values.options import Output
from squadlab.values.value import explain

_models: dict[str, type[pydantic.BaseModel]] = {}
"""A journal holds only a model's name and schema. These are the classes that Python has seen."""


def describe(model: type[pydantic.BaseModel]) -> Output:
    if not (isinstance(model, type) and issubclass(model, pydantic.BaseModel)):
        raise InvalidValueError(f"output= takes a subclass of pydantic.BaseModel, not {model!r}.")

    def output(value: Any) -> None: ...

    output.__annotations__["value"] = model
    spec = function_tool(FunctionTool(name=f"output={model.__name__}", function=output)).spec
    wanted = Output(name=model.__name__, json_schema=spec.parameters["properties"]["value"])
    _models[wanted.model_dump_json()] = model
    return wanted


def build(wanted: Output, data: object) -> Any:
    """An instance of the model, or the data itself in a process that lacks the class."""
    model = _models.get(wanted.model_dump_json())
    return model.model_validate_json(json.dumps(data)) if model else data


def accepted(wanted: Output, given: object) -> Any:
    """The JSON data in what the lead gave. A `ToolError` tells the lead what is wrong with it."""
    try:
        data = json.loads(_unfenced(given)) if isinstance(given, str) else given
        if wanted.model_dump_json() in _models:
            build(wanted, data)
        else:
            _check_schema(wanted, data)
    except pydantic.ValidationError as error:
        raise ToolError(f"The output is not a valid {wanted.name}: {explain(error)}") from None
    except Exception as error:  # The user's own validators may raise anything.
        raise ToolError(f"The output is not a valid {wanted.name}: {error}") from None
    return data


def _check_schema(wanted: Output, data: object) -> None:
    import jsonschema

    for error in jsonschema.Draft202012Validator(wanted.json_schema).iter_errors(data):
        raise ValueError(f"{error.json_path}: {error.message}")


def _unfenced(text: str) -> str:
    fenced = re.search(r"^```(?:json)?\s*\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    return fenced[1] if fenced else text
