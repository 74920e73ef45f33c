"""The tables in a Markdown file, with their line numbers, so that one row can be edited.

Models append rows after blank lines and miscount columns, which ends a table in CommonMark.
"""

import html
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

_RULE = re.compile(r"(?=.*\|)(?=.*-)[\s|:-]+")
_HIDDEN = re.compile(r"(?ms)<!--.*?(?:-->|\Z)|^ {0,3}(```|~~~).*?(?:^ {0,3}\1|\Z)")
_PIPE = re.compile(r"(?<!\\)\|")
_MARKUP = re.compile(r"\\([^\w\s])|\[([^\[\]]*)\]\([^()]*\)|[*`]|~~|(?<!\w)_+|_+(?!\w)|(<br ?/?>)")


class Row(NamedTuple):
    line: int
    cells: dict[str, str]
    """As written, by the column's lower-case name."""

    def get(self, *columns: str) -> str:
        return next((self.cells[name] for name in columns if name in self.cells), "")


@dataclass
class Table:
    headings: tuple[str, ...]
    """Those it stands under, in lower case, outermost first and without the title."""
    columns: list[str]
    end: int
    """Its last line."""
    rows: list[Row] = field(default_factory=list)


def visible(text: str) -> str:
    """Without comments and code blocks, but with every line in its place."""
    return _HIDDEN.sub(lambda hidden: "\n" * hidden[0].count("\n"), text)


def plain(cell: str) -> str:
    """The words of a cell, without emphasis and link targets."""
    words = _MARKUP.sub(
        lambda found: found[1] or plain(found[2] or "") or " " * bool(found[3]), cell
    )
    return " ".join(html.unescape(words).split())


def escaped(text: str) -> str:
    """Text that stays text, on one line."""
    line = html.escape(" ".join(text.split()), quote=False).replace("&amp; ", "& ")
    return re.sub(r"[\\|*`\[\]~_]", lambda found: f"&#{ord(found[0])};", line)


def split_row(line: str) -> list[str]:
    inner = re.sub(r"^\||(?<!\\)\|$", "", line.strip())
    return [cell.strip() for cell in _PIPE.split(inner)]


def join_row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


def tables(text: str) -> Iterator[Table]:
    lines = [*visible(text).split("\n"), ""]
    headings: dict[int, str] = {}
    table = None
    for number, line in enumerate(lines[:-1]):
        if heading := re.match(r"\s*(#+)\s(.*)", line):
            level = len(heading[1])
            headings = {depth: words for depth, words in headings.items() if 1 < depth < level}
            headings[level] = plain(heading[2]).lower() if level > 1 else ""
        if "|" in line and _RULE.fullmatch(lines[number + 1]) and not _continues(table, number):
            columns = [plain(cell).lower() for cell in split_row(line)]
            yield from [table] if table else []
            table = Table(tuple(filter(None, headings.values())), columns, number + 1)
        elif table and "|" in line and not heading:
            if not _RULE.fullmatch(line):
                table.rows.append(
                    Row(number, dict(zip(table.columns, split_row(line), strict=False)))
                )
                table.end = number
        elif table and line.strip():
            yield table
            table = None
    yield from [table] if table else []


def _continues(table: Table | None, line: int) -> bool:
    """A row of dashes in the middle of a table only divides it."""
    return table is not None and table.end == line - 1
