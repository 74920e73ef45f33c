"""Keeps long text within what a model should be sent."""

import hashlib
from pathlib import Path

from squadlab.journal.outcome import some

MAX_OUTPUT = 30_000
SAVED = "output:"
_LINE = 2000


def ends(text: str, limit: int) -> str:
    """The start and the end of `text`, which is where commands say what matters."""
    if len(text) <= limit:
        return text
    head = limit // 3
    return f"{text[:head]}\n[{len(text) - limit:,} characters cut]\n{text[head - limit :]}"


def with_reasons(paths: dict[str, str]) -> str:
    return some([f"{path} ({why})" for path, why in paths.items()])


def shorten(text: str, folder: Path) -> str:
    """A tool's output, cut if it is huge, with a way to read the rest."""
    if len(text) <= MAX_OUTPUT:
        return text
    lines = text.split("\n")
    folded = (line[at : at + _LINE] for line in lines for at in range(0, len(line) or 1, _LINE))
    whole = "\n".join(folded).encode(errors="replace")
    name = hashlib.sha256(whole).hexdigest()[:10]
    folder.mkdir(exist_ok=True)
    (folder / name).write_bytes(whole)
    return f'{ends(text, MAX_OUTPUT // 2)}\n[All of it: read_file("{SAVED}{name}")]'
