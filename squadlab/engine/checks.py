"""Runs the user's check. Its exit code is the only word that counts."""

import re
from pathlib import PurePosixPath

from squadlab.background import in_thread
from squadlab.engine.context import Engine
from squadlab.errors import RunError
from squadlab.journal.events import CheckEnded, CheckStarted, Noted
from squadlab.journal.outcome import some
from squadlab.tools.desk import Desk
from squadlab.tools.excerpt import ends

MAX_OUTPUT = 40_000
_DEPENDENCY_FILE = re.compile(
    r"pyproject\.toml|setup\.(py|cfg)|.*requirements.*\.(txt|in)|.*\.lock|Pipfile|environment\.ya?ml"
    r"|package(-lock)?\.json|pnpm-lock\.yaml|Cargo\.toml|go\.(mod|sum)|Gemfile"
)


async def check(engine: Engine, desk: Desk, subject: str | None) -> bool | None:
    """Whether the desk's commit passes. `None` if there is no check."""
    options, commit = engine.state.options, desk.commit
    if options.check and (subject is None or engine.state.passed(commit) is None):
        await _update_dependencies(engine, desk)
        engine.record(CheckStarted(commit=commit, subject=subject))
        outcome = await desk.run_on_commit(options.check, options.check_timeout)
        output = ends(engine.journal.mask(outcome.output), MAX_OUTPUT)
        engine.record(CheckEnded(commit=commit, exit_code=outcome.exit_code, output=output))
    return engine.state.passed(commit)


async def check_commit(engine: Engine, commit: str, subject: str) -> None:
    async with engine.own_desk(commit) as desk:
        await check(engine, desk, subject)


async def _update_dependencies(engine: Engine, desk: Desk) -> None:
    """Setup has the network, so it runs on an agent's dependencies only with the user's yes."""
    setup = engine.state.options.setup
    if not setup or desk.set_up_at == desk.commit:
        return
    await desk.worktree()
    change = await in_thread(engine.site.repository.change, desk.set_up_at, desk.commit)
    paths = [f.path for f in change.files if _DEPENDENCY_FILE.fullmatch(PurePosixPath(f.path).name)]
    if not paths:
        return
    desk.set_up_at = desk.commit
    text = f"An agent changed {some(paths)}. May setup run again, with the network?\n{setup}"
    if not await engine.questions.approve("setup", text):
        try:
            await desk.tidy()
            await desk.set_up()
        except RunError as error:  # The agent's doing, which the check will now show.
            engine.record(Noted(text=str(error), warning=True))
