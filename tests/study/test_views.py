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
