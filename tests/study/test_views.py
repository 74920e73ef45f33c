import pandas as pd
import pytest
from click.testing import CliRunner

import squadlab as sl
from squadlab.cli import main
from squadlab.providers import catalog, prices
from squadlab.values.usage import Usage
from tests.study import kit

ODD = "<script>alert(1)</script> $a^$"


def test_the_report_puts_the_verdict_first_and_keeps_names_as_text(tmp_path):
    rows = [(name, n, True, cost) for name, cost in ((ODD, 0), ("dear", 2)) for n in range(99)]
    study = sl.Study.from_frame(pd.DataFrame(rows, columns=["routing", "case", "solved", "cost"]))
    page = study.to_html(tmp_path / "new" / "study.html").read_text()
    assert page.index("Use &lt;script&gt;") < page.index("<img") < page.index("<table")
    assert "<title>squadlab study</title>" in page
    assert "<script" not in page + study._repr_html_()
    assert study.plot()._repr_png_().startswith(b"\x89PNG")


def test_the_command_prints_the_verdict_and_writes_its_files(tmp_path):
    file = tmp_path / "cases.csv"
    file.write_text("objective;hidden_check\nWrite number 1.;grep -qx 1 answer.txt\n")
    kit.SQUAD.save(tmp_path / "workspace")
    with kit.server() as scripted:
        for tier, model in zip(("fast", "premium"), kit.models(scripted).values(), strict=True):
            catalog.set_tier(tier, model)
        routings = ["--routing", "fast", "--routing", "mixed: lead=fast, Dev=premium"]
        files = ["--report", str(tmp_path / "s.html"), "--trials", str(tmp_path / "t.csv")]
        done = CliRunner().invoke(
            main, ["compare", str(file), "--squad", "Squad", *routings, *files]
        )
    assert done.exit_code == 0, done.output
    assert done.stdout.startswith("Keep mixed: no cheaper routing is shown")
    assert sl.Study.from_frame(tmp_path / "t.csv").summary["solve_rate"].tolist() == [0, 1]
    assert "Keep mixed" in (tmp_path / "s.html").read_text()


def test_repricing_charges_the_same_tokens_as_a_call_would_be_charged():
    counts = {"input_tokens": 300_000, "output_tokens": 550, "cache_read_tokens": 12_000}
    calls = pd.DataFrame([counts, {}], index=[7, 9]).astype("Int64")
    own = sl.Model("compatible/own", price=(1, 2))
    costs = sl.reprice(calls, ["claude-sonnet-4.5", own])
    listed = prices.cost(sl.Model("claude-sonnet-4.5"), Usage(**counts))
    assert costs.loc[7].tolist() == pytest.approx([listed, 0.3011])
    assert costs.loc[9].isna().all()
    assert sl.reprice(sl.calls(), own).empty
    with pytest.raises(sl.SquadlabError, match="no known price"):
        sl.reprice(calls, "compatible/unpriced")


def test_a_routing_reprices_the_calls_of_those_it_names():
    calls = pd.DataFrame({"agent": ["Lead", "Ann", "Bo"], "role": ["lead", "qa", "qa"]})
    calls = calls.assign(input_tokens=1_000_000, output_tokens=0, cost=9.0)
    one, two = (sl.Model(f"ollama/{n}", price=(n, n)) for n in (1, 2))
    routing = {"ann": two, "QA": one}
    assert sl.reprice(calls, routing).to_dict("list") == {"ann=2, QA=1": [9, 2, 1]}
    assert sl.reprice(calls, {"mixed": routing, "all": one}).sum().tolist() == [12, 3]
    with pytest.raises(sl.SquadlabError, match="role called 'Cy'"):
        sl.reprice(calls, {"lead": one, "Cy": two})


def test_a_study_that_solved_nothing_says_so_and_asks_for_no_more_cases():
    rows = [(name, case, False, cost) for name, cost in (("a", 1), ("b", 9)) for case in range(9)]
    study = sl.Study.from_frame(pd.DataFrame(rows, columns=["routing", "case", "solved", "cost"]))
    assert "no routing solved a case" in study.verdict().text
    assert study.verdict().candidate is None
    assert "No trial was solved" in study.cautions[0]


