import pytest

import squadlab as sl
from squadlab.testing import ScriptedModel, call
from tests.squads import CHECK, FIXED, HAND_OFF, play, squad, task, write


@pytest.fixture
def held(tmp_path_factory):
    """A flag, and the options of a check that does not begin until the flag is there."""
    flag = tmp_path_factory.mktemp("held") / "flag"
    check = f"until [ -e {flag} ]; do sleep 0.01; done; {CHECK}"
    return flag, {"check": check, "allow": [flag.parent], "check_timeout": 20}


def test_the_lead_is_called_before_the_check_ends_and_hears_of_it_next(project, held):
    flag, options = held

    def reply(turn):
        flag.touch()
        steps = {"Lead": [call("list_files"), HAND_OFF, "Fixed."], "Dev": [write(FIXED), "Done."]}
        return steps[turn.agent][turn.step]

    run, requests = play(reply, None, project, **options)

    first, second, developer = requests[:3]
    assert run.passed
    assert "AssertionError: -1" not in first.prompt
    assert "AssertionError: -1" in second.results[0]
    assert "AssertionError: -1" in developer.prompt
    assert "Before any work" not in requests[3].results[0]


def test_with_a_given_plan_a_member_is_called_before_the_check_ends(project, held):
    flag, options = held

    def reply(turn):
        flag.touch()
        return write(FIXED) if turn.agent == "Dev" and not turn.step else "Done."

    run, requests = play(reply, None, project, plan=[task("fix")], **options)

    assert run.passed
    assert "Before any work: The check" in requests[1].results[0]
    assert "AssertionError: -1" in requests[1].results[0]


@pytest.mark.parametrize("first_reply", [HAND_OFF, "There is nothing to do."])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"check": "no-such-command"}, "The check cannot start"),
        ({"check": "python -S -m pytest"}, "No module named pytest"),
        ({"setup": "echo Broken.; false"}, "(?s)setup command failed.*Broken"),
    ],
)
def test_a_check_or_setup_that_cannot_start_raises_before_any_work(
    project, options, message, first_reply
):
    with pytest.raises(sl.SquadlabError, match=message):
        play([first_reply], None, project, **options)

    assert list(sl.runs().status) == ["failed"]
    assert len(sl.calls()) <= 1
    assert sl.tasks().empty


def test_resuming_tries_the_check_again(project, held):
    flag, options = held
    options["check"] = f"[ -e {flag} ] || exit 127; {CHECK}"
    script = {"Lead": [HAND_OFF, "Fixed."], "Dev": [write(FIXED), "Done."]}
    with ScriptedModel(script) as scripted:
        run = squad().start("Fix add.", project, model=scripted.model, **options)
        with pytest.raises(sl.SquadlabError, match="cannot start"):
            run.wait()
        with pytest.raises(sl.SquadlabError, match="cannot start"):
            run.resume().wait()
        flag.touch()

        assert run.resume().wait().passed
