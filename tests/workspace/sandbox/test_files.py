import os

import pytest

from squadlab.background import block_on
from squadlab.errors import SandboxError
from tests.workspace.sandbox.kit import (
    can_read,
    confined,
    every_kind,
    printed,
    program,
    python,
    quoted,
    run,
    write,
)


@confined
def test_a_command_writes_its_worktree_and_scratch_and_nothing_else(make, worktree, tmp_path):
    shown, granted = write(tmp_path / "shown" / "a"), write(tmp_path / "granted" / "a")
    sandbox = make(readable=[shown.parent], writable=[granted.parent])
    printed(sandbox, f"echo new | tee made $HOME/a $TMPDIR/b {granted} > /dev/null")
    for outside in (shown, tmp_path / "new", worktree.parent / "new"):
        assert run(sandbox, f"echo new > {quoted(outside)}").exit_code == 1
    assert printed(sandbox, "cat made $HOME/a $TMPDIR/b").split() == ["new"] * 3
    assert (shown.read_text(), granted.read_text()) == ("secret", "new\n")


@confined
def test_private_folders_cannot_be_read(make, user_home, project, home, tmp_path):
    private = [user_home / ".ssh/id", project / "a.py", home / "runs/1", home / "worktrees/2/a"]
    sandbox = make(readable=[write(tmp_path / "input.csv")])
    assert [path for path in private if can_read(sandbox, write(path))] == []
    assert can_read(sandbox, tmp_path / "input.csv")


@confined
def test_a_wide_grant_leaves_private_folders_inside_it_closed(make, project, home, tmp_path):
    check = write(tmp_path / "data" / "checks" / "test_hidden.py")
    sandbox = make(readable=[tmp_path.parent], hidden=[check.parent, write(tmp_path / "key")])
    closed = [check, tmp_path / "key", write(project / "a.py"), write(home / "runs" / "1")]
    assert can_read(sandbox, write(tmp_path / "data" / "open.csv"))
    assert [path for path in closed if can_read(sandbox, path)] == []


@confined
def test_the_user_can_grant_the_project_itself(make, project):
    assert can_read(make(readable=[project]), write(project / "data.csv"))


@confined
def test_a_link_in_the_worktree_opens_nothing(make, user_home):
    sandbox = make()
    printed(sandbox, f"ln -s {write(user_home / 'key')} link")
    assert run(sandbox, "cat link").exit_code == 1


@confined
def test_a_granted_path_that_becomes_a_link_is_refused(make, worktree, user_home):
    sandbox = make(readable=[worktree / "later"])
    printed(sandbox, f"ln -s {user_home} later")
    with pytest.raises(SandboxError, match="symbolic link"):
        run(sandbox, "ls later/")


@confined
def test_a_grant_works_through_the_links_that_lead_to_it(make, tmp_path):
    write(tmp_path / "disk" / "data.csv")
    (tmp_path / "second").symlink_to("disk")
    (tmp_path / "first").symlink_to(tmp_path / "second")
    assert can_read(make(readable=[tmp_path / "first"]), tmp_path / "first" / "data.csv")


def test_a_hidden_file_in_the_worktree_cannot_be_moved_into_view(make, worktree):
    sandbox = make(hidden=[write(worktree / "tests" / "test_hidden.py")])
    run(sandbox, "mv tests moved; mv tests/test_hidden.py .")
    assert "secret" not in run(sandbox, "grep -r secret .").output
    assert printed(sandbox, "echo new > tests/test_new.py; cat tests/test_new.py") == "new"


@pytest.mark.parametrize("kind", ["nono"], indirect=True)
def test_the_fallback_refuses_what_it_cannot_hide(make, worktree):
    with pytest.raises(SandboxError, match="cannot be hidden"):
        run(make(hidden=[write(worktree / "hidden.py")]), "true")


def test_the_git_file_and_the_modes_of_readable_files_stay_as_they_are(make, worktree, tmp_path):
    git, shown = write(worktree / ".git", "gitdir: somewhere"), write(tmp_path / "shown")
    mode = shown.stat().st_mode
    run(make(readable=[shown]), f"echo other > .git; rm .git; mv .git moved; chmod 0 {shown}")
    assert (git.read_text(), shown.stat().st_mode) == ("gitdir: somewhere", mode)


