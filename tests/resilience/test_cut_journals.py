"""A crash leaves the first lines of a journal. These cut it at the awkward places."""

import squadlab as sl
from squadlab.journal import events as e
from squadlab.testing import ScriptedModel, call
from tests.squads import FIXED, HAND_OFF, squad, until, write


def cut_after_last(kind, run):
    path = run.journal.folder / "journal.jsonl"
    last = max(n for n, event in enumerate(run.journal.events) if isinstance(event, kind))
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[: last + 1]))
    return sl.load_run(run.id)


def test_the_round_limit_and_its_raising_both_outlive_a_crash(project):
    lead = [HAND_OFF, HAND_OFF, "Out of rounds.", "Finished.", "Finished again."]
    with ScriptedModel({"Lead": lead, "Dev": [write(FIXED), "Done."]}) as scripted:
        run = squad(max_rounds=1).run("Go.", project, model=scripted.model)
        run = cut_after_last(e.Replied, run).resume().wait()
        assert run.ended_by == "round_limit"
        run.resume(max_rounds=2).wait()
        run = cut_after_last(e.Resumed, run).resume().wait()
    assert (run.ended_by, run.report) == ("lead", "Finished again.")


def test_a_direction_that_was_not_yet_read_is_applied_after_a_crash():
    def script(turn):
        if "set_parallel" in turn.tools:
            return "Set." if turn.step else call("set_parallel", agents=2)
        return call("ask_user", question="Which?")

    with ScriptedModel(script) as scripted:
        run = squad().start("Go.", model=scripted.model, attended=True)
        until(lambda: run.questions)
        run.say("At most 2 at once.")
        run.stop()
        run = cut_after_last(e.Said, run).resume(attended=True)
        until(lambda: run.journal.state.max_parallel == 2)
        run.stop()
    assert run.journal.state.unheard == ["At most 2 at once."]
