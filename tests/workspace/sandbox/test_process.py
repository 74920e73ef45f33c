import asyncio
import os
import subprocess
import sys

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from squadlab.background import block_on, submit
from squadlab.errors import SandboxError
from squadlab.workspace.sandbox import launch
from squadlab.workspace.sandbox.output import Output
from tests.workspace.sandbox.kit import eventually, every_kind, printed, python, run, working_in

ESCAPING = "setsid sleep 60 & (sleep 60 &) ; touch started; "


@every_kind
def test_an_outcome_has_the_exit_code_and_both_streams(make):
    sandbox = make()
    outcome = run(sandbox, r"echo out; echo err >&2; printf '\xff'; exit 3")
    assert (outcome.exit_code, outcome.output) == (3, "out\nerr\n\ufffd")
    assert run(sandbox, "kill -9 0").exit_code == 137
    assert run(sandbox, "-no-such-program").exit_code == 127


@every_kind
def test_there_is_no_input_and_a_closed_pipe_ends_its_writer_quietly(make):
    assert printed(make(), "cat; test -t 0 || test -t 1 || yes | head -1") == "y"


@pytest.mark.parametrize("command", ["echo \0", "echo " + "x" * 3_000_000], ids=["nul", "long"])
def test_a_command_that_no_shell_can_take_says_so(make, command):
    outcome = run(make(), command)
    assert outcome.exit_code == 126
    assert "Put it in a file" in outcome.output


@every_kind
def test_nothing_outlives_a_command_that_ends(make, worktree):
    assert run(make(), ESCAPING + "sleep 0.05").exit_code == 0
    assert working_in(worktree) == []


@every_kind
def test_a_timeout_kills_everything_and_keeps_the_output(make, worktree):
    outcome = run(make(), f"echo so far; trap '' TERM; {ESCAPING} sleep 60", timeout=0.5)
    assert (outcome.exit_code, outcome.output) == (None, "so far\n")
    assert working_in(worktree) == []


@every_kind
def test_cancelling_kills_everything(make, worktree):
    running = submit(make().run(ESCAPING + "sleep 60", 60))
    eventually((worktree / "started").exists)
    assert working_in(worktree)
    running.cancel()
    eventually(lambda: not working_in(worktree))


def test_cancelling_at_any_moment_leaks_no_process_or_descriptor(make, worktree):
    async def permit(host):
        return False

    async def cancel_after(sandbox, seconds):
        task = asyncio.create_task(sandbox.run("sleep 60", 60))
        await asyncio.sleep(seconds)
        task.cancel()
        await asyncio.wait([task])
        assert task.cancelled()
        assert working_in(worktree) == []
        await sandbox.close()

    sandbox, this = make(permit=permit), psutil.Process()
    block_on(cancel_after(sandbox, 0))
    descriptors, children = this.num_fds(), set(this.children())
    for step in range(15):
        block_on(cancel_after(sandbox, step * 0.002))
    assert this.num_fds() <= descriptors
    assert set(this.children()) <= children


@every_kind
def test_a_background_process_gives_new_output_until_it_is_stopped(make, worktree):
    sandbox = make()
    waiting = "echo one; until test -e go; do sleep 0.01; done; echo two; sleep 60"
    process = block_on(sandbox.start(f"({waiting}) &"))
    eventually(lambda: process.output() == "one\n")
    printed(sandbox, "touch go")
    eventually(lambda: process.output() == "two\n")
    assert block_on(process.wait(0.01)) is None
    assert process.running
    block_on(sandbox.stop_all())
    assert (process.running, block_on(process.wait(0)), working_in(worktree)) == (False, None, [])


def test_a_background_process_reports_its_exit_code(make):
    assert block_on(block_on(make().start("sleep 0.01 & exit 4")).wait(60)) == 4


def test_a_flood_of_output_keeps_its_start_and_its_end(make):
    output = printed(make(), "echo first; yes | head -c 40000000; echo last")
    assert output.startswith("first\n")
    assert output.endswith("\nlast")
    assert "[39,000,011 bytes left out]" in output
    assert len(output) < 1_000_100


@given(st.text(), st.integers(1, 5))
def test_a_character_split_between_two_reads_stays_whole(text, size):
    output, data, taken = Output(), text.encode(), ""
    for start in range(0, len(data), size):
        output.add(data[start : start + size])
        taken += output.take(final=False)
    assert taken == text


def test_the_number_of_processes_and_the_size_of_a_file_are_bounded(make, monkeypatch, worktree):
    if tuple(map(int, os.uname().release.split(".")[:2])) < (6, 14):
        pytest.skip("the limit is exact only from Linux 6.14")
    monkeypatch.setattr(launch, "MAX_PROCESSES", 320)
    monkeypatch.setattr(launch, "MAX_FILE_BYTES", 1000)
    threads = (
        "import _thread, time\nfor _ in range(400): _thread.start_new_thread(time.sleep, (9,))"
    )
    sandbox = make()
    assert "can't start new thread" in run(sandbox, python(threads)).output
    run(sandbox, "head -c 5000 /dev/zero > big")
    assert (worktree / "big").stat().st_size == 1000


def test_a_launcher_that_dies_is_an_error_and_takes_its_command_along(make, worktree):
    before = set(psutil.Process().children())
    process = block_on(make().start(ESCAPING + "sleep 60"))
    eventually((worktree / "started").exists)
    [launcher] = set(psutil.Process().children()) - before
    launcher.kill()
    with pytest.raises(SandboxError, match="launcher died"):
        block_on(process.wait(60))
    eventually(lambda: not working_in(worktree))


KERNEL = """
import pathlib, sys
from squadlab.background import block_on
from squadlab.workspace.sandbox import Sandbox, find_environment, find_python, support
kind, worktree, command = sys.argv[1:]
support._best_confinement = lambda: kind
sandbox = Sandbox(pathlib.Path(worktree), find_environment(None, find_python(None, None)))
block_on(sandbox.run(command, 60))
block_on(sandbox.close())
"""


@every_kind
def test_a_killed_kernel_leaves_no_process_and_the_next_clears_its_files(kind, worktree, tmp_path):
    start = [sys.executable, "-c", KERNEL, kind, worktree]
    variables = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen([*start, ESCAPING + "sleep 60"], env=variables) as kernel:
        eventually((worktree / "started").exists)
        kernel.kill()
    eventually(lambda: not working_in(worktree))
    assert list(tmp_path.iterdir())
    subprocess.run([*start, "true"], env=variables, check=True)
    assert list(tmp_path.iterdir()) == []
