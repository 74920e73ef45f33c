"""What differs between two commits: as contents to write, and as a diff to read."""

from dataclasses import dataclass
from io import BytesIO
from typing import Literal

from squadlab.values.change import Change, FileChange
from squadlab.workspace.git import Git

FILE, EXECUTABLE, SYMLINK = "100644", "100755", "120000"
MAX_DIFF_BYTES = 200_000

_COMPARE = ("diff-tree", "-r", "--no-renames")
_STATUS: dict[str, Literal["added", "deleted"]] = {"A": "added", "D": "deleted"}


@dataclass(frozen=True)
class Version:
    mode: str
    content: bytes


@dataclass(frozen=True)
class Edit:
    """`None` stands for no file."""

    path: str
    old: Version | None
    new: Version | None


def edits_between(git: Git, base: str, commit: str) -> list[Edit]:
    records = git.records(*_COMPARE, "-z", "--raw", base, commit)
    rows = [record[1:].split() for record in records[::2]]
    blobs = _blobs(git, {blob for row in rows for blob in row[2:4] if blob.strip("0")})

    def version(mode: str, blob: str) -> Version | None:
        return Version(mode, blobs[blob]) if int(mode) else None

    return [
        Edit(path, version(old_mode, old), version(new_mode, new))
        for (old_mode, new_mode, old, new, _), path in zip(rows, records[1::2], strict=True)
    ]


def _blobs(git: Git, names: set[str]) -> dict[str, bytes]:
    output = BytesIO(git.run("cat-file", "--batch", feed="\n".join(names).encode()))
    blobs = {}
    while header := output.readline():
        name, _, size = header.decode().split()
        blobs[name] = output.read(int(size))
        output.read(1)
    return blobs


def change_between(git: Git, base: str, commit: str) -> Change:
    records = git.records(*_COMPARE, "-z", "--raw", "--numstat", base, commit)
    # Two records for each file's status and name come first, then one with its line counts.
    count = len(records) // 3
    files = tuple(map(_file_change, records[: 2 * count : 2], records[2 * count :]))
    with git.stream(*_COMPARE, "--patch", base, commit, seconds=120) as output:
        diff = output.read(MAX_DIFF_BYTES + 1)
    cut = len(diff) > MAX_DIFF_BYTES
    if cut:
        diff = diff[: diff.rfind(b"\n", 0, MAX_DIFF_BYTES) + 1]
    return Change(commit=commit, files=files, diff=diff.decode(errors="replace"), cut=cut)


def _file_change(raw: str, counts: str) -> FileChange:
    added, removed, path = counts.split("\t", 2)
    return FileChange(
        path=path,
        status=_STATUS.get(raw[-1], "changed"),
        added=None if added == "-" else int(added),
        removed=None if removed == "-" else int(removed),
    )


def diff_between(git: Git, base: str, commit: str) -> str:
    return git.run(*_COMPARE, "--patch", base, commit).decode(errors="replace")
