import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from squadlab.errors import InvalidValueError, WorkspaceError
from squadlab.workspace.repository import Merge, Repository, branch_name, check_project, slug
from tests.workspace.projects import LINES, contents, git, result, worked_on, write


@pytest.fixture
def started(tmp_path):
    repository = Repository(write(tmp_path / "project", {"a.txt": LINES, "b.txt": "b\n"}))
    return repository, repository.snapshot().commit


def test_a_project_is_checked_without_writing_anything(tmp_path, home):
    assert check_project(str(tmp_path)) == tmp_path
    assert check_project(None) is None
    assert Repository(tmp_path).git_dir.is_relative_to(home)
    assert not list(home.iterdir())


def test_a_place_that_is_no_project_is_refused_with_the_reason(tmp_path, home, monkeypatch):
    monkeypatch.setenv("HOME", str(write(tmp_path, {"file": ""})))
    faults = {
        tmp_path / "missing": "does not exist",
        "a\0b": "does not exist",
        tmp_path / "file": "not a folder",
        "~": "home folder",
        "/": "root",
        write(home / "runs", {}): "SQUADLAB_HOME",
    }
    for project, reason in faults.items():
        with pytest.raises(InvalidValueError, match=reason):
            check_project(project)


def test_a_missing_or_old_git_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(WorkspaceError, match="Install git"):
        check_project(None)
    write(tmp_path, {"git": "#!/bin/sh\necho git version 2.34.1\n"})
    (tmp_path / "git").chmod(0o755)
    with pytest.raises(WorkspaceError, match=r"2\.38 or newer.*2\.34\.1"):
        Repository(None).snapshot()


def test_a_home_that_cannot_be_written_is_a_clear_error(tmp_path, monkeypatch):
    monkeypatch.setenv("SQUADLAB_HOME", str(write(tmp_path, {"file": ""}) / "file" / "home"))
    with pytest.raises(WorkspaceError, match="Cannot create"):
        Repository(None).snapshot()


def test_an_unknown_commit_or_file_is_a_clear_error(started):
    repository, base = started
    with pytest.raises(InvalidValueError, match="commit id"):
        repository.diff("--output=x", base)
    with pytest.raises(WorkspaceError):
        repository.lease("1" * 40)
    with pytest.raises(WorkspaceError):
        repository.merge([base, "1" * 40], "Merge")
    with pytest.raises(WorkspaceError, match="missing"):
        repository.read(base, "missing")


def test_separate_changes_merge_and_the_same_merge_is_the_same_commit(started):
    repository, base = started
    changes = [{"a.txt": "top\n" + LINES}, {"a.txt": LINES + "end\n"}, {"b.txt": None}]
    parts = [result(repository, base, files) for files in changes]
    merge = repository.merge(parts, "Merge")
    assert merge == Merge(repository.merge(parts, "Merge").commit, ())
    assert repository.files(merge.commit) == ("a.txt",)
    assert repository.read(merge.commit, "a.txt").decode() == f"top\n{LINES}end\n"


def test_a_conflict_is_committed_with_markers_whatever_the_attributes_say(started):
    repository, base = started
    base = result(repository, base, {".gitattributes": "* merge=union conflict-marker-size=3\n"})
    merge = repository.merge([result(repository, base, {"b.txt": t}) for t in "xy"], "Merge")
    assert merge.conflicts == ("b.txt",)
    assert repository.read(merge.commit, "b.txt").startswith(b"<<<<<<< ")


def test_ancestors_and_duplicates_merge_without_a_new_commit(started, monkeypatch):
    repository, base = started
    later = result(repository, base, {"b.txt": "later"})
    assert repository.merge([base, later, base, later], "Merge") == Merge(later)
    monkeypatch.setenv("PATH", "")
    assert repository.merge([later], "Merge") == Merge(later)


def test_a_change_lists_each_file_with_its_line_counts(started):
    repository, base = started
    files = {"a.txt": None, "moved\t李.txt": LINES, "b.txt": b"caf\xe9\n", "c.bin": b"\0\1"}
    commit = result(repository, base, files)
    change = repository.change(base, commit)
    assert [(f.path, f.status, f.added, f.removed) for f in change.files] == [
        ("a.txt", "deleted", 0, 20),
        ("b.txt", "changed", 1, 1),
        ("c.bin", "added", None, None),
        ("moved\t李.txt", "added", 20, 0),
    ]
    assert (change.diff, change.cut) == (repository.diff(base, commit), False)
    assert "李" in change.model_dump_json()
    assert repository.change(base, base).files == ()


def test_attributes_cannot_hide_a_change_from_the_diff(started):
    repository, base = started
    commit = result(repository, base, {".gitattributes": "* binary\n", "b.txt": "hidden\n"})
    assert "+hidden" in repository.diff(base, commit)


def test_a_long_diff_is_cut_at_a_line(started):
    repository, base = started
    commit = result(repository, base, {"long.txt": LINES * 5000})
    change = repository.change(base, commit)
    assert change.cut
    assert 190_000 < len(change.diff) <= 200_000 < len(repository.diff(base, commit))
    assert change.diff.endswith("\n")


def test_deleting_a_runs_branches_spares_a_run_with_a_longer_id(started):
    repository, base = started
    for run, task in [("r1", "a"), ("r1", "b"), ("r10", "a")]:
        repository.set_branch(branch_name(run, task), base)
    repository.delete_branches("squadlab/r1")
    repository.delete_branches("squadlab/r1/")
    assert git(repository.git_dir, "branch", "--format=%(refname:short)") == "squadlab/r10/a"


@settings(max_examples=40)
@given(st.text() | st.sampled_from(["../x", "李", "a.lock", "@{", "-", "nul", "a\n", "x" * 500]))
def test_any_id_gives_a_valid_and_distinct_branch(name):
    assert git("/", "check-ref-format", "--branch", branch_name(name, name))
    twins = {name, name.upper(), name.lower(), name + ".", slug(name)}
    assert len({slug(twin).casefold() for twin in twins}) == len(twins)


def test_a_checkout_holds_plain_files_and_replaces_only_its_own(tmp_path):
    repository, base, commit = worked_on(write(tmp_path / "p", {"a": "1"}), {"a": None, "b": "2"})
    folder = tmp_path / "results" / "one"
    repository.checkout(base, folder)
    write(folder, {"note": "mine"})
    repository.checkout(base, folder)
    assert contents(folder) == {"a": b"1", "note": b"mine"}
    repository.checkout(commit, folder)
    assert contents(folder.parent) == {"one/b": b"2"}
    with pytest.raises(WorkspaceError, match="already holds files"):
        repository.checkout(commit, tmp_path / "p")


def test_stored_data_is_private(started):
    assert started[0].git_dir.parent.stat().st_mode & 0o077 == 0


def test_importing_needs_nothing_that_windows_lacks():
    code = "import sys; sys.modules.update(fcntl=None, pwd=None, grp=None, resource=None)\n"
    code += "import squadlab.workspace.repository; assert 'filelock' not in sys.modules"
    root = Path(__file__).parents[2]
    assert subprocess.run([sys.executable, "-c", code], cwd=root, env=os.environ).returncode == 0
