import asyncio
import math
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import squadlab as sl
from squadlab.engine.budget import USEFUL_REPLY, Budget, OutOfBudgetError
from squadlab.journal.state import Call
from squadlab.testing import ScriptedModel, call
from tests.squads import FIXED, HAND_OFF, squad, task, write

READER = {"tools": ["read_file"]}


@settings(max_examples=60)
@given(st.integers(0, 2**32), st.floats(0.5, 30), st.floats(1, 150))
def test_fifty_agents_never_pass_the_cap_and_stop_only_when_no_useful_call_fits(seed, cheap, dear):
    chance, budget, billed = random.Random(seed), Budget(1.0, 10**9), []

    def price(read, written):
        return (read * cheap + written * dear) / 1e6

    async def agent():
        while True:
            read = chance.randint(100, 20_000)
            try:
                held = await budget.reserve(price, read, 16_384)
            except OutOfBudgetError:
                assert price(read, USEFUL_REPLY) > 1 - budget.dollars - 1e-9
                return
            assert held.reply_tokens >= USEFUL_REPLY
            for _ in range(chance.randint(0, 5)):
                await asyncio.sleep(0)
            used = chance.choice([held.reply_tokens, chance.randint(1, held.reply_tokens)])
            billed.append(price(chance.randint(read // 4, read), used))
            reported = billed[-1] if chance.random() < 0.9 else None
            budget.charge(Call(None, 1, "m", "m", "", held.tokens, held.cost, 0, cost=reported))
            budget.release(held)

    async def main():
        await asyncio.gather(*(agent() for _ in range(50)))

    asyncio.run(main())
    assert 0 < sum(billed) <= budget.dollars + 1e-9 <= 1 + 1e-8


@pytest.mark.parametrize("seed", [1, 2])
def test_fifty_real_agents_stay_under_a_dollar_and_resume_with_more(seed):
    def dev(turn):
        if turn.step == 3:
            return "Done."
        size = random.Random(f"{seed}{turn.prompt}{turn.step}").randint(1, 4000)
        return ["x" * size, call("read_file", path=f"{turn.step}.txt")]

    plan = [task(f"t{number}") for number in range(50)]
    with ScriptedModel({"Dev": dev, "Lead": ["Done."]}, price=(5, 25)) as scripted:
        team = squad(dev=READER, max_parallel=50).with_models(scripted.model)
        run = team.run("Go.", plan=plan, budget=1)

        assert (run.status, run.ended_by) == ("stopped", "budget")
        assert 0.95 < run.cost <= 1
        assert len(run.calls) == len(scripted.requests)
        assert min(turn.body["max_tokens"] for turn in scripted.requests) >= USEFUL_REPLY
        assert "More than 80% of the budget is used." in run.cautions
        run.resume(budget=20).wait()

    assert (run.status, set(run.tasks.status), len(run.calls)) == ("ready", {"done"}, 201)
    assert run.cautions == []


def test_at_the_cap_the_files_written_so_far_are_kept(project):
    script = {"Lead": [HAND_OFF], "Dev": [["x" * 4000, write(FIXED)]]}
    with ScriptedModel(script, price=(0, 100)) as scripted:
        run = squad().run("Go.", project, model=scripted.model, budget=0.15)

    assert run.ended_by == "budget"
    assert "run.resume(budget=" in run.error
    assert run.files["calc.py"].read_text() == FIXED


def test_an_unpriced_model_is_capped_in_tokens_and_its_cost_is_unknown():
    with ScriptedModel(lambda _: ["x" * 4000, call("list_files")], price=None) as scripted:
        team = squad().with_models(scripted.model)
        with pytest.raises(
            sl.SquadlabError, match=r"compatible/scripted has no known price.*price="
        ):
            team.run("Go.", budget=1)
        run = team.run("Go.", token_budget=20_000)

    assert run.ended_by == "budget"
    assert 10_000 < run.calls.input_tokens.sum() + run.calls.output_tokens.sum() <= 20_000
    assert math.isnan(run.cost)
    assert run.calls.cost.isna().all()
    assert "unknown" in repr(run)
