"""Kill a run with SIGKILL at seeded moments, resume it, and compare it with an undisturbed one.

    python benchmarks/kills.py [COUNT] [FIRST_SEED]

Even seeds kill at a random time, odd ones straight after a random line of the journal.
"""

import os
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import squadlab as sl
from squadlab.journal.events import CallStarted, Event, Replied
from squadlab.journal.log import Journal, run_ids
from squadlab.run.run import Run
from squadlab.testing import Scripted, ScriptedModel, Turn, call

SQUAD = sl.Squad(
    agents=[
        sl.Agent(name="Lead", role="lead"),
        sl.Agent(name="Dev", role="developer", job="builds"),
        sl.Agent(name="Reviewer", role="reviewer", job="reviews"),
    ]
)


def position(turn: Turn) -> tuple[str | None, str, int, int]:
    """Who asks, about which task, after how many prompts and how many replies since."""
    task = turn.messages[0]["content"].rpartition("Your task: ")[2].partition("\n")[0]
    about = turn.messages[0]["content"] if turn.agent == "Reviewer" else task
    return turn.agent, about, sum(m["role"] == "user" for m in turn.messages), turn.step


def script(turn: Turn) -> Scripted:
    """Two tasks side by side and their merge; then one that fails its check and is sent back."""
    agent, task, prompts, step = position(turn)
    if agent == "Reviewer":
        return call("give_verdict", approve=True)
    if agent == "Lead":
        names = {1: ("left", "right"), 2: ("last",)}.get(prompts, ())
        tasks = [{"id": name, "agent": "Dev", "text": name} for name in names]
        return call("write_plan", tasks=tasks) if tasks else "All three are in."
    path = f"{task}.txt"
    steps: list[Scripted] = [call("edit_file", path=path, old="draft", new="draft, edited")]
    if task == "last" and prompts == 1:
        steps = [call("write_file", path=path, content="draft\n")]
    elif task == "left":
        steps.append(call("run_command", command="echo once >> log.txt"))
        if any("may or may not" in result for result in turn.results):
            steps.append(call("run_command", command="test -s log.txt || echo once > log.txt"))
    return [*steps, "Done."][step]


def start(project: Path, model: sl.Model) -> Run:
    check = "grep -q edited last.txt"
    return SQUAD.run("Build it.", project, check=check, model=model, attended=False)


def outcome(run: Run) -> object:
    files = {name: path.read_text() for name, path in run.files.items()}
    tasks = {name: (task.status, task.round) for name, task in run.journal.state.tasks.items()}
    return run.status, run.ended_by, run.error, run.passed, run.report, run.cautions, files, tasks


def die_after(line: int) -> None:
    append = Journal.append

    def fatal(journal: Journal, event: Event) -> None:
        append(journal, event)
        if len(journal.events) >= line:
            os.kill(os.getpid(), signal.SIGKILL)

    Journal.append = fatal  # type: ignore[method-assign,assignment]


def killed(seed: int, project: Path, model: sl.Model, calm: Run) -> Run:
    """Forks, since a new interpreter would take longer than the run."""
    before, state, chance = set(run_ids()), calm.journal.state, random.Random(seed)
    if not (child := os.fork()):
        try:
            if seed % 2:
                die_after(chance.randrange(1, len(calm.journal.events)))
            start(project, model)
        finally:
            os._exit(0)
    if not seed % 2:
        while not _begun(before):
            time.sleep(0.002)
        time.sleep(chance.uniform(0, state.last_at - state.started))
        os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
    # A command that was just being started shares the run's lock for an instant.
    return sl.load_run(_begun(before)[0]).wait(timeout=2)


def _begun(before: set[str]) -> list[str]:
    folder = Path(os.environ["SQUADLAB_HOME"], "runs")
    new = set(run_ids()) - before
    return [name for name in new if (folder / name / "journal.jsonl").stat().st_size]


def trial(seed: int, project: Path, scripted: ScriptedModel, calm: Run) -> Counter[str]:
    scripted.requests.clear()
    run = killed(seed, project, scripted.model, calm)
    if run.status == "ready":
        return Counter(["ended before the kill"])
    kinds = Counter(map(type, run.journal.events))
    in_flight, status = kinds[CallStarted] - kinds[Replied], run.status
    ending = outcome(run.resume(attended=False).wait())
    repeated = len(scripted.requests) - len(set(map(position, scripted.requests)))
    wrong = status != "interrupted" or ending != outcome(calm) or repeated > in_flight
    if wrong:
        print(f"Seed {seed}: {status}, {repeated} repeated, {in_flight} in flight, {ending}")
    return Counter({"kills": 1, "wrong": int(wrong), "in flight": in_flight, "repeated": repeated})


def main(count: int = 200, first_seed: int = 0) -> int:
    with tempfile.TemporaryDirectory() as folder, ScriptedModel(script) as scripted:
        os.environ["SQUADLAB_HOME"] = f"{folder}/home"
        (project := Path(folder, "project")).mkdir()
        for name in ("left", "right"):
            (project / f"{name}.txt").write_text("draft\n")
        start(project, scripted.model)  # Loads all that a run needs.
        calm = start(project, scripted.model)
        assert calm.passed, outcome(calm)
        totals, seed = Counter[str](), first_seed
        while totals["kills"] < count:
            totals.update(trial(seed, project, scripted, calm))
            seed += 1
    print(f"A run has {len(calm.journal.events)} events.", dict(totals))
    return int(totals["wrong"] > 0)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
