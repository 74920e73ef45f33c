"""Has the system tick every minute: by a systemd user timer, or else by a crontab line."""

import getpass
import hashlib
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from squadlab import files
from squadlab.errors import ScheduleError
from squadlab.files import reporting
from squadlab.home import home
from squadlab.scheduling import ticker
from squadlab.scheduling.restrictions import UNIT_VARIABLE

_SERVICE = """\
[Unit]
Description=Start the squadlab schedules that are due

[Service]
Type=oneshot
Environment={variables}
ExecStart=/usr/bin/env {command}
# A tick ends at once. The firings that it starts must outlive it.
KillMode=process
"""
_TIMER = """\
[Unit]
Description=Look for due squadlab schedules every minute

[Timer]
OnCalendar=minutely
AccuracySec=1s

[Install]
WantedBy=timers.target
"""


def name() -> str:
    """Each data folder has its own timer."""
    return f"squadlab-{hashlib.sha256(os.fsencode(home())).hexdigest()[:8]}"


def shell_command() -> str:
    """One tick, for a scheduler that has none of this process's environment."""
    return f"SQUADLAB_HOME={shlex.quote(str(home()))} {shlex.join(_tick())}"


def units() -> dict[str, str]:
    variables = (f"SQUADLAB_HOME={home()}", f"{UNIT_VARIABLE}={name()}.service")
    command = (word.replace("$", "$$") for word in (*_tick(), "--detach"))
    service = _SERVICE.format(
        variables=" ".join(map(_for_systemd, variables)),
        command=" ".join(map(_for_systemd, command)),
    )
    return {f"{name()}.service": service, f"{name()}.timer": _TIMER}


def crontab_line() -> str:
    command = shell_command()
    if "\\" in command or not command.isprintable():
        raise ScheduleError(
            f"cron cannot be trusted with a backslash or a control character in {command!r}. "
            "Move that folder, or use: squadlab schedule serve"
        )
    escaped = command.replace("%", r"\%")
    return f"* * * * * {escaped} --detach >/dev/null # {name()}"


def install() -> str:
    """Returns what was done. Doing it again changes nothing."""
    if _has_systemd():
        done = _install_timer()
    elif shutil.which("crontab"):
        _write_crontab([*_other_lines(_crontab()), crontab_line()])
        done = f"Added to your crontab:\n{crontab_line()}"
    else:
        raise ScheduleError(
            "This machine has neither a systemd user session nor crontab, so nothing was "
            f"installed. Have an outside scheduler run this every minute:\n  {shell_command()}\n"
            "Or keep this running: squadlab schedule serve"
        )
    ticker.mark_alive()
    return done


def uninstall() -> str:
    removed = []
    if found := [path for unit in units() if (path := _unit_folder() / unit).exists()]:
        _run("systemctl", "--user", "disable", "--now", f"{name()}.timer")
        for file in found:
            file.unlink()
        _run("systemctl", "--user", "daemon-reload")
        removed.append("the timer")
    if shutil.which("crontab") and (lines := _crontab()) != _other_lines(lines):
        _write_crontab(_other_lines(lines))
        removed.append("the crontab line")
    if not removed:
        return "Nothing was installed."
    ticker.mark_stopped()
    return f"Removed {' and '.join(removed)}. The schedules are kept."


def _tick() -> list[str]:
    script = Path(sys.executable).with_name("squadlab")
    by_import = [sys.executable, "-Pc", "from squadlab.cli import main; main()"]
    return [*([str(script)] if script.is_file() else by_import), "schedule", "tick"]


def _for_systemd(word: str) -> str:
    plain = (c if c >= " " and c not in "\\\"'\x7f" else f"\\x{ord(c):02x}" for c in word)
    return '"' + "".join(plain).replace("%", "%%") + '"'


def _has_systemd() -> bool:
    return (
        bool(shutil.which("systemctl"))
        and not _call("systemctl", "--user", "show-environment").returncode
    )


def _unit_folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "systemd" / "user"


def _install_timer() -> str:
    with reporting(f"make {_unit_folder()}"):
        _unit_folder().mkdir(parents=True, exist_ok=True)
    for unit, text in units().items():
        files.write_text(_unit_folder() / unit, text).chmod(0o644)
    _run("systemctl", "--user", "daemon-reload")
    _run("systemctl", "--user", "enable", "--now", f"{name()}.timer")
    done = f"Installed and started {_unit_folder() / name()}.timer"
    if Path("/var/lib/systemd/linger", getpass.getuser()).exists():
        return done
    return f"{done}\nIt stops when you log out, unless you run: loginctl enable-linger"


def _crontab() -> list[str]:
    """A crontab that cannot be read is never taken for an empty one, and overwritten."""
    listed = _call("crontab", "-l")
    if listed.returncode and not any(
        why in listed.stderr for why in ("no crontab", "No such file")
    ):
        raise ScheduleError(
            f"crontab -l failed: {listed.stderr.strip()}\n"
            f"Have an outside scheduler run this every minute:\n  {shell_command()}"
        )
    return listed.stdout.removesuffix("\n").split("\n") if listed.stdout else []


def _other_lines(lines: list[str]) -> list[str]:
    return [line for line in lines if not line.endswith(f" # {name()}")]


def _write_crontab(lines: list[str]) -> None:
    _run("crontab", "-", given="".join(f"{line}\n" for line in lines))


def _run(*command: str, given: str = "") -> None:
    if (done := _call(*command, given=given)).returncode:
        raise ScheduleError(f"{shlex.join(command)} failed: {done.stderr.strip()}")


def _call(*command: str, given: str = "") -> subprocess.CompletedProcess[str]:
    with reporting(f"run {command[0]}"):
        return subprocess.run(
            command,
            input=given,
            capture_output=True,
            errors="surrogateescape",
            env=os.environ | {"LC_ALL": "C"},
            check=False,
        )
