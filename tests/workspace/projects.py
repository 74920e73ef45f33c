"""Real projects for the tests to work on."""

import os
import subprocess
from pathlib import Path

from squadlab.workspace.repository import Repository

PLAIN = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    **{
        f"GIT_{who}_{what}": "test" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")
    },
}
LINES = "".join(f"line {number}\n" for number in range(20))


def git(folder, *arguments):
    environment = {"PATH": os.environ["PATH"], **PLAIN}
    command = ["git", "-c", "core.quotePath=false", *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode().removesuffix("\n")


def write(folder, files):
    """`None` deletes a file, and a Path makes a symlink."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        file = folder / name
        if content is None:
            file.unlink()
            if not any(file.parent.iterdir()) and file.parent != folder:
                file.parent.rmdir()
            continue
        file.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Path):
            file.symlink_to(content)
        else:
            file.write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def committed(folder, files, *init):
    git(write(folder, files), "init", "-q", "-b", "main", *init)
    git(folder, "add", "-Af")
    git(folder, "commit", "-qm", "First")
    return folder


def contents(folder):
    """Every file under a folder, .git included, in the form that `write` takes."""
    return {
        file.relative_to(folder).as_posix(): (
            file.readlink() if file.is_symlink() else file.read_bytes()
        )
        for file in folder.rglob("*")
        if file.is_symlink() or file.is_file()
    }


def result(repository, base, files):
    worktree = repository.lease(base)
    try:
        write(worktree.path, files)
        return worktree.commit("Work", force=files)
    finally:
        worktree.release()


def worked_on(project, files):
    """A project's repository, its snapshot and a result that writes `files`."""
    repository = Repository(project)
    base = repository.snapshot().commit
    return repository, base, result(repository, base, files)


def tripwire(path):
    """An executable that leaves `<path>.ran` behind."""
    write(path.parent, {path.name: f"#!/bin/sh\ntouch '{path}.ran'\nexit 1\n"})
    path.chmod(0o755)
    return path
