import base64
import json
import os
import re

import pytest

from squadlab.testing import call
from tests.squads import make_project, play, squad, task, use_tools, write

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNgYGD4DwABBAEAwS2OUAAAAABJRU5ErkJggg=="
)


def edit(old, new, **more):
    return call("edit_file", path="a.txt", old=old, new=new, **more)


@pytest.mark.parametrize(
    ("before", "change", "after"),
    [
        (
            b"\xef\xbb\xbfa\r\nb\r\nc\r\n",
            edit("a\nb", "x\ny\nz"),
            b"\xef\xbb\xbfx\r\ny\r\nz\r\nc\r\n",
        ),
        (b"a\nb\r\nc\n", edit("b", "x\ny"), b"a\nx\r\ny\r\nc\n"),
        (b"a\r\nb\r\n", edit("\nb", "\nc"), b"a\r\nc\r\n"),
        (b"caf\xe9 = 1\n", edit("1", r"\2"), b"caf\xe9 = \\2\n"),
        (b"a a", edit("a", "b", every=True), b"b b"),
        (b"\xef\xbb\xbfa\r\n", write("x\ny\n", "a.txt"), b"\xef\xbb\xbfx\r\ny\r\n"),
    ],
)
def test_a_change_keeps_line_endings_the_bom_and_other_bytes(tmp_path, before, change, after):
    run, _ = use_tools(make_project(tmp_path, {"a.txt": before}), change)

    assert run.files["a.txt"].read_bytes() == after


def test_an_edit_that_is_ambiguous_or_matches_nothing_is_refused(tmp_path):
    project = make_project(tmp_path, {"a.txt": "aaa\n"})
    run, results = use_tools(project, edit("aa", "b"), edit("z", "b"), edit("", "b"))

    assert "occurs 2 times" in results[0]
    assert "does not occur" in results[1]
    assert run.results == []


def test_every_match_in_one_huge_line_is_replaced(tmp_path):
    project = make_project(tmp_path, {"a.txt": b"[\r\n" + b"{}," * 300_000})
    run, _ = use_tools(project, edit(",", ",\n", every=True))

    assert run.files["a.txt"].read_bytes() == b"[\r\n" + b"{},\r\n" * 300_000


def test_an_image_is_known_by_its_content_and_not_its_name(tmp_path):
    project = make_project(tmp_path, {"a.jpg": PNG, "b.png": "A placeholder.\n"})
    calls = [call("read_file", path=name) for name in ("a.jpg", "b.png")]
    script = {"Dev": [calls, "Done."], "Lead": ["Done."]}
    _, requests = play(script, squad(), project, plan=[task("a")])

    sent = json.dumps(requests[1].body)
    assert re.findall(r"data:image/\w+", sent) == ["data:image/png"]
    assert "A placeholder." in sent


def test_a_long_listing_of_a_granted_folder_says_how_much_is_left_out(project, tmp_path):
    (folder := tmp_path / "scans").mkdir()
    for number in range(1003):
        (folder / f"{number}.txt").touch()
    _, [listing] = use_tools(project, call("list_files", path=str(folder)), inputs={"s": folder})

    assert listing.endswith("\n[and 3 more]")


def test_files_are_read_by_range_and_a_long_one_says_how_to_read_on(tmp_path):
    lines = [f"line {number}\n" for number in range(1, 50_001)]
    project = make_project(tmp_path, {"a.txt": "".join(lines), "b.bin": b"\0\1", "c.png": PNG})
    calls = [{"start": 3, "end": 4}, {}, {"start": 60_000}, {"path": "b.bin"}, {"path": "c.png"}]
    _, results = use_tools(project, *(call("read_file", **{"path": "a.txt"} | c) for c in calls))

    assert results[0] == "line 3\nline 4\n"
    shown = results[1].count("\n")
    assert (
        results[1] == "".join(lines[:shown]) + f"[There is more. Read on with start={shown + 1}.]"
    )
    assert "the file has 50000" in results[2]
    assert "binary" in results[3]
    assert "image" in results[4]


def test_files_are_listed_searched_moved_and_deleted(project):
    run, results = use_tools(
        project,
        call("create_folder", path="pkg/deep"),
        call("move_file", path="calc.py", to="pkg/deep/calc.py"),
        write("x", "tmp/x.txt"),
        call("delete_file", path="tmp"),
        call("list_files"),
        call("search", pattern=r"a \- \w"),
    )

    assert results[-2:] == ["pkg/deep/calc.py", "pkg/deep/calc.py:2:    return a - b"]
    assert sorted(run.recommended.changed) == ["calc.py", "pkg/deep/calc.py"]


def test_no_file_tool_leaves_the_worktree(project, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "private.txt").write_text("hush")
    (project / "link").symlink_to(outside)
    paths = [f"{outside}/private.txt", "link/private.txt", "../" * 30 + f"{outside}/private.txt"]
    paths += [".git", "sub/.GIT/config", "a\0b"]
    tools = [
        ("read_file", {}),
        ("write_file", {"content": "x"}),
        ("edit_file", {"old": "hush", "new": "x"}),
        ("delete_file", {}),
        ("create_folder", {}),
        ("list_files", {}),
        ("search", {"pattern": "hush"}),
        ("move_file", {"to": "mine.txt"}),
    ]
    calls = [call(name, path=path, **more) for name, more in tools for path in paths]
    calls += [call("move_file", path="calc.py", to=path) for path in paths]
    run, results = use_tools(project, calls)

    assert len(results) == len(calls)
    assert [
        r for r in results if not any(w in r for w in ("outside what", "git's own", "NUL"))
    ] == []
    assert [path.read_text() for path in outside.iterdir()] == ["hush"]
    assert run.results == []


def test_a_pipe_is_refused_rather_than_waited_for(project):
    calls = [call("run_command", command="mkfifo pipe"), call("read_file", path="pipe")]
    _, results = use_tools(project, *calls, write("x", "pipe"))

    assert "not a regular file" in results[1]
    assert "failed" in results[2]


def test_a_file_that_was_left_out_names_inputs(project):
    (project / ".env").write_text("TOKEN=hush")
    run, results = use_tools(project, call("read_file", path=".env"), write("x", ".env"))

    assert "inputs=" in results[0]
    assert "left out" in results[1]
    assert ".env" in run.left_out


def test_the_projects_own_absolute_paths_mean_the_worktree(project):
    run, _ = use_tools(project, write("new", os.path.realpath(project / "calc.py")))

    assert run.files["calc.py"].read_text() == "new"
    assert (project / "calc.py").read_text() != "new"


def test_bad_arguments_go_back_to_the_model(project):
    calls = [call("read_file"), call("read_file", path="calc.py", start="x"), write("\ud800")]
    _, results = use_tools(project, *calls)

    assert "path: Field required" in results[0]
    assert "start: Input should be a valid integer" in results[1]
