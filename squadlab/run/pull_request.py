"""Opens the pull request of an accepted result, or updates the one of the run that it revises."""

import re
from collections.abc import Iterator

from squadlab.background import block_on
from squadlab.connect.shipping.shipment import Shipment, Work
from squadlab.errors import RunError
from squadlab.journal import outcome
from squadlab.journal.events import Shipped
from squadlab.journal.log import Journal
from squadlab.journal.state import ResultState, RunState
from squadlab.report.masking import masked
from squadlab.tools.excerpt import ends
from squadlab.values.ticket import PullRequest
from squadlab.workspace.project import repository_root
from squadlab.workspace.repository import Repository

BEGIN, END = "<!-- squadlab -->", "<!-- /squadlab -->"
LONGEST_REPORTS = 50_000
"""GitHub takes a body of 65,536 characters."""

# Where a zero-width space disarms a mention, a closing keyword, an image or a GitLab quick action.
_TRIGGERS = re.compile(
    r"(?im)(?<!\w)@(?=\w)|!(?=\[)|<(?=!--|img|picture|source|video|audio)|^[ \t]*(?=/\w)"
    r"|\b(?:cl|fi|re|im)(?=(?:os|x|solv|plement)(?:e|s|es|ed|ing)?\b:?\s+(?:issues?\s+)?\S*[#/-]\d)"
)


def open_pull_request(
    journal: Journal,
    repository: Repository,
    result: ResultState,
    *,
    remote: str | None,
    base: str | None,
    title: str | None,
    draft: bool,
) -> str:
    """The caller holds the journal's claim."""
    runs = list(_lineage(journal.state))
    last = next((run.shipped for run in runs if run.shipped), None)
    if last and remote in (None, last.remote):
        remote, base = last.remote, base or last.base
    else:
        remote, last = remote or "origin", None
    shipment = Shipment(_work(runs[0], repository, result), remote, base)
    requests, commit = shipment.requests, result.change.commit
    earlier = block_on(requests.of_branch(last.branch)) if last else None
    if last and earlier and (last.commit, earlier.state) == (commit, "merged"):
        return earlier.url
    branch = last.branch if last and earlier and earlier.state == "open" else result.branch
    published = last.commit if last and earlier and earlier.state != "closed" else None
    shipment.push(commit, branch, _title(runs[0]), published)
    body, found = _body(runs), block_on(requests.of_branch(branch))
    if not found or found.state != "open":
        found = block_on(
            requests.create(branch, shipment.base, title or _title(runs[-1]), body, draft)
        )
    elif (updated := _with_our_part(found, body)) != found.body:
        block_on(requests.describe(found.number, updated))
    journal.append(
        Shipped(commit=commit, remote=remote, base=shipment.base, branch=branch, url=found.url)
    )
    return found.url


def _work(state: RunState, repository: Repository, result: ResultState) -> Work:
    project = repository.project
    if not (root := project and project.is_dir() and repository_root(project)):
        raise RunError(f"Run {state.id} has no project in git, so it has no pull request.")
    if state.status != "accepted" or state.recommended != result.id:
        raise RunError(f"Only an accepted result is shipped. First: run.accept({result.id!r})")
    return Work(repository, root, state.snapshot)


def _lineage(state: RunState) -> Iterator[RunState]:
    """The run, then those that it revises."""
    yield state
    if state.revises:
        yield from _lineage(Journal.open(state.revises).state)


def _title(state: RunState) -> str:
    tickets = state.own_tickets
    named = _inert(tickets[0].title) if len(tickets) == 1 and not state.revises else ""
    return masked(" ".join((named or state.options.objective).splitlines()[0].split()), None)[:120]


def _body(runs: list[RunState]) -> str:
    state, share = runs[0], LONGEST_REPORTS // len(runs)
    reports = [
        (f"### {_inert(_title(run))}\n\n" if run.revises else "") + _inert(ends(run.report, share))
        for run in reversed(runs)
    ]
    cautions = outcome.cautions(state)
    facts = [f"- {_inert(ends(caution, 500))}" for caution in cautions[:20]]
    if outcome.run_passed(state):
        facts.insert(0, f"- `{state.options.check}` passed in the squad's copy of the project.")
    verb = "Relates to" if cautions else "Closes"
    facts += [f"- {verb} {ticket.url}" for ticket in state.own_tickets]
    # The facts come first: a report that leaves a code fence open cannot swallow them.
    text = "\n\n".join(filter(None, ["\n".join(facts), *reports]))
    return f"{BEGIN}\n{masked(text, state.options.project)}\n{END}"


def _inert(text: str) -> str:
    """Words of a model or a ticket, which must not act under the user's name."""
    return _TRIGGERS.sub("\\g<0>\u200b", text)


def _with_our_part(found: PullRequest, part: str) -> str:
    """What people wrote around it stays."""
    before, _, rest = found.body.partition(BEGIN)
    return f"{before}{part}{rest.partition(END)[2]}" if rest else f"{before}\n\n{part}".lstrip()
