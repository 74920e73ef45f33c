import pytest
from click.testing import CliRunner

import squadlab as sl
from squadlab.cli import main
from squadlab.errors import ConflictError, InvalidValueError, RunError, TrackerError, WorkspaceError
from squadlab.testing import ScriptedModel, call
from tests.squads import BROKEN, FIXED, HAND_OFF, git, squad, write

PRIVATE = "PLAN = 'buy the competitor'\n"
SHORT = "PIN = 4711\n"
PASSAGE = "".join(f"STEP_{number} = buy(competitor)\n" for number in range(5))
PROSE = "We will buy the competitor in May.\n"
ROW = "ada,1990-12-10,84000\n"
STEPS = PASSAGE.splitlines(keepends=True)
GAP = "\n# one\n# two\n# three\n\n"


@pytest.fixture
def work(project, origin):
    """Makes an accepted run of these tool calls, or a revision of an earlier one."""
    turns = {"Lead": [], "Dev": []}

    def work(*calls, revising=None, folder=project, report="Fixed.", **options):
        turns["Lead"] += [HAND_OFF, report]
        turns["Dev"] += [*(calls or [write(FIXED)]), "Done."]
        if revising:
            run = revising.revise("One more change").wait()
        else:
            run = squad().run("Fix add.", folder, model=scripted.model, **options)
        run.accept()
        return run

    with ScriptedModel(lambda turn: turns[turn.agent].pop(0)) as scripted:
        yield work


def commit(project, name, text, push=False):
    (project / name).write_text(text)
    git(project, "add", name)
    git(project, "commit", "-qm", f"Write {name}")
    if push:
        git(project, "push", "-q", "origin", "HEAD:main")


def everything_in(origin):
    return git(origin, "log", "--all", "--patch") + git(origin, "tag", "-n")


def branches(origin):
    return git(origin, "for-each-ref", "--format=%(refname:short)").split()


def test_it_pushes_one_commit_and_opens_a_draft_with_the_report(work, project, origin, github):
    result = work().recommended
    assert branches(origin) == ["main"]
    before = git(project, "for-each-ref", "refs/heads"), git(project, "status", "--short")
    assert result.open_pr() == result.open_pr() == f"{github.url}/acme/shop/pull/1"
    (pull,) = github.pulls
    assert (pull["head"], pull["base"], pull["draft"]) == (result.branch, "main", True)
    assert (pull["title"], "Fixed." in pull["body"]) == ("Fix add.", True)
    assert git(origin, "log", "--format=%s", f"main..{result.branch}") == "Fix add.\n"
    assert git(origin, "show", f"{result.branch}:calc.py") == FIXED
    assert (git(project, "for-each-ref", "refs/heads"), git(project, "status", "--short")) == before
    assert len(github.writes) == 1


def test_only_an_accepted_result_is_shipped(work, origin):
    run = work()
    run.discard()
    with pytest.raises(RunError, match=r"First: run.accept\('task'\)"):
        run.recommended.open_pr()
    assert branches(origin) == ["main"]


@pytest.mark.parametrize("committed", [False, True])
def test_private_work_stays_home_even_in_a_file_that_the_squad_changed(
    work, project, origin, committed
):
    (project / "notes.txt").write_text(PRIVATE)
    (project / "calc.py").write_text(PRIVATE + GAP + BROKEN)
    if committed:
        git(project, "add", "-A")
        git(project, "commit", "-qm", "About the competitor")
        git(project, "tag", "-a", "-m", "competitor", "v1")
        git(project, "config", "push.followTags", "true")
    result = work(write(PRIVATE + GAP + FIXED)).recommended
    result.open_pr()
    assert git(origin, "show", f"{result.branch}:calc.py") == FIXED
    assert "competitor" not in everything_in(origin)


def test_what_the_user_commits_to_the_accepted_branch_stays_home(work, project, origin):
    result = work().recommended
    git(project, "switch", "-q", result.branch)
    commit(project, "notes.txt", PRIVATE)
    result.open_pr()
    assert "competitor" not in everything_in(origin)


