"""Reading parts of files that may be of any size."""

import heapq
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from squadlab.files import reporting

GAP = "\n[…]\n"
_LONGEST_LINE = 1 << 16
_LONGEST_HIT = 400


class Hit(NamedTuple):
    file: str
    """Such as `decisions.md` or `agents/keyser/history.md`."""
    line: int
    author: str
    """Whose history it is, or who made the decision. Empty if the file does not say."""
    text: str


def _span(path: Path, start: int, length: int) -> str:
    with reporting(f"read {path}"), path.open("rb") as file:
        file.seek(start)
        return file.read(length).decode("utf-8-sig", "ignore").replace("\r\n", "\n")


def ends(path: Path, limit: int) -> str:
    """The file, or its opening and its newest lines, in at most `limit` bytes."""
    size = path.stat().st_size
    if size <= limit:
        return _span(path, 0, limit).strip()
    room = max(0, limit - len(GAP.encode()))
    head, tail = room // 4, room - room // 4
    opening = _span(path, 0, head)
    newest = _span(path, size - tail, tail).rstrip()
    # A cut line is dropped, unless it is most of what there is.
    rest = newest.partition("\n")[2]
    newest = rest if len(rest) > len(newest) // 2 else newest
    return f"{opening.rpartition(chr(10))[0].strip()}{GAP}{newest}" if room else ""


def page(path: Path, number: int, limit: int) -> str:
    """Page 1 is the newest. Together the pages hold every character once."""
    end = path.stat().st_size - (number - 1) * limit
    if end <= 0:
        return ""
    start, end = _boundary(path, max(0, end - limit)), _boundary(path, end)
    earlier = f"[Earlier entries are on page {number + 1}.]\n" if start else ""
    return earlier + _span(path, start, end - start)


def _boundary(path: Path, position: int) -> int:
    """The first place from `position` on that is not inside a character."""
    with reporting(f"read {path}"), path.open("rb") as file:
        file.seek(position)
        ahead = file.read(3)
    return position + len(ahead) - len(ahead.lstrip(bytes(range(0x80, 0xC0))))


def search(files: Iterable[tuple[str, Path, str]], query: str, limit: int) -> list[Hit]:
    """The lines with most of the query's words, later lines first. Files: name, path, owner."""
    words = set(re.findall(r"\w+", query.casefold())) or set(query.split())
    scored = (found for file in files for found in _matches(*file, words))
    return [hit for _, hit in heapq.nlargest(limit, scored, key=lambda s: (s[0], s[1].line))]


def _matches(name: str, path: Path, owner: str, words: set[str]) -> Iterator[tuple[int, Hit]]:
    for number, line, author in _lines(path):
        folded = line.casefold()
        if found := [word for word in words if word in folded]:
            start = folded.find(max(sorted(found), key=len)) if len(line) > _LONGEST_HIT else 0
            text = line[max(0, start - _LONGEST_HIT // 4) :][:_LONGEST_HIT].strip()
            yield len(found), Hit(name, number, owner or author, text)


_BY = re.compile(r"(?:- )?\*\*(?:By|Author|Proposed by|Decided by):?\*\*:? *([^*|\n]+)")


def _lines(path: Path) -> Iterator[tuple[int, str, str]]:
    """Each line with its number and its entry's author. A heading waits for its byline."""
    number, author = 1, ""
    waiting: list[tuple[int, str]] = []
    with reporting(f"read {path}"), path.open(encoding="utf-8-sig", errors="replace") as file:
        while line := file.readline(_LONGEST_LINE):
            if line.startswith(("# ", "## ", "### ")):
                yield from ((*earlier, author) for earlier in waiting)
                author, waiting = "", []
            elif not author and (byline := _BY.match(line)):
                author = byline[1].strip()
            waiting.append((number, line))
            number += line.endswith("\n")
            if author or len(waiting) > 8:
                yield from ((*earlier, author) for earlier in waiting)
                waiting = []
    yield from ((*earlier, author) for earlier in waiting)
