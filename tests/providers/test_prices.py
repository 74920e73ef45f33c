from datetime import UTC, datetime

import genai_prices
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from squadlab.providers import prices
from squadlab.providers.model import Model
from squadlab.values.usage import Usage
from tests.providers.playback import chat, whole

HOSTS = {"deepseek": "https://api.deepseek.com", "perplexity": "https://api.perplexity.ai"}
EDGES = [edge + over for edge in (100_000, 128_000, 200_000, 272_000) for over in (0, 1)]


def listed_models():
    for seller in genai_prices.data_snapshot.get_snapshot().providers:
        for listed in seller.models:
            if seller.id in HOSTS:
                yield seller.id, Model(f"compatible/{listed.id}", base_url=HOSTS[seller.id])
            elif seller.id in ("anthropic", "openai", "google", "openrouter"):
                yield seller.id, Model(f"{seller.id}/{listed.id}")


@pytest.fixture(scope="module")
def models():
    return [(seller, model) for seller, model in listed_models() if prices.listing(model)]


@st.composite
def usages(draw):
    reading = draw(st.integers(0, 1_000_000) | st.sampled_from(EDGES))
    cached = draw(st.integers(0, reading))
    written = draw(st.integers(0, reading - cached))
    writing = draw(st.integers(0, 100_000))
    return Usage(
        input_tokens=reading,
        output_tokens=writing,
        cache_read_tokens=cached,
        cache_write_tokens=written,
        cache_write_1h_tokens=draw(st.integers(0, written)),
        reasoning_tokens=draw(st.integers(0, writing)),
    )


@settings(max_examples=15)
@given(usage=usages(), tier=st.sampled_from([None, "default", "flex", "priority"]))
def test_every_listed_model_costs_what_genai_prices_says(models, usage, tier):
    counts = usage.model_dump()
    counts["output_reasoning_tokens"] = counts.pop("reasoning_tokens")
    now = datetime.now(UTC)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(prices, "time", type("Clock", (), {"time": now.timestamp}))
        for seller, model in models:
            theirs = genai_prices.calc_price(
                genai_prices.Usage(**counts),
                model.name,
                provider_id=seller,
                genai_request_timestamp=now,
                price_context=tier and {"service_tier": tier},
            )
            assert prices.cost(model, usage, tier) == pytest.approx(float(theirs.total_price)), (
                model
            )


@settings(max_examples=30)
@given(usage=usages(), spare=st.sampled_from([0, 1, 300_000]))
def test_no_call_costs_more_than_its_ceiling(models, usage, spare):
    usage = usage.model_copy(update={"cache_write_1h_tokens": 0})
    for _, model in models:
        most = prices.ceiling(model, usage.input_tokens + spare, usage.output_tokens)
        assert prices.cost(model, usage) <= most + 1e-12, model


def test_the_ceiling_is_the_dearest_rate_and_no_more():
    assert prices.ceiling(Model("claude-sonnet-5-6"), 10**6, 10**6) == pytest.approx(2.5 + 10)


def test_each_claude_token_is_charged_once(server):
    usage = {"input_tokens": 3, "cache_creation_input_tokens": 12_304, "output_tokens": 550}
    server.play(whole({"content": [], "usage": usage}))
    assert server.model("anthropic/claude-sonnet-4-5").ask("Hi").cost == pytest.approx(0.054399)


@pytest.mark.parametrize(
    ("name", "fields", "reported", "cost"),
    [
        ("compatible/gpt-5", {}, {}, None),
        ("ollama/small", {}, {}, 0),
        ("ollama/large:120b-cloud", {}, {}, None),
        ("ollama/small", {"price": (1, 2)}, {}, 20e-6),
        ("openrouter/a/b", {}, {"cost": 0.25}, 0.25),
        ("openrouter/a/b", {"price": (1, 2)}, {"cost": 0.25}, 20e-6),
        (
            "openrouter/a/b",
            {},
            {"cost": 0.05, "is_byok": True, "cost_details": {"upstream_inference_cost": 1}},
            1.05,
        ),
        ("compatible/sonar", {}, {"cost": {"total_cost": 0.5}}, 0.5),
        ("compatible/grok", {}, {"cost_in_usd_ticks": 10**9}, 0.1),
        ("compatible/grok", {}, {"cost_in_usd_ticks": 0}, None),
    ],
)
def test_a_reply_is_priced_by_the_user_or_else_the_provider(server, name, fields, reported, cost):
    server.play(chat(usage={"prompt_tokens": 10, "completion_tokens": 5, **reported}))
    assert server.model(name, **fields).ask("Hi").cost == pytest.approx(cost)


def test_a_deployment_is_priced_as_the_model_that_served_it(server):
    usage = {"input_tokens": 1000, "output_tokens": 0}
    server.play(whole({"model": "gpt-6.2-sol", "output": [], "usage": usage}))
    model = server.model("openai/my-deployment")
    assert (prices.ceiling(model, 1, 1), model.ask("Hi").cost) == (None, pytest.approx(0.002))


def test_a_gateways_fast_mode_is_never_priced_as_the_standard_model(server):
    usage = {"input_tokens": 1000, "output_tokens": 0}
    server.play(whole({"model": "claude-opus-4-6", "content": [], "usage": usage}))
    model = server.model("anthropic/claude-opus-4.6-fast")
    assert (prices.ceiling(model, 1, 1), model.ask("Hi").cost) == (None, None)
    listed = Model("openrouter/anthropic/claude-opus-4.6-fast")
    assert prices.cost(listed, Usage(**usage)) == pytest.approx(0.03)
