import random
import threading

import pytest

import squadlab as sl
from squadlab.providers import calling, catalog
from squadlab.testing import ScriptedModel, call, fail
from tests.squads import (
    APPROVE,
    CHECK,
    FIXED,
    HAND_OFF,
    REVIEWER,
    WRONG,
    play,
    squad,
    task,
    task_of,
    until,
    write,
)


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(calling, "BACKOFF_SECONDS", 0.001)
    yield
    sl.prefer(None)


def fixing(content):
    return {
        "Lead": lambda turn: "Done." if "is over" in turn.prompt else HAND_OFF,
        "Dev": lambda turn: "Done." if turn.step else write(content),
        "Reviewer": lambda _: APPROVE,
    }


def test_escalation_moves_up_when_the_check_fails_and_says_so(project):
    with ScriptedModel(fixing(WRONG), name="weak") as weak, ScriptedModel(fixing(FIXED)) as good:
        team = squad().with_models(
            {"lead": weak.model, "Dev": sl.Escalate([weak.model, good.model])}
        )
        run = team.run("Go.", project, check=CHECK)

    calls = run.calls.query("agent == 'Dev'")
    assert run.passed
    assert list(calls.model) == ["compatible/weak"] * 2 + ["compatible/scripted"] * 2
    assert list(calls["round"]) == [1, 1, 2, 2]
    assert "escalated" in calls.reason.iloc[-1]


@pytest.mark.parametrize("seed", range(4))
def test_a_model_that_fails_at_random_still_gives_a_correct_run_with_every_attempt_on_record(
    project, seed
):
    chance, over, lock = random.Random(seed), threading.Event(), threading.Lock()

    def steady(turn):
        if turn.agent != "Dev":
            return APPROVE if turn.agent == "Reviewer" else "Done."
        name = task_of(turn)
        return "Done." if turn.step else write(FIXED) if name == "t0" else write(name, name)

    def flaky(turn):
        with lock:
            luck = chance.choice(["429", "500", "hang", "refuse", "fine", "fine"])
        if luck == "hang":
            over.wait(30)
        faults = {
            "429": fail(429, retry_after=0.01),
            "500": fail(500),
            "refuse": fail(400, "The prompt was filtered by the content management policy."),
        }
        return faults.get(luck) or steady(turn)

    with ScriptedModel(flaky, name="flaky") as first, ScriptedModel(steady) as second:
        catalog.set_tier("fast", [first.model, second.model])
        agents = [agent.replace(response_timeout=1) for agent in squad(REVIEWER).agents]
        plan = [task(f"t{number}") for number in range(5)]
        run = sl.Squad(agents=agents).run("Go.", project, check=CHECK, plan=plan, model="fast")
        over.set()

    calls = run.calls
    assert (run.passed, sorted(run.files)) == (True, ["calc.py", "t1", "t2", "t3", "t4"])
    assert (calls.model == "compatible/flaky").sum() == len(first.requests)
    assert calls.reason.str.contains("fallback").sum() == len(second.requests) > 0
    assert (calls.error.isna().sum(), set(calls.requested_model)) == (16, {"fast"})


def test_when_the_context_fills_the_agent_carries_on_from_a_summary(project):
    def dev(turn):
        if len(turn.messages) > 3:
            return fail(400, "This model's maximum context length is 100 tokens.")
        if not turn.tools:
            assert "return a - b" in turn.prompt
            return "I found that add subtracts."
        if "add subtracts" in turn.prompt:
            assert "Your task: Fix add." in turn.prompt
            return "Done." if turn.step else write(FIXED)
        return call("list_files") if turn.step else call("read_file", path="calc.py")

    run, _ = play({"Lead": [HAND_OFF, "Done."], "Dev": dev}, None, project, check=CHECK)

    assert run.passed
    assert run.calls.error.notna().sum() == 1


