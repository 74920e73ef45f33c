"""A round: dispatch the plan's tasks, then combine their work for the lead."""

from squadlab.background import in_thread
from squadlab.engine import plans, prompts
from squadlab.engine.budget import OutOfBudgetError
from squadlab.engine.checks import check_commit
from squadlab.engine.context import Engine
from squadlab.engine.member import Assignment
from squadlab.engine.schedule import Schedule
from squadlab.journal.events import Combined, RoundEnded, TaskAdded, TaskEnded
from squadlab.journal.state import RunState, TaskState
from squadlab.values.task import Task
from squadlab.values.team import unused
from squadlab.workspace.repository import branch_name


async def play_round(engine: Engine) -> None:
    state = engine.state
    await _dispatch(engine)
    head = state.head if state.team.compete else await _combine(engine)
    failures = [state.tasks[name].status != "done" for name in state.plan]
    failed = all(failures) if state.team.compete else any(failures) or state.passed(head) is False
    engine.record(RoundEnded(head=head, brief=prompts.round_brief(state, head), failed=failed))


async def _dispatch(engine: Engine) -> None:
    state = engine.state
    tasks = [state.tasks[name].task for name in state.plan]
    last = plans.last_writers(tasks, state.team)
    whole = last if state.team.compete or len(last) == 1 else set()
    starved: list[OutOfBudgetError] = []

    async def work(task: Task) -> bool | None:
        current = state.tasks[task.id]
        if current.status in ("pending", "stopped"):
            try:
                await Assignment(engine, current, task.id in whole).carry_out()
            except OutOfBudgetError as error:  # Another task's call may yet fit.
                starved.append(error)
                return None
        return current.status == "done"

    def skip(name: str, cause: str) -> None:
        if state.tasks[name].status == "pending":
            engine.record(TaskEnded(task=name, status="skipped", error=f"It needs {cause}."))

    copies = {agent.name: agent.copies for agent in state.team.agents}
    await engine.dispatcher.run(Schedule(tasks, copies), work, skip)
    if starved:
        raise starved[-1]


async def _combine(engine: Engine) -> str:
    """The commit that holds all finished work. A conflict becomes a member's task."""
    state = engine.state
    done = [state.tasks[name] for name in state.plan if state.tasks[name].status == "done"]
    built_on = {name for task in done for name in task.task.after}
    leaves = [task for task in done if task.task.id not in built_on]
    commits = list(dict.fromkeys([state.head, *(c for task in leaves for c in task.outputs)]))
    if len(commits) == 1:
        return state.head
    merge = await in_thread(engine.site.repository.merge, commits, "Combine the parts")
    if not merge.conflicts:
        parts = tuple(task.task.id for task in done if task.commit)
        if name := await add_result(engine, "combined", parts, merge.commit):
            await check_commit(engine, merge.commit, name)
        return merge.commit
    if any(state.tasks[name].task.text == prompts.RESOLVE for name in state.plan):
        return state.head
    engine.record(TaskAdded(task=_resolving(engine, done, leaves)))
    await _dispatch(engine)
    return await _combine(engine)


async def add_result(engine: Engine, name: str, parts: tuple[str, ...], commit: str) -> str | None:
    """Make a result of a commit, unless it is one already. `None` if it changes nothing."""
    state = engine.state
    known = next((r.id for r in state.results.values() if r.change.commit == commit), None)
    if not known:
        known = _free_id(state, name)
        branch = branch_name(state.id, known)
        change = await engine.site.publish(branch, commit)
        if not change.files:
            return None
        engine.record(Combined(result=known, parts=parts, branch=branch, change=change))
    return known


def _resolving(engine: Engine, done: list[TaskState], leaves: list[TaskState]) -> Task:
    authors = [engine.agents[task.task.agent] for task in done if task.commit]
    agent = max([*authors, *engine.state.team.members], key=lambda agent: agent.can_write)
    after = tuple(task.task.id for task in leaves)
    name = _free_id(engine.state, "merge")
    return Task(id=name, text=prompts.RESOLVE, agent=agent.name, after=after)


def _free_id(state: RunState, name: str) -> str:
    return unused(name, {taken.casefold() for taken in (*state.tasks, *state.results)}, "-")
