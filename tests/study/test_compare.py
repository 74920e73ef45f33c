import _thread
import threading

import pytest
from pydantic import BaseModel

import squadlab as sl
from squadlab import testing
from squadlab.providers import catalog
from squadlab.study import ledger
from squadlab.testing import ScriptedModel, call, fail
from tests.squads import squad, write
from tests.study import kit

FORMAT_1 = '{"format": 1, "run": "r", "run_cost": 0.5, "held": 1, "scored_by": "s", "solved": true}'


def test_every_row_leads_to_its_run_and_the_same_call_again_costs_nothing(capsys):
    with kit.server() as scripted:
        study = sl.compare(kit.SQUAD, kit.cases(2), kit.models(scripted), repeats=2)
        asked = len(scripted.requests)
        again = kit.compare(kit.cases(2), kit.models(scripted), repeats=2)
    assert study.summary["solve_rate"].to_dict() == {"weak": 0.5, "strong": 1}
    runs = [sl.load_run(name) for name in study.trials["run"]]
    assert [run.cost for run in runs] == pytest.approx(study.trials["cost"].tolist())
    assert len({run.journal.state.options.project for run in runs}) == 8
    assert runs[0].files["answer.txt"].read_text() == "0\n"
    assert not runs[0].journal.state.options.remember
    assert len(scripted.requests) == asked
    assert again.trials.equals(study.trials)
    assert capsys.readouterr().err.startswith("Likely cost: $")


def test_only_changed_work_is_run_again():
    with kit.server() as scripted:
        first = kit.compare(kit.cases(1), {"a": kit.SQUAD.with_models(scripted.model)})
        told = squad(dev={"instructions": "Be brief."}, max_rounds=1).with_models(scripted.model)
        second = kit.compare(kit.cases(1), {"renamed": scripted.model, "told": told})
    assert second.trials["run"].isin(first.trials["run"]).tolist() == [True, False]


def test_a_spent_budget_leaves_whole_pairs_and_a_higher_one_goes_on():
    team = kit.SQUAD.replace(agents=[agent.replace(max_tokens=50) for agent in kit.SQUAD.agents])
    with kit.server() as scripted:
        given = (team, kit.cases(6), kit.models(scripted))
        short = sl.compare(*given, budget=0.15, show=False)
        assert sl.calls()["cost"].sum() == pytest.approx(short.spent)
        whole = sl.compare(*given, budget=5, show=False)
    assert short.spent <= 0.15
    assert 0 < short.summary["cases"].min() == short.summary["cases"].max() < 6
    assert short.summary.loc["strong", "solve_rate"] == 1
    assert "ran out of budget" in short.cautions[0]
    assert whole.summary["cases"].tolist() == [6, 6]
    assert (len(sl.runs()), len(scripted.requests)) == (12, 12 * 4)


def test_a_trial_that_reaches_its_own_budget_is_unsolved():
    with kit.server() as scripted:
        study = kit.compare(kit.cases(1), kit.models(scripted), trial_budget=0.01)
    assert study.summary["solve_rate"].to_dict() == {"weak": 1, "strong": 0}


def test_an_outage_is_an_error_whose_cost_counts_and_the_next_call_tries_again():
    replies = [fail(401), write("0\n", "answer.txt")]
    with kit.server(lambda turn: replies.pop(0)) as scripted:
        down = kit.compare(kit.cases(1), {"a": scripted.model})
        up = kit.compare(kit.cases(1), {"a": scripted.model})
    assert down.summary.loc["a", ["cases", "errors"]].tolist() == [0, 1]
    assert "did not accept the key" in down.cautions[0]
    assert up.trials["solved"].item()
    assert 0 < down.spent < up.trials["cost"].item() == pytest.approx(sl.calls()["cost"].sum())


@pytest.mark.parametrize("server", [kit.server, ScriptedModel], ids=["member", "lead"])
@pytest.mark.parametrize("reply", [fail(400, "content_filter"), fail(400, "prompt is too long")])
def test_a_models_own_failure_is_a_wrong_answer(server, reply):
    with server(lambda turn: reply) as scripted:
        study = kit.compare(kit.cases(1), {"a": scripted.model})
    assert study.summary.loc["a", ["solve_rate", "errors"]].tolist() == [0, 0]


def test_an_outage_is_an_error_whatever_the_server_says():
    with kit.server(lambda turn: fail(401, "Billing declined to answer")) as scripted:
        study = kit.compare(kit.cases(1), {"a": scripted.model})
    assert study.summary.loc["a", ["cases", "errors"]].tolist() == [0, 1]


class Total(BaseModel):
    amount: int


@pytest.mark.parametrize(
    ("reply", "options"), [(call("list_files"), {}), ("No idea.", {"output": Total})]
)
def test_a_lead_that_gives_up_is_a_wrong_answer(reply, options):
    with ScriptedModel(lambda turn: reply) as scripted:
        team = kit.SQUAD.edit("Lead", max_tool_rounds=2).with_models(scripted.model)
        study = kit.compare(kit.cases(1), {"a": team}, **options)
    assert sl.runs()["status"].tolist() == ["failed"]
    assert study.summary.loc["a", ["solve_rate", "errors"]].tolist() == [0, 0]


