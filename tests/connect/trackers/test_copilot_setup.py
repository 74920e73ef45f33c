import os
import shutil
import subprocess

import pytest
import yaml
from click.testing import CliRunner

import squadlab as sl
from squadlab.cli import main
from squadlab.connect.copilot.prerequisites import SETUP_STEPS, WORKFLOW, write_workflow
from tests.connect.trackers.servers import TOKEN
from tests.squads import squad

SQUADS_OWN = """
## Coding Agent

<!-- copilot-auto-assign: false -->

| Name | Role | Charter | Status |
|---|---|---|---|
| @copilot | Coding Agent | — | 🤖 Coding Agent |

**🟢 Good fit — routed when enabled:**
- Bugs that can be reproduced
- Typos

**🔴 Not suitable:** billing, payments
"""


def copilot(project, *options):
    done = CliRunner().invoke(main, ["copilot", "--project", str(project), *options])
    assert done.exit_code == 0, done.output
    return done.output


def test_it_enlists_copilot_writes_the_workflow_and_names_each_fix(project, origin, github):
    github.has_copilot = False
    said = copilot(project, "--auto-assign")
    assert sl.default_squad("cli").copilot == sl.Copilot(auto_assign=True)
    assert (project / WORKFLOW).is_file()
    for fix in ("gh secret set COPILOT_ASSIGN_TOKEN", "gh label create", "Settings, Actions"):
        assert fix in said
    assert (said.count("missing"), github.writes) == (5, [])


def test_a_repository_that_is_set_up_has_nothing_missing(project, origin, github):
    github.settings = ("actions", "COPILOT_ASSIGN_TOKEN", "squad%3Acopilot")
    write_workflow(project)
    (project / SETUP_STEPS).touch()
    assert copilot(project, "--auto-assign").count("  ok ") == 6


def test_what_the_token_may_not_see_is_unknown(project, origin, github):
    github.fail(403, {"message": "Must have admin rights"}, on="secrets")
    assert "unknown  The secret COPILOT_ASSIGN_TOKEN" in copilot(project, "--auto-assign")


def test_a_workflow_of_the_users_own_is_kept(project):
    write_workflow(project)
    (project / WORKFLOW).write_text("mine")
    assert "is kept" in copilot(project, "--auto-assign")
    assert (project / WORKFLOW).read_text() == "mine"


def test_a_squad_folder_keeps_its_profile_and_its_wording(project):
    squad().to_folder(project)
    file = project / ".squad/team.md"
    text = file.read_text() + SQUADS_OWN
    file.write_text(text)
    copilot(project, "--auto-assign")
    assert file.read_text() == text.replace("assign: false", "assign: true")
    with pytest.warns(match="auto-assign"):
        member = sl.Squad.from_folder(project).copilot
    assert (member.auto_assign, member.not_suitable) == (True, ("billing", "payments"))
    assert {"bug", "Typos"} <= set(member.good_fit)
    copilot(project, "--off")
    assert sl.Squad.from_folder(project).copilot is None


def test_a_profile_survives_saving_and_a_squad_folder(project):
    member = sl.Copilot(good_fit=["c++", "snake_case"], needs_review=[])
    team = squad(copilot=member).save()
    team.to_folder(project)
    assert sl.Squad.load(team.name).copilot == sl.Squad.from_folder(project).copilot == member


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_the_workflow_passes_actionlint(project):
    write_workflow(project)
    done = subprocess.run(["actionlint", WORKFLOW], cwd=project, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


@pytest.mark.skipif(not all(map(shutil.which, ("jq", "curl"))), reason="it needs jq and curl")
@pytest.mark.parametrize(
    ("token", "enabled", "said"),
    [(TOKEN, True, "Routed"), ("other", True, "classic"), (TOKEN, False, "ignored")],
)
def test_the_workflows_steps_comment_only_after_assigning(project, github, token, enabled, said):
    write_workflow(project)
    github.add(12)
    github.has_copilot = enabled
    steps = yaml.safe_load((project / WORKFLOW).read_text())["jobs"]["assign"]["steps"]
    given = {"PATH": os.environ["PATH"], "TOKEN": token, "BASE": "main"}
    given |= {"ISSUE": f"{github.url}/api/v3/repos/acme/shop/issues/12", "GITHUB_REPOSITORY": "a/b"}
    command = ["bash", "-ec", "".join(step["run"] for step in steps)]
    done = subprocess.run(command, cwd=project, env=given, capture_output=True, text=True)
    assert said in done.stdout
    assert bool(github.issues["12"].comments) == (done.returncode == 0) == (said == "Routed")
