"""A notebook's file: found, checked, and made ready for papermill."""

import ast
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from squadlab.errors import InvalidValueError
from squadlab.home import shipped
from squadlab.scheduling import parameters
from squadlab.scheduling.parameters import Parameter

INJECTED = "injected-parameters"
_CELL_TYPES = ("code", "markdown", "raw")


class Notebook:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        """`path` may also be the bare name of a notebook that squadlab ships."""
        given = Path(path).expanduser()
        own = shipped("notebooks") / given.name
        self.is_shipped = str(path) == given.name and not given.exists() and own.is_file()
        self.path = own if self.is_shipped else Path(os.path.abspath(given))  # noqa: PTH100
        self.node = read(self.path)
        metadata = self.node.metadata
        language = metadata.get("kernelspec", {}).get("language") or "python"
        if not language.lower().startswith("python"):
            raise InvalidValueError(
                f"{self.path} is in {language}. squadlab runs Python notebooks."
            )

    @property
    def types(self) -> dict[str, str | None]:
        """Its parameters, each with the type of its default if that shows."""
        cells = (self._parsed(place) for place in self._tagged("parameters"))
        return {name: kind for cell in cells for name, kind in parameters.declared(cell).items()}

    def from_text(self, texts: Mapping[str, str]) -> dict[str, object]:
        """Parameters that were typed, each as the type of its default."""
        types = self.types
        return {name: parameters.from_text(name, text, types) for name, text in texts.items()}

    def check_syntax(self) -> None:
        for place, cell in enumerate(self.node.cells):
            if cell.cell_type == "code":
                self._parsed(place)

    def inject(self, values: Mapping[str, Parameter]) -> None:
        """Add a cell of values after the defaults, as papermill does."""
        from nbformat.v4 import new_code_cell

        if gone := values.keys() - self.types.keys():
            raise InvalidValueError(f"{self.path} no longer has the parameter {min(gone)!r}.")
        for place in reversed(self._tagged(INJECTED)):
            del self.node.cells[place]
        if values:
            lines = ["# Parameters", *(f"{name} = {one.source}" for name, one in values.items())]
            cell = new_code_cell("\n".join(lines), metadata={"tags": [INJECTED]})
            self.node.cells.insert(self._tagged("parameters")[-1] + 1, cell)

    def _tagged(self, tag: str) -> list[int]:
        return [
            place
            for place, cell in enumerate(self.node.cells)
            if cell.cell_type == "code" and tag in cell.metadata.get("tags", ())
        ]

    def _parsed(self, place: int) -> ast.Module:
        from IPython.core.inputtransformer2 import TransformerManager

        try:
            return ast.parse(TransformerManager().transform_cell(self.node.cells[place].source))
        except SyntaxError as error:
            where = f"Cell {place + 1} of {self.path}"
            raise InvalidValueError(
                f"{where} is not Python: {error.msg}, line {error.lineno}."
            ) from None


def read(path: Path) -> Any:
    import nbformat

    try:
        node = nbformat.reads(path.read_text(encoding="utf-8-sig"), as_version=4)
        node = nbformat.v4.upgrade(node)
        for cell in node.cells:
            if cell.cell_type not in _CELL_TYPES or not {"source", "metadata"} <= cell.keys():
                raise ValueError(f"it has a damaged cell, of the type {cell.cell_type!r}")
    except OSError as error:
        raise InvalidValueError(f"Cannot read the notebook {path}: {error.strerror}.") from None
    except Exception as error:  # nbformat raises whatever the file's shape leads it to.
        reason = str(error).partition("\n")[0][:200] or "its structure is damaged"
        raise InvalidValueError(f"{path} is not a Jupyter notebook: {reason}") from None
    return node
