"""The process that carries out one execution: `python -m squadlab.scheduling.runner`."""

import faulthandler
import os
import signal
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from squadlab.errors import SquadlabError
from squadlab.scheduling import ending
from squadlab.scheduling.execution import FOLDER_VARIABLE, Execution
from squadlab.scheduling.records import Order
from squadlab.scheduling.restrictions import require_writable
from squadlab.scheduling.work import NotebookWork, SquadWork

A_YEAR = 365 * 86400
LAST_RESORT = 300
"""Seconds past the time limit, after which a runner that hangs exits and frees its schedule."""


def main(execution: Execution) -> None:
    held = execution.hold(patience=2)
    if not held or execution.record.status != "starting":
        return
    execution.update(status="running", started=time.time())
    if limit := execution.record.order.time_limit:
        faulthandler.dump_traceback_later(min(limit, A_YEAR) + LAST_RESORT, exit=True)
    ending.conclude(execution, _attempt(execution))
    held.release()


def _attempt(execution: Execution) -> str | None:
    order = execution.record.order
    try:
        if order.environment:
            order.environment.require_keys()
        if isinstance(order.work, NotebookWork):
            return _notebook(execution, order.work)
        _squad(execution, order, order.work)
    except SquadlabError as error:
        return str(error)
    except Exception as error:
        traceback.print_exc()
        return f"{type(error).__name__}: {error}"
    return None


def _notebook(execution: Execution, work: NotebookWork) -> str | None:
    from squadlab.scheduling import milling
    from squadlab.scheduling.watch import Watch

    watch, error = Watch(execution), None
    signal.signal(signal.SIGTERM, lambda *_: watch.stop())
    try:
        # On the main thread, nbclient would take over SIGTERM and end the kernel without warning.
        with watch, ThreadPoolExecutor(1) as aside:
            copy = execution.folder / "notebook.ipynb"
            error = aside.submit(milling.execute, work, copy).result()
    except Exception:
        if not watch.reason:  # A kernel that is cut short while it starts raises in many ways.
            raise
    return watch.reason or error


def _squad(execution: Execution, order: Order, work: SquadWork) -> None:
    from squadlab.squad import Squad

    squad = Squad(**dict(work.team))
    if isinstance(work.squad, str) and squad.workspace:
        require_writable(squad.workspace)
    run = squad.start(
        **work.arguments, budget=order.budget, time_limit=order.time_limit, attended=False
    )
    execution.link(run.id)
    signal.signal(signal.SIGTERM, lambda *_: run.stop(wait=False))
    run.wait(progress=True)


if __name__ == "__main__":
    main(Execution(Path(os.environ[FOLDER_VARIABLE])))