@pytest.mark.parametrize(("cases", "said"), [(2, "No squad has done"), (200, "You don't need")])
def test_a_few_cases_do_not_show_that_no_squad_is_needed(cases, said):
    rows = [("alone", case, True, 1) for case in range(cases)]
    rows += [("squad", case, case > 0, 9) for case in range(cases)]
    trials = sl.Study.from_frame(pd.DataFrame(rows, columns=["routing", "case", "solved", "cost"]))
    assert said in sl.Study(trials.trials, lone=["alone"]).verdict().text


def test_saving_a_study_in_its_project_makes_no_new_trials(tmp_path):
    project = tmp_path / "project"
    project.mkdir()
    (project / "data.csv").write_text("routing,case\n")
    with kit.server() as scripted:
        arguments = kit.cases(1, project=project), [kit.models(scripted)["weak"]]
        first = kit.compare(*arguments)
        first.to_html(project / "out" / "study.html")
        first.trials.to_csv(project / "trials.csv")
        first.plot().savefig(project / "plot.png")
        first.plot().savefig(project / "plot.svg")
        sl.load_run(first.trials["run"][0]).to_html(project / "run.html")
        assert kit.compare(*arguments).trials["run"][0] == first.trials["run"][0]
        (project / "data.csv").write_text("routing,case\na,1\n")
        assert kit.compare(*arguments).trials["run"][0] != first.trials["run"][0]


def test_the_report_names_the_squads_models_and_prices_as_they_ran():
    with kit.server() as scripted:
        models = kit.models(scripted)
        catalog.set_tier("fast", models["weak"])
        study = kit.compare(kit.cases(1), ["fast"])
        catalog.set_tier("fast", models["strong"])
    page = study.to_html()
    assert "<td>Squad</td>" in page
    assert "Dev:</span> compatible/weak (priced at $0.1 in, $0.2 out per million)" in page
    assert "Prices genai-prices " in page
    assert "compatible/strong" not in page
    assert "127.0.0.1" not in page
    assert "were imported" in sl.Study.from_frame(study.trials).to_html()
    with pytest.raises(sl.SquadlabError, match="write"):
        study.to_html(".")


def test_mistaken_routings_and_references_are_refused_before_spending(tmp_path):
    file = tmp_path / "cases.csv"
    file.write_text("objective,expected\nWrite number 1.,1\n")
    with kit.server() as scripted:
        catalog.set_tier("fast", kit.models(scripted)["weak"])
        with pytest.raises(sl.SquadlabError, match="put them in one routing"):
            kit.compare(file, {"lead": "fast", "Dev": "fast"})
        options = ["--routing", "fast", "--baselines", "--reference", "escalation"]
        done = CliRunner().invoke(main, ["compare", str(file), *options])
    assert "choose one of: fast, cheapest alone, retries" in done.output
    assert not scripted.requests


def test_a_projects_calls_include_those_of_its_trials(project):
    with kit.server() as scripted:
        own = kit.compare(kit.cases(1, project=project), [scripted.model])
        kit.compare(kit.cases(1), [scripted.model])
    assert set(sl.calls(project=project)["run"]) == set(own.trials["run"])
    assert sl.runs()["project"].isna().tolist() == [True, False]


@pytest.mark.parametrize(("count", "numbered"), [(2, False), (24, True)])
def test_the_chart_names_every_routing_and_no_label_covers_another(count, numbered):
    names = [f"A routing with a long name, {n}" for n in range(count)]
    rows = [
        (name, case, case < 50 + n * 7 % 30, 1.1**n)
        for n, name in enumerate(names)
        for case in range(100)
    ]
    frame = pd.DataFrame(rows, columns=["routing", "case", "solved", "cost"])
    figure = sl.Study.from_frame(frame).plot()
    labels, key = figure.axes[0].texts, figure.texts
    numbers = [str(n + 1) for n in range(count)]
    assert [label.get_text() for label in labels] == (numbers if numbered else names)
    listed = [word for pair in zip(numbers, names, strict=True) for word in pair]
    assert [entry.get_text() for entry in key] == (listed if numbered else [])
    boxes = [text.get_window_extent() for text in (*labels, *key)]
    assert [box.count_overlaps(boxes) for box in boxes] == [1] * len(boxes)
