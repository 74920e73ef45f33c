"""Work that must not grow with the input, and imports that a step must not wait for."""

import subprocess
import sys
from unittest.mock import patch

import pytest

import squadlab as sl
from squadlab.report import masking
from squadlab.scheduling import store
from squadlab.teams import memory
from tests.squads import make_project, play, squad, task, write

HEAVY = {"squadlab.engine", "pandas", "jinja2", "httpx"}


def calls_of(module, name, step):
    with patch.object(module, name, wraps=getattr(module, name)) as counted:
        step()
    return counted.call_count


def run_that_wrote(count, project):
    files = [write(f"x = {number}\n", f"new{number}.py") for number in range(count)]
    script = {"Dev": [files, "Done."], "Lead": ["Reported."]}
    return play(script, project=make_project(project), plan=[task("work")])[0]


def loaded_by(code):
    program = "import atexit, sys, squadlab as sl; atexit.register(lambda: print(*sys.modules))"
    printed = subprocess.check_output([sys.executable, "-c", f"{program}; {code}"], text=True)
    return set(printed.splitlines()[-1].split())


def test_accepting_and_exporting_repeat_no_set_up_for_each_file(tmp_path):
    def costs(run):
        processes = calls_of(subprocess, "Popen", run.accept)
        return processes, calls_of(masking, "secret_values", lambda: run.export(tmp_path / "run"))

    few, many = run_that_wrote(1, tmp_path / "few"), run_that_wrote(8, tmp_path / "many")
    assert costs(few) == costs(many)


def test_writing_a_folder_does_not_read_the_roster_for_each_agent(tmp_path):
    def readings(count):
        team = squad(*(sl.Agent(name=f"Q{n}", role="qa", job="tests") for n in range(count)))
        (project := tmp_path / str(count)).mkdir()
        return calls_of(memory, "read_roster", lambda: team.to_folder(project))

    assert readings(1) == readings(8)


def test_the_schedules_tab_reads_each_schedule_once():
    team = squad().with_models(sl.Model("compatible/unused", base_url="http://127.0.0.1:9/v1"))
    for name in "abc":
        sl.schedule(team, "daily", name=name, objective="Fix.")
    assert calls_of(store, "load", lambda: sl.workbench().act("tab", "schedules")) == 3


@pytest.mark.parametrize(
    ("command", "needed"),
    [
        ("squads show Squad", set()),
        ("schedule list", set()),
        ("schedule tick", set()),
        ("diff {run}", set()),
        ("runs", {"pandas"}),
    ],
)
def test_a_command_loads_only_what_it_needs(tmp_path, command, needed):
    squad().save()
    words = command.format(run=run_that_wrote(1, tmp_path / "project").id).split()
    code = f"from squadlab.cli import main; main({words})"
    assert loaded_by(code) & HEAVY == needed


def test_the_workbench_opens_without_pandas():
    assert "pandas" not in loaded_by("sl.workbench()")


def test_squad_loads_the_engine_so_that_start_need_not():
    assert loaded_by("sl.Squad") >= {"squadlab.engine.driver", "squadlab.engine.preflight"}
