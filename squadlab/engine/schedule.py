"""Which task starts next. Pure: it knows nothing of models, files or time."""

import asyncio
import heapq
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Mapping, Sequence
from graphlib import TopologicalSorter

from squadlab.values.task import Task


def in_order(tasks: Sequence[Task]) -> list[Task]:
    """Each task after those that it needs. Raises `graphlib.CycleError`."""
    by_id = {task.id: task for task in tasks}
    graph = {task.id: [name for name in task.after if name in by_id] for task in tasks}
    return [by_id[name] for name in TopologicalSorter(graph).static_order()]


class Schedule:
    """A dependency that is not among `tasks` counts as met."""

    def __init__(self, tasks: Sequence[Task], copies: Mapping[str, int | None]) -> None:
        self._tasks = {task.id: task for task in tasks}
        self._copies = copies
        self._needs = {task.id: set(task.after) & self._tasks.keys() for task in tasks}
        self._dependants: dict[str, list[str]] = defaultdict(list)
        for task in tasks:
            for name in self._needs[task.id]:
                self._dependants[name].append(task.id)
        chain: dict[str, int] = {}
        for task in reversed(in_order(tasks)):
            chain[task.id] = 1 + max((chain[name] for name in self._dependants[task.id]), default=0)
        self._rank = {t.id: (-t.priority, -chain[t.id], n, t.id) for n, t in enumerate(tasks)}
        self._ready: dict[str, list[tuple[int, int, int, str]]] = defaultdict(list)
        self._busy: Counter[str] = Counter()
        self._skipped: set[str] = set()
        for task in tasks:
            self._offer(task.id)

    def take(self) -> Task | None:
        """The best ready task whose agent has a free copy: by priority, then longest chain."""
        free = [queue for agent, queue in self._ready.items() if queue and self._has_room(agent)]
        if not free:
            return None
        task = self._tasks[heapq.heappop(min(free, key=lambda queue: queue[0]))[-1]]
        self._busy[task.agent] += 1
        return task

    def end(self, task: Task, succeeded: bool | None) -> list[str]:
        """Returns the tasks that a failure skips. `None` leaves the dependants waiting."""
        self._busy[task.agent] -= 1
        if succeeded:
            for name in self._dependants[task.id]:
                self._needs[name].remove(task.id)
                self._offer(name)
        return self._skip_after(task.id) if succeeded is False else []

    def _has_room(self, agent: str) -> bool:
        copies = self._copies.get(agent)
        return copies is None or self._busy[agent] < copies

    def _offer(self, name: str) -> None:
        if not self._needs[name]:
            heapq.heappush(self._ready[self._tasks[name].agent], self._rank[name])

    def _skip_after(self, failed: str) -> list[str]:
        reached = [failed]
        for name in reached:
            fresh = [other for other in self._dependants[name] if other not in self._skipped]
            self._skipped.update(fresh)
            reached += fresh
        return reached[1:]


class Dispatcher:
    """Runs a schedule, starting each task the moment that it can start."""

    def __init__(self, limit: Callable[[], int]) -> None:
        self._limit = limit
        self._changed = asyncio.Event()

    def poke(self) -> None:
        """The limit may have risen."""
        self._changed.set()

    async def run(
        self,
        schedule: Schedule,
        work: Callable[[Task], Awaitable[bool | None]],
        skip: Callable[[str, str], None],
    ) -> None:
        """`skip` gets a task that will not run, and the task whose failure is the cause."""
        running = 0

        async def carry_out(task: Task) -> None:
            nonlocal running
            for name in schedule.end(task, await work(task)):
                skip(name, task.id)
            running -= 1
            self.poke()

        try:
            async with asyncio.TaskGroup() as group:
                while True:
                    while running < self._limit() and (task := schedule.take()):
                        running += 1
                        group.create_task(carry_out(task))
                    if not running:
                        return
                    self._changed.clear()
                    await self._changed.wait()
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from errors.exceptions[0].__cause__
