import shutil
from pathlib import Path

import pytest

from squadlab.errors import ConflictError, WorkspaceError
from tests.workspace.projects import LINES, committed, contents, result, worked_on, write


def test_a_result_is_written_once_and_their_git_is_untouched(tmp_path):
    committed(tmp_path, {"top": "", "app/a": "1\r\n", "app/old/b": "", "app/c.bin": b"\0"})
    project = tmp_path / "app"
    files = {"a": b"2\r\n", "c.bin": b"\0\1", "new/李 d": b"", "link": Path("a")}
    repository, base, commit = worked_on(project, files | {"old/b": None})
    before = contents(tmp_path / ".git")
    assert sorted(repository.apply(base, commit)) == sorted([*files, "old/b"])
    assert repository.apply(base, commit) == []
    assert contents(project) == files
    assert sorted(path.name for path in project.iterdir()) == ["a", "c.bin", "link", "new"]
    assert contents(tmp_path / ".git") == before


def test_the_users_later_edits_are_kept(tmp_path):
    repository, base, commit = worked_on(write(tmp_path, {"a": LINES}), {"a": LINES + "squad\n"})
    write(tmp_path, {"a": "user\n" + LINES})
    assert [repository.apply(base, commit) for _ in range(2)] == [["a"], []]
    assert (tmp_path / "a").read_text() == f"user\n{LINES}squad\n"


def test_one_conflict_stops_everything_and_each_is_named(tmp_path):
    names = ["fine", "both", "deleted", "edited", "binary"]
    write(tmp_path, dict.fromkeys(names, "0\n") | {".env": "KEY=1", ".gitignore": "*.log"})
    write(tmp_path, {"x.log": "mine"})
    squad = dict.fromkeys([*names, ".env", "x.log", "added"], "squad\n") | {"edited": None}
    repository, base, commit = worked_on(tmp_path, squad)
    write(tmp_path, {"both": "1", "deleted": None, "edited": "1", "binary": b"\0", "added/x": ""})
    before = contents(tmp_path)
    with pytest.raises(ConflictError) as refusal:
        repository.apply(base, commit)
    assert {name for name in squad if f" {name} (" in str(refusal.value)} == squad.keys() - {"fine"}
    assert contents(tmp_path) == before


@pytest.mark.parametrize("target", ["../outside", ".git"])
@pytest.mark.parametrize("change", [{"d/new": "x"}, {"d/config": None}, {"d/config": "x"}])
def test_nothing_is_written_through_a_symlink(tmp_path, target, change):
    project = committed(tmp_path / "project", {"d/config": "1"})
    repository, base, commit = worked_on(project, change)
    shutil.move(project / "d", tmp_path / "outside")
    write(project, {"d": Path(target)})
    before = contents(tmp_path)
    with pytest.raises(ConflictError, match="symlink"):
        repository.apply(base, commit)
    assert contents(tmp_path) == before


def test_files_folders_and_symlinks_can_change_places(tmp_path):
    outside = write(tmp_path / "outside", {"x": "theirs"})
    project = write(tmp_path / "p", {"file": "", "dir/in/x": "", "link": outside, "to/x": ""})
    repository, base, emptied = worked_on(project, dict.fromkeys(contents(project)))
    files = {"file/x": b"1", "dir": b"2", "link/x": b"3", "to": outside}
    commit = result(repository, emptied, files)
    repository.apply(base, commit)
    assert repository.apply(base, commit) == []
    assert (contents(project), contents(outside)) == (files, {"x": b"theirs"})


def test_permissions_are_kept_unless_the_squad_changed_them(tmp_path):
    write(tmp_path, {"private": "1", "script": "1"})
    for name in ("private", "script"):
        (tmp_path / name).chmod(0o640)
    repository, base, commit = worked_on(tmp_path, {"private": "2"})
    worktree = repository.lease(commit)
    (worktree.path / "script").chmod(0o755)
    repository.apply(base, worktree.commit("Make it run"))
    modes = [(tmp_path / name).stat().st_mode & 0o777 for name in ("private", "script")]
    assert modes == [0o640, 0o750]


def test_our_own_data_inside_the_project_is_never_written(tmp_path, monkeypatch):
    monkeypatch.setenv("SQUADLAB_HOME", str(tmp_path / "data"))
    repository, base, commit = worked_on(tmp_path, {"data/settings.json": "{}"})
    with pytest.raises(ConflictError, match="may not write there"):
        repository.apply(base, commit)


def test_a_failure_halfway_is_undone(tmp_path, monkeypatch):
    before = {"a": b"1", "gone/b": b"1", "z": b"1"}
    changes = {"a": "2", "gone/b": None, "new/c": "2", "z": "2"}
    repository, base, commit = worked_on(write(tmp_path, before), changes)
    replace = Path.replace

    def refuse_the_last(source, target):
        if target.name == "z":
            raise PermissionError("z is locked")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", refuse_the_last)
    with pytest.raises(WorkspaceError, match="z is locked"):
        repository.apply(base, commit)
    assert contents(tmp_path) == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "gone", "z"]


def test_a_run_without_a_project_has_nowhere_to_apply():
    repository, base, commit = worked_on(None, {"a": ""})
    with pytest.raises(WorkspaceError, match="no project"):
        repository.apply(base, commit)
