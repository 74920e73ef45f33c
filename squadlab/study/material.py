"""A case's files, frozen, so that every trial starts from the same ones on any machine."""

import io
import tarfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from squadlab.errors import InvalidValueError
from squadlab.files import remove, reporting, scratch
from squadlab.run.sameness import digest, is_our_page
from squadlab.study.cases import Case, Content
from squadlab.study.trials import COLUMNS
from squadlab.workspace.git import Git
from squadlab.workspace.paths import obstacle
from squadlab.workspace.project import check_project, repository_root
from squadlab.workspace.repository import Repository

CHART_MARK = "squadlab study chart"
_TRIALS_HEADER = ",".join(COLUMNS).encode()


@dataclass(frozen=True)
class Material:
    archive: bytes
    """The project's files, as a tar archive."""
    files: Mapping[str, bytes]
    hidden: Mapping[str, bytes]
    withheld: tuple[str, ...]
    """The project's paths that agents do not get, because they are hidden files."""

    def lay_out(self, folder: Path) -> None:
        """What agents start from."""
        folder.mkdir(parents=True)
        if self.archive:
            with tarfile.open(fileobj=io.BytesIO(self.archive)) as archive:
                archive.extractall(folder, filter="tar")
        for name in self.withheld:
            if not obstacle(folder, name):
                remove(folder / name)
        write_files(folder, self.files)


@dataclass(frozen=True)
class Frozen:
    """A case whose project waits on disk, since many cases' would not fit in memory."""

    case: Case
    archive: Path | None
    files: Mapping[str, bytes]
    hidden: Mapping[str, bytes]
    withheld: tuple[str, ...]

    @property
    def digest(self) -> str:
        """Of what agents get."""
        return digest(self.archive and self.archive.stem, self.files, self.withheld)

    def material(self) -> Material:
        archive = self.archive.read_bytes() if self.archive else b""
        return Material(archive, self.files, self.hidden, self.withheld)


class Freezer:
    def __init__(self, folder: Path, private: Sequence[Path]) -> None:
        """`private` are the study's own files, which hold its answers and change as it runs."""
        self._folder, self._private = folder, private
        self._archives: dict[tuple[Path, str | None], Path] = {}

    def freeze(self, case: Case) -> Frozen:
        project, archive = check_project(case.project), None
        with reporting(f"read the files of case {case.id}"):
            if project:
                if (project, case.base) not in self._archives:
                    self._archives[project, case.base] = self._archived(project, case.base)
                archive = self._archives[project, case.base]
            files, hidden = dict(_read(case.files)), dict(_read(case.hidden_files))
        return Frozen(case, archive, files, hidden, _withheld(case, project))

    def _archived(self, project: Path, base: str | None) -> Path:
        """Named by its tree, so that the same files are the same case wherever they are."""
        with scratch(self._folder) as draft:
            files = draft / "files"
            tree = (
                _at_commit(project, base, files)
                if base
                else _as_it_is(project, _inside(project, self._private), files)
            )
            with tarfile.open(path := self._folder / f"{tree}.tar", "w") as archive:
                archive.add(files, ".")
        return path


def make_way(root: Path, name: str) -> Path:
    """The path, with whatever stood there or above it removed. No link is followed."""
    if in_the_way := obstacle(root, name):
        remove(root / in_the_way)
    remove(root / name)
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    return root / name


def write_files(root: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        path = make_way(root, name)
        path.write_bytes(content)
        if content.startswith(b"#!"):
            path.chmod(0o755)


def _read(files: Mapping[str, Content]) -> Iterator[tuple[str, bytes]]:
    for name, content in files.items():
        if not isinstance(content, Path):
            yield name, content.encode() if isinstance(content, str) else content
        elif content.is_dir():
            for path in content.rglob("*"):
                if path.is_file() and not {".git", "__pycache__"} & set(path.parts):
                    yield f"{name}/{path.relative_to(content).as_posix()}", path.read_bytes()
        else:
            yield name, content.read_bytes()


def _withheld(case: Case, project: Path | None) -> tuple[str, ...]:
    """At `base`, a hidden file's earlier version is simply a part of the project."""
    if not project or case.base:
        return ()
    return _inside(project, [one for one in case.hidden_files.values() if isinstance(one, Path)])


def _inside(project: Path, paths: Sequence[Path]) -> tuple[str, ...]:
    return tuple(path.relative_to(project).as_posix() for path in paths if project in path.parents)


def _at_commit(project: Path, base: str, folder: Path) -> str:
    """Not `git archive`, which leaves out what a project marks export-ignore: often its tests."""
    root = repository_root(project) or project
    inside = project.relative_to(root).as_posix() if root != project else ""
    git = Git.users(root).with_index(folder.with_name("index"))
    git = git.configured({"core.sparseCheckout": "false", "core.splitIndex": "false"})
    found = git.attempt("rev-parse", "--verify", "--end-of-options", f"{base}:{inside}")
    if found.returncode:
        raise InvalidValueError(f"base={base!r} is not a commit of the project {project}.")
    tree = found.stdout.decode().strip()
    folder.mkdir()
    git.run("read-tree", tree)
    git.run("checkout-index", "--all", f"--prefix={folder}/")
    return tree


def _as_it_is(project: Path, without: Sequence[str], folder: Path) -> str:
    """Through a repository that is thrown away, since the project may hold hidden files."""
    repository = Repository(project)
    repository.git_dir = folder.with_name("repository") / "git"
    commit = repository.snapshot().commit
    repository.checkout(commit, folder)
    outputs = [path for path in folder.rglob("*") if _is_output(path)]
    without = [*without, *_inside(folder, outputs)]
    for name in without:
        remove(folder / name)
    entries = Git.private(repository.git_dir).records("ls-tree", "-r", "-z", commit)
    return digest([entry for entry in entries if entry.partition("\t")[2] not in without])


def _is_output(path: Path) -> bool:
    """A saved report, chart or trials. As a part of the project, they would make all trials new."""
    suffix = path.suffix.lower()
    if suffix not in (".html", ".csv", ".png", ".svg") or path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(1000)
    if suffix in (".png", ".svg"):
        return CHART_MARK.encode() in start
    return is_our_page(path.name, start) or _TRIALS_HEADER in start.partition(b"\n")[0]
