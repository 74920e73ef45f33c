"""A run in plain lines of text, for terminals and logs."""

import textwrap

from squadlab.journal import events as e
from squadlab.journal import outcome
from squadlab.journal.log import Journal
from squadlab.journal.state import RunState
from squadlab.run.attention import printable

_WIDTH = 100


class Narrator:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._told = 0
        self._progress: tuple[str, int] | None = None

    def catch_up(self) -> None:
        with self._journal.current() as state:
            fresh, self._told = self._journal.events[self._told :], len(self._journal.events)
            lines = [(event.at - state.started, _line(state, event)) for event in fresh]
        for seconds, text in lines:
            for line in text.split("\n") if text else ():
                print(
                    printable(f"{int(seconds) // 60:3}:{int(seconds) % 60:02}  {line}"), flush=True
                )
        if progress := self._journal.progress:
            self._show_progress(*progress)

    def _show_progress(self, text: str, fraction: float | None) -> None:
        step = (text.split(" ")[0], int((fraction or 0) * 10))
        if step != self._progress:
            self._progress = step
            bar = "" if fraction is None else f"[{'#' * step[1]:10}] "
            print(f"        {bar}{text}", flush=True)


def _line(state: RunState, event: e.Event) -> str | None:
    match event:
        case e.RunStarted():
            return f"Run {event.id}\n{_models(event.models)}"
        case e.CheckEnded():
            verdict = "passes" if event.exit_code == 0 else "fails"
            return f"The check {verdict} on {state.checks[event.commit].subject or 'the project'}"
        case e.RoundPlanned():
            shown = [f"{t.agent} gets {t.id}: {_short(t.text)}" for t in event.tasks[:20]]
            return "\n".join(
                shown + [f"and {len(event.tasks) - 20} more"] * (len(event.tasks) > 20)
            )
        case e.Replied():
            lane, calls = state.conversations[event.conversation].lane, event.message.tool_calls
            uses = (f"{lane}: {call.name} {_subject(call.arguments)}".strip() for call in calls)
            return "\n".join(uses)
        case e.Reviewed():
            verdicts = {True: "approves", False: "sends back", None: "gives no verdict on"}
            verdict = f"{event.reviewer} {verdicts[event.approved]} {event.task}"
            return f"{verdict}. {_short(event.feedback)}".strip()
        case e.TaskEnded():
            return f"{event.task} is {event.status}. {_short(event.error or '')}".strip()
        case e.TicketRead():
            return f"Read {event.ticket.name}: {_short(event.ticket.title)}"
        case e.Delegated():
            return f"@copilot: {event.pull_request or f'assigned to {event.ticket}'}"
        case e.Noted():
            return event.text
    return None


def _models(models: dict[str, str]) -> str:
    users = {model: [name for name in models if models[name] == model] for model in models.values()}
    return "\n".join(f"{', '.join(names)} on {model}" for model, names in users.items())


def _subject(arguments: dict[str, object]) -> str:
    return _short(str(next(filter(None, map(arguments.get, ("path", "command", "pattern"))), "")))


def _short(text: str) -> str:
    return textwrap.shorten(text[: _WIDTH * 4], _WIDTH, placeholder="…")


def summary(state: RunState) -> str:
    """How the run ended: the facts first, then what the lead says."""
    check = {True: "the check passes", False: "the check fails", None: ""}[
        outcome.run_passed(state)
    ]
    facts = [state.status, check, f"estimated cost {outcome.cost_text(state)}"]
    lines = [f"Run {state.id}: {', '.join(filter(None, facts))}"]
    lines += [f"! {caution}" for caution in outcome.cautions(state)]
    if result := outcome.best_result(state):
        lines.append(f"Changed: {outcome.some([file.path for file in result.change.files])}")
    if state.report:
        lines += ["", f"{state.team.lead.name}: {state.report}"]
    return printable("\n".join(lines))
