"""What the programs on PATH need to read, short of the credentials that lie beside them."""

import os
from collections.abc import Iterator
from pathlib import Path

from squadlab.workspace.sandbox.access import SYSTEM, real, within

_PROGRAM_FOLDERS = {"bin", "sbin", "shims", "condabin"}
_CORE = ("bin", "lib", "lib64", "libexec", "include", "pyvenv.cfg")
_SUPPORT = (
    *("share", "conf", "jmods", "conda-meta", "ssl"),
    *("versions", "version", "installs", "plugins", "pyenv.d", "rbenv.d", "nodenv.d"),
)
# Variables that name a toolchain, and where in the home folder it is when they are not set.
_HOMES = {
    "RUSTUP_HOME": ".rustup",
    "VOLTA_HOME": ".volta",
    "PLAYWRIGHT_BROWSERS_PATH": ".cache/ms-playwright",
    "JAVA_HOME": None,
    "GOROOT": None,
    "DOTNET_ROOT": None,
}


def listed(variable: str) -> list[Path]:
    """The absolute entries of a variable such as PATH."""
    entries = map(Path, os.environ.get(variable, "").split(os.pathsep))
    return list(dict.fromkeys(entry for entry in entries if entry.is_absolute()))


def toolchain_homes() -> dict[str, Path]:
    """A command's HOME is empty, so it has to be told where these are."""
    homes = {}
    for variable, usual in _HOMES.items():
        for folder in listed(variable) or ([Path.home() / usual] if usual else []):
            if os.access(folder, os.X_OK):
                homes[variable] = folder
    return homes


def toolchains() -> list[Path]:
    found = [*toolchain_homes().values(), *listed("LD_LIBRARY_PATH")]
    for folder in listed("PATH"):
        found += _with_siblings(folder)
        if not within(real(folder), SYSTEM) and os.access(folder, os.R_OK):
            for link in _links_in(folder):
                found += _linked(link)
    return [path for path in dict.fromkeys(found) if os.access(path, os.F_OK)]


def installation(prefix: Path, project: Path | None) -> list[Path]:
    """A Python's folder, or only its parts where the folder holds other things as well."""
    if _is_shared(prefix) or (project and project.is_relative_to(real(prefix))):
        return [prefix / name for name in _CORE]
    return [prefix]


def _is_shared(folder: Path) -> bool:
    home = real(Path.home())
    return home.is_relative_to(real(folder)) or real(folder) == real(home / ".local")


def _with_siblings(folder: Path) -> Iterator[Path]:
    yield folder
    root = folder.parent
    if folder.name not in _PROGRAM_FOLDERS or real(Path.home()).is_relative_to(real(root)):
        return
    yield from (root / name for name in _CORE + (() if _is_shared(root) else _SUPPORT))
    if os.access(root / "pkg" / "tool", os.F_OK):  # Go compiles its library from source.
        yield root


def _links_in(folder: Path) -> list[Path]:
    if not folder.is_dir():
        return []
    return [Path(entry) for entry in os.scandir(folder) if entry.is_symlink()]


def _linked(program: Path) -> Iterator[Path]:
    """pipx, uv and npm put links on PATH, to programs installed elsewhere."""
    target = real(program)
    if target.parent == real(program.parent) or not os.access(target, os.X_OK) or target.is_dir():
        return
    yield program
    if target.parent.name in _PROGRAM_FOLDERS:
        yield from _with_siblings(target.parent)
        python = target.with_name("python")
        if python.is_symlink():
            yield python
            yield from _with_siblings(real(python).parent)
