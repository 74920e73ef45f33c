import json
from pathlib import Path

import pytest

import squadlab as sl
from squadlab.errors import InvalidValueError
from squadlab.teams import templates
from squadlab.testing import call
from tests.squads import APPROVE, play, squad, write

FOREIGN = Path(__file__).with_name("samples") / "backend-ai.json"
BUILT_IN = sorted(path.stem for path in Path(templates.__file__).parent.glob("*.toml"))


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_template_runs_with_each_member_at_work(name, project):
    team = sl.Squad.from_template(name)
    writers = [member for member in team.members if member.can_write]
    workers = [member for member in team.members if not (writers and member in team.reviewers)]
    tasks = [{"id": f"t{n}", "agent": one.name, "text": "Work."} for n, one in enumerate(workers)]

    def reply(turn):
        if turn.agent == team.lead.name:
            return "Reported." if "is over" in turn.prompt else call("write_plan", tasks=tasks)
        if "give_verdict" in turn.tools:
            return APPROVE
        return (
            write("x", f"{turn.agent}.md") if "write_file" in turn.tools and not turn.step else "Ok"
        )

    run, requests = play(reply, team, project)
    assert (run.status, run.report) == ("ready", "Reported.")
    assert {turn.agent for turn in requests} == {agent.name for agent in team.agents}
    assert set(run.files) == {f"{member.name}.md" for member in writers}


def test_the_content_squads_editor_sends_a_draft_back_before_it_is_translated():
    tasks = [
        {"id": "post", "agent": "Writer", "text": "Write."},
        {"id": "german", "agent": "Translator", "text": "Translate.", "after": ["post"]},
    ]
    script = {
        "Planner": [call("write_plan", tasks=tasks), "Reported."],
        "Writer": [write("Helo", "post.md"), "Done.", write("Hello", "post.md"), "Mended."],
        "Editor": [call("give_verdict", approve=False, feedback="Spelling."), APPROVE, APPROVE],
        "Translator": [call("read_file", path="post.md"), write("Hallo", "post.de.md"), "Done."],
    }
    run, requests = play(script, sl.Squad.from_template("Content Squad"))
    assert "Hello" in [turn for turn in requests if turn.agent == "Translator"][1].results[0]
    assert set(run.files) == {"post.md", "post.de.md"}


def test_a_saved_template_is_exported_and_imported_whole(tmp_path):
    team = squad(dev={"model": "fast", "tools": ["read_file"], "memory": True}, max_rounds=2)
    name = team.save_as_template("../My way", "review")
    assert sl.import_template(sl.export_template(name, tmp_path / "t.json")) == "../My way 2"
    templates.delete_template(name)
    assert sl.templates() == [*BUILT_IN, "../My way 2"]
    assert sl.Squad.from_template("../My way 2") == team
    assert (templates.gallery()[-1].category, templates.gallery()[-1].built_in) == ("review", False)


def test_built_in_templates_and_agents_cannot_be_changed():
    for attempt in (
        lambda: squad().save_as_template("Code Review"),
        lambda: templates.delete_template("research"),
        lambda: sl.library.save(sl.Agent(name="coder", role="qa")),
        lambda: sl.library.save(sl.Agent(name="Mine", role="qa"), replacing="Coder"),
        lambda: sl.library.delete("CEO"),
    ):
        with pytest.raises(InvalidValueError, match="built in"):
            attempt()


def test_a_backend_ai_template_is_imported_with_its_planner_as_the_lead():
    with pytest.warns(UserWarning, match="execute_python|gpt-oss-20b") as warned:
        chief, reporter, checker = sl.Squad.from_template(sl.import_template(FOREIGN)).agents
    assert len(warned) == 2
    assert (chief.role, chief.instructions) == ("lead", "Plan the issue.")
    assert (reporter.job, reporter.model, reporter.memory) == ("You write stories.", None, True)
    assert {"read_file", "write_file"} <= set(reporter.tool_names)
    assert not {"search", "edit_file", "run_command"} & set(reporter.tool_names)
    assert (checker.role, checker.model) == ("fact checker", "claude-haiku-4.5")
    assert templates.template("Newsroom").category == "content"


@pytest.mark.parametrize("name", ["research", "full-stack"])
def test_a_template_survives_backend_ais_format(name, tmp_path):
    def gist(team):
        return [(a.name, a.role, a.job, a.instructions, a.tool_names) for a in team.agents]

    file = sl.export_template(name, tmp_path / "t.json", for_backend_ai=True)
    assert json.loads(file.read_text())["agents"][0]["role"] == "Planner"
    back = sl.Squad.from_template(sl.import_template(file))
    assert gist(back) == gist(sl.Squad.from_template(name))


@pytest.mark.parametrize(
    ("content", "reason"),
    [('{"schemaVersion": 2}', "schemaVersion is 2"), ('{"name": "x"}', "agents"), ("", "line 1")],
)
def test_a_bad_template_file_is_named_with_its_fault(content, reason, tmp_path):
    (tmp_path / "t.json").write_text(content)
    with pytest.raises(InvalidValueError, match=rf"t\.json: .*{reason}"):
        sl.import_template(tmp_path / "t.json")


def test_an_imported_file_brings_an_endpoint_only_if_it_is_trusted(tmp_path):
    model = sl.Model("openai/m", base_url="http://127.0.0.1:1", api_key_env="OPENAI_API_KEY")
    team = squad(dev={"model": sl.Escalate(["fast", model])})
    template = sl.export_template(team.save_as_template(), tmp_path / "t.json")
    profile = sl.library.export_profile(team.agent("Dev"), tmp_path / "p.json")
    with pytest.warns(UserWarning, match="trust=True"):
        assert sl.Squad.from_template(sl.import_template(template)).agent("Dev").model is None
    with pytest.warns(UserWarning, match="trust=True"):
        assert sl.library.import_profile(profile).model is None
    assert sl.library.import_profile(profile, trust=True).model.steps[1].base_url


def test_a_built_in_agent_is_duplicated_edited_renamed_and_deleted():
    built_in = [agent.name for agent in sl.library]
    copy = sl.library.duplicate("UI Expert")
    sl.library.save(copy.replace(name="李", max_tokens=99), replacing="UI Expert 2")
    assert [agent.name for agent in sl.library] == [*built_in, "李"]
    assert (sl.library["李"].role, sl.library["李"].max_tokens) == ("designer", 99)
    sl.library.delete("李")
    assert "李" not in sl.library


def test_the_librarys_agents_are_those_of_the_starter_team():
    assert all(sl.library[one.name] == one for one in sl.Squad.from_template("starter").agents)
