"""Notebooks, schedules and clocks that these tests share."""

import shutil
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

import squadlab as sl
from squadlab.scheduling import store, ticker
from tests.squads import FIXED, HAND_OFF, write

SQUADLAB = str(Path(sys.executable).with_name("squadlab"))
HOSTILE = "=1+1\"'><img src=x onerror=alert(1)><script>alert(2)</script></pre>$(touch a) %s {b}\\"


def squadlab(*arguments, **options):
    command = [SQUADLAB, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def notebook(path, *sources, defaults=None):
    cells = [new_code_cell(defaults, metadata={"tags": ["parameters"]})] if defaults else []
    cells += [new_markdown_cell(s) if s.startswith("# ") else new_code_cell(s) for s in sources]
    path.parent.mkdir(exist_ok=True)
    nbformat.write(new_notebook(cells=cells), path)
    return path


def fixing(turn):
    """A script for any number of runs."""
    if turn.agent == "Lead":
        first = len(turn.messages) == 1
        return HAND_OFF if first else "The **sum** is right now."
    return write(FIXED) if turn.step == 0 else "An aside that only the transcript has."


def at(text):
    return datetime.fromisoformat(text)


def backdate(job, since, **order):
    schedule = job.schedule
    store.write(
        schedule.replace(since=at(since).timestamp(), order=schedule.order.replace(**order))
    )
    return job


def hollow(tmp_path, when, since, **options):
    """A schedule whose interpreter exits at once, for tests of what is due."""
    job = sl.schedule(notebook(tmp_path / "empty.ipynb"), when, **options)
    return backdate(job, since, python=Path(shutil.which("true")))


def tick_and_finish(now):
    launched = ticker.tick(now).launched
    for execution in launched:
        execution.process.wait()
        execution.update(status="succeeded")
    return [execution.record.firing for execution in launched]


def tick_and_wait(now):
    return [execution.wait() for execution in ticker.tick(at(now)).launched]
