"""The keys in a project's secret files, read so that they can be masked."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from squadlab.values.masking import secret_values

_MOST_BYTES = 200_000
_SETTING = re.compile(
    r"""(?<![\w.-])([\w.-]++)["']?[ \t]*+[=:][ \t]*+(?:"([^"\n]*)"|'([^'\n]*)'|([^\s{\[]\S*))"""
)
"""A name and its value, as .env, INI, JSON, TOML and YAML all write them."""


def keys_in(files: Iterable[Path]) -> set[str]:
    return secret_values(setting for file in files for setting in _settings(file))


def _settings(file: Path) -> Iterator[tuple[str, str]]:
    with suppress(OSError):
        if file.is_file():
            with file.open(encoding="utf-8-sig", errors="replace") as text:
                found = _SETTING.findall(text.read(_MOST_BYTES))
            yield from ((name, "".join(value)) for name, *value in found)
