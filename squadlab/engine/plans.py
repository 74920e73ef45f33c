"""Rules for plans: what makes one valid, and how it is shaped before dispatch."""

import re
from collections.abc import Collection, Sequence
from graphlib import CycleError
from itertools import pairwise

from squadlab.engine.schedule import in_order
from squadlab.errors import InvalidValueError
from squadlab.values.options import MAX_TASKS
from squadlab.values.task import Task
from squadlab.values.team import Team, unused


def checked(tasks: Sequence[Task], team: Team, earlier: Collection[str] = ()) -> tuple[Task, ...]:
    """The plan with its members' names spelled as the team spells them. Cycles are left in."""
    if not 0 < len(tasks) <= MAX_TASKS:
        raise InvalidValueError(f"A plan has 1 to {MAX_TASKS:,} tasks, not {len(tasks):,}.")
    ids: set[str] = set()
    for task in tasks:
        if task.id in ids:
            raise InvalidValueError(f"Two tasks have the id {task.id!r}.")
        ids.add(task.id)
    members = _members_by_name(team)
    for task in tasks:
        if task.agent.casefold() not in members:
            names = ", ".join(member.name for member in team.members)
            raise InvalidValueError(
                f"Task {task.id!r} is for {task.agent!r}, who is not a member. Members: {names}"
            )
        for name in task.after:
            if name == task.id and name not in earlier:
                raise InvalidValueError(f"Task {name!r} cannot come after itself.")
            if name not in ids and name not in earlier:
                raise InvalidValueError(f"Task {task.id!r} comes after {name!r}: no such task.")
    return tuple(
        task.model_copy(update={"agent": members[task.agent.casefold()]}) for task in tasks
    )


def _members_by_name(team: Team) -> dict[str, str]:
    """A role that only one member has names that member too."""
    roles = [member.role for member in team.members]
    by_role = {member.role: member.name for member in team.members if roles.count(member.role) == 1}
    return by_role | {member.name.casefold(): member.name for member in team.members}


def addressed(objective: str, team: Team) -> Task | None:
    """The one task in "McManus, look at this". Addressing several members takes a plan."""
    names = "|".join(sorted((re.escape(one.name) for one in team.members), key=len, reverse=True))
    found = re.match(
        rf"(?:@({names})[\s,:]|({names})\s*[,:\uff0c\uff1a])\s*(?=\S)", objective, re.I
    )
    if not found or re.match(rf"(and\s+)?@?({names})(?!\w)", objective[found.end() :], re.I):
        return None
    name = _members_by_name(team).get((found[1] or found[2]).casefold())
    return Task(id="task", text=objective, agent=name) if name else None


def with_fresh_ids(tasks: Sequence[Task], earlier: Collection[str]) -> tuple[Task, ...]:
    """Number the ids that earlier rounds have used."""
    taken = {name.casefold() for name in (*earlier, *(task.id for task in tasks))}
    fresh = {}
    for task in tasks:
        if task.id in earlier:
            fresh[task.id] = unused(task.id, taken, "-")
            taken.add(fresh[task.id].casefold())

    def renamed(task: Task) -> Task:
        after = tuple(name if name == task.id else fresh.get(name, name) for name in task.after)
        return task.model_copy(update={"id": fresh.get(task.id, task.id), "after": after})

    return tuple(map(renamed, tasks))


def as_attempts(tasks: Sequence[Task], team: Team) -> tuple[Task, ...]:
    """Where members compete, a lone task goes to every copy of every member in its role."""
    task = tasks[0]
    if not team.compete or len(tasks) > 1 or task.after:
        return tuple(tasks)
    role = team.agent(task.agent).role
    rivals = [m.name for m in team.members if m.role == role for _ in range(m.copies or 1)]
    if len(rivals) == 1:
        return (task,)
    return tuple(
        task.model_copy(update={"id": f"{task.id}-{number}", "agent": name})
        for number, name in enumerate(rivals, 1)
    )


def find_cycle(tasks: Sequence[Task]) -> list[str]:
    """Tasks that wait for each other, or none. Each needs the one before it."""
    try:
        in_order(tasks)
    except CycleError as error:
        return list(error.args[1][:-1])
    return []


def with_first(tasks: Sequence[Task], cycle: Sequence[str], first: str) -> tuple[Task, ...]:
    """Break a cycle by letting `first` go ahead of the task that it waited for."""
    dropped = next(before for before, after in pairwise([*cycle, cycle[0]]) if after == first)

    def freed(task: Task) -> Task:
        return task.model_copy(update={"after": tuple(n for n in task.after if n != dropped)})

    return tuple(freed(task) if task.id == first else task for task in tasks)


def last_writers(tasks: Sequence[Task], team: Team) -> set[str]:
    """The tasks that may write files, and that no other such task builds on."""
    writers = {agent.name for agent in team.agents if agent.can_write}
    built_on: set[str] = set()
    for task in reversed(in_order(tasks)):
        if task.agent in writers or task.id in built_on:
            built_on.update(task.after)
    return {task.id for task in tasks if task.agent in writers} - built_on


def describe(tasks: Sequence[Task]) -> str:
    def line(task: Task) -> str:
        after = f", after {', '.join(task.after)}" if task.after else ""
        return f"- {task.id} ({task.agent}{after}): {task.text}"

    return "\n".join(map(line, tasks))
