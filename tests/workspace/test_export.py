import pytest

from squadlab.errors import ConflictError, WorkspaceError
from tests.workspace.projects import LINES, committed, contents, git, tripwire, worked_on, write

BRANCH = "squadlab/run/result"


@pytest.fixture(autouse=True)
def no_identity(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("user")))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)


def exported(project, files):
    repository, base, commit = worked_on(project, files)
    return repository.export(base, commit, BRANCH, "The squad's work")


def changed(project, commit):
    return git(project, "show", "--format=", "--name-status", "--no-renames", commit).split("\n")


@pytest.mark.parametrize("hashes", ["sha1", "sha256"])
def test_the_branch_starts_where_the_run_did_and_holds_only_its_changes(tmp_path, hashes):
    files = {"top": "", "app/a": "1", "app/b": "1", "app/.env": "KEY=1"}
    committed(tmp_path, files, f"--object-format={hashes}")
    start = git(tmp_path, "rev-parse", "HEAD")
    repository, base, commit = worked_on(tmp_path / "app", {"a": "2", "b": None, "李 c": "3"})
    git(write(tmp_path, {"top": "later"}), "commit", "-qam", "Later")
    assert repository.export(base, commit, BRANCH, "Work")
    assert git(tmp_path, "rev-parse", f"{BRANCH}^") == start
    assert changed(tmp_path, BRANCH) == ["M\tapp/a", "D\tapp/b", "A\tapp/李 c"]
    git(tmp_path, "fsck", "--strict")


def test_uncommitted_versions_of_touched_files_get_an_earlier_commit(tmp_path):
    committed(tmp_path, {"a": "1\n", "other": "1\n"})
    write(tmp_path, {"a": "1\nuser\n", "other": "2\n", "untracked": ""})
    assert exported(tmp_path, {"a": "1\nuser\nsquad\n"})
    assert changed(tmp_path, f"{BRANCH}^") == changed(tmp_path, BRANCH) == ["M\ta"]
    assert git(tmp_path, "show", f"{BRANCH}^:a") == "1\nuser"


def test_a_repository_with_no_commits_gets_a_root_commit(tmp_path):
    git(write(tmp_path, {"theirs": ""}), "init")
    assert exported(tmp_path, {"a": "1"})
    assert git(tmp_path, "log", "--format=%an: %s", BRANCH) == "squadlab: The squad's work"


def test_only_objects_and_the_branch_are_written_and_nothing_of_theirs_runs(tmp_path):
    project = committed(tmp_path / "project", {"a": "1"})
    git(project, "checkout", "--detach")
    for hook in ("reference-transaction", "post-index-change", "pre-commit", "post-commit"):
        trap = tripwire(project / ".git" / "hooks" / hook)
    settings = {"commit.gpgSign": "true", "gpg.program": trap, "core.fsmonitor": trap}
    settings |= {"core.splitIndex": "true", "user.name": "Owner", "user.email": "o@localhost"}
    for name, value in settings.items():
        git(project, "config", name, value)
    before = contents(write(project, {".git/index.lock": ""}))
    assert exported(project, {"a": "2"})
    after = contents(project)
    assert after.items() >= before.items()
    new = {name for name in after.keys() - before if not name.startswith(".git/objects/")}
    assert new == {f".git/refs/heads/{BRANCH}", f".git/logs/refs/heads/{BRANCH}"}
    assert git(project, "log", "-1", "--format=%an", BRANCH) == "Owner"


def test_files_are_stored_as_their_git_add_would_store_them(tmp_path):
    crlf = LINES.replace("\n", "\r\n")
    files = {"lf": LINES, "crlf": crlf, "big.dat": "ONE\n", ".gitattributes": "*.dat filter=up\n"}
    committed(tmp_path, files)
    settings = {"core.autocrlf": "true", "core.fileMode": "false", "filter.up.clean": "tr a-z A-Z"}
    for name, value in settings.items():
        git(tmp_path, "config", name, value)
    write(tmp_path, {"lf": crlf, "big.dat": "one\n"})
    (tmp_path / "lf").chmod(0o755)
    work = {"lf": crlf + "x\r\n", "crlf": crlf + "x\r\n", "big.dat": "two\n", "new": "x\r\n"}
    assert exported(tmp_path, work)
    assert git(tmp_path, "rev-parse", f"{BRANCH}^") == git(tmp_path, "rev-parse", "HEAD")
    git(write(tmp_path, work), "add", "-A")
    assert git(tmp_path, "rev-parse", f"{BRANCH}^{{tree}}") == git(tmp_path, "write-tree")


def test_files_that_git_converts_and_those_it_does_not_can_share_a_result(tmp_path):
    attributes = "*.id ident\n*.wide working-tree-encoding=ISO-8859-1\n*.txt text\n"
    committed(tmp_path, {".gitattributes": attributes})
    work = {"a.id": "$Id: old $\n", "b.wide": "é\n", "c.txt": "1\r\n", "d.txt": "2\n", "e": ""}
    assert exported(tmp_path, work)
    git(write(tmp_path, work), "add", "-A")
    assert git(tmp_path, "rev-parse", f"{BRANCH}^{{tree}}") == git(tmp_path, "write-tree")


def test_exporting_twice_is_harmless_but_their_branch_is_never_overwritten(tmp_path):
    committed(tmp_path, {"a": "1"})
    assert exported(tmp_path, {"a": "2"})
    tip = git(tmp_path, "rev-parse", BRANCH)
    assert exported(tmp_path, {"a": "2"})
    with pytest.raises(ConflictError, match="already exists"):
        exported(tmp_path, {"a": "3"})
    assert git(tmp_path, "rev-parse", BRANCH) == tip


def test_a_submodule_is_kept_and_a_change_inside_it_is_refused(tmp_path):
    committed(tmp_path / "library", {"lib.py": "1"})
    committed(tmp_path, {"a": "1"})
    with pytest.raises(WorkspaceError, match=r"library.*apply"):
        exported(tmp_path, {"library/lib.py": "2"})
    assert exported(tmp_path, {"a": "2"})
    assert changed(tmp_path, BRANCH) == ["M\ta"]


def test_a_project_outside_git_has_no_branch(tmp_path):
    committed(tmp_path / "parent", {".gitignore": "ignored"})
    for project in (None, write(tmp_path / "plain", {}), write(tmp_path / "parent/ignored", {})):
        assert exported(project, {"a": ""}) is False
