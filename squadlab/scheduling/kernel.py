"""An IPython extension that links an executing notebook to its runs, and shares out its cap."""

import math
import os
import sys
from pathlib import Path
from typing import Any

from squadlab.engine.budget import Budget, Ceiling, Reservation
from squadlab.engine.context import ON_START, Engine
from squadlab.journal.log import Journal
from squadlab.journal.state import Call
from squadlab.scheduling.execution import FOLDER_VARIABLE, Execution

NEXT_TO_NOTHING = 1e-9


class Tally(Budget):
    """A budget whose calls also count against the cap of the whole notebook.

    A trial has this kind: a call that the cap refused or shortened would skew its study.
    """

    def __init__(self, own: Budget, cap: Budget) -> None:
        super().__init__(own.max_dollars, own.max_tokens)
        self.dollars, self.tokens, self._cap = own.dollars, own.tokens, cap

    def charge(self, call: Call) -> None:
        super().charge(call)
        self._cap.charge(call)


class Share(Tally):
    """Each call must also fit in the cap, so runs that go at once cannot overshoot it."""

    def __init__(self, own: Budget, cap: Budget) -> None:
        super().__init__(own, cap)
        self._own_parts: dict[int, Reservation] = {}
        # Coding agents reserve nothing, and go by this limit alone.
        left = max(own.dollars + cap.max_dollars - cap.dollars, NEXT_TO_NOTHING)
        self.max_dollars = min(own.max_dollars, left)

    async def reserve(self, ceiling: Ceiling, input_tokens: int, reply_tokens: int) -> Reservation:
        own = await super().reserve(ceiling, input_tokens, reply_tokens)
        try:
            shared = await self._cap.reserve(ceiling, input_tokens, own.reply_tokens)
        except BaseException:
            super().release(own)
            raise
        self._own_parts[id(shared)] = own
        return shared

    def release(self, reservation: Reservation) -> None:
        self._cap.release(reservation)
        super().release(self._own_parts.pop(id(reservation)))


class Ledger:
    def __init__(self, execution: Execution) -> None:
        self._execution = execution
        self._cap = Budget(execution.record.order.budget or math.inf, sys.maxsize)
        self._journals: dict[str, Journal] = {}

    def admit(self, engine: Engine) -> None:
        state = engine.state
        self._execution.link(state.id, state.options.trial)
        if state.id not in self._journals:
            for call in state.calls:
                self._cap.charge(call)
        self._journals[state.id] = engine.journal
        share = Tally if state.options.trial else Share
        engine.budget = share(engine.budget, self._cap)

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
