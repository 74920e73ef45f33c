"""A Jupyter notebook as text that is read and edited by cell."""

import hashlib
import json
import re
from dataclasses import dataclass
from typing import Any, Self

from squadlab.errors import InvalidValueError

MAX_OUTPUT = 1500
HOW = "Begin each cell with a line `# %% code cell` or `# %% markdown cell`."

_HEADING = re.compile(r"^# %% (code|markdown|raw) cell(?: (\d{1,9}))?\n", re.MULTILINE)
_OUTPUT = re.compile(r"^#out>.*\n?", re.MULTILINE)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_EMPTY = '{\n "cells": [],\n "metadata": {},\n "nbformat": 4,\n "nbformat_minor": 5\n}\n'

Cell = dict[str, Any]


def is_notebook(path: str) -> bool:
    return path.lower().endswith(".ipynb")


def without_outputs(text: str) -> str:
    return _OUTPUT.sub("", text)


@dataclass(frozen=True)
class Notebook:
    stored: str
    fields: dict[str, Any]

    @classmethod
    def parse(cls, stored: str) -> Self | None:
        """`None` if it is no notebook, or if its cells would not survive as text."""
        stored = stored or _EMPTY
        try:
            notebook = cls(stored, json.loads(stored.removeprefix("\ufeff")))
            cells = [(c["cell_type"], _joined(c["source"])) for c in notebook.fields["cells"]]
            found = [(kind, source) for kind, _, source in _split(notebook.text())]
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return None
        return notebook if found == cells else None

    def text(self, outputs: bool = True, numbers: bool = True) -> str:
        return "".join(
            f"# %% {cell['cell_type']} cell{f' {number}' * numbers}\n{_joined(cell['source'])}\n"
            + (_outputs(cell) if outputs else "")
            for number, cell in enumerate(self.fields["cells"], 1)
        )

    def with_text(self, text: str) -> str:
        """The file with these cells. Those that it had keep their ids, metadata and outputs."""
        if text.strip() and not _HEADING.match(text.lstrip()):
            raise InvalidValueError(f"This is neither a notebook's JSON nor its cells. {HOW}")
        wanted = _split(text.lstrip())
        cells = [
            _revised(old or self._new(kind, f"{place} {source} {self.stored}"), source)
            for place, (old, (kind, _, source)) in enumerate(
                zip(self._counterparts(wanted), wanted, strict=True)
            )
        ]
        if cells == self.fields["cells"] and self.stored != _EMPTY:
            return self.stored
        indent = re.match(r"\ufeff?\{\r?\n([ \t]+)", self.stored)
        body = json.dumps(
            self.fields | {"cells": cells}, indent=indent and indent[1], ensure_ascii=False
        )
        newline = "\r\n" if "\r\n" in self.stored else "\n"
        mark = "\ufeff" * self.stored.startswith("\ufeff")
        return (mark + body + "\n" * self.stored.endswith("\n")).replace("\n", newline)

    def _counterparts(self, wanted: list[tuple[str, int, str]]) -> list[Cell | None]:
        """By source first, because the numbers shift when a cell is added."""
        free: dict[int, Cell] = dict(enumerate(self.fields["cells"], 1))
        sources = {n: (cell["cell_type"], _joined(cell["source"])) for n, cell in free.items()}
        found: list[Cell | None] = []
        for kind, number, source in wanted:
            same = (n for n in (number, *free) if n in free and sources[n] == (kind, source))
            found.append(free.pop(next(same, 0), None))
        for place, (kind, number, _) in enumerate(wanted):
            if not found[place] and number in free and sources[number][0] == kind:
                found[place] = free.pop(number)
        return found

    def _new(self, kind: str, seed: str) -> Cell:
        cell: Cell = {"cell_type": kind, "metadata": {}, "source": []}
        if kind == "code":
            cell |= {"execution_count": None, "outputs": []}
        if self.fields.get("nbformat_minor") not in range(5):
            cell["id"] = hashlib.sha256(seed.encode(errors="replace")).hexdigest()[:8]
        return dict(sorted(cell.items()))


def _split(text: str) -> list[tuple[str, int, str]]:
    parts = _HEADING.split(text if text.endswith("\n") else f"{text}\n")[1:]
    return [
        (kind, int(number or 0), without_outputs(body).removesuffix("\n"))
        for kind, number, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True)
    ]


def _revised(cell: Cell, source: str) -> Cell:
    if _joined(cell["source"]) == source:
        return cell
    return cell | {"source": re.findall(r"[^\n]*\n|[^\n]+", source)}


def _joined(text: str | list[str]) -> str:
    return "".join(text)


def _outputs(cell: Cell) -> str:
    text = "\n".join(_output(output).rstrip("\n") for output in cell.get("outputs", ()))
    text = _COLOUR.sub("", text)
    if len(text) > MAX_OUTPUT:  # At a space, so that no part of a key escapes its mask.
        kept = re.sub(r"\S+\Z", "", text[:MAX_OUTPUT])
        text = f"{kept}\n[{len(text) - len(kept):,} characters cut]"
    return "".join(f"#out> {line}\n" for line in text.splitlines())


def _output(output: dict[str, Any]) -> str:
    if "ename" in output:
        return f"{output['ename']}: {output.get('evalue', '')}"
    data = output.get("data", {})
    others = "".join(f"[{kind}]\n" for kind in data if kind.startswith("image/"))
    return others + _joined(output.get("text") or data.get("text/plain", ""))
