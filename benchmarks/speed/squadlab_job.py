"""The overhead job on squadlab. The CPU time covers the whole run, its snapshot included."""

import json
import sys
import time

import squadlab as sl
from benchmarks.speed.stage import readers, task_span


def measure(url: str, folder: str, tasks: int) -> dict[str, float]:
    squad = readers(url, tasks)
    plan = [sl.Task(id=f"t{n}", text="Read notes.txt.", agent="Reader") for n in range(tasks)]
    squad.run("Warm up.", folder, plan=plan[:1])
    cpu = time.process_time()
    run = squad.run("Read the notes.", folder, plan=plan, budget=1000)
    cpu = time.process_time() - cpu
    assert not any(use.result.is_error for use in run.journal.state.tool_uses)
    return {"cpu": cpu, "wall": task_span(run), "calls": len(run.journal.state.calls)}


if __name__ == "__main__":
    print(json.dumps(measure(sys.argv[1], sys.argv[2], int(sys.argv[3]))))
