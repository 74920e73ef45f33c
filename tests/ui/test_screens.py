import pytest

import squadlab as sl
from squadlab.teams.saved import inspect_workspace
from squadlab.ui.screens.source import spelled
from tests.squads import FIXED, HAND_OFF, REVIEWER, play, squad, write
from tests.ui.squads import HOSTILE


def do(panel, *clicks):
    for click in clicks:
        panel.act(*click.split(" ", 1))
        assert not panel.screen.problem
    return panel


def test_the_wizard_returns_to_the_step_that_needs_attention(tmp_path):
    wizard = do(sl.wizard(), "use agents", "add tester")
    wizard.act("next")
    assert wizard.screen.step == "workspace"
    wizard.put("workspace", str(tmp_path / "own"))
    wizard.act("finish")
    assert (wizard.screen.step, wizard.screen.problem) == ("agents", "Describe the job of Tester.")
    tester = wizard.screen.forms[-1].field
    wizard.put(tester("job"), "tests")
    wizard.put(tester("tool.run_command"), "")
    made = do(wizard, "finish").value
    assert made == sl.Squad.load(made.name)
    assert "run_command" not in made.agent("Tester").tool_names


def test_a_failed_creation_keeps_every_edit():
    wizard = sl.wizard(squad(name="Auth"))
    wizard.put("homeless", "on")
    wizard.put(wizard.screen.forms[1].field("max_tokens"), "900")
    squad(name="Auth").save()
    wizard.act("finish")
    assert "already saved" in wizard.screen.problem
    wizard.put("name", "Other")
    assert do(wizard, "finish").value.agent("Dev").max_tokens == 900


def test_an_edit_is_discarded_or_saved_with_what_the_form_does_not_show():
    own = {"personality": "calm", "model": sl.Escalate(["fast", "premium"]), "task_timeout": 1.5}
    kept = squad(dev=own, name="Auth").save()
    wizard = sl.wizard("Auth")
    wizard.put("description", "dropped")
    do(wizard, "discard").put("name", "Login")
    assert do(wizard, "finish").value == kept.replace(name="Login")
    assert sl.squads() == ["Login"]


def test_a_coding_agents_command_outlasts_a_look_at_another():
    own = {"agent": ["/opt/mine", "--acp"], "agent_env": ["MY_KEY"], "model": "large"}
    form = (wizard := sl.wizard(squad(dev=own))).screen.forms[1]
    wizard.put(form.field("agent"), "codex")
    assert form.build() == squad(dev={"agent": "codex"}).agent("Dev")
    wizard.put(form.field("agent"), "mine")
    assert form.build() == squad(dev=own).agent("Dev")


def test_a_deleted_squad_is_restored_from_its_folder(tmp_path):
    squad(name="Auth").save(tmp_path / "own").delete()
    assert do(sl.wizard(folder=tmp_path / "own"), "finish").value == squad(name="Auth")
    assert inspect_workspace(tmp_path / "own").mode == "open"


@pytest.mark.parametrize("job", ["it's", 'say "so"', "a\\b\nc", HOSTILE])
def test_the_python_makes_the_same_squad(job):
    model = sl.Escalate(["fast", "premium"])
    team = squad(dev={"job": job, "model": model, "tools": ["search"]}, max_rounds=2)
    assert eval(spelled(team)) == team


def test_the_python_holds_no_key():
    model = sl.Model("compatible/x", base_url="http://u:secret@127.0.0.1/v1", api_key="secret")
    assert "secret" not in spelled(squad().with_models(model))


def test_the_picker_changes_one_agent_of_a_role_and_lists_no_remote_one():
    remote = sl.Agent(name="Far", role="writer", job="writes", node="gpu", model="big")
    picker = squad(REVIEWER, REVIEWER.replace(name="Second"), remote).save().pick_models()
    assert "Far" not in picker.page["html"]
    do(picker, "choose model.Reviewer", "pick fast", "apply")
    assert [a.model for a in sl.Squad.load("Squad").agents] == [None, None, "fast", None, "big"]


def test_the_picker_leaves_a_saved_namesake_alone():
    kept = squad(REVIEWER).save()
    picker = do(squad().pick_models(), "choose all", "pick fast", "apply")
    assert (picker.value, sl.Squad.load("Squad")) == (squad().with_models("fast"), kept)


def test_the_picker_reprices_the_last_run(project, monkeypatch):
    run, _ = play({"Lead": [HAND_OFF, "Done."], "Dev": [write(FIXED), "Done."]}, project=project)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "unused")
    picker = do(squad().pick_models(), "choose all", "pick premium")
    expected = sl.reprice(run.calls, "premium").sum().item()
    assert picker.screen.arithmetic[1] == pytest.approx(expected)


def test_saved_squads_are_managed_and_their_files_stay_text(tmp_path):
    own = squad(name=HOSTILE).save(tmp_path / "own").id
    (tmp_path / "own" / "<img src=x>.txt").write_text(HOSTILE)
    bench = sl.workbench()
    for click in ("tab squads", f"files {own}", "read <img src=x>.txt", "cancel", f"rename {own}"):
        assert "<img" not in do(bench, click).page["html"]
    bench.put("name", "Auth")
    do(bench, "confirm", f"duplicate {own}", f"template {own}", "confirm")
    do(bench, f"delete {own}", "confirm")
    assert (sl.squads(), sl.templates()[-1]) == (["Auth copy"], "Auth")


def test_a_schedule_is_made_paused_and_deleted(project, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "unused")
    bench = do(sl.workbench(), "tab schedules", "new", "fill objective=Tidy")
    assert "Next: Monday" in do(bench, "fill when=weekly mon 09:00").page["html"]
    do(bench, f"fill project={project}", "save")
    job = sl.load_schedule("Starter team")
    do(bench, f"pause {job.id}")
    assert job.paused
    do(bench, f"resume {job.id}", f"history {job.id}", f"delete {job.id}", "confirm")
    assert sl.schedules().empty


def test_the_library_and_the_defaults_are_edited():
    bench = do(sl.workbench(), "tab agents", "duplicate Coder", "edit Coder 2")
    bench.put(bench.screen.form.field("job"), "tidies")
    squad(name="Auth").save()
    do(bench, "save", "tab settings", "fill cli=Auth")
    assert (sl.library["Coder 2"].job, sl.default_squad("cli").name) == ("tidies", "Auth")


def test_the_new_run_follows_its_saved_squad():
    kept = squad(name="Auth").save()
    bench = do(sl.workbench(), "tab squads", f"use {kept.id}", "tab squads")
    kept = kept.rename("Login").with_models("fast").save()
    assert do(bench, "tab run").screen.squad == kept
    kept.delete()
    assert do(bench, "tab run").screen.squad.name == "Build and review"


def test_a_look_back_at_the_templates_loses_no_edit():
    wizard = do(sl.wizard(), "use basics", "fill name=Mine", "back", "use basics")
    assert wizard.screen.fields["name"] == "Mine"


def test_a_moved_workspace_is_found_again(tmp_path):
    kept = squad(name="Auth").save(tmp_path / "old")
    moved = (tmp_path / "old").rename(tmp_path / "new")
    do(sl.wizard(folder=moved), "finish")
    assert (sl.squads(), kept.workspace) == (["Auth"], moved)
