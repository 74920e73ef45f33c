"""A notebook's parameters: which it has, of what type, and values that keep theirs."""

import ast
import datetime as dt
import difflib
import json
import math
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from pathlib import Path, PurePath
from typing import Any
from zoneinfo import ZoneInfo

from squadlab.errors import InvalidValueError
from squadlab.values.value import Record

_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_LITERALS = {ast.List: "list", ast.Tuple: "tuple", ast.Dict: "dict", ast.JoinedStr: "str"}


class Parameter(Record):
    source: str
    """A Python expression. papermill's own translation would turn a date into a string."""
    shown: str

    @property
    def text(self) -> str:
        """What a cell that prints it writes."""
        return str(ast.literal_eval(self.source)) if self.source[0] in "'\"" else self.shown


def _container(kind: type) -> Callable[[str], object]:
    def read(text: str) -> object:
        try:
            value = json.loads(text)
        except ValueError:
            value = ast.literal_eval(text)
        if not isinstance(value, dict if kind is dict else list | tuple):
            raise ValueError
        return kind(value)

    return read


_READERS: dict[str, tuple[Callable[[str], object], str]] = {
    "str": (str, "text"),
    "bool": (lambda text: _TRUTHS[text.lower()], "true or false"),
    "int": (int, "a whole number"),
    "float": (float, "a number, such as 1.5"),
    "Decimal": (Decimal, "a number, such as 1.10"),
    "date": (dt.date.fromisoformat, "a date, such as 2027-01-31"),
    "datetime": (dt.datetime.fromisoformat, "a time, such as 2027-01-31T07:00"),
    "Path": (lambda text: Path(text).expanduser().absolute(), "a path"),
    "list": (_container(list), 'a list, such as ["a", "b"]'),
    "tuple": (_container(tuple), 'a list, such as ["a", "b"]'),
    "dict": (_container(dict), 'a mapping, such as {"a": 1}'),
}


def declared(cell: ast.Module) -> dict[str, str | None]:
    """The names that a parameters cell assigns, each with its type if that shows."""
    return dict(_assignments(cell))


def _assignments(cell: ast.Module) -> Iterator[tuple[str, str | None]]:
    for statement in cell.body:
        if isinstance(statement, ast.AnnAssign):
            kind = _type_of(statement.annotation) or _type_of(statement.value)
            yield from _bound(statement.target, statement.value, kind)
        elif isinstance(statement, ast.Assign):
            for target in statement.targets:
                yield from _bound(target, statement.value, _type_of(statement.value))


def _bound(
    target: ast.expr, value: ast.expr | None, kind: str | None
) -> Iterator[tuple[str, str | None]]:
    if isinstance(target, ast.Name):
        yield target.id, kind
    elif isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
        for name, part in zip(target.elts, value.elts, strict=False):
            yield from _bound(name, part, _type_of(part))


def _type_of(node: ast.expr | None) -> str | None:
    """Of an annotation or a default, without running it."""
    match node:
        case ast.Constant(value=value):
            return None if value is None else type(value).__name__
        case ast.Name(id=name) | ast.Attribute(attr=name) if name in _READERS:
            return name
        case ast.Attribute(attr="isoformat" | "strftime"):
            return "str"
        case ast.Attribute(attr="today" | "now" | "fromisoformat" | "home" | "cwd", value=inner):
            return _type_of(inner)
        case ast.Subscript(value=ast.Name(id="Optional"), slice=inner):
            return _type_of(inner)
        case ast.BinOp(left=ast.Constant(value=int()), op=ast.Div()):
            return "float"
        case ast.Call(func=inner) | ast.UnaryOp(operand=inner) | ast.BinOp(left=inner):
            return _type_of(inner)
        case ast.Subscript(value=inner):
            return _type_of(inner)
    return next((name for kind, name in _LITERALS.items() if isinstance(node, kind)), None)


def from_text(name: str, text: str, types: Mapping[str, str | None]) -> object:
    """A value from a command line or a form, as the type of the notebook's default."""
    _require_known(name, types)
    read, wanted = _READERS.get(types[name] or "", (_untyped, ""))
    try:
        return read(text)
    except (ValueError, KeyError, SyntaxError, ArithmeticError, TypeError):
        raise InvalidValueError(f"The parameter {name} takes {wanted}, not {text!r}.") from None


def _untyped(text: str) -> object:
    """A number or a flag only where that loses nothing: 007 and 1.10 stay text."""
    try:
        value = json.loads(text)
    except ValueError:
        return text
    return value if isinstance(value, list | dict) or json.dumps(value) == text else text


def encoded(values: Mapping[str, object], types: Mapping[str, str | None]) -> dict[str, Parameter]:
    if not isinstance(values, Mapping):
        raise InvalidValueError('parameters= maps names to values: parameters={"day": "monday"}')
    found = {}
    for name, value in values.items():
        _require_known(name, types)
        shown = repr(value) if isinstance(value, str) else str(value)
        found[name] = Parameter(source=_source(name, value), shown=shown)
    return found


def _require_known(name: str, types: Mapping[str, str | None]) -> None:
    if name in types:
        return
    close = difflib.get_close_matches(str(name), types, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    known = f"It has: {', '.join(types)}." if types else 'Tag the cell of defaults "parameters".'
    raise InvalidValueError(f"The notebook has no parameter {name!r}.{hint} {known}")


def _source(name: str, value: Any) -> str:
    if type(value).__module__ == "numpy" and getattr(value, "ndim", None) == 0:
        value = value.item()
    kind = type(value)
    if kind is float and not math.isfinite(value):
        return f"float('{value}')"
    if value is None or kind in (str, bytes, bool, int, float):
        return ascii(value) if kind is str and not value.isprintable() else repr(value)
    if kind is dict:
        pairs = (f"{_source(name, key)}: {_source(name, one)}" for key, one in value.items())
        return f"{{{', '.join(pairs)}}}"
    if kind in (list, tuple, set):
        items = f"[{', '.join(_source(name, one) for one in value)}]"
        return items if kind is list else f"{kind.__name__}({items})"
    return _constructed(name, value)


def _constructed(name: str, value: object) -> str:
    """`__import__` leaves the notebook's own meaning of a name such as `datetime` alone."""
    match value:
        case dt.datetime(tzinfo=ZoneInfo(key=zone)):
            fixed = f"__import__('datetime').datetime.fromisoformat({value.isoformat()!r})"
            return f"{fixed}.astimezone(__import__('zoneinfo').ZoneInfo({zone!r}))"
        case dt.date() | dt.time():
            kinds = (dt.datetime, dt.date, dt.time)
            kind = next(kind.__name__ for kind in kinds if isinstance(value, kind))
            return f"__import__('datetime').{kind}.fromisoformat({value.isoformat()!r})"
        case dt.timedelta(days=days, seconds=seconds, microseconds=rest):
            return f"__import__('datetime').timedelta({days}, {seconds}, {rest})"
        case Decimal():
            return f"__import__('decimal').Decimal({str(value)!r})"
        case PurePath():
            return f"__import__('pathlib').Path({str(value)!r})"
    raise InvalidValueError(
        f"The parameter {name} holds a {type(value).__name__}, which lives only in this Python. "
        "Give text, numbers, dates or paths, or lists and dicts of them. "
        "Write a table to a file, and pass its path."
    )
