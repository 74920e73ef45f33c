"""A real checkout that one task has to itself."""

import threading
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from squadlab.errors import InvalidValueError, WorkspaceError
from squadlab.files import is_folder, remove, reporting, scratch
from squadlab.workspace.debris import unlock_and_find_debris, wipe
from squadlab.workspace.exclusions import (
    ALWAYS_IGNORED,
    HOLDS_A_KEY,
    IGNORED,
    NO_FILE,
    SECRET,
    TOO_LARGE,
    is_always_ignored,
    reason_in_name,
)
from squadlab.workspace.git import Git, joined
from squadlab.workspace.history import History
from squadlab.workspace.paths import folders_of, obstacle, relative
from squadlab.workspace.pool import Slot
from squadlab.workspace.project import literal_pattern
from squadlab.workspace.search import search_files
from squadlab.workspace.staging import examine, stage

_NEW, _DELETED, _IGNORED = "?", "D", "!"


class Worktree:
    """Made by `Repository.lease`. Threads may share one."""

    def __init__(self, slot: Slot, commit: str) -> None:
        self.path = slot.path
        self.head = commit
        self.left_behind: dict[str, str] = {}
        """What the last `commit` did not take, and why. Caches and setup's files do not count."""
        self._slot = slot
        self._history: History | None = None
        excludes = {"core.excludesFile": str(slot.git_dir / "kept")}
        self._git = Git.private(slot.git_dir, slot.path).configured(excludes)
        self._kept: set[str] = set()
        self._links: dict[str, Path] = {}
        self._turn = threading.RLock()
        try:
            self._check_out()
        except BaseException:
            self.release()
            raise

    def commit(self, message: str, force: Iterable[str] = (), keys: Collection[str] = ()) -> str:
        """Commit all that changed, and the files or folders in `force` even if they are ignored."""
        with self._using("commit"):
            changed, passed_over = self._status()
            forced = self._expanded(force)
            reasons = examine(self._git, changed.keys() | forced)
            for path, reason in reasons.items():
                if reason == SECRET and (path in forced or changed[path] != _NEW):
                    reasons[path] = None
                if keys and not reasons[path] and self._gains_a_key(path, keys):
                    reasons[path] = HOLDS_A_KEY
            above_forced = {f"{name}/" for path in forced for name in folders_of(path)}
            self.left_behind = {
                path: reason
                for path, reason in sorted((passed_over | reasons).items())
                if reason and reason != NO_FILE and path not in above_forced
            }
            add = [path for path, reason in reasons.items() if reason is None]
            stage(self._git, add, [path for path, reason in reasons.items() if reason == NO_FILE])
            tree = self._git.line("write-tree")
            if tree != self._git.line("rev-parse", f"{self.head}^{{tree}}"):
                commit = self._git.commit(tree, [self.head], message)
                self._slot.set_head(commit)
                self.head = commit
                if self._history:
                    self._history.show(commit)
            return self.head

    def own_history(self) -> Path:
        """Point `.git` at a git directory with this commit's history alone, and return it."""
        with self._using("copy the history of"):
            if not self._history:
                history = History(self._slot, self._git, self.head)
                history.show(self.head)
                self._slot.restore_git_file(history.path)
                self._history = history
            return self._history.path

    def clean(self) -> None:
        """Go back to exactly the current commit, but for kept files and links."""
        with self._using("clean"):
            for path in unlock_and_find_debris(self.path):
                if not self._is_kept(path):
                    remove(self.path / path)
            kept = [f"--exclude={literal_pattern(path)}" for path in self._kept]
            if self._git.attempt("clean", "-ffdxq", *kept).returncode:
                # Git gives up on a path that is longer than the system allows.
                left = self._git.records("ls-files", "-z", "--others", "--directory", *kept)
                above_kept = {f"{name}/" for path in self._kept for name in folders_of(path)}
                for path in set(left) - above_kept:
                    wipe(self.path / path)
            self._restore_tracked()
            for name, target in self._links.items():
                self._make_link(name, target)

    def switch(self, commit: str) -> None:
        """Move to another commit. Kept files and links stay."""
        with self._using("switch"):
            if commit != self.head:
                self._slot.set_head(commit)
                self.head = commit
                self._restore_tracked()

    def keep_untracked(self) -> None:
        """Neither commit nor clean what is untracked now, and restore the tracked files."""
        with self._using("keep what setup made in"):
            unlock_and_find_debris(self.path)
            self._keep(self._git.records("ls-files", "-z", "--others", "--directory"))
            self._restore_tracked()

    def link(self, path: str, target: Path) -> None:
        """Add a symlink that is never committed and lasts as long as the lease."""
        name = relative(path)
        with self._using(f"link {name} into"):
            taken = self._git.records("--literal-pathspecs", "ls-files", "-z", "--", name or ".")
            if taken or not name or ".git" in name.split("/") or obstacle(self.path, name):
                raise InvalidValueError(
                    f"The input {path!r} clashes with the project's files. Rename it."
                )
            self._make_link(name, target.absolute())
            self._links[name] = target.absolute()
            self._keep([name])

    def files(self) -> list[str]:
        """Tracked and new files. Ignored, kept, huge and deleted ones are not among them."""
        with self._using("list"):
            changed, _ = self._status()
            paths = {*self._git.records("ls-files", "-z"), *changed}
            new = examine(self._git, (path for path in changed if changed[path] == _NEW))
        unseen = {path for path, reason in new.items() if reason in (SECRET, TOO_LARGE)}
        return sorted(path for path in paths - unseen if changed.get(path) != _DELETED)

    def search(self, pattern: str, path: str = "", limit: int = 200) -> list[str]:
        """Lines of `files()` under `path` that match, each as "path:line:text"."""
        inside = relative(path)
        files = [f for f in self.files() if not inside or f"{f}/".startswith(f"{inside}/")]
        with reporting(f"search {self.path}"), scratch(self.path.parent) as folder:
            return search_files(self._git.with_index(folder / "index"), files, pattern, limit)

    def release(self) -> None:
        """Hand the checkout back to the pool. What was not committed is lost."""
        with self._turn:
            self._slot.lock.release()

    @contextmanager
    def _using(self, step: str) -> Iterator[None]:
        with self._turn, reporting(f"{step} the worktree {self.path}"):
            if not self._slot.lock.is_locked:
                raise WorkspaceError(f"The worktree {self.path} was released. Lease another.")
            yield

    def _check_out(self) -> None:
        with self._using("check out"):
            self._slot.set_head(self.head)
            self._keep([])
            if self._slot.is_checked_out():
                try:
                    return self.clean()
                except WorkspaceError:
                    pass  # Whatever the last task did to it, a new checkout mends it.
            self._slot.empty()
            return self._restore_tracked()

    def _restore_tracked(self) -> None:
        self._git.run("read-tree", "--reset", "-u", self.head)
        if self._history:
            self._history.show(self.head)
        self._slot.restore_git_file(self._history.path if self._history else self._slot.git_dir)

    def _gains_a_key(self, path: str, keys: Collection[str]) -> bool:
        file = self.path / path
        content = b"" if file.is_symlink() else file.read_bytes()
        found = [key.encode() for key in keys if key.encode() in content]
        if not found:
            return False
        # A value that the project's files already hold, such as a default password, is no news.
        search = ("grep", "--quiet", "--fixed-strings", "-f", "-", self.head)
        return any(self._git.attempt(*search, feed=key).returncode for key in found)

    def _keep(self, paths: Iterable[str]) -> None:
        self._kept.update(path.rstrip("/") for path in paths)
        self._slot.write("kept", "".join(f"{literal_pattern(path)}\n" for path in self._kept))

    def _is_kept(self, path: str) -> bool:
        return bool(self._kept) and not self._kept.isdisjoint([path, *folders_of(path)])

    def _make_link(self, name: str, target: Path) -> None:
        link = self.path / name
        if blocker := obstacle(self.path, name):
            remove(self.path / blocker)
        remove(link)
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(target)

    def _status(self) -> tuple[dict[str, str], dict[str, str | None]]:
        """Git's letter for each change that may be committed, and the reason for each other."""
        self._clear_the_way()
        options = ("--porcelain", "-z", "-uall", "--no-renames", "--ignored=matching")
        changed: dict[str, str] = {}
        passed_over: dict[str, str | None] = {}
        for record in self._git.records("status", *options):
            letter, path = record[1], record[3:]
            if letter not in (_NEW, _IGNORED):
                changed[path] = letter
            elif self._is_kept(path.rstrip("/")) or (letter != _NEW and is_always_ignored(path)):
                continue
            elif (reason := reason_in_name(path)) or letter == _IGNORED:
                passed_over[path] = reason or IGNORED
            else:
                changed[path] = letter
        return changed, passed_over

    def _clear_the_way(self) -> None:
        """Git blocks on a pipe named .gitignore, and does not look into a nested repository."""
        debris = unlock_and_find_debris(self.path)
        for path in debris:
            if ".git" in path and (self.path / path).is_fifo():
                remove(self.path / path)
        nested = {f"./{path.removesuffix('/.git')}" for path in debris if path.endswith("/.git")}
        if nested:
            feed = joined(nested)
            ignored = self._git.records("check-ignore", "-z", "--stdin", feed=feed, ok=(0, 1))
            for folder in nested.difference(ignored):
                remove(self.path / folder / ".git")

    def _expanded(self, force: Iterable[str]) -> set[str]:
        paths = {relative(path) for path in force} - {""}
        if folders := [path for path in paths if is_folder(self.path / path)]:
            options = ("-z", "--others", *(f"-x{pattern}" for pattern in ALWAYS_IGNORED))
            inside = self._git.records("--literal-pathspecs", "ls-files", *options, "--", *folders)
            paths.update(path for path in inside if not reason_in_name(path))
        return {
            path
            for path in paths
            if reason_in_name(path) in (None, SECRET)
            and self._links.keys().isdisjoint([path, *folders_of(path)])
        }
