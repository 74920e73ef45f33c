import re

from squadlab import report
from squadlab.journal import events as e
from squadlab.report.dependencies import MAX_ARROWS
from squadlab.values.task import Task
from tests.frames.journals import Story


def timeline_of(*steps):
    """Each step is a task, its lane and what it comes after. Each takes two seconds."""
    story = Story()
    tasks = [Task(id=name, text=name, agent="Dev", after=after) for name, _, after in steps]
    story.add(e.RoundPlanned, tasks=tasks)
    for name, lane, _ in steps:
        story.reply(story.start(name, lane))
        story.add(e.TaskEnded, task=name, status="done")
    page = report.page(story.end())
    return page, re.findall(r"--s:(\d+)\.0+;--e:(\d+)\.0+;--from:(\d+);--to:(\d+)", page)


def test_an_arrow_goes_from_a_tasks_end_to_its_dependants_start():
    page, arrows = timeline_of(("a", "Dev 2", ()), ("b", "Dev", ()), ("c", "Dev", ("a", "b")))

    assert arrows == [("2", "4", "3", "2"), ("4", "4", "2", "2")]
    assert 'data-name="Dependency"' in page


def test_of_many_dependencies_only_those_that_held_up_the_last_task_are_drawn():
    names = [f"part-{n}" for n in range(MAX_ARROWS + 1)]
    page, arrows = timeline_of(*((name, "Dev", ()) for name in names), ("join", "Dev 2", names))

    assert arrows == [(str(2 * len(names)), str(2 * len(names)), "2", "3")]
    assert 'data-name="Critical path"' in page
