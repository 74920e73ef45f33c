"""Private work that a clean merge lets through: moved or copied, it looks like the squad's own."""

import re
from collections import Counter
from dataclasses import dataclass

from squadlab.workspace.edits import Edit, Version, edits_between
from squadlab.workspace.git import Git

TELLING = 12
"""A shorter line, such as `return None`, is no sign that it was copied."""
PASSAGE = 5
"""Fewer lines, such as the usual imports, can be alike by chance."""
LARGEST_SEARCHED = 10 << 20

_PLAIN = ("--text", "--no-color", "--no-textconv")
_SENTENCE = re.compile(rb"\b(?:\w++,? ){5}\w")
_QUOTED = re.compile(rb"\"([^\"]*)\"|'([^']*)'")
_IMPORT = re.compile(rb"(import|from|#include|\} from) |.*\brequire\(")


@dataclass(frozen=True)
class Privacy:
    git: Git
    ours: Git
    """The repository that has the snapshot."""
    snapshot: str
    edits: list[Edit]
    """What the squad did to the snapshot."""

    def exposed(self, parent: str, commit: str) -> list[str]:
        """The paths through which `commit` may publish private work. `parent` is published."""
        if not (shipping := edits_between(self.git, parent, commit)):
            return []
        return self._moved(parent, shipping) or self._copied(parent, commit, shipping)

    def _moved(self, parent: str, shipping: list[Edit]) -> list[str]:
        """A private line that left its place may be anywhere now, and spelled in any way."""
        added = {edit.path: _added(edit) for edit in shipping}
        paths = []
        for edit in self.edits:
            old, new = _lines(edit.old), _lines(edit.new)
            shifted = {line for line in added.get(edit.path, ()) if old[line] == new[line]}
            left = shifted | set(old - new)
            if left and left - self._ever_in(parent, edit.path, left):
                paths.append(edit.path)
        private = {line for edit in self.edits for line in _lines(edit.old) if len(line) >= TELLING}
        return paths or [
            path for path, lines in added.items() if self._unpublished(parent, lines & private)
        ]

    def _copied(self, parent: str, commit: str, shipping: list[Edit]) -> list[str]:
        """A whole file, a passage or one distinctive line, from any private file."""
        published = {blob for _, blob in _files(self.git, parent)}
        sizes = {
            blob: int(size)
            for _, blob, size in _files(self.ours, self.snapshot, "--long")
            if blob not in published and int(size) >= TELLING
        }
        if whole := [path for path, blob in _files(self.git, commit) if blob in sizes]:
            return whole
        searched = "\n".join(blob for blob, size in sizes.items() if size <= LARGEST_SEARCHED)
        text = self.ours.run("cat-file", "--batch", feed=searched.encode())
        private = {line for line in map(bytes.strip, text.splitlines()) if len(line) >= TELLING}
        alike = {edit.path: _added(edit) & private for edit in shipping}
        copied = self._unpublished(parent, set().union(*alike.values()))
        if len(copied) < PASSAGE:
            copied = set(filter(_is_distinctive, copied))
        return [path for path, lines in alike.items() if lines & copied]

    def _ever_in(self, parent: str, path: str, wanted: set[bytes]) -> set[bytes]:
        """The file's published lines, with those of its past if the present lacks a wanted one."""
        now = self.git.attempt("cat-file", "blob", f"{parent}:{path}").stdout
        if wanted <= (lines := set(map(bytes.strip, now.splitlines()))):
            return lines
        patches = ("log", "--patch", "--format=", "--no-ext-diff", "--no-follow", *_PLAIN)
        past = self.git.attempt(*patches, parent, "--", f":(literal){path}").stdout
        return lines | {line[1:].strip() for line in past.splitlines()}

    def _unpublished(self, parent: str, lines: set[bytes]) -> set[bytes]:
        """Without what any published file has, such as a licence's header."""
        if not (patterns := b"\n".join(line for line in lines if b"\0" not in line)):
            return lines
        search = ("grep", "-h", "--no-line-number", "--no-column", "-F", "-f", "-", *_PLAIN)
        found = self.git.attempt(*search, "--no-recurse-submodules", parent, feed=patterns).stdout
        return lines - set(map(bytes.strip, found.splitlines()))


def _is_distinctive(line: bytes) -> bool:
    """Two authors write the same code by chance, but not the same prose, long string or figures."""
    strings = (double or single for double, single in _QUOTED.findall(line))
    has_data = any(len(text) >= 16 for text in strings) or len(re.findall(rb"\d", line)) >= 8
    return bool(has_data or _SENTENCE.search(line)) and not _IMPORT.match(line)


def _files(git: Git, commit: str, *flags: str) -> list[list[str]]:
    """Each file's path and blob, and with `--long` its size."""
    rows = (record.split("\t", 1) for record in git.records("ls-tree", "-rz", *flags, commit))
    return [[path, *details.split()[2:]] for details, path in rows if " blob " in details]


def _added(edit: Edit) -> set[bytes]:
    return _lines(edit.new).keys() - _lines(edit.old).keys()


def _lines(version: Version | None) -> Counter[bytes]:
    return Counter(filter(None, map(bytes.strip, version.content.splitlines() if version else ())))
