"""A large history, and how time grows with the size of a run."""

import gc
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

import squadlab as sl
from benchmarks.speed.stage import notes, readers, server


def _seconds(work: Callable[[], object]) -> float:
    gc.collect()  # Or a step of milliseconds may pay for the garbage of the one before.
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def _run(url: str, folder: Path, tasks: int) -> sl.Run:
    plan = [sl.Task(id=f"t{n}", text="Read.", agent="Reader") for n in range(tasks)]
    return readers(url, 50).run("Read.", folder, plan=plan, budget=1000)


def growth() -> Iterator[str]:
    def times(tasks: int) -> dict[str, float]:
        runs = []
        return {
            "run": _seconds(lambda: runs.append(_run(url, folder, tasks))),
            "load_run": _seconds(lambda: sl.load_run(runs[0].id)),
            "calls": _seconds(lambda: runs[0].calls),
            "to_html": _seconds(runs[0].to_html),
        }

    with server(3) as url, notes() as folder:
        times(5)
        pairs = [(times(200), times(2000)) for _ in range(3)]
    for name in pairs[0][0]:
        small, large = (median(one[name] for one in size) for size in zip(*pairs, strict=True))
        yield f"{name}, 200 then 2,000 tasks: {small:.3f} s, {large:.3f} s = {large / small:.1f}x"


def history() -> Iterator[str]:
    """10,000 copies of a real run of 100 calls. Reading them the first time takes minutes."""
    with server(1) as url, notes() as folder:
        run = _run(url, folder, 49)
    journal = (run.journal.folder / "journal.jsonl").read_bytes()
    for number in range(9_999):
        copy = Path(os.environ["SQUADLAB_HOME"], "runs", f"{run.id}-{number}")
        copy.mkdir()
        (copy / "journal.jsonl").write_bytes(journal.replace(run.id.encode(), copy.name.encode()))
    cold = _seconds(sl.calls), _seconds(sl.runs)
    size = f"{len(sl.runs()):,} runs and {len(sl.calls()):,} calls"
    yield f"{size}: sl.runs() {_seconds(sl.runs):.2f} s, sl.calls() {_seconds(sl.calls):.2f} s"
    yield f"The first reading, which fills the cache: {sum(cold):.0f} s"
