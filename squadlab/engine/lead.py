"""The lead's rounds: plan, have the plan approved, hear the results, and report."""

from squadlab.engine import plans, prompts, tickets
from squadlab.engine.context import Engine
from squadlab.engine.copies import leave_copies
from squadlab.engine.lead_tools import PLANNING_TOOLS, lead_tools
from squadlab.engine.output import accepted
from squadlab.engine.questions import is_yes
from squadlab.engine.rounds import play_round
from squadlab.engine.turn import Turn
from squadlab.errors import GaveUpError, ToolError
from squadlab.journal.events import (
    Drafted,
    Noted,
    Opened,
    PlanReturned,
    Prompted,
    RoundPlanned,
    RunEnded,
)
from squadlab.journal.state import LEAD, RunState
from squadlab.values.task import Task

APPROVE, REJECT, REDESIGN = "Approve", "Reject", "Redesign"
MAX_CYCLES = 4
MAX_REMINDERS = 2


class Lead:
    def __init__(self, engine: Engine) -> None:
        self.engine, self.state = engine, engine.state
        self._tools = lead_tools(engine)
        self._cycles = self._reminders = 0
        task = plans.addressed(self.state.options.objective, self.state.team)
        self._addressed = (task,) if task else ()

    async def open(self, earlier: str | None) -> None:
        state, lead = self.state, self.state.team.lead
        if LEAD not in state.conversations:
            files = await self.engine.site.files(state.head)
            system = prompts.system(lead, state.team, notes=await self.engine.recollection(lead))
            self.engine.record(
                Opened(
                    conversation=LEAD,
                    purpose="lead",
                    agent=lead.name,
                    lane=lead.name,
                    system=system,
                    prompt=prompts.lead_opening(state, files, earlier),
                )
            )
        if not state.drafts and (given := state.options.plan or self._addressed):
            self.engine.record(Drafted(tasks=given))

    async def see_through(self) -> RunEnded:
        report = ""
        try:
            ending = await self._lead_rounds()
            report = ending.report
            return ending
        finally:
            await leave_copies(self.engine, report)

    async def _lead_rounds(self) -> RunEnded:
        state = self.state
        while True:
            async with self.engine.reading_desk(state.head) as desk:
                if state.plan:
                    await play_round(self.engine)
                elif state.draft and not state.conversations[LEAD].pending:
                    await self._settle(state.draft)
                else:
                    report = await Turn(self.engine, LEAD, desk, self._tools).take()
                    if state.unheard and not state.draft:
                        self.engine.record(Prompted(conversation=LEAD, text=prompts.said(state)))
                    elif not state.draft and (ending := self._ending(report)):
                        return ending

    async def _settle(self, draft: tuple[Task, ...]) -> None:
        """Dispatch the draft, or send it back."""
        state = self.state
        earlier = {*state.tasks, *state.results}
        spread = draft if draft == self._addressed else plans.as_attempts(draft, state.team)
        tasks = plans.with_fresh_ids(tickets.one_task_each(state, spread), earlier)
        if cycle := plans.find_cycle(tasks):
            await self._untangle(tasks, cycle)
        elif objection := await self._objection(tasks):
            self._send_back(tasks, f"The user rejects this plan: {objection}")
        else:
            self.engine.record(RoundPlanned(tasks=tasks))

    async def _untangle(self, tasks: tuple[Task, ...], cycle: list[str]) -> None:
        problem = f"These tasks wait for each other: {', '.join(cycle)}."
        firsts = {f"{name} first": name for name in sorted(cycle)[:6]}
        involved = plans.describe([task for task in tasks if task.id in cycle][:20])
        question = f"{problem} Which goes first?\n{involved}"
        key = f"cycle:{self.state.drafts}"
        answer = await self.engine.questions.ask(key, "cycle", question, (*firsts, REDESIGN), LEAD)
        chosen = [name for option, name in firsts.items() if _picks(answer, option, name)]
        if chosen:
            self.engine.record(Drafted(tasks=plans.with_first(tasks, cycle, chosen[0])))
            return
        self._cycles += answer is None
        if self._cycles >= MAX_CYCLES:
            raise GaveUpError(
                f"The lead made {MAX_CYCLES} plans in which tasks wait for each other."
            )
        self._send_back(tasks, problem + (f" The user says: {answer}" if answer else ""))

    async def _objection(self, tasks: tuple[Task, ...]) -> str | None:
        if not self.state.team.approve_plan:
            return None
        text = f"Approve this plan, or say what to change.\n{plans.describe(tasks)}"
        key = f"plan:{self.state.drafts}"
        answer = await self.engine.questions.ask(key, "plan", text, (APPROVE, REJECT), LEAD, tasks)
        if answer is None:
            self.engine.record(
                Noted(text="Nobody was there to approve the plan, so it went ahead.")
            )
        return None if answer is None or is_yes(answer) else answer

    def _send_back(self, tasks: tuple[Task, ...], why: str) -> None:
        text = (
            f"The plan was not started:\n{plans.describe(tasks[:100])}\n\n{why}\nMake a new plan."
        )
        self.engine.record(PlanReturned(text=text))

    def _ending(self, report: str) -> RunEnded | None:
        """`None` if the lead still owes the output, and has been reminded."""
        final, wanted = self.state.conversations[LEAD].final, self.state.options.output
        try:
            data = wanted and accepted(wanted, final.arguments.get("output") if final else report)
        except ToolError as error:
            self._reminders += 1
            if self._reminders > MAX_REMINDERS:
                raise GaveUpError(f"The lead gave no usable output. {error}") from None
            self.engine.record(Prompted(conversation=LEAD, text=f"{error}\n{prompts.NO_OUTPUT}"))
            return None
        named = str(final.arguments.get("recommend")) if final else None
        cut_short = _fell_short(self.state)
        return RunEnded(
            status="ready",
            ended_by="round_limit" if cut_short else "lead",
            report=report,
            output=data,
            recommended=named if named in self.state.results else None,
        )


def _picks(answer: str | None, *spellings: str) -> bool:
    return answer is not None and answer.casefold() in map(str.casefold, spellings)


def _fell_short(state: RunState) -> bool:
    """No rounds are left, and the last one failed or the lead asked for another."""
    if state.round < state.team.max_rounds:
        return False
    last_work = max((task.ended or 0 for task in state.tasks.values()), default=0)
    return state.last_round_failed or any(
        use.started >= last_work and use.call.name in PLANNING_TOOLS for use in state.tool_uses
    )
