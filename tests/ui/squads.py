"""Squads on a scripted model, for the cells of the browser tests."""

import os
import tempfile
import threading
from pathlib import Path

from squadlab.providers.catalog import set_default_model
from squadlab.squad import Squad
from squadlab.testing import ScriptedModel, call
from squadlab.values.agent import Agent
from squadlab.values.task import Task

HOSTILE = "<img src=x onerror=alert(1)><script>alert(2)</script>"
WRITE = call("write_file", path="calc.py", content="total = 2 + 2\n")
ASK = call("ask_user", question="Which sum?", options=["Two and two", "Neither"])


def gate(reply):
    """A reply that waits until its `open()` is called."""
    opened = threading.Event()

    def held(turn):
        opened.wait(120)
        return reply

    held.open = opened.set
    return held


def job(*replies, lead=("All done.",), objective="Fix the sum"):
    """A squad whose developer gives these replies, and the arguments that start it."""
    scripted = ScriptedModel({"Dev": replies, "Lead": lead}).__enter__()
    agents = [
        Agent(name="Lead", role="lead"),
        Agent(name="Dev", role="developer", job="writes the code"),
    ]
    project = Path(tempfile.mkdtemp(dir="."))
    (project / "calc.py").write_text("total = 2 - 2\n")
    plan = [Task(id="build", text=objective, agent="Dev")]
    squad = Squad(agents=agents).with_models(scripted.model)
    return squad, {"objective": objective, "project": project, "plan": plan}


def start(*replies, **more):
    squad, arguments = job(*replies, **more)
    return squad.start(**arguments)


def run_blocking(*replies):
    squad, arguments = job(*replies)
    return squad.run(**arguments)


def set_up_a_journey():
    """A project to work in, and a default model that plays the Build and review template."""
    script = {
        "Lead": [ASK, call("hand_off", agent="Builder", text="Fix the sum"), "All done."],
        "Builder": [WRITE, "Done."],
        "Reviewer": [call("give_verdict", approve=True)],
    }
    model = ScriptedModel(script).__enter__().model
    set_default_model(model.replace(price=(1, 5)))
    os.chdir(tempfile.mkdtemp(dir=Path.cwd()))
    Path("calc.py").write_text("total = 2 - 2\n")
