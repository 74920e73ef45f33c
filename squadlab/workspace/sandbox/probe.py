"""Prints where an interpreter imports from. The project's own Python runs it, however old."""

# ruff: noqa: PTH112, PTH118, PTH120, PTH122, PTH207

from __future__ import annotations

import glob
import importlib.util
import json
import os
import site
import sys


def redirections() -> dict[str, str]:
    """Modules that an editable install points elsewhere without a `sys.path` entry."""
    found: dict[str, str] = {}
    for folder in filter(os.path.isdir, sys.path):
        for entry in os.scandir(folder):  # flit --symlink
            if entry.is_symlink() and os.path.splitext(entry.name)[0].isidentifier():
                found[os.path.splitext(entry.name)[0]] = entry.path
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):  # setuptools
            found.update(getattr(module, "MAPPING", {}))
    for finder in sys.meta_path:  # the editables package, under hatch and pdm
        found.update(getattr(finder, "_redirections", {}))
    return found


def spare_pip() -> str | None:
    """A pip wheel, for an environment that has no pip."""
    if importlib.util.find_spec("pip"):
        return None
    bundled = os.path.join(os.path.dirname(os.__file__), "ensurepip", "_bundled")
    folders = (glob.escape(bundled), "/usr/share/python-wheels")
    return next((wheel for each in folders for wheel in glob.glob(each + "/pip-*.whl")), None)


if __name__ == "__main__":
    user_site = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
    facts = {
        "executable": sys.executable,
        "prefix": sys.prefix,
        "base_prefix": sys.base_prefix,
        "path": sys.path,
        "sites": [each for each in user_site + site.getsitepackages() if os.path.isdir(each)],
        "user_base": site.getuserbase() if any(map(os.path.isdir, user_site)) else None,
        "redirections": redirections(),
        "spare_pip": spare_pip(),
    }
    print("\n" + json.dumps(facts))
