"""A user's data folder and project, with n of everything."""

import os
import random
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import nbformat
import pandas as pd

import squadlab as sl
from benchmarks.speed.stage import git
from squadlab.connect.agents.presets import PRESETS
from squadlab.connect.agents.readiness import turn_off
from squadlab.scheduling import store
from squadlab.teams import documents, saved
from squadlab.testing import Turn, call

LEAD = sl.Agent(name="Lead", role="lead")
DEVELOPER = sl.Agent(name="Dev", role="developer", job="writes the code")
READER = sl.Agent(name="Reader", role="planner", job="reads")
WRITE = sl.Task(id="write", text="Write 1", agent="Dev")
_A_SQUADS_RUN = "import squadlab as sl; sl.Squad.load('Bench').run('Hand off.', 'project')"


def reply(turn: Turn) -> object:
    """Dev writes as many files as its task says."""
    if turn.step == 0 and turn.agent == "Dev":
        count = int(turn.prompt.split()[-1])
        return [call("write_file", path=f"new/{n}.py", content=_code(n)) for n in range(count)]
    if turn.agent == "Lead" and len(turn.messages) == 1 and "Hand off." in turn.prompt:
        return call("hand_off", agent="Dev", text=WRITE.text)
    return "Done."


class World:
    """n saved squads, stored runs and schedules, and a project of 10n files."""

    def __init__(self, folder: Path, n: int, model: sl.Model) -> None:
        self.folder, self.n, self.project = folder, n, folder / "project"
        self.enter()
        for agent in PRESETS:  # Or doctor would time whichever are installed.
            turn_off(agent)
        self._make_files()
        self.squad = sl.Squad(name="Bench", agents=[LEAD, DEVELOPER, READER]).with_models(model)
        crowd = [DEVELOPER.replace(name=f"Dev{number}") for number in range(n)]
        self.crowd = sl.Squad(name="Crowd", agents=[LEAD, *crowd]).with_models(model)
        self._fill_home()
        reading = [sl.Task(id=f"t{number}", text="Read.", agent="Reader") for number in range(n)]
        plan = [*reading, WRITE.replace(text=f"Write {n}")]
        self.run = self.squad.run("Work.", self.project, plan=plan)
        """n tasks read, and one writes n files."""
        assert len(self.run.recommended.changed) == n
        self.calls = self.run.calls.sample(1000 * n, replace=True, ignore_index=True)
        self.trials = _trials(10 * n)

    def enter(self) -> None:
        os.environ["SQUADLAB_HOME"] = str(self.folder / "home")

    def small_run(self, **options: object) -> sl.Run:
        run = self.squad.run("Write.", self.project, plan=[WRITE], check="true", **options)
        assert run.passed
        return run

    def program(self, name: str, *arguments: object) -> None:
        command = [Path(sys.executable).with_name(name), *map(str, arguments)]
        subprocess.run(command, cwd=self.folder, capture_output=True, check=True)

    def _make_files(self) -> None:
        for number in range(10 * self.n):
            path = self.project / f"part{number % 20}" / f"module{number}.py"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(_code(number))
        for step in (("init", "-q"), ("add", "-A"), ("commit", "-qm", "Start")):
            git(self.project, *step)
        (self.folder / "data.bin").write_bytes(bytes(400_000 * self.n))
        cases = "".join(f"Say done {number}.,Done.\n" for number in range(self.n // 10))
        (self.folder / "cases.csv").write_text(f"objective,expected\n{cases}")
        cells = {"cells": [f"print({n})" for n in range(self.n // 2)], "squad": [_A_SQUADS_RUN]}
        for name, sources in cells.items():
            notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
            notebook.metadata.kernelspec = {
                "name": "python3",
                "display_name": "",
                "language": "python",
            }
            nbformat.write(notebook, self.folder / f"{name}.ipynb")

    def _fill_home(self) -> None:
        """One of each is made as a user would, and the rest are copies."""
        record = saved.save(self.squad)
        job = sl.schedule(self.squad, "0 0 1 1 *", objective="Work.", project=self.project)
        run = self.squad.run("Hand off.")
        team = sl.Squad.from_template("full-stack")
        home = self.folder / "home"
        for number in range(1, self.n):
            name, key = f"Copy {number}", f"{number:012x}"
            copy = record.model_copy(update={"id": key, "squad": team.replace(name=name)})
            documents.write(home / "squads" / f"{key}.json", copy)
            (home / "schedules" / key).mkdir()
            store.write(job.schedule.replace(id=key, name=name))
            journal = (run.journal.folder / "journal.jsonl").read_text()
            (home / "runs" / f"{run.id}-{number}").mkdir()
            (home / "runs" / f"{run.id}-{number}" / "journal.jsonl").write_text(
                journal.replace(run.id, f"{run.id}-{number}")
            )


Step = Callable[[World], object]


def _code(seed: int) -> str:
    chance = random.Random(seed)
    return "".join(f"value_{line} = {chance.random()}\n" for line in range(40))


def _trials(cases: int) -> pd.DataFrame:
    chance = random.Random(0)
    rows = [
        (f"routing {rank}", case, chance.random() < 0.6 + rank / 20, chance.random() * 2**rank)
        for rank in range(6)
        for case in range(cases)
    ]
    return pd.DataFrame(rows, columns=["routing", "case", "solved", "cost"])
