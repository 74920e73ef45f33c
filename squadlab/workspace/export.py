"""A result as a branch in the user's repository. Only objects and that branch are written."""

import os
from pathlib import Path

from squadlab.errors import ConflictError, WorkspaceError
from squadlab.workspace.edits import SYMLINK, Edit, Version
from squadlab.workspace.git import IDENTITY, Git, joined
from squadlab.workspace.paths import folders_of
from squadlab.workspace.project import SUBMODULE

_UNCOMMITTED = (
    "Carry uncommitted changes\n\n"
    "The squad started from these versions of the files that it went on to change."
)
_CONVERTING = ("filter", "ident", "working-tree-encoding")
_SETTINGS = {
    "core.splitIndex": "false",
    "core.sparseCheckout": "false",
    "index.sparse": "false",
    "core.safecrlf": "false",
    "i18n.commitEncoding": "UTF-8",
    "user.useConfigOnly": "true",
}


def as_user(root: Path, index: Path) -> Git:
    """For committing in the user's repository, under their name if they have one."""
    git = Git.users(root).configured(_SETTINGS).with_index(index)
    if any(git.attempt("var", f"GIT_{who}_IDENT").returncode for who in ("AUTHOR", "COMMITTER")):
        return git.with_variables(**IDENTITY)
    return git


class Export:
    """Commits on top of `head`, built in an index that has a scratch folder to itself."""

    def __init__(self, root: Path, head: str | None, index: Path) -> None:
        git = as_user(root, index)
        if head and git.attempt("cat-file", "-e", head).returncode:
            raise WorkspaceError(
                f"The run began on commit {head[:12]}, which {root} no longer has. "
                "Fetch it again, or use apply()."
            )
        git.run("read-tree", head or "--empty")
        self._git, self._head, self._scratch = git, head, index.parent
        self._tree = self._write_tree()
        listed = (record.split("\t", 1) for record in git.records("ls-files", "-z", "--stage"))
        self._entries = {path: details.split()[:2] for details, path in listed}

    def create(self, branch: str, edits: list[Edit], message: str) -> None:
        """The paths of `edits` start at the repository's root."""
        self._refuse_submodules(edits)
        parents = [self._head] if self._head else []
        before = self._tree_with([(edit, edit.old) for edit in edits])
        if before != self._tree:
            parents = [self._git.commit(before, parents, _UNCOMMITTED)]
        after = self._tree_with([(edit, edit.new) for edit in edits])
        ref = f"refs/heads/{branch}"
        existing = self._git.attempt("rev-parse", "--quiet", "--verify", f"{ref}^{{tree}}")
        if existing.returncode:
            self._git.run("update-ref", ref, self._git.commit(after, parents, message), "")
        elif existing.stdout.decode().strip() != after:
            raise ConflictError(
                f"The branch {branch} already exists in {self._git.folder} with other content. "
                "Rename or delete it, and try again."
            )

    def _refuse_submodules(self, edits: list[Edit]) -> None:
        for folder in sorted({folder for edit in edits for folder in folders_of(edit.path)}):
            is_submodule = self._entries.get(folder, [""])[0] == SUBMODULE
            if is_submodule or (self._git.folder / folder / ".git").exists():
                raise WorkspaceError(
                    f"The result changes files in {folder}, which is a repository of its own, "
                    "so one branch cannot hold it. Use apply() to write the files."
                )

    def _tree_with(self, versions: list[tuple[Edit, Version | None]]) -> str:
        nothing = "0" * len(self._tree)
        gone = [("0", nothing, edit.path) for edit, version in versions if version is None]
        blobs = self._store_all({edit.path: version for edit, version in versions if version})
        there = [
            (self._mode(edit, version), blobs[edit.path], edit.path)
            for edit, version in versions
            if version
        ]
        self._git.set_entries(gone + there)
        return self._write_tree()

    def _write_tree(self) -> str:
        return self._git.line("write-tree", "--missing-ok")  # A partial clone lacks some blobs.

    def _mode(self, edit: Edit, version: Version) -> str:
        """The committed mode unless the squad changed it: some disks call all files executable."""
        committed = self._entries.get(edit.path, [version.mode])[0]
        unchanged = edit.old and edit.old.mode == version.mode
        regular = {committed, version.mode}.isdisjoint({SYMLINK, SUBMODULE})
        return committed if unchanged and regular else version.mode

    def _store_all(self, versions: dict[str, Version]) -> dict[str, str]:
        """Blobs by path. One process stores all that git would not convert."""
        if not versions:
            return {}
        said = self._git.records("check-attr", "-z", "--stdin", *_CONVERTING, feed=joined(versions))
        settings = zip(said[::3], said[2::3], strict=True)
        converted = {path for path, value in settings if value not in ("unspecified", "unset")}
        converted |= {path for path, version in versions.items() if b"\r\n" in version.content}
        plain = [path for path in versions if path not in converted]
        drafts = [self._scratch / str(number) for number in range(len(plain))]
        for path, draft in zip(plain, drafts, strict=True):
            draft.write_bytes(versions[path].content)
        feed = os.fsencode("".join(f"{draft}\n" for draft in drafts))
        blobs = self._git.line("hash-object", "-w", "--no-filters", "--stdin-paths", feed=feed)
        stored = dict(zip(plain, blobs.split(), strict=True))
        return stored | {path: self._store(path, versions[path]) for path in converted}

    def _store(self, path: str, version: Version) -> str:
        raw = version.mode == SYMLINK or (b"\r\n" in version.content and self._keeps_crlf(path))
        conversion = "--no-filters" if raw else f"--path={path}"
        return self._git.line("hash-object", "-w", conversion, "--stdin", feed=version.content)

    def _keeps_crlf(self, path: str) -> bool:
        """`git add` leaves CRLF in a file that was committed with it; hash-object does not."""
        if path not in self._entries:
            return False
        committed = self._git.attempt("cat-file", "blob", self._entries[path][1]).stdout
        return b"\r\n" in committed and b"\0" not in committed
