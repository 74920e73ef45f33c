from datetime import date

import pytest
from pydantic import BaseModel, Field

import squadlab as sl
from squadlab.engine import output
from squadlab.testing import ScriptedModel, call
from tests.squads import play, squad


class Finding(BaseModel):
    title: str
    line: int = Field(ge=1)


class Audit(BaseModel):
    day: date
    findings: list[Finding]


GOOD = {"day": "2026-01-02", "findings": [{"title": "Typo", "line": 3}]}
BAD = GOOD | {"findings": [{"title": "Typo", "line": 0}]}


def done(data):
    return call("mark_done", report="Audited.", output=data)


def test_the_lead_is_shown_the_shape_and_corrected_until_its_output_is_valid():
    run, requests = play([done(BAD), done(GOOD)], output=Audit)
    assert (run.output, run.report) == (Audit(**GOOD), "Audited.")
    assert sl.load_run(run.id).output == Audit(**GOOD)
    assert "findings.0.line" in requests[1].results[0]
    assert "'minimum': 1" in str(requests[0].body["tools"])


def test_json_in_a_plain_reply_counts():
    run, _ = play(['Here:\n```json\n{"day": "2026-01-02", "findings": []}\n```'], output=Audit)
    assert run.output.day == date(2026, 1, 2)


def test_a_lead_that_never_gives_the_output_fails_the_run():
    run, requests = play(lambda turn: "It went well.", output=Audit)
    assert (run.status, run.output, len(requests)) == ("failed", None, 3)
    assert "no usable output" in run.error


def test_without_the_class_a_resumed_run_is_held_to_the_stored_schema(monkeypatch):
    with ScriptedModel([done(BAD), done(GOOD)]) as scripted:
        run = squad().run("Audit.", model=scripted.model, output=Audit, budget=1e-9)
        monkeypatch.setattr(output, "_models", {})
        assert sl.load_run(run.id).resume(budget=1).wait().output == GOOD


def test_output_must_be_a_model():
    with pytest.raises(sl.SquadlabError, match="BaseModel"):
        play([], output=dict)
