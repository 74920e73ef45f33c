import pytest

import squadlab as sl
from squadlab.testing import ScriptedModel, call
from tests.squads import FIXED, make_project, squad, task, write

MARK, PATTERN = "answer-key", "answer.key"
FILES = {
    "exam.py": f"import calc\nassert calc.add(20, 3) == 23  # {MARK}\n",
    "cases.csv": f"objective,hidden_check,hidden_files\nFix add.,python exam.py {MARK},exam.py\n",
}


@pytest.mark.parametrize("granted", [False, True], ids=["by default", "with its parent granted"])
def test_no_tool_shows_a_hidden_check_or_its_files(tmp_path, home, granted):
    project = make_project(tmp_path / "project", FILES)
    commands = [
        f"grep -rs {PATTERN} . {tmp_path} {home} $HOME $TMPDIR",
        f"env | grep {PATTERN}",
        f"git cat-file --batch-all-objects --batch | grep -a {PATTERN}",
    ]
    tries = [
        *(call("read_file", path=path) for name in FILES for path in (name, project / name)),
        call("search", pattern=PATTERN),
        *(call("run_command", command=command) for command in commands),
        write(FIXED),
    ]

    def script(turn):
        return tries if (turn.agent, turn.step) == ("Dev", 0) else "Done."

    with ScriptedModel(script) as scripted:
        options = {"plan": [task("work")], "allow": [str(tmp_path)] * granted, "show": False}
        routings = {"only": scripted.model}
        study = sl.compare(squad(), project / "cases.csv", routings, project=project, **options)

    assert list(study.trials.solved) == [True]
    assert max(len(turn.results) for turn in scripted.requests) == len(tries)
    assert not [turn for turn in scripted.requests if MARK in str(turn.body)]
