"""The little that a small model should see of pytest's or unittest's output."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from squadlab.tools.excerpt import ends

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_HEADING = re.compile(r"^(?:={70}\n(?:FAIL|ERROR): (.+)|_+ (?!_ )(.+?) _+)$", re.MULTILINE)
_FRAME = re.compile(
    r'^  File "(.+?)", line (\d+)|^(\S+\.py):(\d+):(?: in \S+| \w*)?$', re.MULTILINE
)
_PYTEST_ERROR = re.compile(r"^E   +(\S.*)", re.MULTILINE)
_PLAIN_ERROR = re.compile(r"^(?:  .*\n)+(\S.*)", re.MULTILINE)
_INSTALLED = re.compile(r"/lib/python[\d.]+t?/")


@dataclass(frozen=True)
class Failure:
    test: str
    frames: tuple[tuple[str, int], ...]
    """Paths and lines in the project, outermost first."""
    error: str


def failures(output: str, files: Sequence[str]) -> list[Failure]:
    _, *parts = _HEADING.split(_COLOUR.sub("", output))
    found = zip(parts[::3], parts[1::3], parts[2::3], strict=True)
    sections = [(a or b, text) for a, b, text in found] or [("", output)]
    return [Failure(name, _frames(text, files), _error(text)) for name, text in sections]


def _frames(text: str, files: Sequence[str]) -> tuple[tuple[str, int], ...]:
    frames = []
    for found in _FRAME.finditer(text):
        spelled, line = f"/{found[1] or found[3]}", int(found[2] or found[4])
        paths = [path for path in files if spelled.endswith(f"/{path}")]
        if paths and not _INSTALLED.search(spelled):
            frames.append((max(paths, key=len), line))
    return tuple(frames)


def _error(text: str) -> str:
    lines = _PYTEST_ERROR.findall(text) or _PLAIN_ERROR.findall(text) or [text.strip()]
    return ends(lines[0], 300)
