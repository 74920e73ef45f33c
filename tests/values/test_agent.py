import pytest

import squadlab as sl
from squadlab.errors import InvalidValueError
from squadlab.values.agent import ROLE_TOOLS
from squadlab.values.role import ROLES, role_of
from tests.squads import squad


@pytest.mark.parametrize("role", [*ROLES, "data scientist"])
def test_a_tool_can_be_switched_on_exactly_when_it_is_within_the_roles_ceiling(role):
    agent = sl.Agent(role=role)
    assert [switch.tool for switch in agent.switches] == list(ROLE_TOOLS)
    for tool, on, locked in agent.switches:
        assert on == (tool in agent.tool_names)
        if locked:
            with pytest.raises(InvalidValueError, match=tool):
                agent.with_tool(tool, not on)
        else:
            assert set(agent.with_tool(tool, not on).tool_names) ^ set(agent.tool_names) == {tool}
            assert tool in role_of(role).ceiling


def test_an_unavailable_tool_comes_with_its_reason():
    with pytest.raises(InvalidValueError, match=r"does not run commands.*analyst"):
        sl.Agent(role="writer", tools=["run_command"])


def test_a_custom_role_runs_commands_only_on_request():
    usual = sl.Agent(role="Data  Scientist")
    assert (usual.role, usual.can_write) == ("data scientist", True)
    assert "run_command" not in usual.tool_names
    assert "run_command" in usual.with_tool("run_command").tool_names


def test_switching_a_tool_keeps_function_tools():
    def look_up(item: str): ...

    agent = sl.Agent(role="reviewer", tools=[look_up]).with_tool("search", on=False)
    assert [tool.name for tool in agent.functions] == ["look_up"]
    assert "read_file" in agent.tool_names


@pytest.mark.parametrize(
    "fields",
    [
        *({"max_tool_rounds": 0}, {"max_tool_rounds": 501}, {"task_timeout": 0}),
        *({"name": "a\nb"}, {"role": " "}, {"node": "gpu"}, {"tools": ["write_memory"]}),
    ],
)
def test_settings_out_of_range_are_refused(fields):
    with pytest.raises(InvalidValueError):
        sl.Agent(**{"role": "developer"} | fields)


def test_adding_a_lead_replaces_the_lead():
    team = squad().add(sl.library["CEO"], sl.library["QA Tester"])
    assert [agent.name for agent in team.agents] == ["CEO", "Dev", "QA Tester"]
    assert [agent.name for agent in team.remove("dev").agents] == ["CEO", "QA Tester"]


def test_a_new_role_brings_its_own_tools_and_the_leads_role_is_locked():
    team = squad(dev={"tools": ["run_command"]}).edit("Dev", role="reviewer", name="Eve")
    assert team.agent("Eve").tool_names == sl.Agent(role="reviewer").tool_names
    with pytest.raises(InvalidValueError, match="locked"):
        team.edit("Lead", role="developer")


def test_none_gives_an_agent_the_default_model_again():
    team = squad().with_models("fast").with_models({"Dev": None})
    assert [agent.model for agent in team.agents] == ["fast", None]


def test_the_summary_counts_those_who_can_work_at_once():
    assert "the work of Builder. Up to 3 work" in sl.Squad.from_template("best-of-three").summary
