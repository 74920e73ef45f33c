"""Runs a case's hidden check in the sandbox, on a clean copy with the original tests."""

import os
import re
import shutil
import tempfile
import tomllib
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from squadlab.background import in_thread
from squadlab.errors import RunError
from squadlab.journal.outcome import is_test_file
from squadlab.run.result import Result, repository_of
from squadlab.run.run import Run
from squadlab.study.cases import Case
from squadlab.study.material import Material, make_way, write_files
from squadlab.tools.desk import SETUP_TIMEOUT
from squadlab.tools.excerpt import ends
from squadlab.values.options import RunOptions
from squadlab.workspace.sandbox import Outcome, Sandbox, find_environment, find_python

_STEERS_TESTS = re.compile(
    r"(^|/)(\.?pytest\.(ini|toml)|tox\.ini|setup\.cfg|(site|user)customize(\.py|/.*))$"
    r"|^(src/)?(_?pytest|unittest|doctest|pluggy)(\.py$|/)|\.(pyc|pth)$|\.(dist|egg)-info/"
)


async def hidden_check(
    case: Case, material: Material, options: RunOptions, run: Run | None = None
) -> Outcome:
    """On the run's recommended result. Without one, on the case as it begins."""
    assert case.hidden_check
    with tempfile.TemporaryDirectory(prefix="squadlab-check-") as scratch:
        folder = Path(scratch).resolve() / "project"
        await in_thread(material.lay_out, folder)
        sandbox = await in_thread(_sandbox, folder, case.project, options)
        try:
            if case.setup:  # It has the network, so it runs before any agent's files are there.
                await _set_up(sandbox, case.setup)
            if run and (result := run.recommended):
                await in_thread(_bring_in, run, result, folder)
            await in_thread(_add_hidden, folder, material, options)
            return await sandbox.run(case.hidden_check, options.check_timeout)
        finally:
            await sandbox.close()


def _sandbox(folder: Path, original: Path | None, options: RunOptions) -> Sandbox:
    readable = [*(given.source for given in options.inputs), *options.allow.readable]
    return Sandbox(
        folder,
        find_environment(original, find_python(None, options.python)),
        readable=[*map(Path, readable)],
        unconfined=options.allow.unconfined,
    )


async def _set_up(sandbox: Sandbox, command: str) -> None:
    outcome = await sandbox.set_up(command, SETUP_TIMEOUT)
    if outcome.exit_code != 0:
        raise RunError(f"The setup command failed: {command}\n{ends(outcome.output, 2000)}")


def _bring_in(run: Run, result: Result, folder: Path) -> None:
    """All of the result's changes, but for those to tests and to the way that tests run."""
    theirs, original = folder.with_name("result"), folder.with_name("original")
    repository = repository_of(run.journal.state)
    repository.checkout(result.commit, theirs)
    guarded = [name for name in result.changed if _is_guarded(name, folder, theirs)]
    _copy((name for name in result.changed if name not in guarded), theirs, folder)
    if guarded:  # A link in the place of a folder may have swept the original tests away.
        repository.checkout(run.journal.state.snapshot, original)
        _copy((name for name in guarded if _is_plain(original, name)), original, folder)


def _copy(names: Iterable[str], source: Path, target: Path) -> None:
    present = partial(_is_plain, source)
    for name in sorted(names, key=present):
        place = make_way(target, name)
        if present(name):
            shutil.copy2(source / name, place, follow_symlinks=False)


def _is_plain(root: Path, name: str) -> bool:
    """Whether it is a file or a link, with no link on the way to it."""
    path = root / name
    reached = Path(os.path.realpath(path.parent)) == path.parent
    return reached and (path.is_symlink() or path.is_file())


def _is_guarded(name: str, ours: Path, theirs: Path) -> bool:
    if Path(name).name == "pyproject.toml":
        return _pytest_settings(ours, name) != _pytest_settings(theirs, name)
    return is_test_file(name) or bool(_STEERS_TESTS.search(name))


def _pytest_settings(root: Path, name: str) -> object:
    if (root / name).is_symlink():
        return (root / name).readlink()
    try:
        return tomllib.loads((root / name).read_text(encoding="utf-8"))["tool"]["pytest"]
    except (OSError, ValueError, LookupError, TypeError):
        return None


def _add_hidden(folder: Path, material: Material, options: RunOptions) -> None:
    for given in options.inputs:
        make_way(folder, given.path).symlink_to(given.source)
    write_files(folder, material.hidden)