@pytest.mark.parametrize(
    ("private", "calls"),
    [
        ({"calc.py": BROKEN + PRIVATE}, [write(BROKEN + PRIVATE.replace("buy", "join"))]),
        ({"new.py": PRIVATE}, [write(PRIVATE + FIXED, "new.py")]),
        ({"new.py": PRIVATE}, [call("delete_file", path="new.py"), write(PRIVATE, "renamed.py")]),
        ({"calc.py": PRIVATE + BROKEN}, [write(BROKEN), write(PRIVATE, "moved.py")]),
        ({"new.py": SHORT}, [call("delete_file", path="new.py"), write(SHORT, "renamed.py")]),
        ({"calc.py": SHORT + BROKEN}, [write(BROKEN), write(SHORT.lower(), "moved.py")]),
        ({"calc.py": SHORT + BROKEN}, [write(BROKEN + SHORT)]),
        ({"new.py": PRIVATE}, [write(PRIVATE, "copy.py")]),
        ({"new.py": PASSAGE}, [write(FIXED + PASSAGE)]),
        ({"new.py": PASSAGE}, [write("".join(STEPS[:3])), write("".join(STEPS[3:]), "rest.py")]),
        ({"new.py": SHORT + PRIVATE}, [write(FIXED + PRIVATE)]),
        ({"notes.txt": SHORT + PROSE}, [write(FIXED + PROSE)]),
        ({"pay.csv": SHORT + ROW}, [write(FIXED + ROW)]),
    ],
    ids=[
        "changed",
        "untracked",
        "renamed",
        "moved",
        "short",
        "respelled",
        "shifted",
        "copy",
        "part",
        "spread",
        "string",
        "sentence",
        "figures",
    ],
)
def test_changes_to_private_work_are_refused_until_it_is_pushed(
    work, project, origin, github, private, calls
):
    commit(project, ".gitattributes", "* merge=union\n", push=True)
    ((name, text),) = private.items()
    (project / name).write_text(text)
    result = work(*calls).recommended
    with pytest.raises(ConflictError, match=r"Nothing was pushed.*\.py cannot be separated"):
        result.open_pr()
    assert (branches(origin), github.writes) == (["main"], [])
    commit(project, name, text, push=True)
    assert result.open_pr().endswith("/pull/1")


def test_lines_that_private_work_merely_shares_do_not_stop_it(work, project):
    imports = "import numpy as np\nimport pandas as pd\n"
    imports += 'import "@testing-library/jest-dom";\nif __name__ == "__main__":\n'
    commit(project, "header.txt", PASSAGE, push=True)
    (project / "scratch.py").write_text(PASSAGE + imports + PRIVATE)
    (project / "calc.py").write_text("pass\n" + GAP + BROKEN)
    calls = write("pass\n" + GAP + FIXED + "pass\n"), write(PASSAGE + imports, "new.py")
    assert work(*calls).recommended.open_pr().endswith("/pull/1")


def test_a_remote_that_pushes_to_another_repository_is_refused(work, project, origin, github):
    git(project, "config", "remote.origin.pushurl", f"{github.url}/me/public.git")
    with pytest.raises(InvalidValueError, match=r"acme/shop but pushes to .*/me/public"):
        work().recommended.open_pr()
    assert (branches(origin), github.writes) == (["main"], [])


def test_a_subfolder_with_windows_line_endings_ships_as_git_would_commit_it(work, project, origin):
    (project / "app").mkdir()
    commit(project, "app/calc.py", BROKEN, push=True)
    git(project, "config", "core.autocrlf", "true")
    (project / "app/calc.py").write_text(BROKEN, newline="\r\n")
    result = work(write(FIXED.replace("\n", "\r\n")), folder=project / "app").recommended
    result.open_pr()
    assert git(origin, "diff", "--numstat", "main", result.branch) == "1\t1\tapp/calc.py\n"


def test_a_base_that_has_moved_on_gets_the_version_that_was_checked(work, project, origin):
    result = work().recommended
    start = git(origin, "rev-parse", "main")
    commit(project, "calc.py", "def add(a, b):\n    return b + a\n", push=True)
    result.open_pr()
    assert git(origin, "rev-parse", f"{result.branch}^") == start


