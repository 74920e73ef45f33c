from squadlab.report.diffs import file_diffs
from squadlab.values.change import Change, FileChange
from tests.frames.journals import change


def test_lines_are_numbered_on_both_sides():
    (diff,) = file_diffs(change("c", {"a.sql": ("one\n-- two\nend\n", "one\n++ 2\nend\n")}), 100)
    assert [(line.kind, line.numbers.split(), line.text) for line in diff.lines[1:]] == [
        ("same", ["1", "1"], " one"),
        ("del", ["2"], "--- two"),
        ("add", ["2"], "+++ 2"),
        ("same", ["3", "3"], " end"),
    ]


def test_a_file_that_holds_a_diff_does_not_shift_the_others():
    files = {"a.patch": ("", "diff --git a/x b/x\n@@ -1 +1 @@\n"), "b.py": ("", "b\n")}
    patch, code = file_diffs(change("c", files), 100)
    assert len(patch.lines) == 3
    assert code.lines[-1].text == "+b"


def test_a_file_that_becomes_a_link_stays_one_file():
    diff = (
        "diff --git a/a b/a\n--- a/a\n+++ /dev/null\n@@ -1 +0,0 @@\n-text\n"
        "diff --git a/a b/a\n--- /dev/null\n+++ b/a\n@@ -0,0 +1 @@\n+target\n"
    )
    file = FileChange(path="a", status="changed", added=1, removed=1)
    (shown,) = file_diffs(Change(commit="c", files=[file], diff=diff), 100)
    assert [line.text for line in shown.lines if line.kind != "hunk"] == ["-text", "+target"]


def test_one_long_file_leaves_room_for_the_next():
    long, short = file_diffs(change("c", {"a": ("", "a\n" * 500), "b": ("", "b\n")}), 100)
    assert (long.cut, short.cut, len(short.lines)) == (True, False, 2)


def test_files_past_the_cut_of_a_diff_are_marked():
    whole = change("c", {"a": ("", "a\n"), "b": ("", "b\n")})
    cut = whole.model_copy(update={"diff": whole.diff.partition("diff --git a/b")[0], "cut": True})
    assert file_diffs(cut, 100)[1].cut
