"""The Python that commands use, and how it finds the project's code."""

import json
import os
import subprocess
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from squadlab.errors import InvalidValueError, SandboxError
from squadlab.workspace.sandbox.access import real, within
from squadlab.workspace.sandbox.toolchains import installation, listed, toolchains


@dataclass(frozen=True)
class Environment:
    python: Path
    project: Path | None
    prefix: Path
    is_venv: bool
    sites: tuple[Path, ...]
    user_base: Path | None
    spare_pip: Path | None
    own: tuple[Path, ...]
    """The interpreter's files. Commands read them even inside the project."""
    others: tuple[Path, ...]
    """Other folders that it imports from, such as editable packages."""
    tools: tuple[Path, ...]
    sources: tuple[Path, ...]
    """The project's import folders, relative to its root."""
    aliases: Mapping[str, Path]
    """The project's packages whose import name is not their folder's name."""


def find_python(project: Path | None, python: str | os.PathLike[str] | None) -> Path:
    """`python` (an interpreter or a venv), else the project's .venv, else this interpreter."""
    if python is None:
        if project is None or not (project / ".venv" / "pyvenv.cfg").exists():
            return Path(sys.executable)
        python = project / ".venv"
    if not isinstance(python, str | os.PathLike):
        raise InvalidValueError(f"python= must be a path, not {python!r}.")
    given = Path(os.path.expanduser(python))  # noqa: PTH111 (pathlib raises on an unknown user)
    inside = [project / given] if project else []
    on_path = [folder / given for folder in listed("PATH")] if len(given.parts) == 1 else []
    for place in [given, *inside, *on_path]:
        for candidate in (place, place / "bin" / "python", place / "Scripts" / "python.exe"):
            if os.access(candidate, os.X_OK) and candidate.is_file():
                return real(candidate.parent) / candidate.name  # Its own link leaves the venv.
    raise InvalidValueError(
        f"There is no working Python at {os.fspath(python)!r}. "
        "Pass python= the path of an interpreter or of a virtual environment."
    )


def find_environment(project: Path | None, python: Path) -> Environment:
    """Ask `python` where it imports from. Blocks for some tens of milliseconds."""
    facts = _probe(python)
    project = project and real(project)
    python = Path(facts["executable"]) if python.parent.name == "shims" else python
    prefix, base = Path(facts["prefix"]), Path(facts["base_prefix"])
    sites = tuple(map(Path, facts["sites"]))
    own = (python, *installation(prefix, project), *installation(base, project), *sites)
    installed = [real(path) for path in own if not (project and project.is_relative_to(real(path)))]
    folders = [Path(each) for each in facts["path"] if not within(real(Path(each)), installed)]
    modules = {name: _module(Path(each)) for name, each in facts["redirections"].items()}
    modules = {name: path for name, path in modules.items() if not within(path, installed)}
    sources, aliases = _project_imports(project, folders, modules) if project else ([], {})
    return Environment(
        python=python,
        project=project,
        prefix=prefix,
        is_venv=prefix != base,
        sites=sites,
        user_base=facts["user_base"] and Path(facts["user_base"]),
        spare_pip=facts["spare_pip"] and Path(facts["spare_pip"]),
        own=own,
        others=tuple(path for path in (*folders, *modules.values()) if os.access(path, os.R_OK)),
        tools=tuple(toolchains()),
        sources=tuple(dict.fromkeys([Path(), Path("src"), *sources])),
        aliases=aliases,
    )


def _probe(python: Path) -> dict[str, Any]:
    program = "import sys; sys.path = [each for each in sys.path if each]; exec(sys.stdin.read())"
    try:
        done = subprocess.run(
            [python, "-B", "-c", program],
            input=Path(__file__).with_name("probe.py").read_bytes(),
            capture_output=True,
            cwd="/",
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, listed("PYTHONPATH")))},
            timeout=60,
            start_new_session=True,
        )
        facts: dict[str, Any] = json.loads(done.stdout.splitlines()[-1])
        return facts
    except (OSError, subprocess.TimeoutExpired) as error:
        reason = str(error)
    except (IndexError, ValueError):
        reason = done.stderr.decode(errors="replace").strip()[-500:] or "it gave no answer"
    raise SandboxError(f"{python} does not run as Python 3 ({reason}). Pass another with python=.")


def _module(path: Path) -> Path:
    """A package's folder or a module's file. setuptools leaves out the suffix."""
    if path.name == "__init__.py":
        return real(path.parent)
    file = path.with_name(path.name + ".py")
    return real(file if os.access(file, os.F_OK) and not path.is_dir() else path)


def _project_imports(
    project: Path, folders: Iterable[Path], modules: Mapping[str, Path]
) -> tuple[list[Path], dict[str, Path]]:
    sources, aliases = [], {}
    for folder in map(real, folders):
        if folder.name.startswith("__editable__."):
            modules = {**modules, **_linked_modules(folder)}
        elif folder.is_relative_to(project):
            sources.append(folder.relative_to(project))
        elif folder == project.parent and (project / "__init__.py").exists():
            aliases[project.name] = Path()
    for name, path in modules.items():
        if path.is_relative_to(project):
            relative, parts = path.relative_to(project), tuple(name.split("."))
            if (*relative.parent.parts, relative.stem)[-len(parts) :] == parts:
                sources.append(relative.parents[len(parts) - 1])
            else:
                aliases[name] = relative
    return sources, aliases


def _linked_modules(tree: Path) -> dict[str, Path]:
    """setuptools' strict mode imports from a tree of links to the project's files."""
    links = [*tree.glob("*.py"), *tree.glob("*/__init__.py")]
    return {Path(link.relative_to(tree).parts[0]).stem: _module(real(link)) for link in links}
