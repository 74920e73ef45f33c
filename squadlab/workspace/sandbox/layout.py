"""What one worktree's commands see: their files and their variables."""

from __future__ import annotations

import contextlib
import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from squadlab.home import home, private_folder
from squadlab.workspace.sandbox import variables
from squadlab.workspace.sandbox.access import Access, Grants, real, system_access, within
from squadlab.workspace.sandbox.environment import Environment
from squadlab.workspace.sandbox.launch import plain_order
from squadlab.workspace.sandbox.private_venv import create_venv, write_wrapper
from squadlab.workspace.sandbox.scratch import new_scratch, remove, removed_on_error
from squadlab.workspace.sandbox.toolchains import listed

if TYPE_CHECKING:
    from squadlab.workspace.sandbox.launcher import Confinement, Mode, Order

_INSTALLER_SETTINGS = ("pip.conf", ".condarc", "etc/npmrc", "conda-meta/state", "etc/conda")
_EXACT_SYNC = re.compile(r"\buv\s+sync\b")


class Layout:
    """Making one, and each method but `order`, blocks on the file system."""

    def __init__(
        self, worktree: Path, environment: Environment, grants: Grants, confinement: Confinement
    ) -> None:
        self.confinement = confinement
        self._worktree = worktree.resolve(strict=True)
        self._environment = environment
        self._project = [environment.project] if environment.project else []
        self._hidden = [real(path) for path in grants.hidden]
        self._venv: Path | None = None
        self._venv_in_worktree = self._place_of_venv()
        self._scratch = new_scratch(Path(tempfile.gettempdir()))
        with removed_on_error(self._scratch):
            self._fill_scratch()
            self._access = self._common_access(worktree, grants)
            self._order = self._command_order()

    def order(self, command: str) -> Order:
        order = self._order.copy()
        order["arguments"] = [*order["arguments"][:-1], command]
        return order

    def set_up_order(self, command: str) -> Order:
        """From here on, commands use a private venv, which only this order can write."""
        exact = bool(_EXACT_SYNC.search(command))
        if not self._venv:
            with removed_on_error(new_scratch(private_folder("venvs"))) as folder:
                create_venv(self._environment, folder / "venv", inherit=not exact)
            self._venv = folder / "venv"
            self._order = self._command_order()
        downloads, indexes = private_folder("downloads"), variables.indexes()
        uv_settings = Path.home() / ".config" / "uv" / "uv.toml"
        access = self._access.copy()
        access.set("read", [*variables.named_paths(indexes), uv_settings])
        access.set("write", [self._venv.parent, downloads])
        if self._venv_in_worktree and not exact:  # uv may replace the venv, which a mount forbids.
            access.stand_in("write", self._venv_in_worktree, self._venv)
        extra = indexes | variables.users_proxies() | variables.installing(downloads)
        if os.access(uv_settings, os.R_OK):
            extra["XDG_CONFIG_DIRS"] = str(uv_settings.parents[1])
        order = self._new_order(command, access, extra)
        order["online"] = True
        return order

    def remove(self) -> None:
        remove(self._scratch)
        if self._venv:
            remove(self._venv.parent)
        if self._venv_in_worktree:
            with contextlib.suppress(OSError):
                self._venv_in_worktree.rmdir()

    def _command_order(self) -> Order:
        access, prefix = self._access.copy(), self._environment.prefix
        settings = [prefix / name for name in _INSTALLER_SETTINGS]
        access.set("hide", filter(os.path.exists, [*settings, Path("/etc/pip.conf")]))
        if self._venv:
            access.set("read", [self._venv.parent])
        if self._venv_in_worktree:
            access.stand_in("read", self._venv_in_worktree, self._venv or real(prefix))
            for path in [] if self._venv else filter(os.path.exists, settings):
                access.stand_in("hide", self._venv_in_worktree / path.relative_to(prefix), path)
        proxies = variables.users_proxies() if self.confinement == "none" else {}
        return self._new_order("", access, proxies | {"UV_NO_SYNC": "1"})

    def _new_order(self, command: str, access: Access, extra: dict[str, str]) -> Order:
        order = plain_order(self.confinement, command)
        order["folder"] = str(self._worktree)
        order["mounts"], order["links"] = access.mounts(), access.links
        order["variables"] = variables.common() | self._own_variables() | extra
        return order

    def _common_access(self, worktree: Path, grants: Grants) -> Access:
        environment, access = self._environment, system_access(self.confinement)
        certificates = variables.named_paths(variables.certificates())
        needed = [*environment.tools, *environment.others, *certificates]
        access.set("read", self._outside(needed, [*self._project, home(), *self._hidden]))
        access.set("hide", [Path.home(), home(), *self._project])
        access.set("read", self._outside(environment.own, []))
        rules: list[tuple[Mode, Iterable[Path]]] = [
            ("hide", self._secrets_of_other_packages()),
            ("read", [self._scratch / "bin", self._scratch / "imports", *grants.readable]),
            ("write", [worktree, self._scratch / "home", self._scratch / "tmp", *grants.writable]),
            ("read", self._git_link()),
            ("hide", self._hidden),
        ]
        for mode, paths in rules:
            access.set(mode, paths)
        if self.confinement == "namespaces" and access.rules.get(Path("/tmp"), "hide") == "hide":
            access.stand_in("write", Path("/tmp"), self._scratch / "slash-tmp")
        return access

    @staticmethod
    def _outside(paths: Iterable[Path], private: list[Path]) -> Iterator[Path]:
        """Nothing that is granted unasked may open a private or a widely shared folder."""
        shared = [real(Path.home()), real(Path(tempfile.gettempdir())), Path("/tmp"), Path("/run")]
        for path in paths:
            found = real(path)
            if not within(found, private) and not any(within(each, [found]) for each in shared):
                yield path

    def _git_link(self) -> list[Path]:
        git = self._worktree / ".git"
        protectable = self.confinement == "namespaces" and git.exists() and not git.is_symlink()
        return [git] if protectable else []

    def _secrets_of_other_packages(self) -> Iterator[Path]:
        if self.confinement == "namespaces":  # nono cannot list a folder that has a hidden entry.
            for folder in self._outside(self._environment.others, self._project):
                for path in (*folder.glob(".env*"), folder / ".git"):
                    if not within(real(self._environment.prefix), [real(path)]):
                        yield path

    def _place_of_venv(self) -> Path | None:
        """Where a project's own venv shows in the worktree, so that `.venv/bin/pytest` works."""
        prefix = real(self._environment.prefix)
        if self.confinement != "namespaces" or prefix.parent not in self._project:
            return None
        place = self._worktree / prefix.name
        taken = place.is_symlink() or place.is_file() or any(place.glob("*"))
        return None if taken else place

    def _fill_scratch(self) -> None:
        for name in ("home", "tmp", "slash-tmp", "bin", "imports"):
            (self._scratch / name).mkdir()
        python = self._environment.python
        if real(python.with_name("python")) != real(python):
            for name in ("python", "python3"):
                write_wrapper(self._scratch / "bin" / name, python)
        for name, source in sorted(self._environment.aliases.items()):
            link = self._scratch / "imports" / (name.replace(".", "/") + source.suffix)
            if real(link) == link:  # Otherwise it lies in a package that is linked already.
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(self._worktree / source)

    def _own_variables(self) -> dict[str, str]:
        environment = self._environment
        programs = [self._venv / "bin"] if self._venv else []
        programs += [self._scratch / "bin"] if any((self._scratch / "bin").iterdir()) else []
        programs += [environment.python.parent, *map(self._in_worktree, listed("PATH"))]
        imports = [self._worktree / source for source in environment.sources]
        imports += [self._scratch / "imports"] if environment.aliases else []
        imports += map(self._in_worktree, listed("PYTHONPATH"))
        prefix = self._venv or environment.prefix
        named = {
            "PATH": variables.joined([*programs, Path("/usr/bin"), Path("/bin")]),
            "PYTHONPATH": variables.joined(imports),
            "HOME": self._scratch / "home",
            "TMPDIR": self._scratch / "tmp",
            "UV_PROJECT_ENVIRONMENT": prefix,
            "VIRTUAL_ENV": (self._venv or environment.is_venv) and prefix,
            "PYTHONUSERBASE": environment.user_base,
        }
        return {name: str(value) for name, value in named.items() if value}

    def _in_worktree(self, path: Path) -> Path:
        found, project = real(path), self._environment.project
        if project and found.is_relative_to(project) and found != self._environment.python.parent:
            return self._worktree / found.relative_to(project)
        return path
