"""Writing a result into the project: three-way, and all or nothing."""

import os
import shutil
import stat
from contextlib import ExitStack, suppress
from pathlib import Path

from squadlab.errors import ConflictError
from squadlab.files import is_folder, scratch
from squadlab.home import home
from squadlab.workspace.edits import EXECUTABLE, FILE, SYMLINK, Edit, Version
from squadlab.workspace.exclusions import MAX_FILE_BYTES
from squadlab.workspace.git import Git
from squadlab.workspace.paths import folders_of, obstacle


class _ClashError(Exception):
    """Why one file cannot be written."""


def apply_edits(git: Git, project: Path, edits: list[Edit]) -> list[str]:
    """Returns the paths that it wrote or deleted."""
    planner = _Planner(git, project, edits)
    steps, clashes = [], []
    for edit in edits:
        try:
            steps.append(planner.step(edit))
        except _ClashError as clash:
            clashes.append(f"{edit.path} ({clash})")
    if clashes:
        raise ConflictError(
            f"Nothing was written, because the result clashes with {project} as it is now: "
            f"{', '.join(clashes)}. Put those files back as they were when the run began, "
            "or merge the result by hand."
        )
    steps = [step for step in steps if step.old != step.new]
    if steps:
        _carry_out(project, steps)
    return [step.path for step in steps]


class _Planner:
    """Turns an edit of the snapshot into an edit of the project as it is now."""

    def __init__(self, git: Git, project: Path, edits: list[Edit]) -> None:
        self._git, self._project, self._home = git, project, home()
        self._deleted = {edit.path for edit in edits if edit.new is None}
        self._deleted_twins = {path.casefold(): path for path in self._deleted}
        self._written = {edit.path for edit in edits if edit.new}
        self._folders = {folder for path in self._written for folder in folders_of(path)}

    def step(self, edit: Edit) -> Edit:
        protected = {".git", ".squadlab"}.intersection(edit.path.lower().split("/"))
        if protected or (self._project / edit.path).is_relative_to(self._home):
            raise _ClashError("a result may not write there")
        now = self._now(edit)
        if now in (edit.old, edit.new):
            return Edit(edit.path, now, edit.new)
        if edit.old is None:
            raise _ClashError("you have a file there that the run did not see")
        if now is None or edit.new is None:
            raise _ClashError("one side changed it and the other deleted it")
        mode = now.mode if edit.new.mode == edit.old.mode else edit.new.mode
        return Edit(edit.path, now, Version(mode, self._merged(now, edit.old, edit.new)))

    def _now(self, edit: Edit) -> Version | None:
        file = self._project / edit.path
        if blocker := obstacle(self._project, edit.path):
            if blocker in (self._deleted if edit.new else self._written):
                return None
            raise _ClashError(f"{blocker} is a file or a symlink, not a folder")
        if is_folder(file):
            if edit.path in self._folders or (edit.new and self._is_emptied(file)):
                return None
            raise _ClashError("it is a folder")
        if not os.path.lexists(file) or self._is_renamed_in_case(edit.path):
            return None
        return _read(file)

    def _is_emptied(self, folder: Path) -> bool:
        inside = (path for path in folder.rglob("*") if not is_folder(path))
        return all(path.relative_to(self._project).as_posix() in self._deleted for path in inside)

    def _is_renamed_in_case(self, path: str) -> bool:
        """Where case is ignored, the file found under the new name is the one to be deleted."""
        twin = self._deleted_twins.get(path.casefold(), path)
        if twin == path or not os.path.lexists(self._project / twin):
            return False
        return os.path.samestat((self._project / twin).lstat(), (self._project / path).lstat())

    def _merged(self, *versions: Version) -> bytes:
        now, old, new = (version.content for version in versions)
        if SYMLINK not in {version.mode for version in versions}:
            if now in (old, new) or new == old:
                return now if new == old else new
            with scratch(self._git.folder.parent) as folder:
                files = [folder / name for name in ("now", "old", "new")]
                for file, version in zip(files, versions, strict=True):
                    file.write_bytes(version.content)
                done = self._git.attempt("merge-file", "--stdout", *map(str, files))
            if done.returncode == 0:
                return done.stdout
        raise _ClashError("you and the squad changed the same part")


def _read(file: Path) -> Version:
    found = file.lstat()
    if stat.S_ISLNK(found.st_mode):
        # Path.readlink() would drop a leading ./ or a trailing slash.
        return Version(SYMLINK, os.readlink(os.fsencode(file)))  # noqa: PTH115
    if not stat.S_ISREG(found.st_mode) or found.st_size > MAX_FILE_BYTES:
        raise _ClashError("you have a file there that the run did not see")
    return Version(EXECUTABLE if found.st_mode & stat.S_IXUSR else FILE, file.read_bytes())


def _carry_out(project: Path, steps: list[Edit]) -> None:
    """All that needs disk space comes first. The rest is renames, which can be undone."""
    steps = sorted(steps, key=lambda step: step.new is not None)
    with scratch(project) as folder, ExitStack() as undo:
        spares = [(folder / f"{n}.old", folder / f"{n}.new") for n in range(len(steps))]
        for step, (old, new) in zip(steps, spares, strict=True):
            if step.old:
                shutil.copy2(project / step.path, old, follow_symlinks=False)
            if step.new:
                _prepare(new, step.new, like=old)
        for step, (old, new) in zip(steps, spares, strict=True):
            _put(project, step.path, new if step.new else None)
            undo.callback(_put, project, step.path, old if step.old else None)
        undo.pop_all()


def _prepare(file: Path, version: Version, like: Path) -> None:
    if version.mode == SYMLINK:
        file.symlink_to(os.fsdecode(version.content))
        return
    file.write_bytes(version.content)
    mode = stat.S_IMODE((like if like.is_file() and not like.is_symlink() else file).stat().st_mode)
    if (version.mode == EXECUTABLE) != bool(mode & stat.S_IXUSR):
        mode = mode | (mode & 0o444) >> 2 if version.mode == EXECUTABLE else mode & ~0o111
    file.chmod(mode)


def _put(project: Path, path: str, source: Path | None) -> None:
    target = project / path
    if blocker := obstacle(project, path):
        raise ConflictError(f"Nothing was written: {path} needs {blocker} to be a folder.")
    if source:
        target.parent.mkdir(parents=True, exist_ok=True)
        if is_folder(target):
            for empty in [*sorted(target.rglob("*"), reverse=True), target]:
                empty.rmdir()
        source.replace(target)
        return
    target.unlink()
    with suppress(OSError):
        for folder in reversed(folders_of(path)):
            (project / folder).rmdir()
