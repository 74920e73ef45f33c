"""Many processes on one home and one repository, and then many runs in one process.

python benchmarks/crowd.py [PROCESSES] [RUNS_EACH] [RUNS_IN_ONE_PROCESS]
"""

import gc
import multiprocessing
import os
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import psutil

import squadlab as sl
from squadlab.journal.log import run_ids
from squadlab.testing import Scripted, ScriptedModel, Turn, call

SQUAD = sl.Squad(
    agents=[sl.Agent(name="Lead", role="lead"), sl.Agent(name="Dev", role="developer", job="x")]
)
PLAN = [sl.Task(id="work", agent="Dev", text="Write it down.")]


def script(turn: Turn) -> Scripted:
    if turn.agent == "Dev" and not turn.step:
        return call("write_file", path="made.txt", content=os.urandom(8).hex())
    return "Done."


def held() -> dict[str, int]:
    """The pool of threads that call git grows on demand to a fixed size, so it is left out."""
    gc.collect()
    process = psutil.Process()
    threads = sum(not thread.name.startswith("asyncio_") for thread in threading.enumerate())
    return {"children": len(process.children()), "files": process.num_fds(), "threads": threads}


def work(project: Path, model: sl.Model, count: int) -> tuple[list[str], dict[str, int]]:
    """The ids of its runs, and how much more it holds after the last than after the first."""
    ids, first = [], dict[str, int]()
    for _ in range(count):
        run = SQUAD.run("Go.", project, check="test -s made.txt", plan=PLAN, model=model)
        assert run.passed, run.cautions
        assert run.accept()
        ids.append(run.id)
        first = first or held()
    return ids, {name: number - first[name] for name, number in held().items()}


def memory(model: sl.Model, count: int) -> dict[int, float]:
    """Resident megabytes, by the number of runs so far."""
    sizes = {}
    for number in range(1, count + 1):
        assert SQUAD.run("Go.", model=model).status == "ready"
        if number % max(count // 5, 1) == 0:
            gc.collect()
            sizes[number] = round(psutil.Process().memory_info().rss / 1e6, 1)
    return sizes


def git(project: Path, *arguments: str) -> str:
    identity = ("-c", "user.name=t", "-c", "user.email=t@example.org")
    return subprocess.check_output(["git", "-C", project, *identity, *arguments], text=True)


def main(processes: int = 8, each: int = 20, in_one: int = 1000) -> int:
    pool = ProcessPoolExecutor(processes, multiprocessing.get_context("spawn"))
    with tempfile.TemporaryDirectory() as folder, ScriptedModel(script) as scripted, pool:
        os.environ["SQUADLAB_HOME"] = f"{folder}/home"
        (project := Path(folder, "project")).mkdir()
        git(project, "init", "-q")
        git(project, "commit", "-q", "--allow-empty", "-m", "Start")
        jobs = [pool.submit(work, project, scripted.model, each) for _ in range(processes)]
        done = [job.result() for job in jobs]
        accepted = {name for name in run_ids() if sl.load_run(name).status == "accepted"}
        branches = len(git(project, "branch", "--list", "squadlab/*").splitlines())
        growth = {name: max(more[name] for _, more in done) for name in done[0][1]}
        print(f"{len(accepted)} runs accepted, {branches} branches. Most growth: {growth}")
        if in_one:
            print("Megabytes by runs:", pool.submit(memory, scripted.model, in_one).result())
    complete = accepted == {name for ids, _ in done for name in ids}
    return int(not complete or branches != processes * each or max(growth.values()) > 0)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
