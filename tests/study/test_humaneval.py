import squadlab as sl
from benchmarks import study_humaneval as benchmark
from squadlab.testing import ScriptedModel, call
from tests.squads import APPROVE, write

TASK = benchmark.Task(
    task_id="double",
    prompt='def double(n):\n    """Twice n."""\n',
    entry_point="double",
    test="def check(candidate):\n    assert candidate(2) == 4\n    assert candidate(3) == 6\n",
)


def script(turn):
    """Only the large model's agent gets it right. A retry passes the first assertion alone."""
    if not turn.tools:
        return f"```python\ndef double(n):\n    return {4 if turn.body['temperature'] else 0}\n```"
    if turn.agent == "Lead":
        return "Done." if turn.step else call("hand_off", agent="Builder", text="Do it.")
    if turn.agent == "Reviewer":
        return APPROVE
    code = f"def double(n):\n    return {'2 * n' if turn.model == 'large' else 'n'}\n"
    return "Done." if turn.step else write(code, "solution.py")


def test_the_benchmark_scores_five_arms_and_pays_for_nothing_twice():
    with ScriptedModel(script) as scripted:
        models = [scripted.model.replace(id=f"compatible/{name}") for name in ("small", "large")]
        study, chosen = benchmark.measure([TASK], *models, None, parallel=3)
        asked = len(scripted.requests)
        benchmark.measure([TASK], *models, chosen)
    assert study.trials[["routing", "passed", "solved"]].to_numpy().tolist() == [
        ["one bare call", False, False],
        ["plain retries", True, False],
        *([name, True, True] for name in benchmark.SQUADS),
    ]
    assert len(scripted.requests) == asked
    assert len(sl.runs()) == 3
    assert "notional" in benchmark.findings(study, chosen)
