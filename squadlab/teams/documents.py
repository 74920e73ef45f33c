"""The JSON files that hold squads, templates and profiles: versioned, private, written whole."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from squadlab.errors import InvalidValueError
from squadlab.files import lock, reporting, write_text
from squadlab.home import home, private_folder
from squadlab.values.value import explain

FORMAT = 1
MAX_BYTES = 20_000_000

M = TypeVar("M", bound=BaseModel)


def read(path: Path) -> dict[str, Any]:
    """The file's fields, without its version."""
    with blaming(path):
        if path.exists() and not (path.is_file() and path.stat().st_size <= MAX_BYTES):
            raise ValueError(f"it is not a file of at most {MAX_BYTES:,} bytes")
        fields = json.loads(path.read_bytes())
        if not isinstance(fields, dict):
            raise ValueError("it holds no JSON object")
        if (version := fields.pop("format", FORMAT)) != FORMAT:
            raise ValueError(
                f"its format is {version!r}, and this squadlab reads {FORMAT}: upgrade squadlab"
            )
        return fields


def load(path: Path, kind: type[M]) -> M:
    fields = read(path)
    with blaming(path):
        return kind.model_validate(fields)


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Report whatever goes wrong as a fault of this file."""
    try:
        yield
    except OSError as error:
        raise InvalidValueError(f"Cannot read {path}: {error.strerror or error}.") from None
    except (ValueError, RecursionError) as error:
        reason = explain(error) if isinstance(error, ValidationError) else str(error)
        raise InvalidValueError(f"Cannot read {path}: {reason}. Fix or remove the file.") from None


def write(path: Path, content: BaseModel | Mapping[str, Any]) -> Path:
    if isinstance(content, BaseModel):
        content = content.model_dump(mode="json", exclude_defaults=True)
    return write_text(
        path, json.dumps({"format": FORMAT, **content}, indent=2, ensure_ascii=False) + "\n"
    )


@contextmanager
def editing(shelf: str) -> Iterator[Path]:
    """One of the home's folders, for this thread alone to change."""
    with reporting(f"change the {shelf} in {home()}"):
        folder = private_folder(shelf)
        with lock(folder / ".lock"):
            yield folder
