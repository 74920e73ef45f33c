import os
import shutil
import sys
from pathlib import Path

import pytest
import uv

from squadlab.errors import InvalidValueError, SandboxError
from squadlab.workspace.sandbox import find_environment, find_python
from tests.workspace.sandbox.kit import (
    can_read,
    confined,
    every_kind,
    new_venv,
    printed,
    program,
    python,
    run,
    write,
)

WHICH = python("import app; print(app.copy)")
FINDER = """
import importlib.util, sys
MAPPING = {mapping!r}
class Finder:
    def find_spec(name, path=None, target=None):
        if name in MAPPING:
            return importlib.util.spec_from_file_location(name, MAPPING[name] + "/__init__.py")
sys.meta_path.append(Finder)
"""


def by_path_file(site, package):
    write(site / "app.pth", str(package.parent))


def by_finder(site, package):
    write(site / "__editable___app_finder.py", FINDER.format(mapping={"app": str(package)}))
    write(site / "app.pth", "import __editable___app_finder")


def by_link(site, package):
    (site / "app").symlink_to(package)


def by_tree_of_links(site, package):
    tree = site.parents[3] / "build" / "__editable__.app-1-py3-none-any"
    (tree / "app").mkdir(parents=True)
    (tree / "app" / "__init__.py").symlink_to(package / "__init__.py")
    write(site / "app.pth", str(tree))


def test_the_python_is_the_given_one_else_the_projects_else_ours(project, tmp_path):
    assert find_python(project, None) == find_python(None, None) == Path(sys.executable)
    new_venv(project / ".venv")
    other = program(tmp_path / "other" / "bin" / "python", "")
    assert find_python(project, None) == project / ".venv" / "bin" / "python"
    assert find_python(project, tmp_path / "other") == find_python(None, str(other)) == other


@pytest.mark.parametrize("given", ["/no/such/python", "no-such-python", "~nobody-here/x", "", 3])
def test_a_wrong_python_is_refused(project, given):
    with pytest.raises(InvalidValueError, match="python="):
        find_python(project, given)


def test_a_broken_venv_is_not_silently_passed_over(project):
    write(project / ".venv" / "pyvenv.cfg")
    with pytest.raises(InvalidValueError, match=r"\.venv"):
        find_python(project, None)


def test_a_program_that_is_no_python_is_refused_with_its_words(tmp_path):
    impostor = program(tmp_path / "python", "#!/bin/sh\necho no such version >&2")
    with pytest.raises(SandboxError, match="no such version"):
        find_environment(None, impostor)


@pytest.mark.parametrize("kind", ["namespaces", "none"], indirect=True)
@pytest.mark.parametrize(
    ("install", "folder"),
    [
        (by_path_file, "packages/core/app"),
        (by_finder, "lib/app"),
        (by_finder, "named_otherwise"),
        (by_link, "lib/app"),
        (by_tree_of_links, "lib/app"),
    ],
)
def test_an_editable_install_leads_to_the_worktree(make, project, worktree, install, folder):
    write(project / folder / "__init__.py", "copy = 'original'")
    write(worktree / folder / "__init__.py", "copy = 'worktree'")
    install(new_venv(project / ".venv"), project / folder)
    assert printed(make(), f"cd $TMPDIR && {WHICH}") == "worktree"


@every_kind
def test_the_worktrees_src_comes_before_an_installed_copy(make, project, worktree):
    write(new_venv(project / ".venv") / "app.py", "copy = 'installed'")
    write(worktree / "src" / "app.py", "copy = 'worktree'")
    assert printed(make(), WHICH) == "worktree"


@confined
@pytest.mark.parametrize("install", [by_path_file, by_finder, by_link])
def test_another_editable_package_stays_importable(make, project, user_home, install):
    package = write(user_home / "library" / "app" / "__init__.py", "copy = 'library'").parent
    install(new_venv(project / ".venv"), package)
    assert printed(make(), WHICH) == "library"


def test_the_env_file_of_another_editable_package_is_closed(make, project, user_home):
    secret = write(user_home / "library" / ".env")
    by_path_file(new_venv(project / ".venv"), secret)
    assert not can_read(make(), secret)


@confined
@pytest.mark.parametrize("place", [".venv", ".", ".."])
def test_a_venv_in_or_around_the_project_is_read_only_and_opens_nothing(make, project, place):
    venv = (project / place).resolve()
    module = write(new_venv(venv) / "app.py", "copy = 'installed'")
    sandbox = make(python=venv)
    assert printed(sandbox, WHICH) == "installed"
    assert printed(sandbox, "echo ${PATH%%:*}") == str(venv / "bin")
    assert run(sandbox, python("import app; open(app.__file__, 'w')")).exit_code == 1
    assert module.read_text()
    assert not can_read(sandbox, write(project / "main.py"))


def test_the_projects_venv_answers_at_its_usual_relative_path(make, project):
    write(new_venv(project / ".venv") / "app.py", "copy = 'installed'")
    write(project / ".venv" / "pip.conf")
    sandbox = make()
    assert printed(sandbox, f".venv/bin/{WHICH}") == "installed"
    assert run(sandbox, "cat .venv/pip.conf").exit_code == 1


@confined
def test_python_means_the_chosen_interpreter_whatever_its_name(make, tmp_path):
    write(new_venv(tmp_path / "env") / "app.py", "copy = 'chosen'")
    chosen = tmp_path / "env" / "bin" / "python3.99"
    chosen.symlink_to(Path(sys.executable).resolve())
    chosen.with_name("python").unlink()
    assert printed(make(python=chosen), WHICH) == "chosen"


@confined
def test_uv_run_works_offline_in_a_uv_project(make, project, worktree, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(uv.find_uv_bin()).parent}:{os.environ['PATH']}")
    settings = '[project]\nname = "app"\nversion = "1"\ndependencies = ["not-here"]\n'
    write(project / "pyproject.toml", settings)
    write(project / "src" / "app" / "__init__.py", "copy = 'original'")
    shutil.copytree(project, worktree, dirs_exist_ok=True)
    write(worktree / "src" / "app" / "__init__.py", "copy = 'worktree'")
    by_path_file(new_venv(project / ".venv"), project / "src" / "app")
    assert printed(make(), f"uv run {WHICH}") == "worktree"
