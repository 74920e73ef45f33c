import functools
import http.server
import json
import os
import shutil
import tarfile
import zipfile
from pathlib import Path

import pytest
import uv

from squadlab.background import block_on
from tests.workspace.sandbox.kit import (
    confined,
    every_kind,
    new_venv,
    printed,
    program,
    python,
    quoted,
    run,
    serving,
    write,
)

PYPROJECT = """
[project]
name = "app"
version = "1"
dependencies = ["dep"]
[build-system]
requires = []
build-backend = "backend"
backend-path = ["."]
"""
BACKEND = """
import shutil
def build_editable(folder, config_settings=None, metadata_directory=None):
    shutil.copy("app-1-py3-none-any.whl", folder)
    return "app-1-py3-none-any.whl"
"""


def wheel(folder, name, files, metadata=""):
    folder.mkdir(parents=True, exist_ok=True)
    facts = {
        "METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n{metadata}",
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "RECORD": "",
    }
    files = files | {f"{name}-1.dist-info/{file}": text for file, text in facts.items()}
    with zipfile.ZipFile(folder / f"{name}-1-py3-none-any.whl", "w") as archive:
        for file, text in files.items():
            archive.writestr(file, text)


def set_up(sandbox, command):
    outcome = block_on(sandbox.set_up(command, 120))
    assert outcome.exit_code == 0, outcome.output
    return outcome.output.strip()


def contents(folder):
    return {path: path.lstat().st_mtime_ns for path in folder.rglob("*")}


@pytest.fixture(autouse=True)
def index(tmp_path, monkeypatch):
    """A loopback index with one package, and no other."""
    for name in [name for name in os.environ if name.upper().startswith(("PIP_", "UV_", "NPM_"))]:
        monkeypatch.delenv(name)
    wheel(tmp_path / "index" / "dep", "dep", {"dep.py": "word = 'installed'"})
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "index")
    with serving(handler) as port:
        for name in ("PIP_INDEX_URL", "UV_DEFAULT_INDEX", "NPM_CONFIG_REGISTRY"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{port}")
        monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
        monkeypatch.setenv("PATH", f"{Path(uv.find_uv_bin()).parent}:{os.environ['PATH']}")
        yield


@pytest.fixture
def site(project):
    site = new_venv(project / ".venv")
    write(site / "had.py", "word = 'inherited'")
    return site


@pytest.fixture
def package(worktree):
    write(worktree / "pyproject.toml", PYPROJECT)
    write(worktree / "backend.py", BACKEND)
    write(worktree / "lib" / "app.py", "from dep import word")
    pointer = f"import sys; sys.path.append({str(worktree / 'lib')!a})"
    wheel(worktree, "app", {"app.pth": pointer}, "Requires-Dist: dep\n")


@every_kind
def test_pip_installs_beside_the_users_environment_and_not_into_it(make, project, worktree, site):
    script = f"#!{project}/.venv/bin/python\nimport dep, had; print(dep.word, had.word)"
    program(project / ".venv" / "bin" / "tool", script)
    write(worktree / "requirements.txt", "dep")
    write(worktree / "pip.py", "raise SystemExit('an agent wrote this')")
    before, sandbox = contents(project), make()
    set_up(sandbox, "pip install -r requirements.txt")
    assert printed(sandbox, "tool") == "installed inherited"
    assert contents(project) == before
    assert run(make(), python("import dep")).exit_code == 1


def test_pip_installs_the_worktree_as_editable(make, site, package):
    sandbox = make()
    set_up(sandbox, ".venv/bin/pip install -e .")
    assert printed(sandbox, ".venv/bin/" + python("import app; print(app.word)")) == "installed"


@confined
def test_uv_sync_gives_exactly_the_projects_dependencies(make, project, site, package):
    before, sandbox = contents(project), make()
    set_up(sandbox, "uv sync")
    assert printed(sandbox, "uv run " + python("import app; print(app.word)")) == "installed"
    assert run(sandbox, python("import had")).exit_code == 1
    assert contents(project) == before


@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")
def test_npm_installs_into_the_worktree(make, worktree, tmp_path):
    write(tmp_path / "package" / "package.json", json.dumps({"name": "dep", "version": "1.0.0"}))
    write(tmp_path / "package" / "index.js", "module.exports = 'installed'")
    with tarfile.open(tmp_path / "index" / "dep.tgz", "w:gz") as archive:
        archive.add(tmp_path / "package", "package")
    needs = {"dep": os.environ["NPM_CONFIG_REGISTRY"] + "/dep.tgz"}
    write(worktree / "package.json", json.dumps({"dependencies": needs}))
    sandbox = make()
    set_up(sandbox, "npm install --no-audit")
    assert printed(sandbox, "node -p \"require('dep')\"") == "installed"


@confined
def test_only_set_up_has_the_cache_the_index_settings_and_a_writable_venv(make, user_home):
    settings, key = write(user_home / ".npmrc", "token"), write(user_home / "key")
    first, second = make(), make()
    cache = set_up(first, "mkdir $UV_CACHE_DIR; cd $UV_CACHE_DIR; echo cached > a; pwd")
    assert set_up(second, "cat $UV_CACHE_DIR/a $NPM_CONFIG_USERCONFIG").split() == [
        "cached",
        "token",
    ]
    assert block_on(second.set_up(f"cat {key}", 60)).exit_code == 1
    index = os.environ["PIP_INDEX_URL"]
    for command in (f"cat {cache}/a", f"cat {settings}", "touch $VIRTUAL_ENV/a", f"curl {index}"):
        assert run(second, command).exit_code != 0


def test_closing_removes_the_private_venv_and_leaves_the_worktree_clean(make, worktree, site):
    sandbox = make()
    venv = Path(set_up(sandbox, "echo $VIRTUAL_ENV"))
    printed(sandbox, f"test -d {quoted(venv)}")
    block_on(sandbox.close())
    assert (venv.exists(), list(worktree.iterdir())) == (False, [])
