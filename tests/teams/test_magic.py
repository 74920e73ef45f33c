import nbformat
from nbclient import NotebookClient

CELLS = [
    """%load_ext squadlab
import squadlab as sl
from squadlab.testing import ScriptedModel
scripted = ScriptedModel(lambda turn: f"{turn.agent} reports.").__enter__()
model, mine, data = scripted.model, sl.Squad.from_template("content"), [1, 2]""",
    "%%squad --model model\nSay hello.",
    "%%squad --squad mine --model model --input data --as second --no-wait\nUse {braces} and $x.",
    """second.wait()
given = "inputs/data.json" in scripted.requests[-1].prompt
print(run.report, second.report, second.objective, given)""",
    "%%squad --bogus\nGo.",
]


def test_a_cell_is_the_objective_of_the_default_squad_or_a_named_one(tmp_path):
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS)))
    NotebookClient(notebook, timeout=120, allow_errors=True).execute(cwd=tmp_path)
    *_, printed, refused = (cell.outputs[0] for cell in notebook.cells[1:])
    assert printed.text == "CEO reports. Planner reports. Use {braces} and $x. True\n"
    assert "No such option" in refused.evalue