@pytest.mark.parametrize(("budget", "errors"), [(3, 1), (100, 0)])
def test_a_cut_off_reply_is_an_error_only_if_the_studys_budget_cut_it(monkeypatch, budget, errors):
    whole = testing._completion

    def cut_off(*arguments):
        completion = whole(*arguments)
        completion["choices"][0]["finish_reason"] = "length"
        return completion

    monkeypatch.setattr(testing, "_completion", cut_off)
    with ScriptedModel(lambda turn: "The number is") as scripted:
        dear = scripted.model.replace(price=(0, 1000))
        study = kit.compare(kit.cases(1), {"a": dear}, budget=budget)
    assert study.summary.loc["a", ["cases", "errors"]].tolist() == [1 - errors, errors]


def test_a_trial_served_by_a_fallback_is_marked():
    with kit.server(lambda t: fail(404) if t.model == "weak" else kit.by_skill(t)) as scripted:
        catalog.set_tier("fast", list(kit.models(scripted).values()))
        study = kit.compare(kit.cases(1), ["fast", scripted.model])
    assert study.trials["fallback"].tolist() == [True, False]


def test_an_interrupted_study_stops_its_runs_and_goes_on_with_them():
    interrupted, over = threading.Event(), threading.Event()

    def build(turn):
        if kit.number_of(turn) == 1 and not interrupted.is_set():
            interrupted.set()
            _thread.interrupt_main()
            over.wait(30)
        return kit.by_skill(turn)

    with kit.server(build) as scripted:
        strong = [kit.models(scripted)["strong"]]
        with pytest.raises(KeyboardInterrupt):
            kit.compare(kit.cases(3), strong, parallel=1)
        over.set()
        assert sorted(sl.runs()["status"]) == ["ready", "stopped"]
        study = kit.compare(kit.cases(3), strong, parallel=1)
    assert study.trials["solved"].all()
    assert (len(sl.runs()), len(scripted.requests)) == (3, 3 * 4 + 1)
    assert study.spent > study.trials["cost"].sum() == pytest.approx(sl.calls()["cost"].sum())


def test_baselines_can_say_that_no_squad_is_needed():
    with kit.server() as scripted:
        routings = kit.models(scripted)
        study = kit.compare(
            kit.cases(2, check="grep -q '[0-9]' answer.txt"), routings, baselines=True
        )
    rates = study.summary["solve_rate"]
    assert rates[["cheapest alone", "strongest alone", "retries", "escalation"]].tolist() == [
        0.5,
        1,
        0.5,
        1,
    ]
    assert study.summary["cost"].idxmin() == "cheapest alone"
    assert "You don't need a squad" in study.verdict("weak", margin=0.95).text


def test_a_search_finds_the_ladder_and_confirms_it_on_fresh_cases():
    cases = kit.cases(8, check="grep -q '[0-9]' answer.txt")
    with kit.server() as scripted:
        weak, strong = kit.models(scripted).values()
        team = squad(max_rounds=2).with_models(weak)
        study = sl.optimize(team, cases, {"Dev": [weak, strong]}, margin=0.3, seed=1, show=False)
    assert study.best.agent("Dev").model == sl.Escalate([weak, strong])
    assert study.summary["solve_rate"].to_dict() == {"weak → strong": 1, "strong": 1}
    assert set(study.trials["case"]).isdisjoint(study.search.trials["case"])
    assert study.search.cost + study.trials["cost"].sum() == pytest.approx(study.spent)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"budget": 0}, "budget"),
        ({"repeats": 0}, "repeats"),
        ({"baselines": ["luck"]}, "Unknown baseline"),
        ({"budgte": 1}, "no option 'budgte'"),
        ({"executor": "cluster"}, "neither"),
        ({"routings": {"a": {"nobody": "fast"}}}, "no agent called"),
    ],
)
def test_a_mistaken_call_is_refused_before_spending(options, said):
    with kit.server() as scripted, pytest.raises(sl.SquadlabError, match=said):
        kit.compare(kit.cases(1), **{"routings": [scripted.model]} | options)
    assert not scripted.requests


@pytest.mark.parametrize(
    ("models", "said"),
    [
        ({"cheap": "fast", "best": "premium"}, "keys of models= must be roles .* 'cheap'"),
        ({"Lead": "premium", "Dev": "fast"}, "two or more routings"),
        ({"Dev": {"cheap": "fast"}}, "cannot take 'cheap=fast'"),
        ([sl.Escalate(["fast", "premium"]), "fast"], "cannot take"),
        ({"Dev": []}, "cannot take"),
        ({}, "is empty"),
    ],
)
def test_a_search_says_which_models_it_takes(models, said):
    with pytest.raises(sl.SquadlabError, match=f"(?s){said}.* or lists by role"):
        sl.optimize(kit.SQUAD, kit.cases(4), models)


def test_a_stored_trial_of_format_1_is_read_and_a_newer_one_is_refused():
    ledger.path_of("old").write_text(FORMAT_1)
    ledger.path_of("new").write_text(FORMAT_1.replace('"format": 1', '"format": 2'))
    assert (ledger.load("old").solved, ledger.load("old").spent) == (True, 1.5)
    with pytest.raises(sl.SquadlabError, match="format 2"):
        ledger.load("new")
