import re

import pytest

import squadlab as sl
from tests.docs.pages import blocks, each_page

NOT_RUN = {
    "sh": "test_references.py parses the squadlab commands",
    "ipython": "a cell magic needs a kernel, which tests/teams/test_magic.py gives it",
    "text": "output",
    "csv": "data",
}
STAND_INS = {
    "http://127.0.0.1:8000/v1": "model_url",
    "https://gpu.example.org/v1": "model_url",
    "https://archive.example.org/mcp": "mcp_url",
    "tcp://scheduler.example.org:8786": "dask_url",
}
"""The fixture that serves each address. An example with any other is refused before it runs."""


@each_page
@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.usefixtures("reader")
def test_a_pages_examples_run_from_top_to_bottom(page, request):
    def stand_in(address):
        return request.getfixturevalue(STAND_INS[address[0]])

    names = {"__name__": "__main__"}
    for block in blocks(page):
        if block.info not in NOT_RUN:
            assert block.info == "python", f"line {block.map[0] + 1} names no known language"
            code = re.sub(r"\w+://[^\s\"']+", stand_in, block.content)
            exec(compile("\n" * (block.map[0] + 1) + code, page, "exec"), names)

    # A run that fails raises nothing, so the examples alone would not show it.
    for run in map(sl.load_run, sl.runs()["run"]):
        assert run.ended_by == "lead" and run.passed is not False, run.cautions
        assert set(run.tasks["status"]) == {"done"}, run.cautions
    for value in names.values():
        if isinstance(value, sl.Study):
            assert value.trials["solved"].fillna(False).all(), value.cautions
    assert "execution" not in names or names["execution"].ok
