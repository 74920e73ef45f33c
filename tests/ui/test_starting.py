import os
import shlex

import pytest

import squadlab as sl
from squadlab.providers.catalog import set_default_model
from squadlab.testing import ScriptedModel, call
from tests.connect.agents.stage import Stage
from tests.connect.trackers.conftest import github, trackers  # noqa: F401
from tests.squads import APPROVE, FIXED, write
from tests.ui.test_screens import do


@pytest.fixture
def scripted():
    """The default model, which plays the Build and review template."""
    script = {
        "Lead": [call("hand_off", agent="Builder", text="Fix add."), "Fixed."],
        "Builder": [write(FIXED), "Done."],
        "Reviewer": [APPROVE],
    }
    with ScriptedModel(script) as model:
        set_default_model(model.model.replace(price=(1, 5)))
        yield model


def test_a_ticket_link_alone_starts_a_run(project, scripted, github):  # noqa: F811
    github.add(12, body="It subtracts.")
    bench = do(
        sl.workbench(), "tab history", "tab run", f"fill project={project}", "fill link=twelve"
    )
    bench.act("start")
    assert "twelve" in bench.screen.problem
    assert sl.runs().empty

    run = do(bench, f"fill link={github.link(12)}", "start").value.wait()

    assert (run.status, run.tickets[0].url) == ("ready", github.link(12))
    assert all("It subtracts." in turn.messages[0]["content"] for turn in scripted.requests)
    assert bench.screen.timeline.value is run


def test_a_coding_agent_and_its_model_are_chosen_for_a_run(
    project, scripted, tmp_path, monkeypatch
):
    stage, program = Stage(tmp_path), tmp_path / "codex-acp"
    program.write_text(f"#!/bin/sh\nexec {shlex.join(stage.actor([['write', 'calc.py', FIXED]]))}")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    bench = do(sl.workbench(), f"fill project={project}", "fill objective=Fix add.", "agents")
    form = bench.screen.forms[1]
    model = form.field("model")
    do(bench, f"open {form.key}", f"fill {form.field('agent')}=codex")
    assert f'data-field="{model}"' in bench.page["html"]
    assert "run by codex" in do(bench, f"fill {model}=huge", "finish").page["html"]
    bench.act("start")
    assert "Builder cannot work" in bench.screen.problem

    run = do(bench, "models", "fill model.Builder=large", "apply", "start").value.wait()

    assert "+    return a + b" in run.recommended.diff
    assert set(run.calls.query("agent == 'Builder'").model) == {"codex/large"}
    assert "Builder" not in {turn.agent for turn in scripted.requests}
