"""When two runs are the same work, so that one can stand for the other."""

import functools
import hashlib
import inspect
import json
import marshal
from collections.abc import Callable, Mapping
from pathlib import Path

from squadlab.engine import prompts
from squadlab.engine.routes import possible_models
from squadlab.teams import nodes
from squadlab.values.agent import Agent
from squadlab.values.model import ModelChoice, public_url
from squadlab.values.options import RunOptions
from squadlab.values.team import Team

LARGEST_HASHED = 100_000_000
"""A larger input is known by its size and the time of its last change."""

_NOT_THE_WORK = {"models", "inputs", "budget", "token_budget", "time_limit"}
_GENERATOR = b'<meta name="generator" content="squadlab'


def squad_fingerprint(team: Team, models: Mapping[str, ModelChoice] = {}) -> str:
    """Covers the agents, the models that they resolve to, their prompts and their tools' source."""
    unnamed = team.model_dump(mode="json", exclude={"agents": {"__all__": {"model"}}})
    models = {**models, **nodes.pinned_models(team)}
    return digest(
        unnamed,
        [_resolved(agent, models) for agent in team.agents],
        [
            tool.function and source_of(tool.function)
            for agent in team.agents
            for tool in agent.functions
        ],
        _engine_source(),
    )


def fingerprint(team: Team, options: RunOptions) -> str:
    """Covers the squad, and all that it is asked and given but the project's files."""
    return digest(
        squad_fingerprint(team, options.models),
        options.model_dump(mode="json", exclude=_NOT_THE_WORK),
        {given.path: given.digest or _contents(Path(given.source)) for given in options.inputs},
    )


def is_our_page(name: str, content: bytes) -> bool:
    """A report that squadlab wrote. Saving one in a project does not change the work."""
    return name.lower().endswith(".html") and _GENERATOR in content[:1000]


@functools.cache
def _engine_source() -> str:
    """Its prompts are spread over several modules."""
    files = sorted(Path(prompts.__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()


def digest(*parts: object) -> str:
    text = json.dumps(parts, sort_keys=True, default=lambda data: hashlib.sha256(data).hexdigest())
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _resolved(agent: Agent, models: Mapping[str, ModelChoice]) -> object:
    if agent.agent:  # A coding agent's models are its own.
        return repr(models.get(agent.name) or agent.model)
    return [
        (model.id, public_url(model.base_url or ""), model.price, model.tool_calls)
        for model in possible_models(agent, RunOptions(objective="any", models=models))
    ]


def source_of(function: Callable[..., object]) -> str | None:
    plain = inspect.unwrap(function)
    try:
        return inspect.getsource(plain)
    except (OSError, TypeError):  # Typed at a prompt, or not written in Python.
        code = getattr(plain, "__code__", None)
        return marshal.dumps(code, 2).hex() if code else None


def _contents(source: Path) -> object:
    if source.is_dir():
        files = (path for path in source.rglob("*") if path.is_file())
        return {path.relative_to(source).as_posix(): _stamp(path) for path in files}
    if not source.is_file() or source.stat().st_size > LARGEST_HASHED:
        return _stamp(source)
    with source.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns
