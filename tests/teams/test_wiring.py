import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import squadlab as sl
from squadlab.engine.plans import addressed
from squadlab.testing import call
from tests.squads import FIXED, REVIEWER, git, play, squad, task, use_tools, write
from tests.teams.test_workspaces import tree

DATA = Path(__file__).parents[3] / "shared" / "data"
with_data = pytest.mark.skipif(not DATA.exists(), reason="the reference data is absent")


def unnamed(*roles, **fields):
    return sl.Squad(agents=[sl.Agent(role=role, job="works") for role in roles], **fields)


def names(team):
    return [agent.name for agent in team.agents]


@with_data
def test_casts_are_those_of_the_original_sdk():
    for case in json.loads((DATA / "casting.json").read_text()):
        if "cast" in case:
            roles = () if case["roles"] is None else (case["roles"],)
            cast = sl.cast(
                *roles, universe=case["universe"], size=case["size"], names=case["names"]
            )
            assert [member.display_name for member in cast] == case["cast"]


def test_unnamed_agents_are_cast_alike_and_a_newcomer_renames_nobody():
    team = unnamed("lead", "developer", "tester")
    assert team == unnamed("lead", "developer", "tester")
    assert names(team.add(sl.Agent(role="scribe", job="logs"))) == [
        *("Keyser", "McManus", "Fenster", "Verbal")
    ]
    other = team.recast("oceans-eleven").add(sl.Agent(role="developer", job="builds"))
    assert names(other) == ["Danny", "Rusty", "Livingston", "Linus"]
    assert other.lead.personality not in ("", team.lead.personality)


def test_a_saved_squad_is_recast_and_restored_and_retired_names_are_not_reused():
    team = unnamed("lead", "developer").save()
    first = team.casting.history()[0].id
    team.recast(names={"lead": "Picard", "developer": "Data"})
    assert names(sl.Squad.load("Squad")) == ["Picard", "Data"]
    assert sl.Squad.load("Squad").restore_cast(first) == team == sl.Squad.load("Squad")

    team = team.recast("usual-suspects").add(sl.Agent(role="tester", job="tests")).save()
    newcomer = team.remove("Fenster").save().add(sl.Agent(role="tester", job="tests"))
    assert names(newcomer)[-1] == "Edie"


def test_an_objective_that_addresses_a_member_takes_no_planning_call(project):
    team = unnamed("lead", "developer", "developer", compete=True)
    script = {"McManus": ["It subtracts."], "Keyser": ["Reported."]}
    _, (first, last) = play(script, team, project, objective="mcmanus, look at this")
    assert (first.agent, last.agent) == ("McManus", "Keyser")
    assert team.agent("McManus").personality in first.system


@pytest.mark.parametrize(
    ("objective", "agent"),
    {
        "@Dev fix it": "Dev",
        "Dev 2: fix it": "Dev 2",
        "Dev, Reviewer, fix it": None,
        "Dev tools are broken": None,
        "Lead, fix it": None,
        "Dev,": None,
    }.items(),
)
def test_only_a_plain_address_to_one_member_skips_planning(objective, agent):
    found = addressed(objective, squad(REVIEWER, sl.Agent(name="Dev 2", role="qa", job="tests")))
    assert (found and found.agent) == agent


def test_memory_is_kept_by_name_masked_and_recalled_in_the_next_run(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-very-secret")
    team = squad(dev={"memory": True}).save(tmp_path)
    assert "Job: builds" in (tmp_path / ".squadlab/agents/dev/charter.md").read_text()
    notes = (
        call("write_memory", text="The key is sk-very-secret, in vault seven."),
        call("write_memory", text="Use spaces.", decision="Indentation"),
    )
    use_tools(None, *notes, team=team)
    assert not any(b"sk-very" in content for content in tree(tmp_path).values() if content)

    reads = [call("search_memory", query="vault"), call("read_memory", decisions=True), "Done."]
    _, requests = play({"Dev": reads, "Lead": ["Reported."]}, team, plan=[task("a")])
    assert "vault seven" in requests[0].system
    assert requests[2].results[0].startswith("Dev: ")
    assert "**By:** Dev" in requests[2].results[1]
    assert "Use spaces" not in requests[-1].system
    assert "read_memory" not in requests[-1].tools


def test_a_run_that_does_not_remember_reads_a_bounded_part_and_writes_nothing(tmp_path):
    team = squad(dev={"memory": True}).save(tmp_path)
    team.memory.remember("Dev", "An old fact.\n" * 50_000 + "The newest fact.")
    before = tree(tmp_path)
    script = {"Dev": [call("write_memory", text="New."), "Done."], "Lead": ["Reported."]}
    _, requests = play(script, team, plan=[task("a")], remember=False)
    assert "The newest fact." in requests[0].system
    assert len(requests[0].system) < 8000
    assert "no tool write_memory" in requests[1].results[0]
    assert tree(tmp_path) == before


def test_awkward_names_are_safe_as_folders_and_branches(project):
    awkward = ["../x", "Da Vinci", "da-vinci", "李"]
    members = [sl.Agent(name=name, role="writer", job="writes", memory=True) for name in awkward]
    team = squad(*members).save(project)

    def reply(turn):
        own = [call("write_memory", text=f"I am {turn.agent}."), write(FIXED)]
        return own if turn.agent in awkward and not turn.step else "Done."

    plan = [task(name, agent=name) for name in [*awkward]] + [task("da vinci", agent="李")]
    run, _ = play(reply, team, plan=plan)
    branches = {run.result(one.id).branch.casefold() for one in plan}
    assert len(branches) == len(plan)
    assert run.accept("../x") in git(project, "branch")
    assert all(f"I am {name}." in team.memory.read(name) for name in awkward)
    assert len(list(project.glob(".squadlab/agents/*/history.md"))) == len(team.agents)


@with_data
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("number", range(4))
def test_a_real_team_opens_runs_and_is_written_back_unchanged(number, tmp_path):
    folder = shutil.copytree(sorted((DATA / "teams").iterdir())[number], tmp_path / "p")
    before, team = tree(folder), sl.Squad.from_folder(folder)
    plan = [task(f"t{n}", agent=member.name) for n, member in enumerate(team.members)]
    run, requests = play(
        lambda t: call("give_verdict", approve=True) if "give_verdict" in t.tools else "Ok",
        team,
        folder,
        plan=plan,
    )
    assert run.status == "ready"
    assert {turn.agent for turn in requests} == set(names(team))
    assert all("From memory" in turn.system for turn in requests)
    team.to_folder(folder)
    assert tree(folder) == before


def test_a_squad_written_as_a_folder_opens_again_and_keeps_memory_through_a_recast(tmp_path):
    team = unnamed("lead", "developer", name="Auth").edit("McManus", memory=True)
    team.save(tmp_path / "private").to_folder(tmp_path / "p")
    opened = sl.Squad.from_folder(tmp_path / "p")
    assert (opened.replace(folder=None), opened.workspace) == (team, None)
    opened.memory.remember("McManus", "A fact.")
    recast = opened.recast("oceans-eleven")
    assert names(recast) == names(sl.Squad.from_folder(tmp_path / "p")) == ["Danny", "Rusty"]
    assert "A fact." in recast.memory.read("Rusty")


def test_building_a_squad_loads_nothing_heavy():
    code = (
        "import sys, squadlab as sl\n"
        "sl.Squad.from_template('research').add(sl.Agent(role='qa', job='tests'))\n"
        "print(*{'pandas', 'httpx', 'aiohttp', 'filelock', 'jinja2'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "\n"
