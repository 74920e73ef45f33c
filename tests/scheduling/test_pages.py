import subprocess

import pytest
from nbformat.v4 import new_code_cell, new_notebook, new_output
from playwright.sync_api import expect

import squadlab as sl
from squadlab.providers import catalog
from squadlab.report.cells import Cells
from squadlab.report.masking import without_secrets
from squadlab.testing import ScriptedModel
from tests.scheduling.kit import HOSTILE, fixing, notebook, squadlab
from tests.squads import play, squad, task, write
from tests.ui.lab import browser  # noqa: F401

CHART = (
    '<svg xmlns="http://www.w3.org/2000/svg" width="240" height="60"><script>alert(3)</script>'
    '<rect width="160" height="24" fill="teal"/><rect y="32" width="90" height="24"/></svg>'
)
SUMMARY = "# Sales\n\n| Region | Sum |\n|---|---|\n| North | 160 |\n\n![Sales](../chart.svg)\n\n"
ELSEWHERE = "![far](http://127.0.0.1:9/a.png) ![up](../../../etc/a.png) ![abs](/etc/a.png)"


@pytest.fixture
def visit(browser):  # noqa: F811
    def opened(file):
        page, trouble = browser.new_page(viewport={"width": 360, "height": 700}), []
        page.on("request", lambda sent: sent.url == file.as_uri() or trouble.append(sent.url))
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error.message))
        page.goto(file.as_uri())
        assert trouble == []
        assert page.locator("script, [onerror]").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert page.evaluate("[...document.images].every(image => image.naturalWidth)")
        return page

    return opened


def test_a_runs_report_shows_what_the_squad_wrote_and_where_it_came_from(visit, project, tmp_path):
    files = {
        "notes/summary.md": SUMMARY + ELSEWHERE,
        "chart.svg": CHART,
        "<b>sums.csv": f"region;note\nNorth;{HOSTILE}\n",
        "settings.py": 'password = "hunter2hunter2"\nsetting_in_code = 1\n',
    }
    writes = [write(content, path) for path, content in files.items()]
    script = {"Dev": [writes, "Done."], "Lead": ["See the summary."]}
    run, _ = play(script, project=project, objective=HOSTILE, plan=[task("work")])
    page = visit(run.to_html(tmp_path / "run.html"))

    expect(page.locator(".sl-document td")).to_have_text(["North", "160", "North", HOSTILE])
    assert page.locator("img").count() == 1
    expect(page.locator(".sl-document summary").last).to_have_text("<b>sums.csv")
    head = subprocess.check_output(["git", "-C", project, "rev-parse", "HEAD"], text=True)[:10]
    for fact in (f"Base commit {head}", "Models compatible/scripted", "Prices genai-prices"):
        expect(page.locator(".sl-about")).to_contain_text(fact)
    assert "hunter2" not in run.to_html()

    squadlab("report", run.id, "again.html")
    assert (tmp_path / "again.html").read_bytes() == (tmp_path / "run.html").read_bytes()
    squadlab("report", run.id, "brief.html", "--no-code", "--no-transcripts")
    brief = (tmp_path / "brief.html").read_text()
    assert ("North" in brief, "setting_in_code" in brief) == (True, False)


def test_a_notebooks_report_is_static_and_hostile_text_stays_text(visit, fixers, tmp_path):
    path = notebook(
        tmp_path / "<i>a.ipynb",
        "# A heading",
        "import squadlab as sl, ipywidgets as w\nfrom IPython.display import HTML, SVG",
        "print(text)\nrun = sl.Squad.load('Fixers').run(text)",
        "run.calls[['agent', 'model']]",
        f"display(SVG({CHART!r}), HTML(text + '<link rel=stylesheet href=a.css>'))",
        "w.VBox([w.IntSlider(7, description='Depth'), w.Dropdown(options=['up', 'down'])])",
        defaults="text = api_key = ''",
    )
    execution = sl.run_notebook(path, {"text": HOSTILE, "api_key": "an-unusual-key"})
    page = visit(execution.report)

    expect(page.locator("h1")).to_have_text(["<i>a", HOSTILE])
    expect(page.locator(".sl-printed")).to_have_text([HOSTILE, "Depth: 7", "up"])
    expect(page.locator(".sl-html td").first).to_have_text("Lead")
    assert "an-unusual-key" not in execution.report.read_text()
    assert execution.to_html() == execution.report.read_text()
    brief = execution.to_html(transcripts=False, code=False)
    for left_out in ("only the transcript has", "import squadlab", "return a + b"):
        assert left_out in execution.report.read_text()
        assert left_out not in brief


def test_the_shipped_comparison_succeeds_though_its_trials_do_not(visit, tmp_path):
    (tmp_path / "cases.csv").write_text(
        "id,objective,expected\nsum,Add 2 and 3.,5\nno,Say no.,no\n"
    )
    with ScriptedModel(fixing) as model:
        squad(name="Fixers").save()
        catalog.set_tier("fast", model.model)
        catalog.set_tier("standard", model.model.replace(id="compatible/large", price=(3, 9)))
        given = {"squad": "Fixers", "cases": tmp_path / "cases.csv"}
        execution = sl.run_notebook("compare-routings.ipynb", given)

    assert (execution.error, list(execution.links().values())) == (None, [True] * 4)
    page = visit(execution.report)
    expect(page.locator(".sl-study img")).to_be_visible()


def test_an_image_that_looks_like_a_key_is_not_masked():

    image = f'<img src="data:image/png;base64,AAA+AIza{"b" * 36}">'
    assert without_secrets(f"{image} AIza{'b' * 36}") == f"{image} [masked]"


def test_a_stream_reads_as_a_terminal_left_it():
    pieces = ["10%\r", "100%\n\x1b[31mDo", "ne\x1b[0m\n"]
    outputs = [new_output("stream", name="stdout", text=text) for text in pieces]
    [cell] = Cells(new_notebook(cells=[new_code_cell("go()", outputs=outputs)]), True, str)
    assert [output.content for output in cell.outputs] == ["100%\nDone"]
