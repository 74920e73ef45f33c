"""No test here reaches the machine's own systemd or cron: PATH holds only stand-ins."""

import shutil
import subprocess

import pytest

import squadlab as sl
from squadlab.scheduling import install, restrictions, ticker
from tests.scheduling.kit import squadlab
from tests.squads import squad

ANALYZE = shutil.which("systemd-analyze")
CAT, GIT = shutil.which("cat"), shutil.which("git")
ODD = 'it\'s 100% "odd" $HOME; `touch made` #'
CRONTAB = f"""
if [ "$1" = - ]; then {CAT} > "$HOME/crontab"
elif [ -e "$HOME/crontab" ]; then {CAT} "$HOME/crontab"
else echo "no crontab for you" >&2; exit 1; fi
"""


@pytest.fixture
def program(tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("SQUADLAB_HOME", str(tmp_path / ODD))

    def add(name, script):
        (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "bin" / name).chmod(0o755)

    return add


def test_a_timer_is_installed_without_keys_and_removed_again(program, tmp_path, monkeypatch):
    program("systemctl", 'echo "$@" >> "$HOME/calls"')
    monkeypatch.setenv("OPENAI_API_KEY", "a-key-of-the-user")
    sl.schedule("run-squad.ipynb", "daily")
    done = squadlab("schedule", "install")

    assert "Saved OPENAI_API_KEY" in done.stdout, done.stderr
    assert f"--user enable --now {install.name()}.timer" in (tmp_path / "calls").read_text()
    units = list((tmp_path / "config/systemd/user").iterdir())
    assert ["a-key" in unit.read_text() for unit in units] == [False, False]
    install.uninstall()
    assert not any(unit.exists() for unit in units)
    assert not ticker.is_ticking()


@pytest.mark.skipif(not ANALYZE, reason="needs systemd-analyze")
def test_systemd_accepts_the_units_and_reads_an_odd_path_whole(program, tmp_path):
    program("systemctl", "")
    install.install()
    units = sorted((tmp_path / "config/systemd/user").iterdir())
    environment = {"HOME": str(tmp_path), "XDG_RUNTIME_DIR": str(tmp_path)}

    def verify(**more):
        command = [ANALYZE, "--user", "verify", *units]
        return subprocess.run(command, env=environment | more, capture_output=True, text=True)

    done = verify()
    assert (done.returncode, install.name() in done.stderr) == (0, False), done.stderr
    assert f"SQUADLAB_HOME={tmp_path / ODD}\n" in verify(SYSTEMD_LOG_LEVEL="debug").stdout


def test_without_a_user_session_one_crontab_line_joins_the_others(program, tmp_path):
    program("systemctl", "exit 1")
    program("crontab", CRONTAB)
    theirs = b"# caf\xe9\n0 0 * * * backup\n"
    (tmp_path / "crontab").write_bytes(theirs)
    for _ in range(2):
        install.install()
    assert (tmp_path / "crontab").read_bytes() == theirs + f"{install.crontab_line()}\n".encode()
    install.uninstall()
    assert (tmp_path / "crontab").read_bytes() == theirs


def test_the_crontab_line_ticks_in_an_empty_environment_and_an_odd_path_stays_text(
    program, tmp_path
):
    program("crontab", CRONTAB)
    install.install()
    ticker.mark_stopped()
    command = (tmp_path / "crontab").read_text().removeprefix("* * * * * ")
    assert "%" not in command.replace(r"\%", "")

    subprocess.run(["/bin/sh", "-c", command.replace(r"\%", "%")], env={}, check=True)
    assert ticker.is_ticking()
    assert not (tmp_path / "made").exists()


def test_a_line_break_never_reaches_the_crontab(program, tmp_path, monkeypatch):
    program("crontab", CRONTAB)
    monkeypatch.setenv("SQUADLAB_HOME", str(tmp_path / "a\n* * * * * b"))
    with pytest.raises(sl.SquadlabError, match="control character"):
        install.install()
    assert not (tmp_path / "crontab").exists()


def test_a_crontab_that_cannot_be_read_is_not_overwritten(program, tmp_path):
    program("crontab", 'echo "$1" >> "$HOME/calls"; echo "You are not allowed" >&2; exit 1')
    with pytest.raises(sl.SquadlabError, match="You are not allowed"):
        install.install()
    assert (tmp_path / "calls").read_text() == "-l\n"


def test_with_neither_it_gives_the_command_for_an_outside_scheduler(program):
    with pytest.raises(sl.SquadlabError, match=r"neither(.|\n)*SQUADLAB_HOME=.* schedule tick"):
        install.install()
    assert not ticker.is_ticking()


def test_an_unwritable_workspace_names_the_units_setting(program, scripted, tmp_path, monkeypatch):
    program("systemctl", "printf 'ProtectHome=tmpfs\\nProtectSystem=no\\nReadOnlyPaths=\\n'")
    (tmp_path / "bin/git").symlink_to(GIT)
    monkeypatch.setenv(restrictions.UNIT_VARIABLE, "ticks.service")
    team = squad().with_models(scripted.model).save(workspace=tmp_path / "workspace")
    job = sl.schedule(team, "daily", objective="Fix.")
    shutil.rmtree(tmp_path / "workspace")  # What a process sees under ProtectHome=tmpfs.

    error = job.run_now().error
    assert f"Cannot write in {tmp_path / 'workspace'}" in error
    assert "ticks.service, which sets ProtectHome=tmpfs. Lift that" in error
