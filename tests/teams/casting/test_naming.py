import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from squadlab.errors import InvalidValueError
from squadlab.teams.casting import Policy, cast, name_agents
from squadlab.values.agent import Agent

RECORDED = Path(__file__).parents[4] / "shared/data/casting.json"


def names(members):
    return [member.name for member in members]


@pytest.mark.skipif(not RECORDED.exists(), reason="the SDK's casts are not here")
def test_casts_are_those_of_the_original_sdk():
    cases = json.loads(RECORDED.read_bytes())
    casts = [cast(c["roles"], c["universe"], c["size"], names=c["names"]) for c in cases]
    assert [[m.display_name for m in members] for members in casts] == [c["cast"] for c in cases]


def test_roles_are_served_in_order_and_spare_seats_take_their_own_roles():
    members = cast(["developer", "developer", "lead"], size=4)
    assert names(members) == ["McManus", "Keyser", "Fenster", "Verbal"]
    assert members[3].display_name == "Verbal — Prompt Engineer"


def test_every_character_has_its_own_personality_and_backstory():
    everyone = cast(size=8) + cast(universe="Ocean's Eleven", size=10)
    assert len({m.personality for m in everyone}) == len({m.backstory for m in everyone}) == 18


def test_overflow_is_generic_rotated_or_refused():
    assert names(cast(size=10))[8:] == ["Agent1", "Agent2"]
    rotated = cast(size=17, overflow="rotate")
    assert [rotated[n].name for n in (8, 9, 16)] == ["Keyser 2", "McManus 2", "Keyser 3"]
    assert rotated[8].personality == rotated[0].personality
    with pytest.raises(InvalidValueError, match=r"Usual Suspects.*'tester'"):
        cast(["tester"] * 9, overflow="reject")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"universe": "firefly"}, "unknown universe 'firefly'"),
        ({"universe": "custom"}, "a different name for each role"),
        ({"names": {"lead": "Kirk", "qa": "kirk"}}, "a different name for each role"),
        (
            {"universe": "oceans-eleven", "allowlist": ["The Usual Suspects"]},
            "not on the allowlist",
        ),
        ({"roles": "lead"}, "Roles are a list"),
        ({"size": -1}, "size is from 0"),
        ({"overflow": "wrap"}, "overflow"),
    ],
)
def test_a_mistake_is_named(arguments, message):
    with pytest.raises(InvalidValueError, match=message):
        cast(**arguments)


def test_the_first_allowed_universe_is_the_default():
    assert names(cast(["lead"], allowlist=["Firefly", "Ocean's Eleven"])) == ["Danny"]
    assert names(cast(["lead"], allowlist=["Firefly"])) == ["Agent1"]


def test_named_agents_keep_their_names_and_nobody_else_gets_them():
    team = [Agent(role="developer"), Agent(role="qa", name="mcmanus"), Agent(role="lead")]
    assert names(name_agents(team)) == ["Fenster", "mcmanus", "Keyser"]


def test_custom_names_go_by_role_and_other_agents_overflow():
    team = [Agent(role=role) for role in ("lead", "qa", "qa")]
    policy = Policy(names={"qa": "Data", "lead": "Picard"})
    assert names(name_agents(team, policy)) == ["Picard", "Data", "Agent1"]


def test_a_capacity_brings_overflow_forward():
    team = [Agent(role=role) for role in ("lead", "developer", "qa")]
    policy = Policy(capacity={"The Usual Suspects": 2})
    assert names(name_agents(team, policy)) == ["Keyser", "McManus", "Agent1"]


@given(
    st.lists(st.sampled_from(["developer", "qa", "reviewer", "analyst"]), min_size=1, max_size=25),
    st.sampled_from(["generic", "rotate"]),
)
def test_names_are_unique_and_a_new_member_renames_nobody(roles, overflow):
    team, policy = [Agent(role=role) for role in ["lead", *roles]], Policy(overflow=overflow)
    everyone = names(name_agents(team, policy))
    assert len(set(everyone)) == len(team)
    assert names(name_agents(team[:-1], policy)) == everyone[:-1]
