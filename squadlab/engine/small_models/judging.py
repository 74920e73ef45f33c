"""Short prompts for the lead and the reviewer, in place of their long conversations."""

from typing import TYPE_CHECKING

from squadlab.journal.state import RunState, TaskState, task_conversation
from squadlab.providers.actions.fences import fenced
from squadlab.providers.request import Guidance
from squadlab.tools.excerpt import ends

if TYPE_CHECKING:
    from squadlab.engine.turn import Turn

MAX_DIFF = 6000


def plan(turn: "Turn") -> Guidance:
    state = turn.engine.state
    members = [one for one in state.team.members if one.role != "reviewer"] or state.team.members
    names = [one.name for one in members[: 1 if state.team.compete else None]]
    divides = len(names) > 1 or (not state.team.compete and (members[0].copies or 1) > 1)
    choices: dict[str, dict[str, list[str]]] = {"hand_off": {"agent": names, "text": []}}
    if divides:
        choices["write_plan"] = {"tasks": [], "agent": names}
    if state.round:
        return Guidance(choices | {"mark_done": {"report": []}})
    if divides or len(turn.conversation.messages) > 1:
        return Guidance(choices, temperature=0.7 if turn.conversation.tool_rounds else 0.0)
    if state.passed(state.head) is not False:  # With no check to steer by, every word counts.
        return Guidance({"hand_off": {"agent": names, "text": [state.options.objective]}})
    prompt = (
        f"Goal: {ends(state.options.objective, 4000)}\n\n"
        "Write the task for this goal in one sentence. Add no details."
    )
    return Guidance(choices, prompt=prompt, system="You lead a team.", max_tokens=60)


def report(turn: "Turn") -> Guidance:
    state = turn.engine.state
    tasks = list(state.tasks.values())
    if not state.results and all(task.status == "done" and task.answer for task in tasks):
        answers = dict.fromkeys(task.answer for task in tasks)
        return Guidance({"mark_done": {"report": ["\n\n".join(answers)]}})
    arguments: dict[str, list[str]] = {"report": []}
    if state.team.compete and state.results:
        from squadlab.engine.lead_tools import recommendable  # It imports the agent loop.

        arguments["recommend"] = recommendable(turn.engine)
    facts = "\n".join(_outcome(state, task) for task in tasks[:8])
    prompt = (
        f"Objective: {ends(state.options.objective, 2000)}\n\nWhat happened:\n{facts}\n\n"
        "Report what happened in two short sentences. Use only these facts."
    )
    return Guidance(
        {"mark_done": arguments}, prompt=prompt, system="You lead a team.", max_tokens=100
    )


async def review(turn: "Turn", task: TaskState) -> Guidance:
    """The verdict comes before its reason: the other way round, a small model approves faults."""
    state = turn.engine.state
    work = f"The answer:\n{ends(_account(state, task), MAX_DIFF)}"
    if task.base and task.commit:
        diff = (await turn.engine.site.change(task.base, task.commit)).diff
        work = f"The change:\n{fenced(ends(diff, MAX_DIFF))}"
    goal = state.options.objective if len(state.tasks) == 1 else task.task.text
    prompt = (
        f"Task: {ends(goal, 2000)}\n\n{work}\n{_check(state, task)}\n\nDoes this do the task? "
        'Answer in JSON: "approve" is true or false, "feedback" is one sentence.'
    )
    choices = {"give_verdict": {"approve": (), "feedback": ()}}
    return Guidance(choices, prompt=prompt, system="You are a code reviewer.")


def _account(state: RunState, task: TaskState) -> str:
    final = state.conversations[task_conversation(task.task.id)].final
    return str(final.arguments.get("report", "")) if final else task.answer


def _check(state: RunState, task: TaskState) -> str:
    passed = state.passed(task.commit or task.base)
    return {True: "Now all tests pass.", False: "The tests still fail.", None: ""}[passed]


def _outcome(state: RunState, task: TaskState) -> str:
    result, who = state.results.get(task.task.id), task.task.agent
    if task.status != "done":
        return f"- {who} tried but could not finish. {_check(state, task)}"
    changed = ", ".join(file.path for file in result.change.files[:5]) if result else "no files"
    approvals = [f"{name} approved it." for name, one in task.verdicts.items() if one.approved]
    sentences = [f"{who} changed {changed}.", ends(task.answer, 400), _check(state, task)]
    label = f"{task.task.id}: " if len(state.tasks) > 1 else ""
    return f"- {label}{' '.join([*sentences, *approvals])}"
