"""Things that ship with squadlab, beside the user's own: templates, and the library's agents."""

import hashlib
import re
import tomllib
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import BaseModel

from squadlab.errors import InvalidValueError
from squadlab.home import home
from squadlab.teams import documents
from squadlab.values.team import folded

M = TypeVar("M", bound=BaseModel)


def key_of(name: str) -> str:
    """`Code Review`, `code_review` and `code-review` are one name."""
    return re.sub(r"[\s_-]+", "-", folded(name))


@dataclass(frozen=True)
class Shelf(Generic[M]):
    """Each entry has a `name`. A built-in one is a TOML file, which is never changed."""

    noun: str
    kind: type[M]
    shipped: Path

    def built_in(self) -> dict[str, Path]:
        return {path.stem: path for path in sorted(self.shipped.glob("*.toml"))}

    def entries(self) -> list[M]:
        own = []
        for path in sorted((home() / f"{self.noun}s").glob("*.json")):
            try:
                own.append(documents.load(path, self.kind))
            except InvalidValueError as error:
                warnings.warn(str(error), stacklevel=2)
        return [*map(self._shipped, self.built_in().values()), *own]

    def has(self, name: str) -> bool:
        return key_of(name) in self.built_in() or self._file(name).exists()

    def get(self, name: str) -> M | None:
        if path := self.built_in().get(key_of(name)):
            return self._shipped(path)
        return documents.load(self._file(name), self.kind) if self.has(name) else None

    def put(self, name: str, entry: M) -> M:
        self.require_own(name)
        with documents.editing(f"{self.noun}s"):
            documents.write(self._file(name), entry)
        return entry

    def remove(self, name: str) -> None:
        self.require_own(name)
        with documents.editing(f"{self.noun}s"):
            self._file(name).unlink(missing_ok=True)

    def free_name(self, name: str) -> str:
        numbered = (f"{name[:70]} {number}" for number in range(2, 100_000))
        return next(one for one in numbered if not self.has(one)) if self.has(name) else name

    def require_own(self, name: str) -> None:
        if key_of(name) in self.built_in():
            raise InvalidValueError(
                f"The {self.noun} {name!r} is built in, and cannot be changed or deleted. "
                "Save your own under another name."
            )

    def _shipped(self, path: Path) -> M:
        return self.kind.model_validate(tomllib.loads(path.read_text(encoding="utf-8")))

    def _file(self, name: str) -> Path:
        key = key_of(name)
        digest = hashlib.sha256(key.encode(errors="replace")).hexdigest()[:12]
        return home() / f"{self.noun}s" / f"{re.sub(r'[^a-z0-9-]', '', key)[:40]}_{digest}.json"
