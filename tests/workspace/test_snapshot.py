import os
import shutil
import threading
from pathlib import Path

import pytest

from squadlab.errors import WorkspaceError
from squadlab.workspace.repository import Repository
from tests.workspace.projects import committed, contents, git, tripwire, write


def seen(project):
    """The files of a snapshot, and what it left out."""
    repository = Repository(project)
    snapshot = repository.snapshot()
    worktree = repository.lease(snapshot.commit)
    files = contents(worktree.path)
    worktree.release()
    del files[".git"]
    assert sorted(files) == sorted(repository.files(snapshot.commit))
    return files, snapshot.left_out


def test_no_project_is_an_empty_folder():
    assert seen(None) == ({}, {})


def test_uncommitted_work_is_seen_and_the_repository_is_untouched(tmp_path):
    project = committed(tmp_path, {"kept": "1", "edited": "1", "staged": "1", "gone": "1"})
    git(write(project, {"kept": "stashed"}), "stash")
    git(write(project, {"staged": "2"}), "add", "staged")
    write(project, {"edited": "2", "staged": "3", "gone": None, "new/file": "1"})
    write(project, {".git/index.lock": ""})
    before = contents(project)
    assert seen(project) == ({"kept": b"1", "edited": b"2", "staged": b"3", "new/file": b"1"}, {})
    assert contents(project) == before


@pytest.mark.parametrize("kind", ["plain", "no commits", "detached", "linked", "sha256"])
def test_every_kind_of_folder_is_seen_byte_for_byte(tmp_path, kind):
    files = {
        ".gitignore": b"*.log\n",
        ".gitattributes": b"* text=auto eol=crlf ident\n*.txt working-tree-encoding=UTF-16\n",
        "with space/naïve 李.txt": b"mixed\r\nends\n$Id: x $\n",
        "-dash *[x]\n:line": b"odd",
        "image.png": bytes(range(256)),
        "empty": b"",
        "link": Path("/nowhere"),
    }
    project = tmp_path / "my prøject"
    if kind == "linked":
        git(committed(tmp_path / "main", {"empty": ""}), "worktree", "add", "-d", project)
    elif kind == "detached":
        git(committed(project, {"empty": ""}), "checkout", "--detach")
    elif kind == "sha256":
        committed(project, {"empty": ""}, "--object-format=sha256")
    elif kind == "no commits":
        git(write(project, {}), "init")
    write(project, files | {"run.log": "x"})
    assert seen(project) == (files, {"run.log": "ignored"})


def test_a_subfolder_is_its_own_root_under_the_ignore_rules_above_it(tmp_path):
    committed(tmp_path, {".gitignore": "*.log\n", "top": "", "app/a": "1", "app/tracked.log": "2"})
    write(tmp_path, {"app/new.log": "", "app/mine": "", ".git/info/exclude": "mine\n"})
    files, left_out = seen(tmp_path / "app")
    assert files == {"a": b"1", "tracked.log": b"2"}
    assert left_out == {"mine": "ignored", "new.log": "ignored"}


@pytest.mark.parametrize("rule", ["scratch/", "*"])
def test_a_folder_that_its_repository_ignores_is_still_seen(tmp_path, rule):
    committed(tmp_path, {".gitignore": rule})
    project = write(tmp_path / "scratch" / "try", {"a": "1", ".gitignore": "b", "b": ""})
    assert seen(project) == ({"a": b"1", ".gitignore": b"b"}, {"b": "ignored"})


def test_submodules_and_nested_repositories_are_plain_folders(tmp_path):
    library = committed(tmp_path / "library", {"lib.py": "1", ".gitignore": "*.o"})
    project = committed(tmp_path / "project", {"a": ""})
    for name in ("used", "unused"):
        git(project, "-c", "protocol.file.allow=always", "submodule", "add", library, name)
    git(project, "commit", "-qm", "Submodules")
    git(project, "submodule", "deinit", "-f", "unused")
    git(write(project / "nested", {"n": "2"}), "init")
    write(project, {"used/lib.py": "edited", "used/x.o": "", "broken/.git": "gitdir: x"})
    write(project, {"broken/b": "3"})
    before = contents(project)
    files, left_out = seen(project)
    assert files.keys() == {
        *("a", ".gitmodules", "used/lib.py", "used/.gitignore", "nested/n", "broken/b")
    }
    assert (files["used/lib.py"], left_out) == (b"edited", {"used/x.o": "ignored"})
    assert contents(project) == before


