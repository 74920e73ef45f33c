"""Journals written event by event, for the tests of everything that reads one."""

import difflib
import itertools

from squadlab.journal import events as e
from squadlab.journal.log import Journal, new_run_id
from squadlab.values.agent import Agent
from squadlab.values.change import Change, FileChange
from squadlab.values.conversation import AssistantMessage, ToolCall, ToolResult
from squadlab.values.options import RunOptions
from squadlab.values.task import Task
from squadlab.values.team import Team
from squadlab.values.usage import Usage

START = 1_800_000_000.0
TEAM = Team(
    name="Build and review",
    agents=[
        Agent(role="lead"),
        Agent(name="Dev", role="developer", job="writes the code"),
        Agent(role="reviewer", job="reviews each diff"),
    ],
)
MODELS = {"Lead": "openai/big", "Dev": "openai/small", "Reviewer": "openai/small"}
USAGE = Usage(input_tokens=1200, output_tokens=80, cache_read_tokens=1000)


def change(commit, files):
    """`files` maps a path to its text before and after."""
    diff, listed = "", []
    for path, (old, new) in files.items():
        sides = old.splitlines(keepends=True), new.splitlines(keepends=True)
        lines = list(difflib.unified_diff(*sides, f"a/{path}", f"b/{path}"))
        diff += f"diff --git a/{path} b/{path}\n" + "".join(lines)
        added, removed = (sum(line[0] == sign for line in lines[2:]) for sign in "+-")
        status = "changed" if old else "added"
        listed.append(FileChange(path=path, status=status, added=added, removed=removed))
    return Change(commit=commit, files=listed, diff=diff)


class Story:
    """A journal on a clock that moves only when told to."""

    def __init__(self, objective="Fix the sum", start=START, team=TEAM, models=MODELS, **options):
        self.now, self.ids = start, itertools.count()
        options = RunOptions(objective=objective, **options)
        self.journal = Journal.create(
            e.RunStarted(at=start, id=new_run_id(), team=team, options=options, models=models)
        )
        self.state = self.journal.state
        self.add(e.SnapshotTaken, commit="base0123456789", left_out={".env": "looks secret"})
        self.open("lead", "lead", "Lead", objective)

    def add(self, kind, after=0.0, /, **fields):
        self.now += after
        self.journal.append(kind(at=self.now, **fields))

    def open(self, name, purpose, agent, prompt, task=None, lane=None):
        who = {"purpose": purpose, "agent": agent, "lane": lane or agent, "task": task}
        self.add(e.Opened, conversation=name, system=f"You are {agent}.", prompt=prompt, **who)

    def begin_call(self, conversation):
        model = self.state.models[self.state.conversations[conversation].agent]
        asked = {"model": model, "requested_model": model, "reason": "set on the agent"}
        reserved = {"reserved_tokens": 0, "reserved_cost": None}
        call = len(self.state.calls)
        self.add(e.CallStarted, call=call, conversation=conversation, **asked, **reserved)
        return {"call": call, "model": model}

    def reply(self, conversation, text="", calls=(), seconds=2.0, cost=0.01, usage=USAGE):
        self.add(e.CallEnded, seconds, **self.begin_call(conversation), usage=usage, cost=cost)
        message = AssistantMessage(text=text, tool_calls=calls)
        self.add(e.Replied, conversation=conversation, message=message)

    def use(self, conversation, tool, result="ok", seconds=0.2, thinking=2.0, **arguments):
        call = ToolCall(id=f"call{next(self.ids)}", name=tool, arguments=arguments)
        self.reply(conversation, calls=[call], seconds=thinking)
        self.add(e.ToolStarted, conversation=conversation, call_id=call.id)
        ended = ToolResult(call_id=call.id, name=tool, text=result)
        self.add(e.ToolEnded, seconds, conversation=conversation, result=ended)

    def plan(self, *names, text="Do it", after=()):
        tasks = [Task(id=name, text=text, agent="Dev", after=after) for name in names]
        self.add(e.RoundPlanned, tasks=tasks)

    def start(self, task, lane="Dev"):
        self.add(e.TaskStarted, task=task, lane=lane, parents=(), base="base")
        self.open(f"task:{task}", "task", "Dev", self.state.tasks[task].task.text, task, lane)
        return f"task:{task}"

    def commit(self, task, files, exit_code=0, output="1 passed"):
        commit = f"commit{next(self.ids)}"
        self.add(e.Committed, task=task, branch=f"squadlab/{task}", change=change(commit, files))
        self.add(e.CheckStarted, commit=commit, subject=task)
        self.add(e.CheckEnded, 1.5, commit=commit, exit_code=exit_code, output=output)

    def review(self, task, approved, feedback):
        name = f"review:{task}:{next(self.ids)}"
        self.open(name, "review", "Reviewer", "Review this diff.", task)
        self.reply(name, feedback, seconds=5)
        self.add(e.Reviewed, task=task, reviewer="Reviewer", approved=approved, feedback=feedback)

    def end(self, status="ready", ended_by="lead", **fields):
        self.add(e.RunEnded, status=status, ended_by=ended_by, **fields)
        self.journal.release()
        return self.journal


def finished(text="Fixed.", path="calc.py", cost=0.01, usage=USAGE, exit_code=0, **options):
    """A whole run, in which `text` stands wherever a user or a model has the word."""
    story = Story(text, **{"check": "pytest -q", **options})
    story.reply("lead", text)
    story.add(e.Asked, id="q1", key="q1", kind="question", text=text, options=[text])
    story.add(e.Answered, 1, id="q1", answer=text)
    story.add(e.Noted, text=text)
    story.plan("build", text=text)
    work = story.start("build")
    story.use(work, "read_file", text, path=path)
    story.reply(work, text, cost=cost, usage=usage)
    story.commit("build", {path: ("a - b\n", f"a + b\n{text}\n")}, exit_code, text)
    story.review("build", True, text)
    story.add(e.TaskEnded, task="build", status="done", answer=text)
    return story.end(report=text, recommended="build")
