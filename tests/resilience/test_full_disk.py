"""A disk that is really full: a small tmpfs, mounted in a namespace that ends with the test."""

import contextlib
import os
import subprocess
import sys
from pathlib import Path

import pytest

import squadlab as sl
from squadlab.testing import ScriptedModel
from tests.squads import CHECK, FIXED, squad, task, write

NOTES = "Adds.\n" * 2000
REPLIES = [write(FIXED), write(NOTES, "notes.txt"), "Done."]


def fill(file, spare_pages):
    with file.open("wb", 0) as filler:
        with contextlib.suppress(OSError):
            while True:
                filler.write(bytes(4096))
        filler.truncate(filler.tell() - spare_pages * 4096)


def run_out_of_space(project, step, spare_pages):
    """Prints how the run ended, and then what resuming it gave."""
    filler, steps = Path(os.environ["SQUADLAB_HOME"], "filler"), [step]

    def develop(turn):
        if turn.step in steps:
            steps.clear()
            fill(filler, spare_pages)
        return REPLIES[turn.step]

    with ScriptedModel({"Dev": develop, "Lead": ["Reported."]}) as scripted:
        run = squad().start("Go.", project, plan=[task("work")], check=CHECK, model=scripted.model)
        try:
            print(run.wait(60).error)
        except sl.SquadlabError as error:
            print(error)
        print(sl.load_run(run.id).status)
        filler.unlink()
        print(run.resume().wait(60).passed, run.files["notes.txt"].read_text() == NOTES)


@pytest.mark.parametrize(("step", "spare_pages"), [(0, 0), (1, 0), (1, 5), (2, 0)])
def test_a_full_disk_is_named_and_resume_loses_no_edit(project, home, step, spare_pages):
    mount = 'mount -t tmpfs -o size=4m tmpfs "$0" && exec "$@"'
    on_small_disk = ["env", "unshare", "-rm", "sh", "-c", mount, home]
    if subprocess.run([*on_small_disk, "true"], capture_output=True).returncode:
        pytest.skip("needs a user namespace in which to mount a small disk")
    program = (
        "from tests.resilience.test_full_disk import run_out_of_space\n"
        f"run_out_of_space({str(project)!r}, {step}, {spare_pages})"
    )
    command = [*on_small_disk, sys.executable, "-c", program]
    done = subprocess.run(command, capture_output=True, text=True)

    assert done.returncode == 0, done.stdout + done.stderr
    *error, status, resumed = done.stdout.splitlines()
    assert "space" in " ".join(error)
    assert status in ("failed", "interrupted")
    assert resumed == "True True"
