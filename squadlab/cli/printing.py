"""What commands print. Names and texts may come from a model, so none can drive the terminal."""

from collections.abc import Iterable
from itertools import groupby
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    import pandas as pd

    from squadlab.connect.finding import Finding

_COLOURS = {"ok": "green", "problem": "red", "unknown": "yellow"}


def printable(text: object) -> str:
    from squadlab.run import attention

    return attention.printable(str(text))


def say(*lines: object, err: bool = False) -> None:
    for line in lines:
        click.echo(printable(line), err=err)


def show_rows(rows: Iterable[Iterable[object]], empty: str = "") -> None:
    cells = [[" ".join(str(cell or "").split()) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
    say("\n".join(lines) or empty)


def show_frame(frame: "pd.DataFrame", missing: str = "-", width: int = 70) -> None:
    from squadlab.report.words import line

    def cell(value: object) -> str:
        return f"{value:.4f}" if isinstance(value, float) else line(str(value), width)

    say(frame.astype(object).where(frame.notna(), missing).map(cell).to_string(index=False))


def show_findings(findings: Iterable["Finding"]) -> None:
    for area, found in groupby(findings, lambda one: one.area):
        click.secho(area.capitalize(), bold=True)
        for one in found:
            status = click.style(f"{one.status:8}", fg=_COLOURS.get(one.status))
            words = ". ".join(filter(None, (one.detail.rstrip("."), one.fix)))
            click.echo(f"  {status} {one.name:12}  {printable(words)}".rstrip())
