"""Searching a list of files with git grep, within limits on time and output."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import IO

from squadlab.errors import InvalidValueError, SlowSearchError, WorkspaceError
from squadlab.workspace.git import Git

SECONDS = 20.0
MAX_LINE = 300

_EMPTY_BLOB = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"
_CHUNK = 8192
_NO_MATCH = 1


def search_files(git: Git, files: list[str], pattern: str, limit: int) -> list[str]:
    """`git` has an empty index of its own, which serves only to name the files."""
    if not pattern or "\0" in pattern:
        raise InvalidValueError(f"Cannot search for {pattern!r}. Give some text or a regex.")
    git = git.with_variables(LC_ALL="C.UTF-8")
    has_pcre = git.attempt("grep", "--perl-regexp", r"\d").returncode == _NO_MATCH
    git.set_entries(("100644", _EMPTY_BLOB, path) for path in files)
    try:
        with suppress(WorkspaceError):  # What is no valid regex is taken as plain text.
            return _grep(git, "--perl-regexp" if has_pcre else "--extended-regexp", pattern, limit)
        return _grep(git, "--fixed-strings", pattern, limit)
    except TimeoutError as error:
        raise SlowSearchError(
            f"The search for {pattern!r} took more than {SECONDS:g} s. "
            "Use a simpler pattern or a narrower path."
        ) from error


def _grep(git: Git, dialect: str, pattern: str, limit: int) -> list[str]:
    arguments = ("grep", "-I", "-n", "-z", dialect, f"--max-count={limit}", "-e", pattern)
    with git.stream(*arguments, seconds=SECONDS) as output:
        return list(islice(_matches(output), max(limit, 0)))


def _matches(output: IO[bytes]) -> Iterator[str]:
    while line := output.readline(_CHUNK):
        while line.count(b"\0") < 2 and (more := output.readline(_CHUNK)):
            line += more  # The file's name holds a line break.
        rest = line
        while rest and not rest.endswith(b"\n"):
            rest = output.readline(_CHUNK)
        place, _, text = line.decode(errors="replace").replace("\0", ":", 1).partition("\0")
        text = text.rstrip("\r\n")
        yield f"{place}:{text[:MAX_LINE]}{'…' if len(text) > MAX_LINE else ''}"
