"""Each kind of project, from `squad.run` through `accept` and `apply`."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import uv

from tests.squads import BROKEN, CHECK, FIXED, make_project, use_tools, write
from tests.workspace.projects import committed, git, tripwire


def subfolder(root):
    (root / "pkg").mkdir()
    git(root, "mv", "calc.py", "pkg")
    git(root, "commit", "-qm", "Move")
    return root / "pkg"


def no_commits(root):
    git(root, "update-ref", "-d", "HEAD")


def detached_head(root):
    git(root, "checkout", "-q", "--detach")


def submodule(root):
    library = committed(root.parent / "library", {"lib.py": ""})
    git(root, "-c", "protocol.file.allow=always", "submodule", "add", library)
    git(root, "commit", "-qm", "Library")


def lfs_pointer(root):
    (root / ".gitattributes").write_text("*.bin filter=lfs diff=lfs merge=lfs -text\n")
    (root / "a.bin").write_text(
        f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\n"
    )
    git(root, "add", "-A")
    git(root, "commit", "-qm", "Pointer")
    git(root, "config", "filter.lfs.smudge", "false")
    git(root, "config", "filter.lfs.required", "true")


def signing_and_hooks(root):
    git(root, "config", "commit.gpgSign", "true")
    git(root, "config", "gpg.program", tripwire(root.parent / "gpg"))
    for hook in ("pre-commit", "post-checkout", "reference-transaction"):
        tripwire(root / ".git" / "hooks" / hook)


def autocrlf(root):
    git(root, "config", "core.autocrlf", "true")
    (root / "calc.py").write_bytes(BROKEN.replace("\n", "\r\n").encode())


def odd_names_and_binary_files(root):
    (root / "ü -n 名.png").write_bytes(bytes(range(256)))
    return root.rename(root.with_name("mön projet"))


def huge_untracked_file(root):
    (root / "data.csv").touch()
    os.truncate(root / "data.csv", 1 << 30)


def editable_install(root):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", root / ".venv"], check=True)
    (packages,) = root.glob(".venv/lib/*/site-packages")
    (packages / "_calc.pth").write_text(f"{root}\n")


def uv_run(root):
    (root / "pyproject.toml").write_text("[project]\nname = 'calc'\nversion = '1'\n")
    editable_install(root)


KINDS = [
    *(subfolder, no_commits, detached_head, submodule, lfs_pointer, signing_and_hooks, autocrlf),
    *(odd_names_and_binary_files, huge_untracked_file, editable_install, uv_run),
]


@pytest.mark.parametrize("kind", KINDS)
def test_a_real_project_is_fixed_by_a_user_with_no_git_identity(tmp_path, monkeypatch, kind):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("PATH", f"{Path(uv.find_uv_bin()).parent}:{os.environ['PATH']}")
    root = make_project(tmp_path / "project")
    project = kind(root) or root
    check = {uv_run: f"uv run {CHECK}", editable_install: f"cd / && {CHECK}"}.get(kind, CHECK)
    run, _ = use_tools(project, write(FIXED), write("é\n", "new ü.txt"), check=check)
    assert run.passed and not run.cautions
    assert (project / "calc.py").read_text() == BROKEN

    run.accept()
    run.recommended.apply()

    ending = "\r\n" if kind is autocrlf else "\n"
    assert (project / "calc.py").read_bytes() == FIXED.replace("\n", ending).encode()
    assert (project / "new ü.txt").read_bytes() == "é\n".encode()
    branch = git(project, "for-each-ref", "--format=%(refname)", "refs/heads/squadlab")
    assert git(project, "cat-file", "blob", f"{branch}:./calc.py") == FIXED.rstrip()
    assert not list(tmp_path.rglob("*.ran"))
