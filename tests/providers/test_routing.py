import subprocess
import sys

import pytest

from squadlab.errors import InvalidValueError
from squadlab.providers import catalog, embedded, prices, settings
from squadlab.providers.model import Model
from squadlab.providers.routing import prefer, route
from squadlab.values.model import Escalate
from tests.providers.playback import rejection, whole

SEED_IDS = (
    "claude-opus-4.6 claude-opus-4.6-fast claude-opus-4.5 claude-sonnet-4.5 gpt-5.2-codex "
    "claude-sonnet-4 gpt-5.2 gpt-5.1-codex gpt-5.1 gpt-5 gemini-3-pro-preview claude-haiku-4.5 "
    "gpt-5.1-codex-mini gpt-4.1 gpt-5-mini"
)


@pytest.fixture(autouse=True)
def no_preference_left_behind():
    yield
    prefer(None)


@pytest.fixture
def keys(monkeypatch):
    def set_keys(*vendors):
        for vendor in vendors:
            monkeypatch.setenv(f"{vendor}_API_KEY", "a-test-key")

    return set_keys


def routed(model=None, *, override=None, role="developer", kind=None, step=0):
    return route(override=override, agent_model=model, role=role, kind=kind, step=step)


def first(*args, **options):
    choice = routed(*args, **options)[0]
    return choice.model.id, choice.reason


def test_the_first_layer_that_matches_wins(keys, monkeypatch):
    keys("OPENAI")
    assert first(kind="other") == ("openai/gpt-6-luna", "the usual tier for other tasks")
    catalog.set_default_model("ollama/saved")
    assert first(kind="other") == ("ollama/saved", "the default model")
    monkeypatch.setenv("SQUADLAB_MODEL", "ollama/variable")
    assert first() == ("ollama/variable", "the default model")
    assert first("ollama/own") == ("ollama/own", "the agent's own model")
    prefer("ollama/liked")
    assert first("ollama/own") == ("ollama/liked", "the session's preference")
    assert first("ollama/own", override="ollama/run") == ("ollama/run", "chosen for this run")


@pytest.mark.parametrize(
    ("role", "kind", "tier"),
    [
        ("lead", None, "standard"),
        ("writer", None, "fast"),
        ("designer", None, "premium"),
        ("writer", "code", "standard"),
        ("developer", "visual", "premium"),
    ],
)
def test_the_kind_of_task_and_then_the_role_pick_the_tier(keys, role, kind, tier):
    keys("GEMINI")
    choice = routed(role=role, kind=kind)[0]
    assert (choice.requested, catalog.tier_of(choice.model)) == (tier, tier)


def test_a_preference_can_differ_by_kind(keys):
    keys("ANTHROPIC")
    prefer({"code": "sonnet", "default": "Haiku"})
    assert "sonnet" in first(role="developer")[0]
    assert "haiku" in first(role="lead")[0]
    with pytest.raises(InvalidValueError, match="Unknown kind"):
        prefer({"coding": "sonnet"})


def test_without_a_key_tiers_mean_the_default_or_the_embedded_model(monkeypatch):
    monkeypatch.setattr(embedded, "validate", lambda model: None)
    assert first("premium")[0] == first()[0] == embedded.default_model()
    monkeypatch.setenv("SQUADLAB_MODEL", "fast")
    assert first()[0] == embedded.default_model()
    monkeypatch.setenv("SQUADLAB_MODEL", "ollama/small")
    assert [choice.model.id for choice in routed("premium")] == ["ollama/small"]


@pytest.mark.parametrize("tier", catalog.TIER_NAMES)
@pytest.mark.parametrize("vendors", [("OPENAI",), ("ANTHROPIC", "GOOGLE"), ("OPENROUTER",)])
def test_fallbacks_never_move_up_or_to_a_provider_without_a_key(keys, tier, vendors):
    keys(*vendors)
    models = [choice.model for choice in routed(tier)]
    ranks = [catalog.TIER_NAMES.index(catalog.tier_of(model)) for model in models]
    assert len(set(models)) == len(models) > 1
    assert ranks == sorted(ranks, reverse=True)
    assert ranks[0] == catalog.TIER_NAMES.index(tier)
    assert {model.provider.upper() for model in models} == set(vendors)
    assert all(prices.ceiling(model, 1, 1) for model in models)


@pytest.mark.filterwarnings("ignore:claude-opus-4.6-fast")
@pytest.mark.parametrize("name", SEED_IDS.split())
def test_an_older_id_is_priced_and_falls_back_within_its_provider(keys, name):
    keys("ANTHROPIC", "OPENAI", "GOOGLE")
    asked, *fallbacks = routed(name)
    assert prices.ceiling(asked.model, 1, 1)
    assert {choice.model.provider for choice in fallbacks} == {asked.model.provider}
    assert catalog.tier_of(fallbacks[0].model) == catalog.tier_of(asked.model)


@pytest.mark.parametrize("spell", [str, Model])
def test_a_name_for_fast_mode_warns_that_it_gets_the_standard_model(keys, spell):
    keys("ANTHROPIC")
    with pytest.warns(UserWarning, match="-fast is called and priced as anthropic/claude-opus-4-6"):
        assert first(spell("claude-opus-4.6-fast"))[0] == "anthropic/claude-opus-4-6"


