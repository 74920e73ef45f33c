from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import squadlab as sl
from benchmarks import study_resampling as resampling
from squadlab.study.statistics import Pairs, wilson

OUTCOMES = Path(__file__).parents[3] / "shared" / "data" / "swe-outcomes.csv"


def study_of(**routings):
    """Each routing is a cost, and a string with a 1 for each solved case."""
    rows = [
        (name, case, mark == "1", cost)
        for name, (cost, marks) in routings.items()
        for case, mark in enumerate(marks)
    ]
    return sl.Study.from_frame(pd.DataFrame(rows, columns=["routing", "case", "solved", "cost"]))


@pytest.fixture(scope="module")
def recorded():
    if not OUTCOMES.exists():
        pytest.skip("the recorded outcomes are absent")
    return sl.Study.from_frame(OUTCOMES)


@pytest.mark.parametrize(("solved", "cases"), [(0, 20), (1, 20), (13, 20), (50, 50), (1, 1)])
def test_the_interval_is_scipys_for_whole_counts(solved, cases):
    theirs = stats.binomtest(solved, cases).proportion_ci(method="wilsoncc")
    assert wilson(solved / cases, cases) == pytest.approx((theirs.low, theirs.high))


def test_with_no_margin_the_paired_test_is_mcnemars():
    assert Pairs(np.array(4), np.array(12), np.array(60)).evidence(0.0) == pytest.approx(
        8 / 16**0.5
    )


@pytest.mark.parametrize("cases", [10, 20, 50])
@pytest.mark.parametrize("margin", [0.05, 0.12, 0.3])
@pytest.mark.parametrize("gain", [0, 0.05, 0.25])
def test_a_routing_on_the_margin_passes_at_most_one_time_in_twenty(cases, margin, gain):
    counts = np.array(
        [(a, b, cases - a - b) for a in range(cases + 1) for b in range(cases + 1 - a)]
    )
    chances = stats.multinomial.pmf(counts, cases, [gain + margin, gain, 1 - margin - 2 * gain])
    pairs = Pairs(counts[:, 0], counts[:, 1], np.full(len(counts), cases))
    assert chances[pairs.worst_loss(1) <= margin].sum() <= 0.05


def test_repeats_do_not_narrow_an_interval():
    once = study_of(a=(1, "1101001110"))
    often = sl.Study.from_frame(pd.concat([once.trials] * 5))
    pd.testing.assert_frame_equal(often.summary, once.summary)


def test_an_error_is_not_a_wrong_answer_and_its_cost_counts():
    frame = pd.DataFrame({"routing": "a", "case": [1, 2, 3], "solved": [1, 0, None], "cost": 2})
    row = sl.Study.from_frame(frame).summary.loc["a"]
    assert (row.cases, row.solve_rate, row.errors, row.cost, row.cost_per_solved) == (
        2,
        0.5,
        1,
        3,
        6,
    )


def test_the_frontier_leaves_out_what_is_beaten_on_both_counts():
    summary = study_of(cheap=(1, "1100"), poor=(2, "1000"), good=(3, "1110")).summary
    assert summary["on_frontier"].to_dict() == {"cheap": True, "poor": False, "good": True}


def test_the_verdict_names_the_cheapest_that_is_shown_to_be_good_enough():
    same = "1110" * 50
    verdict = study_of(dear=(10, same), fair=(2, same), poor=(1, "1000" * 50)).verdict("dear")
    assert (verdict.routing, verdict.saving) == ("fair", 5)
    assert verdict.text.startswith("Use fair: it is 5.0× cheaper than dear")  # noqa: RUF001


def test_too_few_cases_keep_the_reference_and_say_how_many_more_would_do():
    dear, cheap = "1111111100" * 2, "1111111010" * 2
    verdict = study_of(dear=(3, dear), cheap=(1, cheap)).verdict("dear", 0.1)
    more = verdict.candidate.more_cases
    assert (verdict.routing, verdict.saving, verdict.candidate.more_cost) == ("dear", 1, more * 4)
    assert f"about {more} more cases" in verdict.text
    grown = 1 + more // 20
    assert (
        study_of(dear=(3, dear * grown), cheap=(1, cheap * grown)).verdict("dear", 0.1).saving == 3
    )


def test_more_routings_need_more_evidence():
    two = {"dear": (3, "1" * 40), "cheap": (1, "1" * 40)}
    others = {f"poor{n}": (2, "0" * 40) for n in range(10)}
    assert study_of(**two).verdict("dear", 0.1).routing == "cheap"
    assert study_of(**two, **others).verdict("dear", 0.1).routing == "dear"


def test_an_unknown_cost_is_never_a_saving():
    study = study_of(dear=(3, "1" * 99), unpriced=(None, "1" * 99))
    assert study.verdict("dear").routing == "dear"
    assert "unknown" in study.cautions[0]


@pytest.mark.parametrize(
    ("asked", "said"), [({"reference": "b"}, "Routings: a"), ({"margin": 5}, "0.05")]
)
def test_a_mistaken_question_says_what_to_give(asked, said):
    with pytest.raises(sl.SquadlabError, match=said):
        study_of(a=(1, "10")).verdict(**asked)


def test_on_real_outcomes_intervals_cover_and_verdicts_hold(recorded):
    population = resampling.Population(recorded.trials)
    for cases in resampling.SIZES:
        assert resampling.coverage(population, cases, 400)["worst routing"] >= 0.93
        assert resampling.verdicts(population, cases, 0.1, 200)["wrong"] <= 0.05
    assert resampling.verdicts(population, 200, 0.3, 100)["median saving"] >= 5


def test_on_real_outcomes_racing_finds_a_cheap_ladder_for_half_the_grid(recorded):
    found = resampling.searches(resampling.Population(recorded.trials), splits=25, margin=0.05)
    assert found["spent"] <= 0.5
    assert found["race saving"] >= 4
    assert found["race loss"] <= 0.03


def test_a_replayed_search_confirms_on_other_cases_and_admits_its_perfect_check(recorded):
    study = recorded.optimize()
    assert set(study.trials["case"]).isdisjoint(study.search.trials["case"])
    assert set(study.summary.index) == {study.search.winner, study.search.reference}
    assert "assumed to notice every failure" in study.cautions[0]


def test_a_ladder_is_no_use_when_the_check_passes_everything():
    trials = study_of(weak=(1, "10" * 40), strong=(10, "11" * 40)).trials
    assert sl.Study.from_frame(trials).optimize().search.winner == "weak → strong"
    blind = sl.Study.from_frame(trials.assign(passed=True))
    assert blind.optimize().search.winner == "strong"
    assert blind.check_misses.loc["weak", "miss_rate"] == 1
