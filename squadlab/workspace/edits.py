"""What differs between two commits: as contents to write, and as a diff to read."""

import difflib
from collections.abc import Iterator
from dataclasses import dataclass
from io import BytesIO
from typing import Literal

from squadlab.values.change import Change, FileChange
from squadlab.values.masking import without_tokens
from squadlab.workspace.git import Git
from squadlab.workspace.notebooks import Notebook, is_notebook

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


def edits_between(git: Git, base: str, commit: str, *paths: str) -> list[Edit]:
    records = git.records(*_COMPARE, "-z", "--raw", base, commit, "--", *paths)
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
    diff = _patch(git, base, commit, any(is_notebook(f.path) for f in files), MAX_DIFF_BYTES + 1)
    cut = len(diff) > MAX_DIFF_BYTES
    if cut:
        diff = diff[: diff.rfind(b"\n", 0, MAX_DIFF_BYTES) + 1]
    return Change(commit=commit, files=files, diff=diff.decode(errors="replace"), cut=cut)


def _patch(git: Git, base: str, commit: str, notebooks: bool = True, limit: int = -1) -> bytes:
    by_cell = dict(_notebook_patches(git, base, commit)) if notebooks else {}
    others = (f":(exclude,literal){path}" for path in by_cell)
    with git.stream(*_COMPARE, "--patch", base, commit, "--", *others, seconds=120) as output:
        return output.read(limit) + "".join(by_cell.values()).encode(errors="replace")


def _notebook_patches(git: Git, base: str, commit: str) -> Iterator[tuple[str, str]]:
    """Diffs of cells and their outputs, where the JSON's would be full of quotes and base64."""
    for edit in edits_between(git, base, commit, ":(icase)*.ipynb"):
        old, new = (
            Notebook.parse(version.content.decode(errors="replace") if version else "")
            for version in (edit.old, edit.new)
        )
        if not (old and new):
            continue
        a, b = f"a/{edit.path}", f"b/{edit.path}"
        texts = (notebook.text(numbers=False).split("\n")[:-1] for notebook in (old, new))
        names = (a if edit.old else "/dev/null", b if edit.new else "/dev/null")
        if lines := list(difflib.unified_diff(next(texts), next(texts), *names, lineterm="")):
            yield edit.path, "\n".join([f"diff --git {a} {b}", *lines, ""])


def _file_change(raw: str, counts: str) -> FileChange:
    added, removed, path = counts.split("\t", 2)
    return FileChange(
        path=path,
        status=_STATUS.get(raw[-1], "changed"),
        added=None if added == "-" else int(added),
        removed=None if removed == "-" else int(removed),
    )


def diff_between(git: Git, base: str, commit: str) -> str:
    return without_tokens(_patch(git, base, commit).decode(errors="replace"))