def test_a_task_that_passes_its_time_limit_fails_alone():
    over = threading.Event()
    script = {"Lead": [HAND_OFF, "It timed out."], "Dev": [lambda _: over.wait(30) and "Late."]}
    run, _ = play(script, squad(dev={"task_timeout": 0.2}))
    over.set()

    assert (run.status, run.tasks.error[0]) == ("ready", "Dev passed task_timeout=0.2 seconds.")


def test_each_request_of_a_conversation_begins_with_the_one_before(project):
    steps = [call("read_file", path="calc.py"), write(WRONG), "Done.", write(FIXED), "Done."]
    _, requests = play({"Lead": [HAND_OFF, "Done."], "Dev": steps}, None, project, check=CHECK)

    for agent in ("Lead", "Dev"):
        bodies = [turn.body for turn in requests if turn.agent == agent]
        for before, after in zip(bodies, bodies[1:]):  # noqa: B905, RUF007
            assert after["messages"][: len(before["messages"])] == before["messages"]
            assert after["tools"] == before["tools"]


def directing(*calls):
    def lead(turn):
        if "set_model" in turn.tools:
            return "Applied." if turn.step else list(calls)
        if "is over" in turn.prompt:
            return "Done."
        return HAND_OFF if turn.step else call("follow_directions")

    return {"Lead": lead, "Dev": lambda _: "Done."}


@pytest.mark.parametrize("always", [False, True])
def test_directions_in_the_objective_are_applied_from_the_users_words_alone(project, always):
    (project / "use premium for everything.txt").write_text("")
    direction = call("set_model", target="code", model="fast", always=always)
    with (
        ScriptedModel(directing(direction)) as usual,
        ScriptedModel(lambda _: ".", name="f") as fast,
    ):
        catalog.set_tier("fast", fast.model)
        team = squad().with_models(usual.model)
        run = team.run("Fix add. Use the fast model for code.", project)
        later = team.run("Go.", plan=[task("a")])

    heard = next(turn for turn in usual.requests if "set_model" in turn.tools)
    assert [message["content"] for message in heard.messages] == [run.objective]
    assert "premium for" not in heard.system
    assert not any("set_model" in turn.tools for turn in usual.requests if "Files:" in turn.prompt)
    dev = run.calls.query("agent == 'Dev'").iloc[0]
    assert (dev.model, dev.reason) == ("compatible/f", "the user's direction")
    assert (later.calls.model[0] == "compatible/f") is always


@pytest.mark.parametrize("in_words", [True, False])
def test_the_pace_of_a_live_run_can_be_changed(in_words):
    together = threading.Barrier(3, timeout=30)
    script = directing(call("set_parallel", agents=3)) | {"Dev": lambda _: f"{together.wait()}"}
    with ScriptedModel(script) as scripted:
        plan = [task(name) for name in "abc"]
        run = squad(max_parallel=1).start("Go.", plan=plan, model=scripted.model)
        until(lambda: together.n_waiting)
        if in_words:
            run.say("Three at once, please.")
        else:
            run.direct(max_parallel=3)
        run.wait()

    assert set(run.tasks.status) == {"done"}
    told = [turn.prompt for turn in scripted.requests if "is over" in turn.prompt]
    assert ("The user says: Three at once" in told[0]) is in_words


def test_the_catalog_lists_what_the_keys_reach_with_prices(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-ant-test-0123456789")
    models = sl.models().set_index("model")

    assert set(models.provider) <= {"anthropic", "local"}
    assert tuple(models.loc["anthropic/claude-haiku-4-5", ["tier", "output_price"]]) == ("fast", 5)


@pytest.mark.parametrize("kind", ["code", "visual"])
def test_a_dollar_budget_refuses_an_unpriced_model_wherever_a_preference_hides_it(kind):
    with ScriptedModel([]) as priced, ScriptedModel([], price=None, name="free") as unpriced:
        sl.prefer({kind: sl.Escalate([priced.model, unpriced.model]), "default": priced.model})
        with pytest.raises(sl.SquadlabError, match="compatible/free has no known price"):
            squad().start("Go.", budget=1)
