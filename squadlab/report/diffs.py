"""A unified diff, as numbered lines for each file."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from squadlab.report.words import clipped
from squadlab.values.change import Change, FileChange

MAX_FILES = 300

_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")


class Line(NamedTuple):
    kind: str
    numbers: str
    text: str


class FileDiff(NamedTuple):
    file: FileChange
    lines: list[Line]
    cut: bool


def file_diffs(change: Change, limit: int) -> list[FileDiff]:
    """At most `limit` lines in all, and no more than half of what is left for any but the last."""
    patches = _patches(change.diff)
    found = []
    for n, file in enumerate(change.files[:MAX_FILES], 1):
        lines = list(_lines(patches[n - 1])) if n <= len(patches) else []
        shown = lines[: limit if n == len(change.files) else limit // 2]
        limit -= len(shown)
        cut = len(shown) < len(lines) or (change.cut and n >= len(patches))
        found.append(FileDiff(file, shown, cut))
    return found


def _patches(diff: str) -> list[str]:
    """In the order of the change's files. A file that turns into a link has two headers."""
    pieces = re.split(r"^(?=diff --git )", diff, flags=re.MULTILINE)[1:]
    return ["".join(same) for _, same in groupby(pieces, lambda piece: piece.partition("\n")[0])]


def _lines(patch: str) -> Iterator[Line]:
    old = new = 0
    in_hunk = False
    for whole in patch.split("\n"):
        text = clipped(whole.removesuffix("\r"), 2000)
        if hunk := _HUNK.match(text):
            old, new, in_hunk = int(hunk[1]), int(hunk[2]), True
            yield Line("hunk", "", text)
        elif text.startswith(("\\", "old mode", "new mode")):
            yield Line("hunk", "", text)
        elif in_hunk and text.startswith(("+", "-", " ")):
            kind = {"+": "add", "-": "del", " ": "same"}[text[0]]
            before, after = "" if kind == "add" else old, "" if kind == "del" else new
            yield Line(kind, f"{before:>4} {after:>4}", text)
            old, new = old + (kind != "add"), new + (kind != "del")
        else:
            in_hunk = False
