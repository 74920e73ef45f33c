"""Running git, either sealed off from the user's settings or inside their repository."""

import os
import re
import subprocess
import tempfile
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import IO, Self

from squadlab.errors import WorkspaceError

OLDEST = (2, 38)
NO_GIT = "git was not found on PATH. Install git 2.38 or newer."
IDENTITY = {
    "GIT_AUTHOR_NAME": "squadlab",
    "GIT_AUTHOR_EMAIL": "squadlab@localhost",
    "GIT_COMMITTER_NAME": "squadlab",
    "GIT_COMMITTER_EMAIL": "squadlab@localhost",
}
_SEALED = {
    **IDENTITY,
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ATTR_NOSYSTEM": "1",
    # One date for all: the same work has the same commit id, also when a run is resumed.
    "GIT_AUTHOR_DATE": "2000-01-01T00:00:00Z",
    "GIT_COMMITTER_DATE": "2000-01-01T00:00:00Z",
}
_ALWAYS = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "core.filesRefLockTimeout": "10000",
    "core.packedRefsTimeout": "10000",
}
_USERS_OWN = ("GIT_CONFIG", "GIT_AUTHOR_", "GIT_COMMITTER_", "GIT_CEILING_", "GIT_DISCOVERY_")


@dataclass(frozen=True)
class Git:
    """A way to call git: where, with which options and in which environment."""

    folder: Path
    options: tuple[str, ...]
    environment: Mapping[str, str]

    @classmethod
    def private(cls, git_dir: Path, work_tree: Path | None = None) -> Self:
        """For our own repository. Nothing in the work tree or the user's settings steers it."""
        options = [f"--git-dir={git_dir}", *([f"--work-tree={work_tree}"] if work_tree else [])]
        git = cls(work_tree or git_dir, tuple(options), _inherited() | _SEALED)
        # These two default to files in the user's home, even with no global config.
        defaults = {"core.excludesFile": os.devnull, "core.attributesFile": os.devnull}
        return git.configured(_ALWAYS | defaults)

    @classmethod
    def users(cls, folder: Path) -> Self:
        """For the user's repository, with their settings but none of their hooks."""
        environment = _inherited(_USERS_OWN) | {"GIT_OPTIONAL_LOCKS": "0"}
        return cls(folder, (), environment).configured(_ALWAYS)

    def configured(self, settings: Mapping[str, str]) -> Self:
        added = [word for name, value in settings.items() for word in ("-c", f"{name}={value}")]
        return replace(self, options=(*self.options, *added))

    def with_variables(self, **variables: str) -> Self:
        return replace(self, environment={**self.environment, **variables})

    def with_index(self, index: Path) -> Self:
        return self.with_variables(GIT_INDEX_FILE=str(index))

    def attempt(self, *arguments: str, feed: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        """Run a command whose exit code is an answer."""
        with self._start(arguments, subprocess.PIPE, subprocess.PIPE) as process:
            output, errors = process.communicate(feed)
        return subprocess.CompletedProcess(arguments, process.returncode, output, errors)

    def run(self, *arguments: str, feed: bytes = b"", ok: tuple[int, ...] = (0,)) -> bytes:
        done = self.attempt(*arguments, feed=feed)
        if done.returncode not in ok:
            raise self._failure(arguments, done.stderr)
        return done.stdout

    def line(self, *arguments: str, feed: bytes = b"") -> str:
        return os.fsdecode(self.run(*arguments, feed=feed)).removesuffix("\n")

    def records(self, *arguments: str, feed: bytes = b"", ok: tuple[int, ...] = (0,)) -> list[str]:
        """The output of a command that was given `-z`."""
        return os.fsdecode(self.run(*arguments, feed=feed, ok=ok)).split("\0")[:-1]

    @contextmanager
    def stream(self, *arguments: str, seconds: float) -> Iterator[IO[bytes]]:
        """Output that may be too long to read whole. Raises TimeoutError after `seconds`."""
        with (
            tempfile.TemporaryFile() as errors,
            self._start(arguments, subprocess.DEVNULL, errors) as process,
        ):
            assert process.stdout
            late = threading.Event()

            def give_up() -> None:
                late.set()
                process.kill()

            timer = threading.Timer(seconds, give_up)
            timer.start()
            try:
                yield process.stdout
                failed = not process.stdout.read(1) and process.wait() not in (0, 1)
            finally:
                timer.cancel()
                process.kill()
            if late.is_set():
                raise TimeoutError(f"git {arguments[0]} took more than {seconds:g} s")
            if failed:
                errors.seek(0)
                raise self._failure(arguments, errors.read())

    def commit(self, tree: str, parents: Iterable[str], message: str) -> str:
        options = [word for parent in parents for word in ("-p", parent)]
        text = (message.replace("\0", "").strip() + "\n").encode(errors="replace")
        return self.line("commit-tree", "--no-gpg-sign", *options, tree, feed=text)

    def set_entries(self, entries: Iterable[tuple[str, str, str]]) -> None:
        """Put (mode, object, path) entries in the index. Mode 0 removes the path."""
        if feed := joined(f"{mode} {blob}\t{path}" for mode, blob, path in entries):
            self.run("update-index", "-z", "--index-info", feed=feed)

    def pack(self, folder: Path, *options: str, feed: bytes) -> None:
        """Write objects to a pack in `folder`, uncompressed: quick to make and to read."""
        plain = ("--quiet", "--window=0", "--compression=0")
        self.run("pack-objects", *plain, *options, str(folder / "pack"), feed=feed)

    def _start(
        self, arguments: tuple[str, ...], stdin: int, stderr: int | IO[bytes]
    ) -> subprocess.Popen[bytes]:
        try:
            return subprocess.Popen(
                ["git", *self.options, *arguments],
                cwd=self.folder,
                env=self.environment,
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=stderr,
                start_new_session=True,  # A kernel interrupt goes to the whole process group.
            )
        except OSError as error:
            raise WorkspaceError(f"Cannot run git in {self.folder}: {error}") from error

    def _failure(self, arguments: tuple[str, ...], errors: bytes) -> WorkspaceError:
        said = errors.decode(errors="replace").strip()[-2000:]
        hint = " Is the disk full?" * bool(re.search("(unable|failed) to write", said))
        return WorkspaceError(f"git {arguments[0]} failed in {self.folder}: {said}{hint}")


def joined(records: Iterable[str]) -> bytes:
    """The input of a command that was given `-z`."""
    return os.fsencode("".join(f"{record}\0" for record in records))


@cache
def require_version(program: str | None) -> None:
    if program is None:
        raise WorkspaceError(NO_GIT)
    said = Git.users(Path(program).parent).line("version")
    if tuple(map(int, re.findall(r"\d+", said)[:2])) < OLDEST:
        raise WorkspaceError(f"squadlab needs git 2.38 or newer, but {program} is {said}.")


def _inherited(kept: tuple[str, ...] = ()) -> dict[str, str]:
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith(kept)
    }
