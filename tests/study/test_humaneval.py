import itertools

import squadlab as sl
from benchmarks.humaneval import study as benchmark
from benchmarks.humaneval.shared_replies import shared_replies
from squadlab.background import block_on
from squadlab.providers import embedded
from squadlab.providers.request import Reply, Request
from squadlab.testing import ScriptedModel, call
from squadlab.values.conversation import AssistantMessage, UserMessage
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


def test_arms_share_the_nth_reply_to_a_question_and_one_arm_never_gets_it_twice(monkeypatch):
    drawn = itertools.count()

    async def complete(model, request):
        return Reply(AssistantMessage(text=str(next(drawn))), model.id, None, 0.0)

    def ask(conversation, text):
        request = Request([UserMessage(text=text)], cache_key=conversation)
        return block_on(embedded.complete(sl.Model("local/a/b"), request)).text

    monkeypatch.setattr(embedded, "complete", complete)
    with shared_replies():
        assert [ask("one", text) for text in "aab"] == ["0", "1", "2"]
        assert [ask("other", text) for text in "baaa"] == ["2", "0", "1", "3"]
