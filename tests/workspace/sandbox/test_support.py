import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import squadlab
from squadlab.errors import SandboxError
from squadlab.workspace.sandbox import require_sandbox, support
from tests.workspace.sandbox.kit import printed, write

USER = """
import os, pathlib
from squadlab.background import block_on
from squadlab.workspace.sandbox import Sandbox, confinement, find_environment, find_python
sandbox = Sandbox(pathlib.Path("work"), find_environment(None, find_python(None, None)))
print(confinement())
for command in ("python -c 'open(\\"made\\", \\"w\\")'", "cat ../key"):
    print(block_on(sandbox.run(command, 60)).exit_code)
block_on(sandbox.close())
"""


@pytest.fixture
def folder():
    """A home that any user can enter."""
    with tempfile.TemporaryDirectory() as name:
        write(Path(name, "key"))
        Path(name, "work").mkdir()
        for each in (Path(name), Path(name, "work")):
            each.chmod(0o777)
        yield name


def as_user(start, folder):
    imports = os.pathsep.join([str(Path(squadlab.__file__).parents[1]), *sys.path[1:]])
    variables = {"PATH": os.environ["PATH"], "HOME": folder, "PYTHONPATH": imports}
    command = [*start, "-B", "-c", USER]
    return subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)


def test_without_confinement_the_error_names_the_way_out(monkeypatch):
    monkeypatch.setattr(support, "_obstacle", lambda kind: "switched off")
    support._best_confinement.cache_clear()
    with pytest.raises(SandboxError, match=r'switched off.*allow=\["unconfined"\]'):
        require_sandbox(unconfined=False)
    require_sandbox(unconfined=True)


def test_native_windows_is_told_of_wsl(monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(SandboxError, match="WSL"):
        patch.setattr(sys, "platform", "win32")
        require_sandbox(unconfined=True)


def test_importing_needs_nothing_that_is_slow_or_absent_on_windows():
    absent = "dict.fromkeys(['nono_py', 'psutil', 'resource', 'fcntl', 'pwd', 'ctypes'])"
    code = f"import sys; sys.modules.update({absent}); import squadlab.workspace.sandbox"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("kind", ["none"], indirect=True)
def test_an_unconfined_command_reads_the_users_files(make, user_home):
    assert printed(make(), f"cat {write(user_home / 'notes')}") == "secret"


@pytest.mark.parametrize("kind", ["nono"], indirect=True)
def test_without_user_namespaces_the_fallback_takes_over(kind, folder):
    if not shutil.which("unshare") or support._obstacle("namespaces"):
        pytest.skip("needs a user namespace in which to switch them off")
    switch_off = 'echo 0 > /proc/sys/user/max_user_namespaces && exec "$@"'
    done = as_user(["unshare", "-Ur", "sh", "-c", switch_off, "sh", sys.executable], folder)
    assert done.stdout.split() == ["nono", "0", "1"], done.stderr


def test_it_works_for_a_user_who_is_not_root(kind, folder):
    python = "/usr/bin/python{}.{}".format(*sys.version_info)
    start = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", python]
    if os.getuid() or not shutil.which("setpriv"):
        pytest.skip("the other tests run without root already")
    if subprocess.run([*start, "-c", f"open({squadlab.__file__!r})"]).returncode:
        pytest.skip("another user has no Python that can read this checkout")
    done = as_user(start, folder)
    assert done.stdout.split() == ["namespaces", "0", "1"], done.stderr
