"""An IPython extension that links an executing notebook to its runs, and shares out its cap."""

import os
from pathlib import Path
from typing import Any

from squadlab.engine.context import ON_START, Engine
from squadlab.journal.log import Journal
from squadlab.scheduling.execution import FOLDER_VARIABLE, Execution

NEXT_TO_NOTHING = 1e-9


class Ledger:
    def __init__(self, execution: Execution) -> None:
        self._execution = execution
        self._cap = execution.record.order.budget
        self._journals: dict[str, Journal] = {}

    def admit(self, engine: Engine) -> None:
        """A trial keeps its whole budget, since less would skew its study."""
        trial, state = engine.state.options.trial, engine.state
        self._execution.link(state.id, trial)
        self._journals.pop(state.id, None)
        if self._cap and not trial:
            spent = sum(journal.state.known_cost for journal in list(self._journals.values()))
            left = max(self._cap - spent, NEXT_TO_NOTHING)
            engine.budget.max_dollars = min(engine.budget.max_dollars, left)
        self._journals[state.id] = engine.journal

    def wait(self) -> None:
        """A notebook may end on `squad.start(...)`, and the kernel must outlast that run."""
        from squadlab.run.run import load_run

        for run_id, journal in list(self._journals.items()):
            if journal.state.live:
                load_run(run_id).wait()


def load_ipython_extension(shell: Any) -> None:
    ledger = Ledger(Execution(Path(os.environ.pop(FOLDER_VARIABLE))))
    ON_START.append(ledger.admit)
    shell.wait_for_squad_runs = ledger.wait
