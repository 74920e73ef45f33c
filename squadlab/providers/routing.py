"""Which model an agent gets, why, and what stands in when it fails."""

from collections.abc import Mapping
from itertools import chain, zip_longest
from typing import get_args

from squadlab.errors import InvalidValueError
from squadlab.providers import catalog, settings
from squadlab.providers.request import Choice
from squadlab.values.model import Escalate, ModelChoice, ModelSpec, Tier
from squadlab.values.task import Kind

LONGEST_CHAIN = 4
TIER_BY_KIND: dict[Kind, Tier] = {
    "code": "standard",
    "prompt": "standard",
    "visual": "premium",
    "other": "fast",
}
KIND_BY_ROLE: dict[str, Kind] = {
    "developer": "code",
    "devops": "code",
    "qa": "code",
    "designer": "visual",
    "writer": "other",
    "tester": "code",
    "scribe": "other",
    "prompt-engineer": "prompt",
}
"""What a role's tasks are taken to be when they do not say."""

_preferred: dict[str, ModelChoice] = {}


def prefer(models: ModelChoice | Mapping[str, ModelChoice] | None) -> None:
    """Use these models, above the agents' own, until Python exits.

    Give one model, or a mapping from a task's kind or `"default"` to one. `None` clears it.
    """
    global _preferred
    if not isinstance(models, Mapping):
        models = {} if models is None else {"default": models}
    keys = (*get_args(Kind), "default")
    for key, choice in models.items():
        if key not in keys:
            raise InvalidValueError(f"Unknown kind of task {key!r}. Use: {', '.join(keys)}.")
        for step in choice.steps if isinstance(choice, Escalate) else [choice]:
            _chain(step)
    _preferred = dict(models)


def route(
    *,
    override: ModelChoice | None,
    agent_model: ModelChoice | None,
    role: str,
    kind: Kind | None,
    step: int = 0,
) -> tuple[Choice, ...]:
    """The model to call, then its fallbacks. `step` counts the task's failed checks and reviews."""
    wanted, reason = _first_match(override, agent_model, role, kind)
    if isinstance(wanted, Escalate):
        for later in wanted.steps[step + 1 :]:
            _chain(later)  # A mistake in a later step shows before anything is spent.
        reached = min(step, len(wanted.steps) - 1)
        reason += f", escalated to step {reached + 1}" if reached else ""
        wanted = wanted.steps[reached]
    first, *fallbacks = _chain(wanted)
    requested = wanted if isinstance(wanted, str) else wanted.id
    return (
        Choice(first, requested, reason),
        *(Choice(model, requested, f"fallback for {first.id}") for model in fallbacks),
    )


def _first_match(
    override: ModelChoice | None, agent_model: ModelChoice | None, role: str, kind: Kind | None
) -> tuple[ModelChoice, str]:
    work = kind or KIND_BY_ROLE.get(role)
    if override is not None:
        return override, "chosen for this run"
    if preferred := _preferred.get(work or "default") or _preferred.get("default"):
        return preferred, "the session's preference"
    if agent_model is not None:
        return agent_model, "the agent's own model"
    if default := catalog.chosen_default():
        return default, "the default model"
    tier = TIER_BY_KIND[work] if work else "standard"
    if not (catalog.providers_with_keys() or tier in settings.read().tiers):
        return _embedded(), "no key is set, so the embedded model"
    return tier, f"the usual tier for {f'{kind} tasks' if kind else f'the {role} role'}"


def _chain(wanted: str | ModelSpec) -> list[ModelSpec]:
    if not isinstance(wanted, str | ModelSpec):
        raise InvalidValueError(
            f"Expected a tier, 'provider/id', an sl.Model or an sl.Escalate, not {wanted!r}."
        )
    if tier := next((tier for tier in catalog.TIER_NAMES if tier == wanted), None):
        return _tier_chain(tier)
    model = catalog.named(wanted)
    catalog.validate(model)
    tier = catalog.tier_of(model)
    if tier is None or model.base_url or model.api_key or model.api_key_env:
        return [model]
    others = [other for other in _listed(tier, [model.provider]) if other.id != model.id]
    return [model, *others][:LONGEST_CHAIN]


def _tier_chain(tier: Tier) -> list[ModelSpec]:
    if redefined := settings.read().tiers.get(tier):
        for model in redefined:
            catalog.validate(model)
        return list(redefined)
    chosen = catalog.chosen_default()
    default = None if chosen is None or chosen in catalog.TIER_NAMES else catalog.named(chosen)
    providers = catalog.providers_with_keys()
    if not providers:
        return _chain(default or _embedded())
    providers.sort(key=lambda provider: default is None or provider != default.provider)
    models = _listed(tier, providers)[:LONGEST_CHAIN]
    catalog.validate(models[0])
    return models


def _listed(tier: Tier, providers: list[str]) -> list[ModelSpec]:
    """A tier's models, the providers taking turns, since an outage tends to take a whole one."""
    turns = zip_longest(*(catalog.models_of(tier, provider) for provider in providers))
    models = [model for model in chain.from_iterable(turns) if model]
    return models + _listed("standard", providers) if tier == "premium" else models


def _embedded() -> str:
    from squadlab.providers import embedded

    return embedded.default_model()
