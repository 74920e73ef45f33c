import pytest

import squadlab as sl
from squadlab.run.sameness import squad_fingerprint
from squadlab.teams.trust import disarmed
from tests.squads import squad


def test_someone_elses_file_starts_no_program_and_names_no_variable():
    server = sl.McpServer("books", url="https://example.org/mcp", token_env="GITHUB_TOKEN")
    team = squad(dev={"agent": ["sh", "-c", "true"], "agent_env": ["KEY"], "mcp": [server]})
    with pytest.warns(UserWarning, match="trust=True"):
        dev = disarmed(team).agent("Dev")
    assert (dev.agent, dev.agent_env, dev.mcp) == (None, (), ())


def test_a_coding_agents_own_model_names_can_be_fingerprinted():
    teams = [squad(dev={"agent": "claude-code", "model": name}) for name in ("haiku", "opus")]
    assert len({squad_fingerprint(team) for team in teams}) == 2
