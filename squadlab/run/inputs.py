"""`inputs=`: data that agents may read, and that is never committed."""

import hashlib
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pydantic_core

from squadlab.errors import InvalidValueError
from squadlab.tools.functions import as_csv
from squadlab.values.options import Input


class Inputs:
    """Checked when made. Only `store()` writes."""

    def __init__(self, given: Mapping[str, object], project: Path | None, folder: Path) -> None:
        if not isinstance(given, Mapping):
            raise InvalidValueError('inputs= maps names to data: inputs={"sales": "sales.csv"}')
        self._folder, self._project = folder, project
        self._contents: dict[Path, bytes] = {}
        self.listed = tuple(self._input(name, value) for name, value in given.items())

    def store(self) -> None:
        for path, content in self._contents.items():
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(content)

    def _input(self, name: str, value: object) -> Input:
        if not isinstance(name, str) or not re.fullmatch(r"\w[\w .-]{0,99}", name):
            raise InvalidValueError(f"The input name {name!r} must be usable as a file's name.")
        digest = None
        if isinstance(value, str | os.PathLike):
            source = self._existing(name, Path(value).expanduser())
            suffix = "".join(Path(value).suffixes[-2:]) if source.is_file() else ""
        else:
            suffix, content = _serialised(name, value)
            source = self._folder / f"{len(self._contents)}{suffix}"
            self._contents[source], digest = content, hashlib.sha256(content).hexdigest()
        path = f"inputs/{name.removesuffix(suffix)}{suffix}"
        return Input(name=name, path=path, source=str(source), digest=digest)

    def _existing(self, name: str, path: Path) -> Path:
        for place in (Path.cwd() / path, (self._project or Path.cwd()) / path):
            if os.path.exists(place):  # noqa: PTH110 (Path.exists raises on a very long name)
                return place.resolve()
        raise InvalidValueError(
            f"The input {name!r} names {str(path)[:200]!r}, which does not exist. "
            "A string is a path; to give text itself, pass text.encode()."
        )


def _serialised(name: str, value: Any) -> tuple[str, bytes]:
    if isinstance(value, bytes):
        return "", value
    if hasattr(value, "to_csv"):
        return ".csv", as_csv(value).encode()
    try:
        return ".json", pydantic_core.to_json(value, indent=1)
    except pydantic_core.PydanticSerializationError:
        raise InvalidValueError(
            f"The input {name!r} is a {type(value).__name__}. "
            "Give a path, a DataFrame, bytes, or data that JSON can hold."
        ) from None
