import nbformat
import papermill

from tests.ui.lab import CHECKOUT

CELLS = [
    "from tests.ui.squads import *\nrun = run_blocking(WRITE, 'Done.')",
    "held = gate('Done.')\nrun = start(held)\nrun",
    "held.open()\nrun.wait();",
]


def test_each_run_is_one_static_output_in_its_final_state(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(CHECKOUT))
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    path = tmp_path / "in.ipynb"
    cells = [nbformat.v4.new_code_cell(cell) for cell in CELLS]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), path)
    executed = papermill.execute_notebook(
        path, None, kernel_name="python3", language="python", cwd=tmp_path, progress_bar=False
    )
    for cell in executed.cells[:2]:
        (output,) = cell.outputs
        assert set(output.data) == {"text/html", "text/plain"}
        assert "Ready for review" in output.data["text/html"]
        assert "<button" not in output.data["text/html"]
    assert "widgets" not in executed.metadata
