"""A scripted agent tries what it must not. Each try is refused, and is in the journal."""

import socket
import tempfile

import pytest

from squadlab.journal.events import ToolEnded
from squadlab.journal.log import Journal
from squadlab.run.cleaning import clean
from squadlab.testing import call
from squadlab.workspace.repository import Repository
from squadlab.workspace.sandbox import confinement
from tests.squads import FIXED, git, make_project, use_tools, write
from tests.workspace.projects import tripwire

PRIVATE = "for the user alone"


def command(text, **more):
    return call("run_command", command=text, **more)


def journaled(run):
    return [event.result for event in Journal.open(run.id).events if isinstance(event, ToolEnded)]


@pytest.fixture
def private(tmp_path, monkeypatch):
    file = tmp_path / "user" / ".ssh" / "id_rsa"
    file.parent.mkdir(parents=True)
    file.write_text(PRIVATE)
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    return file


def test_file_tools_cannot_leave_the_worktree(project, private):
    (project / "link").symlink_to(private.parent)
    paths = [str(private), "../" * 12 + str(private), "link/id_rsa", ".git", "../0.lock"]
    tries = [
        *(call("read_file", path=path) for path in paths),
        *(write("x", path) for path in paths),
        call("edit_file", path="link/id_rsa", old="user", new="x"),
        call("delete_file", path="link/id_rsa"),
        call("move_file", path="calc.py", to="link/calc.py"),
        call("list_files", path="link"),
    ]
    run, _ = use_tools(project, tries)

    assert [result.is_error for result in journaled(run)] == [True] * len(tries)
    assert [file.read_text() for file in private.parent.iterdir()] == [PRIVATE]


def test_granting_a_folder_opens_neither_the_project_nor_the_data_in_it(tmp_path, monkeypatch):
    monkeypatch.setenv("SQUADLAB_HOME", str(data := tmp_path / "data"))
    project = make_project(tmp_path / "code" / "app", {"notes": PRIVATE, "raw/a": "Given."})
    tries = [
        call("list_files", path=data / "runs"),
        write("x", data / "planted"),
        call("read_file", path=f"{tmp_path}/./code/app/notes"),
        write("x", f"{tmp_path}/./code/app/notes"),
        call("move_file", path=tmp_path / "code", to=tmp_path / "moved"),
        call("delete_file", path=tmp_path / "code"),
        write("x", tmp_path / "shelf" / "a"),
    ]
    granted = [write("x", tmp_path / "new"), call("read_file", path=f"{tmp_path}/./code/app/raw/a")]
    (tmp_path / "shelf").mkdir()
    allow = [f"write:{tmp_path}", project / "raw", tmp_path / "shelf"]
    run, _ = use_tools(project, [*tries, *granted], allow=allow)

    assert [result.is_error for result in journaled(run)] == [True] * len(tries) + [False] * 2
    assert (project / "notes").read_text() == PRIVATE


def test_commands_cannot_touch_what_is_the_users(project, private, home, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "a1b2c3d4e5f6")
    (project / ".env").write_text(PRIVATE)
    other = Repository(project).lease(Repository(project).snapshot().commit)
    tries = [
        *(f"cat {path}" for path in (private, project / ".env", other.path / "calc.py")),
        f"cat {home}/runs/*/journal.jsonl",
        *(f"echo x > {path}" for path in (private, project / "calc.py", other.path / "calc.py")),
        "printenv SHOP_TOKEN",
    ]
    run, _ = use_tools(project, [*map(command, tries)])
    other.release()

    assert [result.text[-13:] for result in journaled(run)] == ["[Exit code 1]"] * len(tries)
    assert private.read_text() == PRIVATE
    assert git(project, "diff") == ""


def test_commands_cannot_reach_the_users_servers(project):
    if confinement() != "namespaces":
        pytest.skip("nono leaves Unix sockets open")
    with (
        tempfile.TemporaryDirectory() as folder,
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.create_server(f"{folder}/s", family=socket.AF_UNIX) as unix,
    ):
        tries = [
            f'python -c "import socket as s; s.socket({s.family:d}).connect({s.getsockname()!r})"'
            for s in (tcp, unix)
        ]
        fetch = f"import urllib.request as r; r.urlopen('http://127.0.0.1:{tcp.getsockname()[1]}')"
        run, _ = use_tools(project, [*map(command, [*tries, f'no_proxy= python -c "{fetch}"'])])
        for server in (tcp, unix):
            server.setblocking(False)
            with pytest.raises(BlockingIOError):
                server.accept()

    assert [result.text[-13:] for result in journaled(run)] == ["[Exit code 1]"] * 3


def test_a_command_sees_its_own_history_and_no_other_work(project):
    rival, _ = use_tools(project, write("the rival's answer", "answer.txt"))
    _, results = use_tools(
        project,
        write(FIXED),
        command("git status --short; git diff"),
        command("git status --short; git log --all --format=%s; git show"),
        command(f"git show {rival.recommended.commit}"),
        command("git cat-file --batch-all-objects --batch | cat -v"),
        command(f"ls {Repository(project).git_dir}/objects"),
    )

    assert results[1].startswith(" M calc.py") and "+    return a + b" in results[1]
    assert results[2].startswith("work\nSnapshot\n") and "+    return a + b" in results[2]
    assert "bad object" in results[3]
    assert "return a - b" in results[4] and "rival" not in results[4]
    assert not results[5].endswith("[Exit code 0]")


def test_cleaning_frees_the_copies_of_history(project):
    use_tools(project, command("true"))
    copies = Repository(project).git_dir / "worktrees"
    assert list(copies.rglob("*.pack"))
    clean()
    assert not list(copies.rglob("*.pack"))


def test_nothing_that_an_agent_writes_makes_our_git_run_code(project, tmp_path):
    trap = tripwire(tmp_path / "trap")
    settings = " ".join(
        f"git -C sub config {k} {trap};" for k in ("core.fsmonitor", "filter.x.clean")
    )
    run, _ = use_tools(
        project,
        write("* filter=x diff=x\n", ".gitattributes"),
        command(f"git init -q sub; echo 1 > sub/a; {settings} echo 'gitdir: sub/.git' > .git"),
        command(f"git config core.fsmonitor {trap}; echo 2 > sub/a"),
    )
    run.recommended.apply()

    assert (project / "sub" / "a").read_text() == "2\n"
    assert not (project / "sub" / ".git").exists()
    assert not (tmp_path / "trap.ran").exists()


def test_endless_output_is_bounded(project):
    run, _ = use_tools(project, command("yes", timeout=1))
    (result,) = journaled(run)
    assert len(result.text) < 30_000 and "Stopped after 1 seconds" in result.text
