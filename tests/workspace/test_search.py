from concurrent.futures import ThreadPoolExecutor

import pytest

from squadlab.errors import InvalidValueError, WorkspaceError
from squadlab.workspace import search
from squadlab.workspace.repository import Repository
from tests.workspace.projects import committed, write


@pytest.fixture
def worktree(tmp_path):
    files = {
        ".gitignore": "*.log",
        "src/a.py": "def add(a, b):\r\n    return 42\r\n",
        "src2/b.py": "total = add(1, 2)  # café\n",
        "tracked.log": "add\n",
        "image.png": b"\0add",
        "gone.py": "add\n",
    }
    repository = Repository(committed(tmp_path, files))
    leased = repository.lease(repository.snapshot().commit)
    write(leased.path, {"new 李.py": "-add\n", "new.log": "add\n", "gone.py": None})
    yield leased
    leased.release()


def places(matches):
    return [match.split(":")[0] for match in matches]


def test_tracked_and_new_text_files_are_searched(worktree):
    assert places(worktree.search("add")) == ["new 李.py", "src/a.py", "src2/b.py", "tracked.log"]
    assert worktree.search("absent") == []


@pytest.mark.parametrize(
    ("pattern", "match"),
    [
        (r"\b\d{2}\b|nothing", "src/a.py:2:    return 42"),
        (r"(?i)DEF\s+\w+", "src/a.py:1:def add(a, b):"),
        ("def add(", "src/a.py:1:def add(a, b):"),
        ("caf[éè]$", "src2/b.py:1:total = add(1, 2)  # café"),
        ("-add", "new 李.py:1:-add"),
    ],
)
def test_patterns_work_as_models_write_them(worktree, pattern, match):
    assert worktree.search(pattern) == [match]


def test_a_path_narrows_the_search_and_cannot_leave_the_worktree(worktree):
    for path in ("src", "./src/", "src/a.py"):
        assert places(worktree.search("add", path)) == ["src/a.py"]
    assert worktree.search("add", "missing") == []
    for pattern, path in [("add", ".."), ("add", "/etc"), ("", ""), ("\0", "")]:
        with pytest.raises(InvalidValueError):
            worktree.search(pattern, path)


def test_output_is_bounded_in_lines_and_in_width(worktree):
    write(worktree.path, {"1.js": "hit" * 1_000_000 + "\n", "2\n.txt": b"hit \xff\n" * 100_000})
    first, second, _ = worktree.search("hit", limit=3)
    assert (len(first), first[-1]) == (len("1.js:1:") + search.MAX_LINE + 1, "…")
    assert second == "2\n.txt:1:hit �"


def test_a_slow_search_is_given_up(worktree, monkeypatch):
    write(worktree.path, {"slow.txt": ("a" * 18 + "!\n") * 100_000})
    monkeypatch.setattr(search, "SECONDS", 0.2)
    with pytest.raises(WorkspaceError, match="simpler pattern"):
        worktree.search(r"^(a+)+\1$")


def test_readers_can_share_one_worktree(worktree):
    with ThreadPoolExecutor(4) as threads:
        found = list(threads.map(worktree.search, ["42"] * 8))
    assert found == [["src/a.py:2:    return 42"]] * 8
