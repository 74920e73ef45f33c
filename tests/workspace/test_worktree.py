import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from squadlab.errors import InvalidValueError, WorkspaceError
from squadlab.workspace.repository import Repository
from tests.workspace.projects import committed, contents, git, result, tripwire, write

FILES = {".gitignore": b"*.log\nbuild/\n", "src/a.py": b"x = 1\n", "b.txt": b"b\n"}


@pytest.fixture
def repository(tmp_path):
    return Repository(committed(tmp_path / "project", FILES))


@pytest.fixture
def worktree(repository):
    leased = repository.lease(repository.snapshot().commit)
    yield leased
    leased.release()


def on_disk(worktree):
    return {name: content for name, content in contents(worktree.path).items() if name != ".git"}


def python(code, *arguments):
    header = "import sys; from pathlib import Path; from tests.workspace.projects import *\n"
    command = [sys.executable, "-c", header + code, *map(str, arguments)]
    root = Path(__file__).parents[2]
    return subprocess.Popen(command, cwd=root, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def test_a_commit_holds_what_changed_and_no_litter(repository, worktree):
    base = worktree.head
    litter = {"x.log": "", "src/__pycache__/a.pyc": "", "p.egg-info/x": "", ".env": "", "big": ""}
    os.truncate(write(worktree.path, litter) / "big", 2**30)
    assert worktree.commit("Nothing") == base
    write(worktree.path, {"src/a.py": "x = 2\n", "b.txt": None, "new/c": ""})
    commit = worktree.commit("Work\0")
    assert repository.files(commit) == (".gitignore", "new/c", "src/a.py")
    assert repository.read(commit, "src/a.py") == b"x = 2\n"
    assert worktree.commit("Again") == commit


def test_what_file_tools_wrote_is_committed_even_if_ignored(repository, worktree):
    write(worktree.path, {"x.log": "", "y.log": "", "build/a/b": "", "build/__pycache__/c": ""})
    commit = worktree.commit("Work", force=["./x.log", "build", "since/deleted", ".git"])
    assert set(repository.files(commit)) - FILES.keys() == {"x.log", "build/a/b"}
    with pytest.raises(InvalidValueError, match="inside the project"):
        worktree.commit("Work", force=["../0.lock"])


def test_cleaning_goes_back_to_the_last_commit(worktree):
    write(worktree.path, {"b.txt": "work"})
    worktree.commit("Work")
    write(worktree.path, {"b.txt": None, "b.txt/x": "", "src/a.py": "x = 9\n", "build/x": ""})
    worktree.clean()
    assert on_disk(worktree) == FILES | {"b.txt": b"work"}


def test_what_setup_made_is_neither_committed_nor_cleaned(repository, worktree):
    base = worktree.head
    made = {".venv/bin/python": b"", "uv.lock": b"", "src/gen [1].py": b"", "build/x": b""}
    git(write(worktree.path / "vendor", {"v": ""}), "init")
    write(worktree.path, made | {"b.txt": "touched by setup"})
    worktree.keep_untracked()
    after_setup = on_disk(worktree)
    assert after_setup.items() >= (FILES | made).items()
    assert worktree.commit("Nothing") == base
    write(worktree.path, {".gitignore": "!uv.lock", "src/gen 1.py": ""})
    assert worktree.files() == sorted([*FILES, "src/gen 1.py"])
    worktree.clean()
    assert on_disk(worktree) == after_setup
    worktree.release()
    assert on_disk(repository.lease(base)) == FILES


def test_switching_to_another_commit_keeps_what_setup_made(repository, worktree):
    later = result(repository, worktree.head, {"uv.lock": "committed", "src/a.py": "x = 2\n"})
    write(worktree.path, {".venv/python": "", "uv.lock": "from setup"})
    worktree.keep_untracked()
    worktree.switch(later)
    changed = {".venv/python": b"", "uv.lock": b"committed", "src/a.py": b"x = 2\n"}
    assert on_disk(worktree) == FILES | changed
    assert worktree.commit("Nothing") == later


def test_an_input_lasts_for_the_lease_and_is_never_committed(repository, worktree, tmp_path):
    base, data = worktree.head, write(tmp_path / "data", {"sales.csv": "1"})
    worktree.link("inputs/sales.csv", data / "sales.csv")
    worktree.link("inputs/all", data)
    assert worktree.commit("Nothing", force=["inputs", "inputs/all/sales.csv"]) == base
    write(worktree.path, {"inputs/all": None, "inputs/litter": ""})
    worktree.clean()
    assert on_disk(worktree) == FILES | {"inputs/sales.csv": data / "sales.csv", "inputs/all": data}
    for taken in ("src", "b.txt", "b.txt/x", "../x", ".git", ""):
        with pytest.raises(InvalidValueError):
            worktree.link(taken, data)
    worktree.release()
    assert on_disk(repository.lease(base)) == FILES
    assert contents(data) == {"sales.csv": b"1"}


def test_an_agents_own_git_shows_its_changes(worktree):
    write(worktree.path, {"b.txt": "changed\n", "__pycache__/x": ""})
    assert git(worktree.path, "status", "--short") == " M b.txt"
    assert "+changed" in git(worktree.path, "diff")


def test_nothing_that_an_agent_writes_runs_or_breaks_git(repository, worktree, tmp_path):
    base, trap = worktree.head, tripwire(tmp_path / "trap")
    nested = committed(worktree.path / "nested", {"n": "1"})
    git(nested, "config", "core.fsmonitor", trap)
    git(nested, "config", "filter.x.clean", trap)
    git(write(worktree.path / "unborn" / "deeper", {"u": ""}), "init")
    steering = {
        ".gitattributes": "* filter=x diff=x working-tree-encoding=nonsense text eol=crlf\n",
        ".gitmodules": "[broken",
    }
    write(worktree.path, steering | {".git": f"gitdir: {nested}/.git", "src/.git/HEAD": "x"})
    write(worktree.path, {"bad/.git/HEAD": "ref: refs/x", "bad/.git/commondir": "", ".GIT/x": ""})
    write(worktree.path, {"locked/file": "", os.fsdecode(b"\xff"): ""})
    for pipe in ("src/.gitignore", "src/.gitattributes", "src/pipe"):
        os.mkfifo(worktree.path / pipe)
    for locked in ("locked/file", "locked", "b.txt"):
        (worktree.path / locked).chmod(0)
    assert worktree.search("x = 1") == ["src/a.py:1:x = 1"]
    commit = worktree.commit("Work")
    added = {*steering, "nested/n", "unborn/deeper/u", "locked/file"}
    assert {file.path for file in repository.change(base, commit).files} == added
    assert repository.merge([commit, result(repository, base, {"c": ""})], "Merge").conflicts == ()
    worktree.release()
    again = repository.lease(base)
    assert (again.path, on_disk(again)) == (worktree.path, FILES)
    assert not (again.path / "src" / "pipe").exists()
    assert git(again.path, "rev-parse", "HEAD") == base
    assert not list(tmp_path.glob("*.ran"))


def test_a_folder_swapped_for_a_symlink_is_not_followed(repository, worktree, tmp_path):
    outside = write(tmp_path / "outside", {"a.py": "private"})
    write(worktree.path, {"src/a.py": None, "src": outside, "link": outside / "a.py"})
    assert worktree.search("private") == []
    worktree.clean()
    assert on_disk(worktree) == FILES
    write(worktree.path, {"src/a.py": None, "src": outside})
    assert "src/a.py" not in repository.files(worktree.commit("Work", force=["src/a.py"]))
    assert contents(outside) == {"a.py": b"private"}


def test_a_repository_in_an_ignored_folder_is_left_alone_while_the_agent_works(worktree):
    dependency = committed(worktree.path / "build" / "dependency", {"x": ""})
    assert worktree.files() == sorted(FILES)
    assert git(dependency, "log", "--format=%s") == "First"


@pytest.mark.parametrize("damage", ["deleted", "index", "stale lock"])
def test_a_damaged_worktree_is_mended_by_the_next_lease(repository, worktree, damage):
    worktree.release()
    admin = repository.git_dir / "worktrees" / "0"
    if damage == "deleted":
        shutil.rmtree(worktree.path)
    elif damage == "index":
        write(admin, {"index": "garbage"})
    else:
        os.utime(write(admin, {"index.lock": ""}) / "index.lock", (0, 0))
    again = repository.lease(worktree.head)
    assert (again.path, on_disk(again)) == (worktree.path, FILES)


def test_a_runaway_nest_of_folders_does_not_spoil_the_pool(repository, worktree):
    code = (
        "import os; os.chdir(sys.argv[1])\nfor _ in range(1200): os.mkdir('deep'); os.chdir('deep')"
    )
    python(code, worktree.path).communicate()
    base = worktree.head
    assert worktree.commit("Nothing") == base
    worktree.clean()
    assert not (worktree.path / "deep").exists()
    assert on_disk(worktree) == FILES


def test_a_deleted_or_released_worktree_is_an_error_not_an_empty_commit(worktree):
    shutil.rmtree(worktree.path)
    with pytest.raises(WorkspaceError, match="Cannot commit"):
        worktree.commit("Work")
    worktree.release()
    with pytest.raises(WorkspaceError, match="released"):
        worktree.clean()


def test_a_lease_ends_with_its_process(repository):
    code = "r = Repository(Path(sys.argv[1])); w = r.lease(r.snapshot().commit)\n"
    with python(code + "print(w.path, flush=True); input()", repository.project) as holder:
        held = Path(holder.stdout.readline().decode().strip())
        other = repository.lease(repository.snapshot().commit)
        assert other.path != held
        holder.kill()
    assert repository.lease(other.head).path == held


def test_threads_and_processes_share_one_pool_without_mixing_work(repository):
    code = """for n in range(4):
        r, base, commit = worked_on(Path(sys.argv[1]), {f"{sys.argv[2]}-{n}": ""})
        print(commit)"""
    processes = [python(code, repository.project, name) for name in "pqr"]

    def work(name):
        return result(repository, repository.snapshot().commit, {f"thread-{name}": ""})

    with ThreadPoolExecutor(4) as threads:
        commits = list(threads.map(work, range(12)))
    commits += [line for process in processes for line in process.communicate()[0].decode().split()]
    assert [len(repository.files(commit)) for commit in commits] == [len(FILES) + 1] * 24
    assert len(repository.files(repository.merge(commits, "All").commit)) == len(FILES) + 24
