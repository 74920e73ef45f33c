"""The baseline: the user's setup and check, tried on the project as it is.

It is taken beside the first model calls. No tool is used and no turn ends until it is there.
"""

import re

from squadlab.engine.checks import check, check_commit
from squadlab.engine.context import Engine
from squadlab.errors import BaselineError, RunError
from squadlab.tools.excerpt import ends

_CANNOT_START = re.compile(
    r"^\S*python[\d.]*: No module named (pytest|mypy|ruff|tox|nox|coverage|flake8|pylint|black)$"
    r"|^error: Failed to spawn",
    re.MULTILINE,
)


async def take_baseline(engine: Engine) -> None:
    state, options = engine.state, engine.state.options
    if state.tool_uses or not (options.check or options.setup):
        return
    async with engine.own_desk(state.snapshot) as desk:
        try:
            await desk.worktree()
        except RunError as error:  # The setup failed.
            raise BaselineError(str(error)) from None
        await check(engine, desk, None)
    tried = state.checks.get(state.snapshot)
    if tried and (tried.exit_code in (126, 127) or _CANNOT_START.search(tried.output)):
        python = (await engine.site.environment()).python
        raise BaselineError(
            f"The check cannot start: {options.check}\n{ends(tried.output.strip(), 1000)}\n"
            f"Commands use {python}. Install what is missing there, or pass python= or setup=."
        )
    for earlier in list(state.results.values()):  # What a revision starts from.
        await check_commit(engine, earlier.change.commit, earlier.id)