def test_a_revision_adds_to_the_same_pull_request_and_keeps_what_people_did(
    work, project, origin, github
):
    first = work(write(FIXED), write("x = 1\n", "extra.py"))
    url, branch = first.recommended.open_pr(), first.recommended.branch
    github.pulls[0]["body"] += "\n\nA person's note."
    git(project, "switch", "-qc", "theirs", f"origin/{branch}")
    commit(project, "theirs.txt", "A person's file.\n")
    git(project, "push", "-q", "origin", f"HEAD:{branch}")
    calls = call("delete_file", path="extra.py"), write("y = 2\n", "more.py")
    second = sl.load_run(work(*calls, revising=first, report="Revised.").id)
    assert second.recommended.open_pr() == url
    assert git(origin, "ls-tree", "--name-only", branch).split() == [
        *("calc.py", "more.py", "theirs.txt")
    ]
    assert git(origin, "rev-parse", f"{branch}^") == git(project, "rev-parse", "HEAD")
    (pull,) = github.pulls
    assert [pull["body"].count(text) for text in ("Fixed.", "Revised.", "person's note")] == [1] * 3


@pytest.mark.parametrize(("merged", "files"), [(True, "more.py"), (False, "calc.py more.py")])
def test_a_revision_of_a_closed_pull_request_opens_another(work, origin, github, merged, files):
    first = work()
    first.recommended.open_pr()
    github.pulls[0] |= {"state": "closed", "merged_at": "2026-01-01T00:00:00Z" if merged else None}
    if merged:
        git(origin, "branch", "-f", "main", first.recommended.branch)
    second = work(write("y = 2\n", "more.py"), revising=first).recommended
    assert second.open_pr().endswith("/pull/2")
    assert git(origin, "diff", "--name-only", f"main...{second.branch}").split() == files.split()


def test_a_refused_pull_request_can_be_tried_again_without_force(work, origin, github):
    result = work().recommended
    github.fail(403, {"message": "Resource not accessible"}, on="POST")
    with pytest.raises(TrackerError, match="GITHUB_TOKEN lacks the permission"):
        result.open_pr()
    pushed = git(origin, "rev-parse", result.branch)
    assert result.open_pr().endswith("/pull/1")
    assert git(origin, "rev-parse", result.branch) == pushed


def test_the_users_pre_push_hook_can_stop_it(work, project, github):
    hook = project / ".git/hooks/pre-push"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text("#!/bin/sh\necho Not today >&2\nexit 1\n")
    hook.chmod(0o755)
    with pytest.raises(WorkspaceError, match="Not today"):
        work().recommended.open_pr()
    assert not github.writes


def test_nothing_is_pushed_without_a_token_or_to_an_unknown_base(work, origin, monkeypatch):
    result = work().recommended
    with pytest.raises(InvalidValueError, match="origin has no branch 'nope'"):
        result.open_pr("nope")
    monkeypatch.delenv("GITHUB_TOKEN")
    with pytest.raises(InvalidValueError, match="set GITHUB_TOKEN"):
        result.open_pr()
    assert branches(origin) == ["main"]


def test_a_report_cannot_act_under_the_users_name(work, project, github):
    triggers = ["@everyone", "Closes #99", "fixed a/b#9", "\n/merge", "![](", "<img"]
    work(report=f"In {project}/calc.py: {' '.join(triggers)}").recommended.open_pr()
    body = github.pulls[0]["body"]
    assert [text for text in [*triggers, str(project)] if text in body] == []
    assert " ".join(triggers) in body.replace("\u200b", "")


def test_the_pull_request_of_a_ticket_has_its_title_and_closes_it(work, github):
    github.add(12, title="Addition subtracts")
    run = work(link=12)
    done = CliRunner().invoke(main, ["open-pr", run.id, "--ready"])
    (pull,) = github.pulls
    assert (done.output.strip(), pull["draft"]) == (pull["html_url"], False)
    assert pull["title"] == "Addition subtracts"
    assert f"Closes {github.link(12)}" in pull["body"]


def test_gitlab_gets_a_draft_merge_request_that_a_revision_updates(work, project, origin, trackers):
    gitlab = trackers["GitLab"]
    address = f"{gitlab.url}/acme/web/shop.git"
    git(project, "remote", "set-url", "origin", address)
    git(project, "config", f"url.{origin}.insteadOf", address)
    first = work()
    url = first.recommended.open_pr()
    second = work(write("y = 2\n", "more.py"), revising=first, report="Revised.")
    assert second.recommended.open_pr() == url
    (pull,) = gitlab.pulls
    assert (pull["title"], "Revised." in pull["description"]) == ("Draft: Fix add.", True)
