import shutil
from pathlib import Path

import pytest

import squadlab as sl
from squadlab.teams.casting.store import Casting
from squadlab.teams.folders.reading import read_team
from squadlab.teams.folders.writing import write_team
from squadlab.teams.memory import Memory
from squadlab.testing import call
from tests.squads import FIXED, play, write
from tests.teams.folders.samples import contents

DATA = Path(__file__).parents[4] / "shared/data/teams"
TEAMS = {
    "Cabazure+Cabazure.Test": "Mal Kaylee Wash Zoe Scribe",
    "Clinical-Support-Systems+DbProcGen": "Fry Hermes Bender Leela Amy Scribe Ralph",
    "carlfranklin+AvnDataGenie": "Oracle Batgirl Nightwing Huntress Lucius Cyborg Scribe Ralph",
    "lucabol+python-tournament-allocator": (
        "Verbal McManus Fenster Hockney Keaton Kobayashi Scribe Ralph"
    ),
}
pytestmark = pytest.mark.skipif(not DATA.exists(), reason="the real teams are not here")


@pytest.fixture(params=TEAMS)
def real(request, tmp_path):
    return shutil.copytree(DATA / request.param, tmp_path / request.param)


def test_it_opens_with_its_members_and_writes_back_byte_for_byte(real):
    opened = read_team(real)
    names = TEAMS[real.name].split()
    assert [agent.name for agent in opened.team.agents] == names
    assert opened.team.lead.name == names[0]
    assert all(agent.instructions for agent in opened.team.agents if agent.name != "Ralph")
    assert len(Casting(opened.folder).history(agent=names[0])) == 1
    assert 1000 < len(Memory(opened.folder).excerpt(names[1]).encode()) <= 6000
    write_team(opened.team, real)
    assert contents(real) == contents(DATA / real.name)


def test_it_runs(real, project):
    squad = sl.Squad(**dict(read_team(real).team))
    lead, builder = TEAMS[real.name].split()[:2]
    script = {
        lead: [call("hand_off", agent=builder, text="Fix add."), "Fixed."],
        builder: [write(FIXED), "Done."],
    }
    run, requests = play(script, squad, project)
    assert run.status == "ready", run.error
    assert "+    return a + b" in run.recommended.diff
    assert squad.agent(builder).instructions in requests[1].system


def test_it_gains_a_cast_member_and_keeps_the_rest(real):
    opened = read_team(real)
    agents = Casting(opened.folder).name([*opened.team.agents, sl.Agent(role="qa", job="tests")])
    team = opened.team.replace(agents=agents)
    write_team(team, real)
    assert read_team(real).team == team
    assert agents[:-1] == opened.team.agents
