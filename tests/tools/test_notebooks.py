import json

import nbformat
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nbformat import v4

from squadlab.testing import call
from squadlab.workspace.notebooks import Notebook
from tests.squads import FIXED, make_project, use_tools, write


def stored(*cells):
    return nbformat.writes(v4.new_notebook(cells=list(cells), metadata={"mine": "é"})) + "\n"


OUTPUTS = [
    v4.new_output("display_data", {"image/png": "QUJD" * 9000}),
    v4.new_output("stream", text="row\n" * 9000),
]
STORED = stored(
    v4.new_markdown_cell("# Title"),
    v4.new_code_cell('x = "a"\nplot(x)', outputs=OUTPUTS, metadata={"tags": ["parameters"]}),
)


@pytest.fixture
def project(tmp_path):
    return make_project(tmp_path / "p", {"n.ipynb": STORED})


def test_a_notebook_is_read_and_edited_by_cell_and_the_rest_is_kept(project):
    edit = call("edit_file", path="n.ipynb", old='x = "a"\n', new='x = "b"\n')
    run, results = use_tools(project, call("read_file", path="n.ipynb"), edit)

    cells = '# %% markdown cell 1\n# Title\n# %% code cell 2\nx = "a"\nplot(x)\n#out> [image/png]\n'
    assert results[0].startswith(cells) and len(results[0]) < 5000
    assert run.files["n.ipynb"].read_text() == STORED.replace('\\"a\\"', '\\"b\\"')
    assert '\n-x = "a"\n+x = "b"\n plot(x)\n' in run.recommended.diff


def test_cells_are_added_and_removed_and_notebooks_made_from_text(project):
    text = "# %% code cell\nimport os\n# %% code cell 2\nplot(2)\n#out> row\n"
    run, results = use_tools(
        project, write(text, "n.ipynb"), write(text, "new.ipynb"), write("x = 1", "n.ipynb")
    )

    for name in ("new.ipynb", "n.ipynb"):
        nbformat.validate(json.loads(run.files[name].read_text()))
        cells = nbformat.read(run.files[name], 4).cells
        assert [cell.source for cell in cells] == ["import os", "plot(2)"]
    assert (cells[1].outputs, cells[1].metadata.tags) == (OUTPUTS, ["parameters"])
    assert "Begin each cell" in results[2]


def test_a_notebook_that_is_autosaved_during_a_run_is_left_as_it_is(project):
    run, _ = use_tools(project, write(FIXED))
    (project / "n.ipynb").write_text(later := stored(v4.new_code_cell("later")))
    run.recommended.apply()
    assert [(project / name).read_text() for name in ("n.ipynb", "calc.py")] == [later, FIXED]


@given(st.lists(st.lists(st.sampled_from(["a", "\n", "\r", "\u2028", "#out>", "# %% raw cell\n"]))))
def test_writing_back_what_was_read_changes_nothing_or_the_file_stays_json(pieces):
    sources = [*map("".join, pieces)]
    text = stored(*map(v4.new_code_cell, sources))
    if notebook := Notebook.parse(text):
        assert notebook.with_text(notebook.text()) == text
    else:
        assert "#" in "".join(sources)
