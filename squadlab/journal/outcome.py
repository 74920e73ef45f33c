"""How a run stands, judged from what happened and never from what an agent says of it."""

import re
from collections import Counter
from typing import Literal

from squadlab.journal.state import Conversation, ResultState, RunState
from squadlab.journal.tampering import steering_files

MemberStatus = Literal["Waiting", "Working", "Needs you", "Stuck", "Done", "Failed", "Stopped"]

_TEST_FILE = re.compile(
    r"(^|/)(tests?|__tests__|spec)/|(^|/)(test_[^/]*|tests?\.py|conftest\.py)$|[._](test|spec)\.\w+$"
)


def is_test_file(path: str) -> bool:
    return bool(_TEST_FILE.search(path))


def best_result(state: RunState) -> ResultState | None:
    """The recommended result. If the lead named none: the combined one, or the best attempt."""
    if state.recommended in state.results:
        return state.results[state.recommended]

    def merit(result: ResultState) -> tuple[bool, ...]:
        task = state.tasks.get(result.id)
        whole = not state.team.compete and result.change.commit == state.head
        passed = bool(state.passed(result.change.commit))
        return whole, passed, bool(task and task.status == "done")

    return max(reversed(state.results.values()), key=merit, default=None)


def run_passed(state: RunState) -> bool | None:
    """The check on the recommended result, or on the unchanged project if there is no result."""
    result = best_result(state)
    if state.delegated and not state.tasks:  # All the work is Copilot's, and elsewhere.
        return None
    return state.passed(result.change.commit if result else state.snapshot)


def cautions(state: RunState) -> list[str]:
    """What a reader must know before trusting the lead's report."""
    if state.live:
        return []
    result = best_result(state)
    found = [state.error] if state.error else []
    if state.ended_by == "round_limit":
        found.append(f"The limit of {state.team.max_rounds} rounds ended the work.")
    all_delegated = state.delegated and not state.tasks
    if not (result or all_delegated) and (state.options.project or state.options.check):
        found.append("No files were changed.")
    if to_review := [one.ticket for one in state.delegated.values() if one.fit == "needs review"]:
        found.append(f"Copilot's work needs a review: {some(to_review)}")
    if run_passed(state) is False:
        found.append(f"The check fails: {state.options.check}")
    if result:
        found += _result_cautions(state, result)
    if not state.team.compete:
        for status in ("failed", "skipped"):
            if names := [name for name, task in state.tasks.items() if task.status == status]:
                found.append(f"Tasks that {'were ' * (status == 'skipped')}{status}: {some(names)}")
    return found + [note.text for note in state.notes if note.warning]


def _result_cautions(state: RunState, result: ResultState) -> list[str]:
    found = []
    commit, task = result.change.commit, state.tasks.get(result.id)
    if state.options.check and state.passed(commit) is None:
        found.append("The check has not run on the recommended result.")
    altered = [f.path for f in result.change.files if f.status != "added" and is_test_file(f.path)]
    if altered:
        found.append(f"Existing tests were altered or deleted: {some(altered)}")
    steering = steering_files(result.change, state.options.check)
    if others := [path for path in steering if path not in altered]:
        found.append(f"These changes may skip or weaken tests: {some(others)}")
    if task and (against := [name for name, v in task.verdicts.items() if not v.approved]):
        found.append(f"Not approved by {some(against)}.")
        silent = (name for name in against if task.verdicts[name].approved is None)
        found += [
            f"{name} gave no verdict. {task.verdicts[name].feedback[:300]}" for name in silent
        ]
    if not state.team.compete and len(state.results) > 1 and commit != state.head:
        found.append("The recommended result is not the combination of all the work.")
    return found


def pull_requests(state: RunState) -> list[str]:
    copilots = [one.pull_request for one in state.delegated.values() if one.pull_request]
    return [*copilots, state.shipped.url] if state.shipped else copilots


def some(names: list[str], limit: int = 8) -> str:
    more = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more


def cost_text(state: RunState) -> str:
    """The estimated cost so far, saying so when part of it is unknown."""
    known = dollars(state.known_cost)
    if not state.unknown_costs:
        return known
    calls = f"{state.unknown_costs} call{'s' * (state.unknown_costs > 1)}"
    return f"{known} + {calls} of unknown cost" if state.known_cost else f"unknown ({calls})"


def dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount == 0 or amount >= 0.1 else f"${amount:.4f}"


def task_counts(state: RunState) -> Counter[str]:
    return Counter(task.status for task in state.tasks.values())


def member_statuses(state: RunState) -> dict[str, MemberStatus]:
    """By lane. An agent has one lane for each task that it works on at the same time."""
    statuses: dict[str, MemberStatus] = {agent.name: "Waiting" for agent in state.team.agents}
    asking = {question.conversation for question in state.open_questions}
    for conversation in sorted(state.conversations.values(), key=lambda found: found.last_at):
        if conversation.purpose != "directions":
            statuses[conversation.lane] = _status(state, conversation, conversation.id in asking)
    return statuses


def _status(state: RunState, conversation: Conversation, asking: bool) -> MemberStatus:
    task = state.tasks[conversation.task] if conversation.task else None
    if asking and state.live:
        return "Needs you"
    if task and task.status == "failed" and (conversation.purpose == "task" or conversation.active):
        return "Failed"
    if conversation.active and not (task and task.status == "done"):
        if not state.live:
            return "Failed" if state.status == "failed" else "Stopped"
        return "Stuck" if conversation.stuck else "Working"
    if conversation.purpose == "review" or (task and task.status == "done"):
        return "Done"
    if state.live:
        return "Waiting"
    return "Done" if state.report else "Stopped"
