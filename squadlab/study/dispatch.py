"""Runs trials side by side under one budget.

Each goes out with an allowance that its run cannot pass, and the allowances that are out never
add up to more than is left. So the budget holds with no word from a worker. A trial that uses up
its allowance comes back, and goes on from where it was with a new one.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from squadlab.errors import RunError
from squadlab.files import lock
from squadlab.study import ledger, workers
from squadlab.study.attempt import Attempt
from squadlab.study.bench import Bench, Trial
from squadlab.study.scoring import judge_ceiling

if TYPE_CHECKING:
    from filelock import BaseFileLock

MOST_LOSSES = 2
LEAST_ALLOWANCE = 1e-4


@dataclass(frozen=True)
class _Out:
    trial: Trial
    before: ledger.Entry
    allowance: float
    last_chance: bool
    """It has all the money that is left."""
    lock: "BaseFileLock"


class Dispatch:
    def __init__(
        self, bench: Bench, budget: float, executor: Executor | None, tell: Callable[[], object]
    ) -> None:
        self._bench, self._executor, self._tell = bench, executor, tell
        self._left = budget - bench.spent
        self._queue: deque[Trial] = deque()
        self._out: dict[Future[Any], _Out] = {}
        self._dearest: dict[int, float] = {}
        self._stopping = threading.Event()
        self._threads = ThreadPoolExecutor(bench.limits.parallel, "squadlab-trial")

    def run(self, trials: Iterable[Trial]) -> None:
        """In their order, until all are settled or the budget is spent."""
        self._queue.extend(trial for trial in dict.fromkeys(trials) if not trial.settled)
        try:
            while self._fill():
                for future in wait(self._out, 0.1, FIRST_COMPLETED).done:
                    self._collect(future)
                    self._tell()
        except KeyboardInterrupt as interrupt:
            interrupt.add_note("The study is stopped. The same call goes on from here.")
            raise
        finally:
            self._wind_down()

    def _fill(self) -> bool:
        """Send out what can be paid for. Returns whether any trial is out."""
        while self._queue and len(self._out) < self._bench.limits.parallel:
            trial = self._queue[0]
            wanted, judging = self._wanted(trial), judge_ceiling(trial.setting.frozen.case)
            if wanted > self._left and (self._out or self._left <= judging):
                break
            self._send(self._queue.popleft(), min(wanted, self._left), wanted >= self._left)
        return bool(self._out)

    def _wanted(self, trial: Trial) -> float:
        """A lost worker forfeits its allowance, so a worker gets little more than it needs."""
        usual = max(self._dearest.get(id(trial.arm), 0.0), trial.entry.run_cost)
        needed = max(2 * (trial.arm.headroom + usual), 2 * trial.floor, LEAST_ALLOWANCE)
        if not self._executor:
            needed = max(needed, self._left / (self._bench.limits.parallel + 1))
        if limit := self._bench.limits.trial_budget:
            needed = min(needed, limit + LEAST_ALLOWANCE)  # Rounding must not keep it short.
        return needed + judge_ceiling(trial.setting.frozen.case)

    def _send(self, trial: Trial, allowance: float, everything: bool) -> None:
        lock, before = _claim(trial), trial.entry
        job = trial.job(allowance, self._bench.limits.trial_budget)
        future: Future[Any]
        try:
            if self._executor:
                trial.record(before.but(held=before.held + allowance, scored_by=None))
                future = workers.send(self._executor, job)
            else:
                future = self._threads.submit(Attempt(job, self._stopping, trial.record).make)
        except Exception as error:
            trial.record(before)
            lock.release()
            raise RunError(
                f"The executor takes no more work: {error!r}. The same call goes on from here."
            ) from error
        self._out[future] = _Out(trial, before, allowance, everything and not self._out, lock)
        self._left -= allowance

    def _collect(self, future: Future[Any]) -> None:
        out = self._out.pop(future)
        trial = out.trial
        try:
            if not self._executor:
                trial.record(future.result())
            elif isinstance(answer := future.exception() or future.result(), BaseException):
                self._lose(trial, answer)
            else:
                trial.record(answer.unpack())
        finally:
            out.lock.release()
        self._left += out.allowance - (trial.entry.spent - out.before.spent)
        arm = id(trial.arm)
        self._dearest[arm] = max(self._dearest.get(arm, 0.0), trial.entry.run_cost)
        trial.tried = trial.entry.error is not None
        if not trial.settled:
            self._put_back(out)

    def _lose(self, trial: Trial, failure: BaseException) -> None:
        """Nobody knows what it had spent, so its whole allowance stays counted."""
        trial.losses += 1
        error = f"The executor failed: {failure!r}" if trial.losses >= MOST_LOSSES else None
        trial.record(trial.entry.but(error=error, solved=None))

    def _put_back(self, out: _Out) -> None:
        lost = out.trial.entry.held > out.before.held
        if out.last_chance and not lost:
            self._queue.clear()
            return
        out.trial.floor = 0.0 if lost else out.allowance
        self._queue.appendleft(out.trial)

    def _wind_down(self) -> None:
        """Our own runs stop and are kept. A worker's cannot be reached, and stays counted."""
        self._stopping.set()
        self._threads.shutdown()
        for future, out in list(self._out.items()):
            if future.done() and not future.cancelled() and not future.exception():
                self._collect(future)
            else:
                future.cancel()
                out.lock.release()


def _claim(trial: Trial) -> "BaseFileLock":
    claim = lock(ledger.path_of(trial.key).with_suffix(".lock"))
    try:
        claim.acquire(blocking=False)
        if ledger.load(trial.key).run == trial.entry.run:
            return claim
        claim.release()
    except TimeoutError:
        pass
    raise RunError("Another process is running the same trials. Call again when it has finished.")
