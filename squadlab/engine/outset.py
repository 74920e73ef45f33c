"""All that comes before the lead: the snapshot, tickets, the models' loading and the baseline."""

import asyncio
from collections.abc import Callable

from squadlab.background import alongside, in_thread
from squadlab.engine.baseline import take_baseline
from squadlab.engine.context import Engine
from squadlab.engine.delegation import alongside_copilot
from squadlab.engine.lead import Lead
from squadlab.engine.preflight import runs_commands
from squadlab.engine.rounds import add_result
from squadlab.engine.tickets import read_tickets
from squadlab.errors import WorkspaceError
from squadlab.journal.events import Noted, RunEnded, SnapshotTaken
from squadlab.journal.log import Journal
from squadlab.journal.outcome import best_result
from squadlab.journal.state import LEAD
from squadlab.providers import calling
from squadlab.values.team import Team
from squadlab.workspace.sandbox import confinement


async def see_through(engine: Engine, fingerprint: Callable[[], str]) -> RunEnded:
    lead = Lead(engine)

    async def leading() -> RunEnded:
        await lead.open(earlier)
        return await lead.see_through()

    async with alongside(_warm_up(engine)) as warming:
        earlier = await _prepare(engine, fingerprint)
        async with alongside(take_baseline(engine)) as engine.baseline:
            await asyncio.wait([warming, engine.baseline], return_when=asyncio.FIRST_COMPLETED)
            if engine.baseline.done() or _has_outsiders(engine.state.team):
                await engine.baseline
            await warming
            return await alongside_copilot(engine.journal, leading)


async def _prepare(engine: Engine, fingerprint: Callable[[], str]) -> str | None:
    """Take the snapshot. For a revision, returns what the earlier run was about."""
    state = engine.state
    revised = Journal.open(state.revises).state if state.revises else None
    if revised and not state.snapshot:
        engine.record(SnapshotTaken(commit=revised.snapshot, left_out=revised.left_out))
    elif not state.snapshot:
        snapshot = await in_thread(engine.site.repository.snapshot)
        # What a coding agent does depends on its own version and settings too.
        unknowable = any(agent.agent for agent in engine.agents.values())
        work = "" if unknowable else await in_thread(fingerprint)
        engine.record(SnapshotTaken(commit=snapshot.commit, left_out=snapshot.left_out, work=work))
    engine.site.snapshot, engine.site.left_out = state.snapshot, state.left_out
    engine.journal.secrets = await engine.site.learn_keys(engine.journal.secrets)
    if LEAD in state.conversations:
        await _require_work(engine)
        return None
    await read_tickets(engine.journal, revised)
    _note_weak_confinement(engine)
    if not revised:
        return None
    if result := best_result(revised):
        await add_result(engine, "earlier", (), result.change.commit)
    return f"Its objective: {revised.options.objective}\nIts report: {revised.report}"


async def _warm_up(engine: Engine) -> None:
    def show(text: str, fraction: float | None) -> None:
        engine.journal.progress = (text, fraction)

    built_in = (agent for agent in engine.agents.values() if not agent.agent)
    for model in {engine.routes.choices(agent)[0].model for agent in built_in}:
        await calling.warm_up(model, show)
    engine.journal.progress = None


def _has_outsiders(team: Team) -> bool:
    """Once a coding agent or Copilot has begun, the engine cannot hold it back."""
    return bool(team.copilot) or any(agent.agent for agent in team.agents)


def _note_weak_confinement(engine: Engine) -> None:
    options = engine.state.options
    if outside := [agent.name for agent in engine.agents.values() if agent.agent]:
        engine.record(Noted(text=f"Coding agents run outside the sandbox: {', '.join(outside)}."))
    if options.allow.unconfined:
        engine.record(Noted(text="Commands run unconfined, as allow= asks."))
    elif runs_commands(engine.state.team, options) and confinement() == "nono":
        weaker = "Unix sockets such as Docker's stay within reach, and loopback servers fail"
        engine.record(Noted(text=f"Commands run in the weaker of the two sandboxes: {weaker}."))


async def _require_work(engine: Engine) -> None:
    try:
        await in_thread(engine.site.repository.diff, engine.state.head, engine.state.head)
    except WorkspaceError as error:
        folder = engine.site.repository.git_dir
        raise WorkspaceError(
            f"The run's files are no longer in {folder}. Put that folder back, or start anew."
        ) from error
