"""What is set up on this machine, and how to set up the rest. No key is shown or tried."""

import shutil
import tempfile
from collections.abc import Iterator
from typing import TYPE_CHECKING

from squadlab.connect import agents
from squadlab.connect.finding import Finding, Status
from squadlab.connect.trackers.sites import TRACKERS, site
from squadlab.errors import SquadlabError
from squadlab.home import home, private_folder
from squadlab.journal.outcome import some
from squadlab.providers.catalog import TIER_NAMES, chosen_default, named, reachable, validate
from squadlab.providers.endpoints import REMOTE, key_variable
from squadlab.scheduling import store
from squadlab.scheduling.ticker import is_ticking
from squadlab.values.ticket import Tracker
from squadlab.workspace.git import require_version
from squadlab.workspace.sandbox import confinement

if TYPE_CHECKING:
    import pandas as pd

_SANDBOXES = {
    "namespaces": "namespaces",
    "nono": "nono, the weaker one: Unix sockets stay within reach, and loopback servers fail",
}
_NO_MODEL = (
    "Set one of the keys below, or SQUADLAB_MODEL. "
    "For a model on this machine, run in squadlab's folder: pip install '.[local]'"
)


def connections() -> "pd.DataFrame":
    """One row for each thing that squadlab can use: its area, name, status, detail and fix."""
    import pandas as pd

    return pd.DataFrame(findings(), columns=list(Finding._fields))


def findings() -> list[Finding]:
    """One check that fails does not hide the others."""
    checks = {
        ("machine", "git"): _git,
        ("machine", "storage"): _storage,
        ("machine", "sandbox"): _sandbox,
        ("machine", "scheduler"): _scheduler,
        ("models", "any model"): _models,
        ("models", "default model"): _default_model,
        ("keys", "keys"): _keys,
        ("coding agents", "coding agents"): _agents,
    }
    found: list[Finding] = []
    for (area, name), check in checks.items():
        try:
            found += check()
        except (SquadlabError, OSError) as error:
            found.append(Finding(area, name, "problem", fix=str(error)))
    return found + [_tracker(name) for name in TRACKERS]


def _git() -> Iterator[Finding]:
    require_version(program := shutil.which("git"))
    yield Finding("machine", "git", "ok", str(program))


def _storage() -> Iterator[Finding]:
    try:
        tempfile.TemporaryFile(dir=private_folder()).close()
    except OSError as error:
        fix = "Set SQUADLAB_HOME to a folder that you can write in."
        yield Finding("machine", "storage", "problem", f"{home()}: {error.strerror}", fix)
    else:
        yield Finding("machine", "storage", "ok", str(home()))


def _sandbox() -> Iterator[Finding]:
    yield Finding("machine", "sandbox", "ok", _SANDBOXES[confinement()])


def _scheduler() -> Iterator[Finding]:
    count = len(store.ids())
    detail = f"{count} schedule{'s' * (count != 1)}"
    if is_ticking():
        yield Finding("machine", "scheduler", "ok", f"ticking, {detail}")
    else:
        fix = "Run `squadlab schedule install`, or keep `squadlab schedule serve` running."
        status: Status = "problem" if count else "missing"
        yield Finding("machine", "scheduler", status, f"not ticking, {detail}", fix)


def _models() -> Iterator[Finding]:
    if models := [row["model"] for row in reachable()]:
        yield Finding("models", "any model", "ok", some(models, 3))
    else:
        yield Finding("models", "any model", "problem", "none is set up", _NO_MODEL)


def _default_model() -> Iterator[Finding]:
    """Other models being within reach does not help a run that names none."""
    if (chosen := chosen_default()) and chosen not in TIER_NAMES:
        validate(model := named(chosen))
        yield Finding("models", "default model", "ok", model.id)


def _keys() -> Iterator[Finding]:
    for name, provider in REMOTE.items():
        if provider.needs_key:
            variable = key_variable(name)
            fix = f"Set {provider.key_variables[0]}."
            yield Finding.of("keys", name, variable, fix, f"{variable} is set")


def _agents() -> Iterator[Finding]:
    for agent in agents.statuses():
        status: Status = "ok" if agent.usable else "missing"
        detail = "" if agent.state in ("ready", "missing") else agent.state
        yield Finding("coding agents", agent.name, status, detail, agent.fix)


def _tracker(name: Tracker) -> Finding:
    try:
        if not (found := site(name)):
            fix = "Set JIRA_URL, JIRA_API_TOKEN and, for Jira Cloud, JIRA_EMAIL."
            return Finding.of("trackers", name, False, fix)
        variable = found.token_variable
        detail = f"{variable} is set, and goes only to {found.api}"
        return Finding.of("trackers", name, found.token, f"Set {variable}.", detail)
    except SquadlabError as error:
        return Finding("trackers", name, "missing", fix=str(error))
