import pytest

import squadlab as sl
from tests.squads import play, squad, task

LEAD, DEV = sl.Agent(role="lead"), sl.Agent(role="developer", job="builds")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: sl.Squad(agents=[DEV]), "needs a lead"),
        (lambda: sl.Squad(agents=[LEAD, LEAD, DEV]), "exactly one lead, not 2"),
        (lambda: sl.Squad(agents=[LEAD, sl.Agent(role="qa")]), "needs a job, and QA has none"),
        (lambda: sl.Squad(agents=[LEAD, DEV], max_rounds=101), "max_rounds: .* 100"),
        (lambda: squad(DEV.replace(name="dev")), "two agents are called 'dev'"),
        (lambda: sl.Agent(role="lead", tools=["write_file"]), "above the ceiling of the lead"),
        (lambda: sl.Agent(role="qa", tools=["raed_file"]), "not a tool .* read_file"),
        (lambda: sl.Agent(role="develper"), "unknown role 'develper'"),
        (lambda: squad().with_models({"Nobody": "fast"}), "no agent called 'Nobody'"),
        (lambda: sl.Squad.from_template("../x"), "Templates: .*build-review"),
        (lambda: squad().start("Go.", model="gpt-banana"), "Unknown model"),
        (lambda: squad().start("Go.", model="anthropic/claude-sonnet-5-6"), "ANTHROPIC_API_KEY"),
        (lambda: play([], project="/no/such/folder"), "/no/such/folder"),
        (lambda: play([], objective=" "), "objective"),
        (lambda: play([], budget=-1), "budget"),
        (lambda: play([], python="/no/python"), "/no/python"),
        (lambda: play([], allow=["https://example.org/a"]), "allow= does not understand"),
        (lambda: play([], inputs={"a": "missing.csv"}), "missing.csv.* does not exist"),
        (lambda: play([], inputs={"../a": b""}), "input name"),
        (lambda: play([], plan=[task("a", "z")]), "after 'z': no such task"),
        (lambda: play([], plan=[task("a"), task("a")]), "Two tasks"),
        (lambda: play([], plan=[task("a", agent="Lead")]), "not a member. Members: Dev"),
    ],
)
def test_bad_input_gets_one_clear_error_and_nothing_is_written(make, message, home):
    with pytest.raises(sl.SquadlabError, match=message) as raised:
        make()

    assert isinstance(raised.value, ValueError)
    assert "\n" not in str(raised.value)
    assert not list(home.iterdir())


def test_an_unknown_run_is_a_clear_error():
    with pytest.raises(sl.SquadlabError, match=r"There is no run '\.\./x'"):
        sl.load_run("../x")