def test_the_users_hooks_filters_and_variables_play_no_part(tmp_path, monkeypatch):
    pointer = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n"
    files = {".gitattributes": b"*.bin filter=lfs\n", "a.bin": pointer, "b.txt": b"x\r\n"}
    project = committed(tmp_path / "project", files)
    trap = tripwire(tmp_path / "hooks" / "reference-transaction")
    tripwire(tmp_path / "hooks" / "post-index-change")
    settings = f"""
        [core]\nautocrlf = true\nfsmonitor = {trap}\nhooksPath = {trap.parent}
        [filter "lfs"]\nclean = {trap}\nsmudge = {trap}\nrequired = true
        [commit]\ngpgSign = true\n[gpg]\nprogram = {trap}
    """
    monkeypatch.setenv("HOME", str(write(tmp_path / "user", {".gitconfig": settings})))
    for name in ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE", "GIT_OBJECT_DIRECTORY"):
        monkeypatch.setenv(name, str(tmp_path / "elsewhere"))
    assert seen(project) == (files, {})
    assert not [*tmp_path.rglob("*.ran"), *tmp_path.glob("elsewhere")]


def test_secrets_and_bulk_are_left_out_and_never_stored(tmp_path):
    harmless = {
        ".env.example": b"KEY=",
        "ca.pem": b"-----BEGIN CERTIFICATE-----",
        "secrets.py": b"",
    }
    secrets = {
        ".env": "KEY=hunter2",
        "app/.env.local": "KEY=hunter2",
        "id_ed25519": "hunter2",
        "tls.pem": "-----BEGIN PRIVATE KEY-----hunter2",
        "account.json": '{"private_key": "-----BEGIN hunter2"}',
        ".aws/config": "hunter2",
    }
    project = committed(tmp_path, harmless | secrets)
    write(project, {"node_modules/x/y.js": "", ".squadlab/plans/p": "", "data.csv": ""})
    os.truncate(project / "data.csv", 2**30)
    files, left_out = seen(project)
    assert files == harmless
    assert left_out == dict.fromkeys(secrets, "secret") | {
        "node_modules/": "ignored",
        ".squadlab/": "squadlab's data",
        "data.csv": "over 50 MB",
    }
    stored = git(Repository(project).git_dir, "cat-file", "--batch-all-objects", "--batch-check")
    assert stored.count("blob") == len(harmless)


def test_our_own_data_inside_the_project_is_left_out(tmp_path, monkeypatch):
    monkeypatch.setenv("SQUADLAB_HOME", str(tmp_path / "our [data]"))
    project = committed(tmp_path, {"a": "1"})
    assert seen(project) == seen(project) == ({"a": b"1"}, {"our [data]/": "squadlab's data"})


def test_a_later_snapshot_follows_every_kind_of_change(tmp_path):
    files = {"same size": "1", "file": "", "folder/x": "", "swap/x": "", "grows": "", "late": ""}
    project = committed(tmp_path / "project", files)
    write(project, {"soon ignored": ""})
    first = Repository(project).snapshot()
    assert Repository(project).snapshot() == first
    write(project, {"file": None, "folder/x": None, "swap/x": None, "late": None})
    outside = write(tmp_path / "outside", {"x": "not the project's"})
    changed = {"same size": b"2", "file/x": b"", "folder": b"", "swap": outside}
    write(project, changed | {".git/info/exclude": "soon*"})
    os.truncate(project / "grows", 2**30)
    assert seen(project) == (changed, {"grows": "over 50 MB", "soon ignored": "ignored"})


def test_a_snapshot_outlives_the_project(tmp_path):
    project = committed(tmp_path / "p", {f"{n}.py": f"# {n}" for n in range(250)})
    (project / "7.py").chmod(0o755)
    repository = Repository(project)
    commit = repository.snapshot().commit
    shutil.rmtree(project)
    git(repository.git_dir, "gc", "--prune=now")
    assert repository.read(commit, "7.py") == b"# 7"
    assert os.access(repository.lease(commit).path / "7.py", os.X_OK)
    with pytest.raises(WorkspaceError, match="is gone"):
        repository.snapshot()


def test_a_notebook_that_is_being_saved_does_not_fail_the_snapshot(tmp_path):
    project = write(tmp_path, {"n.ipynb": "a" * 100_000})
    done = threading.Event()

    def autosave():
        while not done.wait(0.003):
            for letter in "ab":
                write(project, {".~n.ipynb": letter * 100_000})
                (project / ".~n.ipynb").replace(project / "n.ipynb")

    saver = threading.Thread(target=autosave)
    saver.start()
    try:
        versions = [seen(project)[0] for _ in range(3)]
    finally:
        done.set()
        saver.join()
    assert all(v in ({"n.ipynb": b"a" * 100_000}, {"n.ipynb": b"b" * 100_000}) for v in versions)


@pytest.mark.parametrize("content", ["# {}\n", "the same\n"])
def test_a_large_project_is_stored_whole_and_in_packs(tmp_path, content):
    files = {f"p{n % 7}/{n}.py": content.format(n).encode() for n in range(900)}
    project = write(tmp_path / "project", files)
    assert seen(project) == (files, {})
    git_dir = Repository(project).git_dir
    git(git_dir, "prune-packed")
    assert git(git_dir, "count-objects").startswith("1 objects")  # The commit.
    git(git_dir, "fsck", "--full")
