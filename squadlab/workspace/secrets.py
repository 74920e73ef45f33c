"""The keys in a project's secret files, read so that they can be masked."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from squadlab.values.masking import secret_values

_MOST_CHARACTERS = 200_000
_NAME = r"""([\w.-]++)["']?[^\S\n]*+[=:][^\S\n]*+"""
"""What comes before a value, as .env, INI, JSON, TOML and YAML all write it."""
_QUOTED_OR_WORD = (
    rf"""(?<![\w.-]){_NAME}(?:"((?:[^"\\\n]|\\.)*+)"|'([^'\n]*)'|([^\s{{\[][^\s,}}]*))"""
)
_REST_OF_LINE = rf"""(?m)^[^\S\n]*+(?:export |- )?["']?{_NAME}(?:[|>][+-]?\n\s*+)?([^\s"'#].*)"""


def keys_in(files: Iterable[Path]) -> set[str]:
    return secret_values(setting for file in files for setting in _settings(_text(file)))


def _text(file: Path) -> str:
    with suppress(OSError):
        if file.is_file():
            with file.open(encoding="utf-8-sig", errors="replace") as text:
                return text.read(_MOST_CHARACTERS)
    return ""


def _settings(text: str) -> Iterator[tuple[str, str]]:
    """The formats disagree on where a value ends, so each reading of it counts."""
    yield "", text  # A URL with a password may have no name.
    for name, quoted, literal, word in re.findall(_QUOTED_OR_WORD, text):
        yield name, quoted or literal or word
        with suppress(ValueError):
            yield name, json.loads(f'"{quoted}"')
    for name, rest in re.findall(_REST_OF_LINE, text):
        yield name, re.split(r"\s[#;]", rest)[0]
