"""Small squads, projects and scripts that many tests share."""

import subprocess
import time

import squadlab as sl
from squadlab.testing import ScriptedModel, call

CHECK = "python -c 'import calc; assert calc.add(2, 3) == 5, calc.add(2, 3)'"
BROKEN = "def add(a, b):\n    return a - b\n"
WRONG = "def add(a, b):\n    return a * b\n"
FIXED = "def add(a, b):\n    return a + b\n"

HAND_OFF = call("hand_off", agent="Dev", text="Fix add.")
APPROVE = call("give_verdict", approve=True)


def write(content, path="calc.py"):
    return call("write_file", path=path, content=content)


def git(folder, *arguments):
    command = ["git", "-C", folder, "-c", "user.name=t", "-c", "user.email=t@example.org"]
    return subprocess.run([*command, *arguments], check=True, capture_output=True, text=True).stdout


def make_project(folder, files=None):
    for name, content in ({"calc.py": BROKEN} | (files or {})).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    git(folder, "init", "-q")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "Start")
    return folder


def squad(*others, dev=None, **fields):
    developer = sl.Agent(**{"name": "Dev", "role": "developer", "job": "builds"} | (dev or {}))
    return sl.Squad(agents=[sl.Agent(name="Lead", role="lead"), developer, *others], **fields)


REVIEWER = sl.Agent(name="Reviewer", role="reviewer", job="reviews")


def task(name, *after, agent="Dev"):
    return sl.Task(id=name, text=name, agent=agent, after=after)


def task_of(turn):
    return turn.messages[0]["content"].rpartition("Your task: ")[2].partition("\n")[0]


def play(script, team=None, project=None, objective="Fix add.", **options):
    """Run to the end. Returns the run, and the requests that the model got."""
    with ScriptedModel(script) as scripted:
        run = (team or squad()).run(objective, project, model=scripted.model, **options)
    return run, scripted.requests


def use_tools(project, *calls, team=None, **options):
    """Have Dev make these calls, one a reply. Returns the run, and what each call gave."""
    script = {"Dev": [*calls, "Done."], "Lead": ["Reported."]}
    run, requests = play(script, team, project, plan=[task("work")], **options)
    assert run.status == "ready", run.error
    return run, [turn for turn in requests if turn.agent == "Dev"][-1].results


def until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.01)
    return found
