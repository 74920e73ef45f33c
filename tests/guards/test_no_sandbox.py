"""With user namespaces switched off and no nono, nothing runs until the user says so."""

import subprocess
import sys

import pytest

import squadlab as sl
from squadlab.errors import SandboxError
from squadlab.testing import ScriptedModel, call
from tests.squads import squad, task, use_tools

SWITCH_OFF = 'echo 0 > /proc/sys/user/max_user_namespaces && exec "$@"'
WITHOUT_NAMESPACES = ["env", "unshare", "-Ur", "sh", "-c", SWITCH_OFF, "sh"]


def try_to_run(project):
    sys.modules["nono_py"] = None
    with ScriptedModel([]) as scripted:
        case = sl.Case(objective="Go.", project=project, hidden_check="false")
        refusal = r'max_user_namespaces.*allow=\["unconfined"\]'
        with pytest.raises(SandboxError, match=refusal):
            squad().run("Go.", project, plan=[task("work")], model=scripted.model)
        with pytest.raises(SandboxError, match=refusal):
            sl.compare(squad(), [case], {"only": scripted.model}, show=False)
    assert scripted.requests == []
    print(use_tools(project, call("run_command", command="echo ran"), allow=["unconfined"])[1][0])


def test_runs_and_studies_are_refused_before_any_call_unless_unconfined_is_allowed(project):
    if subprocess.run([*WITHOUT_NAMESPACES, "true"], capture_output=True).returncode:
        pytest.skip("needs a user namespace in which to switch them off")
    program = f"from tests.guards.test_no_sandbox import try_to_run; try_to_run({str(project)!r})"
    command = [*WITHOUT_NAMESPACES, sys.executable, "-c", program]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout == "ran\n[Exit code 0]\n", done.stderr
