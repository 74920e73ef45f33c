"""Which of the tasks' dependencies the timeline draws."""

from collections.abc import Iterator

from squadlab.journal.state import RunState, TaskState

MAX_ARROWS = 24

Dependency = tuple[TaskState, TaskState]
"""A task, and one that came after it."""


def drawn(state: RunState) -> tuple[list[Dependency], bool]:
    """The dependencies between started tasks, and whether those are all of them.

    Where there are too many to read, it is the chain that held up the last task.
    """
    found: list[Dependency] = []
    dependants = [task for task in state.tasks.values() if task.task.after and task.started]
    for task in dependants:
        found += [(earlier, task) for earlier in _before(state, task)]
        if len(found) > MAX_ARROWS:
            last = max(dependants, key=lambda one: one.ended or state.last_at)
            return list(_chain(state, last)), False
    return found, True


def _before(state: RunState, task: TaskState) -> list[TaskState]:
    named = (state.tasks.get(name) for name in task.task.after)
    return [earlier for earlier in named if earlier and earlier.lane and earlier.ended]


def _chain(state: RunState, task: TaskState) -> Iterator[Dependency]:
    for _ in range(MAX_ARROWS):
        if not (before := _before(state, task)):
            return
        awaited = max(before, key=lambda earlier: earlier.ended or 0)
        yield awaited, task
        task = awaited
