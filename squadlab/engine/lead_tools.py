"""The lead's own tools. They make a draft; the engine decides what becomes of it."""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema

from squadlab.engine import plans
from squadlab.engine.context import Engine
from squadlab.engine.directions import follow
from squadlab.engine.output import accepted
from squadlab.errors import ToolError
from squadlab.journal.events import Drafted
from squadlab.tools.tool import Caller, Tool, tool
from squadlab.values.conversation import Image
from squadlab.values.options import Output
from squadlab.values.task import Kind, Names, Task
from squadlab.values.team import unused

PLANNING_TOOLS = ("write_plan", "edit_plan", "hand_off")


class PlannedTask(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, defer_build=True)

    id: str
    agent: str
    text: str
    after: Names = ()
    priority: int = 0
    kind: Kind | None = None


def lead_tools(engine: Engine) -> dict[str, Tool]:
    state = engine.state
    names: Any = [member.name for member in state.team.members]
    member = Annotated[str, Field(json_schema_extra={"enum": names})]

    def draft(tasks: Sequence[Task | PlannedTask]) -> str:
        if state.round >= state.team.max_rounds:
            raise ToolError("No rounds are left. Report what you have, with mark_done.")
        planned = [Task(**dict(task)) for task in tasks]
        engine.record(
            Drafted(tasks=plans.checked(planned, state.team, {*state.tasks, *state.results}))
        )
        return "Planned. You will get the results."

    @tool(final=True)
    async def write_plan(caller: Caller, tasks: list[PlannedTask]) -> str:
        """Give out this round's tasks. `after` lists the ids whose results and files one needs."""
        return draft(tasks)

    @tool(final=True)
    async def edit_plan(
        caller: Caller, tasks: tuple[PlannedTask, ...] = (), remove: tuple[str, ...] = ()
    ) -> str:
        """Change a plan that came back to you: add or replace tasks by id, and remove others."""
        by_id: dict[str, Task | PlannedTask] = {t.id: t for t in state.draft or state.returned}
        by_id |= {task.id: task for task in tasks}
        return draft([task for name, task in by_id.items() if name not in remove])

    @tool(final=True)
    async def hand_off(caller: Caller, agent: member, text: str) -> str:
        """Give one task to one member."""
        taken = {name.casefold() for name in (*state.tasks, *(task.id for task in state.draft))}
        return draft([*state.draft, Task(id=unused("task", taken, "-"), agent=agent, text=text)])

    @tool()
    async def follow_directions(caller: Caller) -> str:
        """Apply what the objective says about models, or about how many agents work at once."""
        return await follow(engine, "directions", state.options.objective)

    @tool(final=True)
    async def mark_done(caller: Caller, report: str, recommend: str = "") -> str:
        """End the run, with your final report to the user and the id of the best result."""
        if recommend and state.results:
            _check_recommendation(engine, recommend)
        return "Noted."

    wanted = state.options.output
    ending = _with_output(mark_done, wanted) if wanted else mark_done
    own = (write_plan, edit_plan, hand_off, follow_directions, ending)
    return engine.tools_for(state.team.lead, own)


def _with_output(plain: Tool, wanted: Output) -> Tool:
    shape: Any = WithJsonSchema(wanted.json_schema)

    @tool(final=True)
    async def mark_done(
        caller: Caller, report: str, output: Annotated[Any, shape], recommend: str = ""
    ) -> str | Image:
        """End the run, with your final report, the answer as data, and the best result's id."""
        accepted(wanted, output)
        return await plain.action(caller, report=report, recommend=recommend)

    return mark_done


def recommendable(engine: Engine) -> list[str]:
    """Among rival attempts, one that fails the check cannot beat one that passes."""
    state = engine.state
    passing = [r.id for r in state.results.values() if state.passed(r.change.commit)]
    return passing if passing and state.team.compete else list(state.results)


def _check_recommendation(engine: Engine, name: str) -> None:
    if name not in (allowed := recommendable(engine)):
        problem = "fails the check" if name in engine.state.results else "is not a result"
        raise ToolError(f"{name} {problem}. Recommend one of: {', '.join(allowed)}")
