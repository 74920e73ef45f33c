import pandas as pd
import pytest

import squadlab as sl
from squadlab.study.cases import read_cases


def frame(rows):
    return pd.DataFrame(rows, columns=["routing", "case", "solved", "cost"])


@pytest.mark.parametrize(("cost", "routing", "saving"), [(2, "all", 1), (0.5, "easy", 2)])
def test_a_saving_counts_only_the_cases_that_both_routings_got(cost, routing, saving):
    rows = [("all", n, True, 1 if n < 60 else 100) for n in range(80)]
    rows += [("easy", n, True, cost) for n in range(60)] + [("apart", 99, True, 0)]
    verdict = sl.Study.from_frame(frame(rows)).verdict("all", 0.1)
    assert (verdict.routing, verdict.saving) == (routing, pytest.approx(saving))


def test_a_case_that_is_repeated_more_weighs_no_more_in_the_cost():
    study = sl.Study.from_frame(frame([("a", 0, True, 1)] * 9 + [("a", 1, False, 10)]))
    figures = study.summary.loc["a", ["solve_rate", "cost", "cost_per_solved"]]
    assert figures.tolist() == pytest.approx([0.5, 5.5, 11])


def test_numbers_name_the_same_cases_and_routings_whatever_their_dtype():
    trials = frame([(1, 7, True, 1), (2, 7, True, 2)]).assign(case=pd.array([7, 7.0], object))
    study = sl.Study.from_frame(trials.set_index("routing", drop=False))
    assert study.trials["case"].tolist() == ["7", "7"]
    assert study.verdict(2).reference == "2"


def test_the_other_amounts_tell_whether_a_comma_is_decimal(tmp_path):
    file = tmp_path / "trials.csv"
    file.write_text("routing;case;solved;cost\na;1;yes;1,133\n")
    with pytest.raises(sl.SquadlabError, match="row 2: cost is '1,133'"):
        sl.Study.from_frame(file)
    file.write_text(file.read_text() + "a;2;no;0,25\n")
    assert sl.Study.from_frame(file).trials["cost"].tolist() == [1.133, 0.25]


def test_what_is_neither_a_frame_nor_a_path_is_refused():
    with pytest.raises(sl.SquadlabError, match="Give a DataFrame"):
        sl.Study.from_frame([{"routing": "a"}])


@pytest.mark.parametrize("sign", [",", ";", "\t"])
@pytest.mark.parametrize("objective", ['"Fix it', '"Save" is broken'])
def test_a_stray_quote_is_refused_and_swallows_no_cases(tmp_path, sign, objective):
    file = tmp_path / "cases.csv"
    file.write_text(f"expected,objective\n3,a\n4,{objective}\n5,b\n".replace(",", sign))
    with pytest.raises(sl.SquadlabError, match="row 3 has a cell that begins with a quote"):
        read_cases(file)


def test_a_space_may_come_before_a_quoted_cell(tmp_path):
    file = tmp_path / "cases.csv"
    file.write_text('id, objective, expected, notes\n1, "Add 2, 2", 4\n')
    assert [(case.objective, case.expected) for case in read_cases(file)] == [("Add 2, 2", "4")]
