"""Whatever an agent's command starts is bounded, and ends with its run or with the kernel."""

import os
import subprocess
import sys

import psutil
import pytest

import squadlab as sl
from squadlab.journal.log import run_ids
from squadlab.testing import ScriptedModel, call
from squadlab.workspace.sandbox import confinement, launch
from tests.squads import FIXED, until, use_tools, write

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, children can escape")

CHILDREN = "setsid sleep 60 & for i in $(seq 20); do (sleep 60 &); done"
FORKS = """
import os, time
for made in range(400):
    try:
        if not os.fork():
            time.sleep(60)
            os._exit(0)
    except BlockingIOError:
        print("Refused")
        break
"""
KERNEL = """
import sys, squadlab as sl
from tests.squads import CHECK, squad, task
model = sl.Model("compatible/m", base_url=sys.argv[2])
squad().run("Go.", sys.argv[1], plan=[task("work")], check=CHECK, model=model)
"""


def command(text, **more):
    return call("run_command", command=text, **more)


def programs_in(home):
    found = psutil.process_iter(["name", "cwd"])
    return [each.info["name"] for each in found if (each.info["cwd"] or "").startswith(str(home))]


def test_background_children_and_their_endless_output_end_with_the_run(project, home):
    def look(_):
        until(lambda: programs_in(home).count("sleep") == 21)
        return call("stop_process", process=2)

    started = [command(CHILDREN, background=True), command("yes", background=True)]
    _, results = use_tools(project, *started, look)

    assert "y\n[Stopped]" in results[2] and max(map(len, results)) < 30_000
    assert programs_in(home) == []


def test_a_fork_loop_meets_the_limit_and_the_next_command_runs(project, home, monkeypatch):
    release = tuple(map(int, os.uname().release.split(".")[:2]))
    if confinement() != "namespaces" or release < (6, 14):
        pytest.skip("the limit is exact only with namespaces, from Linux 6.14")
    monkeypatch.setattr(launch, "MAX_PROCESSES", 320)
    _, results = use_tools(project, write(FORKS, "f.py"), command("python f.py"), command("echo 1"))

    assert results[1:] == ["Refused\n[Exit code 0]", "1\n[Exit code 0]"]
    assert programs_in(home) == []


def test_a_killed_kernel_takes_its_commands_along_and_resume_repeats_none(project, home):
    replies = [write(FIXED), command(CHILDREN, background=True), command("yes"), "Done."]
    with ScriptedModel({"Dev": replies, "Lead": ["Reported."]}) as scripted:
        start = [sys.executable, "-c", KERNEL, project, scripted.model.base_url]
        with subprocess.Popen(start) as kernel:
            try:
                until(lambda: {"sleep", "yes"} <= set(programs_in(home)))
            finally:
                kernel.kill()
        until(lambda: not programs_in(home))
        run = sl.load_run(run_ids()[0])
        assert run.status == "interrupted"
        assert run.resume().wait(60).passed

    assert "may or may not" in scripted.requests[-2].results[-1]
    assert programs_in(home) == []


def test_a_search_that_takes_too_long_is_the_agents_to_mend(project, monkeypatch):
    monkeypatch.setattr("squadlab.workspace.search.SECONDS", 0.001)
    slow = [write(("a" * 18 + "!\n") * 200, "a.txt"), call("search", pattern=r"^(a+)+\1$")]
    _, results = use_tools(project, *slow)
    assert "Use a simpler pattern" in results[1]