def test_a_command_has_no_privileges_and_sees_only_its_own_processes(make):
    sandbox = make()
    status = printed(sandbox, "grep -E 'CapEff|CapBnd|NoNewPrivs' /proc/self/status")
    assert [int(value, 16) for value in status.split()[1::2]] == [0, 0, 1]
    assert printed(sandbox, "echo /proc/[0-9]*") == "/proc/1 /proc/2"


def test_tmp_is_private_and_lasts_between_commands(make, tmp_path):
    sandbox, name = make(), f"/tmp/{tmp_path.name}-{os.getpid()}"
    printed(sandbox, f"echo kept > {name}")
    assert printed(sandbox, f"cat {name}") == "kept"
    assert not os.access(name, os.F_OK)
    assert run(make(), f"cat {name}").exit_code == 1


@every_kind
def test_keys_stay_out_of_the_environment(make, monkeypatch):
    for name in ("OPENAI_API_KEY", "SSH_AUTH_SOCK", "ANYTHING", "PIP_INDEX_URL"):
        monkeypatch.setenv(name, "hunter2")
    monkeypatch.setenv("TZ", "Europe/Berlin")
    output = printed(make(), "env")
    assert "hunter2" not in output
    assert {"TZ=Europe/Berlin", "NO_COLOR=1", "PYTHONDONTWRITEBYTECODE=1"} <= {*output.split("\n")}


@confined
def test_programs_on_path_work_without_the_secrets_beside_them(make, user_home, monkeypatch):
    tool, local = user_home / ".tool", user_home / ".local"
    write(tool / "lib" / "data", "from lib")
    program(tool / "bin" / "tool", f"#!/bin/sh\ncat {tool}/lib/data")
    linked = program(local / "share/tools/linked/bin/linked", "#!/bin/sh\necho ' linked'")
    (local / "bin").mkdir()
    (local / "bin" / "linked").symlink_to(linked)
    secrets = [tool / "credentials", local / "share" / "keyring", user_home / "notes"]
    for secret in secrets:
        write(secret)
    monkeypatch.setenv("PATH", f"{tool}/bin:{local}/bin:{user_home}:/:.:{os.environ['PATH']}")
    sandbox = make()
    assert printed(sandbox, "tool; linked") == "from lib linked"
    assert [path for path in secrets if can_read(sandbox, path)] == []


@confined
def test_path_entries_in_or_above_the_project_do_not_open_it(make, project, worktree, monkeypatch):
    original = program(project / "bin" / "which-copy", "#!/bin/sh\necho original")
    program(worktree / "bin" / "which-copy", "#!/bin/sh\necho worktree")
    monkeypatch.setenv("PATH", f"{project}/bin:{project.parent}:{os.environ['PATH']}")
    sandbox = make()
    assert printed(sandbox, "which-copy") == "worktree"
    assert not can_read(sandbox, original)


@confined
def test_git_and_multiprocessing_work(make):
    sandbox = make()
    assert printed(sandbox, "git init -q && touch a && git add a && git status -s") == "A  a"
    pool = "import multiprocessing as m; print(m.get_context('fork').Pool(2).map(abs, [-1]))"
    assert printed(sandbox, python(pool)) == "[1]"


@every_kind
def test_closing_removes_the_scratch_folders(make):
    sandbox = make()
    scratch = printed(sandbox, "mkdir -p ~/locked/in && chmod 500 ~/locked && dirname $HOME")
    assert os.access(scratch, os.F_OK)
    block_on(sandbox.close())
    assert not os.access(scratch, os.F_OK)


def test_closing_removes_a_runaway_nest_of_temporary_folders(make):
    sandbox = make()
    nest = python("import os\nfor _ in range(1200): os.mkdir('deep'); os.chdir('deep')")
    scratch = printed(sandbox, f"cd $TMPDIR && {nest} && dirname $TMPDIR")
    block_on(sandbox.close())
    assert not os.access(scratch, os.F_OK)


@every_kind
def test_a_deleted_worktree_is_the_sandboxs_error_and_not_an_exit_code(make, worktree):
    used, unused = make(), make()
    printed(used, "true")
    worktree.rmdir()
    for sandbox in (used, unused):
        with pytest.raises(SandboxError, match="tâche"):
            run(sandbox, "true")
