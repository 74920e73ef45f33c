import functools
import sys
from pathlib import Path

import pytest

from squadlab.background import block_on
from squadlab.workspace.sandbox import Sandbox, find_environment, find_python, support


@functools.cache
def obstacle(kind):
    return None if kind == "none" else support._obstacle(kind)


@pytest.fixture
def kind(request, monkeypatch):
    """The confinement under test: namespaces, unless the test names others."""
    kind = getattr(request, "param", "namespaces")
    if sys.platform != "linux" or obstacle(kind):
        pytest.skip(f"this machine cannot confine with {kind}")
    monkeypatch.setattr(support, "_best_confinement", lambda: kind)
    return kind


@pytest.fixture
def user_home(tmp_path, monkeypatch):
    folder = tmp_path / "user"
    folder.mkdir()
    monkeypatch.setenv("HOME", str(folder))
    return folder


@pytest.fixture
def project(user_home):
    folder = user_home / "code" / "my project"
    folder.mkdir(parents=True)
    return folder


@pytest.fixture
def worktree(home):
    folder = home / "worktrees" / "première tâche"
    folder.mkdir(parents=True)
    return folder


@pytest.fixture
def make(kind, project, worktree):
    """Makes sandboxes on the worktree, and closes them after the test."""
    made = []

    def make(python=None, folder: Path = worktree, **options):
        environment = find_environment(project, find_python(project, python))
        made.append(Sandbox(folder, environment, unconfined=kind == "none", **options))
        return made[-1]

    yield make
    for sandbox in made:
        block_on(sandbox.close())