@pytest.mark.parametrize("fields", [{"api_key": "own"}, {"base_url": "http://127.0.0.1:1"}])
def test_a_model_with_its_own_key_or_url_has_no_fallback(keys, fields):
    keys("OPENAI")
    assert len(routed(Model("openai/gpt-6.2-sol", **fields))) == 1


def test_escalation_moves_up_with_each_failure_and_stays_at_the_top(keys):
    keys("OPENAI")
    choices = [routed(Escalate(["fast", "premium"]), step=step)[0] for step in range(3)]
    assert [choice.requested for choice in choices] == ["fast", "premium", "premium"]
    assert "escalated" in choices[1].reason


@pytest.mark.parametrize(
    ("model", "fix"),
    [
        ("premum", "Did you mean 'premium'"),
        ("acme/x", "provider/id"),
        ("anthropic/claude-sonet-5-6", "Did you mean 'anthropic/claude-sonnet-5-6'"),
        ("claude-opus-5-6-fast", "Did you mean 'anthropic/claude-opus-5-6'"),
        ("openai/gpt-6.2-sol", "set OPENAI_API_KEY"),
        ("compatible/x", "base_url="),
        (Model("ollama/x", api_key_env="UNSET_VARIABLE"), "set UNSET_VARIABLE"),
        (Escalate(["ollama/x", "nonsense"]), "Unknown model 'nonsense'"),
    ],
)
def test_a_model_that_cannot_be_called_is_refused_with_the_fix(model, fix):
    with pytest.raises(InvalidValueError, match=fix):
        routed(model)


def test_a_model_newer_than_the_price_list_is_accepted_with_a_price(keys):
    keys("OPENAI")
    assert first(Model("openai/brand-new", price=(1, 2)))[0] == "openai/brand-new"


def test_a_redefined_tier_is_exactly_its_list_until_it_is_reset(keys):
    keys("OPENAI")
    own = Model("compatible/own", base_url="http://127.0.0.1:1/v1", price=(1, 2))
    catalog.set_tier("premium", [own, "gpt-6-luna"])
    assert [one.model.id for one in routed("premium")] == [own.id, "openai/gpt-6-luna"]
    assert routed("premium")[0].model.model_dump() == own.model_dump()
    catalog.set_tier("premium", None)
    assert first("premium")[0] == "openai/gpt-6.3-astra"


def test_settings_hold_no_key_and_name_their_file_when_broken():
    with pytest.raises(InvalidValueError, match="api_key_env"):
        catalog.set_default_model(Model("openai/gpt-6-luna", api_key="secret"))
    settings.path().write_text("{")
    with pytest.raises(InvalidValueError, match=r"settings\.json"):
        routed()


def test_routing_loads_neither_the_price_list_nor_http(keys):
    keys("ANTHROPIC")
    code = """
import sys
from squadlab.providers.routing import route
from squadlab.providers.model import Model
for model in (None, "premium", "claude-opus-4.6", Model("openai/x", base_url="http://127.0.0.1:1")):
    route(override=None, agent_model=model, role="lead", kind=None)
print({"genai_prices", "httpx"} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_reachable_lists_the_providers_with_keys_and_their_prices(keys):
    keys("ANTHROPIC")
    rows = {row["model"]: row for row in catalog.reachable()}
    assert {row["provider"] for row in rows.values()} - {"local"} == {"anthropic"}
    sonnet = rows["anthropic/claude-sonnet-5-6"]
    assert (sonnet["tier"], sonnet["input_price"], sonnet["offered"]) == ("standard", 2, None)


def test_reachable_asks_the_endpoints_on_request(keys, server, monkeypatch):
    keys("ANTHROPIC", "GOOGLE", "OPENAI")
    gemini = {"name": "models/gemini-new", "supportedGenerationMethods": ["generateContent"]}
    answers = {
        "ANTHROPIC_BASE_URL": whole({"data": [{"id": "claude-haiku-4-5-20251001"}]}),
        "GOOGLE_GEMINI_BASE_URL": whole({"models": [gemini, {"name": "models/embedder"}]}),
        "OPENAI_BASE_URL": rejection(401, "Bad key a-test-key"),
        "OLLAMA_HOST": whole({"data": [{"id": "small:latest"}]}),
    }
    for variable in answers:
        monkeypatch.setenv(variable, f"{server.origin}/{variable}")
    server.play(lambda seen: answers[seen.path.split("/")[1]])
    with pytest.warns(UserWarning, match=r"openai did not list.*Bad key \*\*\*"):
        offered = {row["model"]: row["offered"] for row in catalog.reachable(ask=True)}
    assert offered["anthropic/claude-haiku-4-5"] is offered["ollama/small:latest"] is True
    assert offered["google/gemini-new"] and "google/embedder" not in offered
    assert (offered["anthropic/claude-opus-5-6"], offered["openai/gpt-6-luna"]) == (False, None)
