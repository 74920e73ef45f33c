"""Puts the scripted coding agent in a squad."""

import json
import sys
from pathlib import Path

import psutil

from squadlab.connect.agents.launch import Launch
from squadlab.engine.coding import choosing
from tests.squads import play, squad, task


class Stage:
    def __init__(self, folder):
        self.folder = folder

    def actor(self, *turns, traits=(), greet=False):
        """The command of an agent that takes these turns. Unless `greet`, it starts once a turn."""
        (self.folder / "script.json").write_text(json.dumps(turns))
        program = Path(__file__).with_name("actor.py")
        command = (sys.executable, str(program), str(self.folder), *traits)
        if not greet:
            choosing._greeted.add(Launch(command))
        return command

    def work(self, project, *steps, dev=None, **options):
        """Run one task, which Dev does in these steps."""
        team = squad(dev=({"agent": self.actor(steps)} if steps else {}) | (dev or {}))
        return play({"Lead": "Reported."}, team, project, plan=[task("work")], **options)[0]

    def logged(self, key):
        log = self.folder / "log"
        lines = log.read_text().split("\n")[:-1] if log.exists() else []
        return [entry[key] for entry in map(json.loads, lines) if key in entry]

    def survivors(self):
        assert self.logged("pid")
        return [pid for pid in self.logged("pid") if is_alive(pid)]


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def uses(run):
    return [(use.call.name, use.result.text) for use in run.journal.state.tool_uses]
