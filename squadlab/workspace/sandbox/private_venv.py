"""The virtual environment that `setup=` installs into, in place of the user's."""

import os
import re
import shlex
import subprocess
from pathlib import Path

from squadlab.errors import SandboxError
from squadlab.workspace.sandbox.environment import Environment

# A script names its Python on the first line, or on the second if the path is long or has spaces.
_PYTHON_HEADER = re.compile(rb"#!(/bin/sh\n'''exec' .*python.*\n' '''|.*python.*)\n")


def create_venv(environment: Environment, folder: Path, *, inherit: bool) -> None:
    """With `inherit`, the user's packages show behind those installed here."""
    done = subprocess.run(
        [environment.python, "-I", "-B", "-m", "venv", "--without-pip", folder],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        start_new_session=True,
    )
    if done.returncode:
        reason = (done.stderr or done.stdout).decode(errors="replace").strip()
        raise SandboxError(f"{environment.python} could not make a venv for setup=: {reason}")
    python = folder / "bin" / "python"
    lines = [str(environment.spare_pip)] if environment.spare_pip else []
    if inherit:
        lines += [f"import site; site.addsitedir({str(site)!a})" for site in environment.sites]
        _adopt_scripts(environment.python.parent, python)
    packages = next(folder.glob("lib/*/site-packages"))
    (packages / "~inherited.pth").write_text("\n".join(lines) + "\n")  # Sorts after the others.
    for name in ("pip", "pip3"):  # pip has the network, so it imports nothing from the worktree.
        write_wrapper(python.with_name(name), "env", "-u", "PYTHONPATH", python, "-I", "-m", "pip")


def write_wrapper(path: Path, *command: str | Path) -> None:
    _write_program(path, os.fsencode(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n'))


def _adopt_scripts(folder: Path, python: Path) -> None:
    """An inherited `pytest` has to run on this Python, or it misses what setup installed."""
    header = os.fsencode(f"#!/bin/sh\n'''exec' {shlex.quote(str(python))} \"$0\" \"$@\"\n' '''\n")
    for script in folder.iterdir():
        copy = python.with_name(script.name)
        if os.access(script, os.R_OK | os.X_OK) and script.is_file() and not copy.exists():
            with script.open("rb") as file:
                start = file.read(1024)
                if found := _PYTHON_HEADER.match(start):
                    _write_program(copy, header + start[found.end() :] + file.read())


def _write_program(path: Path, content: bytes) -> None:
    path.write_bytes(content)
    path.chmod(0o755)
