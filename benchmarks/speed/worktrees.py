"""Twelve writing tasks on a large repository, against twelve plain worktrees."""

import os
import random
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import squadlab as sl
from benchmarks.speed.stage import git
from squadlab.testing import ScriptedModel, Turn, call

TASKS = 12
REPEATS = 3
DEVELOPER = sl.Agent(name="Dev", role="developer", job="writes the code")
SQUAD = sl.Squad(agents=[sl.Agent(role="lead"), DEVELOPER])


def worktrees() -> Iterator[str]:
    """Plain git and squadlab take turns, each after the other's writes have reached the disk."""
    plain, first, second = [], [], []
    with tempfile.TemporaryDirectory() as folder, ScriptedModel(_reply) as scripted:
        project = _repository(Path(folder, "project"))
        SQUAD.run("Warm up.", model=scripted.model)
        for repeat in range(REPEATS):
            os.environ["SQUADLAB_HOME"] = f"{folder}/home{repeat}"
            plain.append(_plain_worktrees(project, Path(folder, f"plain{repeat}")))
            first.append(_run(project, scripted.model))
            second.append(_run(project, scripted.model))
    yield f"{TASKS} plain worktrees of 5,000 files: {_spread(plain)} s"
    for pool, runs in (("first run", first), ("warm", second)):
        seconds, waits = zip(*runs, strict=True)
        ratios = [ours / theirs for ours, theirs in zip(seconds, plain, strict=True)]
        yield (
            f"{TASKS} writing tasks, {pool}: {_spread(list(seconds))} s = {_spread(ratios)}x;"
            f" first call after {median(waits):.2f} s"
        )


def _spread(values: list[float]) -> str:
    return f"{median(values):.2f} ({min(values):.2f} to {max(values):.2f})"


def _plain_worktrees(project: Path, folder: Path) -> float:
    os.sync()
    began = time.perf_counter()
    for number in range(TASKS):
        git(project, "worktree", "add", "-q", "--detach", f"{folder}/{number}")
    return time.perf_counter() - began


def _run(project: Path, model: sl.Model) -> tuple[float, float]:
    """The seconds that the whole run takes, and those before its first model call."""
    plan = [sl.Task(id=f"t{n}", text=f"Write t{n}", agent="Dev") for n in range(TASKS)]
    os.sync()
    began = time.perf_counter()
    run = SQUAD.run("Write.", project, plan=plan, check="true", model=model)
    seconds = time.perf_counter() - began
    assert (run.passed, len(run.recommended.changed)) == (True, TASKS)
    return seconds, run.journal.state.calls[0].started - run.journal.state.started


def _reply(turn: Turn) -> object:
    if turn.agent != "Dev" or turn.step:
        return "Done."
    return call("write_file", path=f"new/{turn.prompt.split()[-1]}.py", content="x = 1\n")


def _repository(folder: Path) -> Path:
    chance = random.Random(0)
    for number in range(5000):
        path = folder / f"package{number % 20}" / f"part{number % 250}" / f"module{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"value_{n} = {chance.random()}\n" for n in range(320)))
    for step in (("init", "-q"), ("add", "-A"), ("commit", "-qm", "Start")):
        git(folder, *step)
    return folder
