"""How fast the timeline is, in real JupyterLab under Chromium. Needs the dev extra.

    python -m benchmarks.timeline

The journals are written directly, with no model, so the figures are those of the view alone.
"""

import json
import os
import random
import shutil
import statistics
import tempfile
import threading
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from squadlab.journal import events as e
from squadlab.run.run import Run
from squadlab.ui.feed import Feed
from squadlab.values.task import Task
from tests.frames.journals import Story
from tests.ui.lab import Lab, Notebook

AGENTS, EVENTS = 12, 10_000
SECONDS, TOKENS_A_SECOND, TOOLS_A_SECOND = 12, 50, 10

WATCH = """() => {
    window.delays = [];
    window.watcher?.disconnect();
    window.watcher = new MutationObserver((changes) => {
        for (const node of changes.flatMap((change) => [...change.addedNodes])) {
            const sent = node.title?.match(/sent-(\\d+)/)?.[1];
            if (!sent) continue;
            requestAnimationFrame(() => setTimeout(() => delays.push(Date.now() - sent)));
        }
    });
    watcher.observe(document.body, { childList: true, subtree: true });
}"""
OPEN = """() => {
    const began = performance.now();
    const frame = () => new Promise(requestAnimationFrame);
    const shown = async (selector) => {
        while (!document.querySelector(selector)) await frame();
        await new Promise(setTimeout);
        return performance.now() - began;
    };
    window.opening = Promise.all([shown(".sl-timeline"), shown(".sl-in-widget")]);
}"""
SCROLL = """async () => {
    const scroller = document.querySelector(".sl-scroller"), frames = [];
    scroller.scrollIntoView();
    for (let n = 0; n < 120; n++) {
        const began = performance.now();
        scroller.scrollTop += n < 60 ? 10 : -10;
        await new Promise(requestAnimationFrame);
        frames.push(performance.now() - began);
    }
    return frames;
}"""


def history(events: int, lanes: int) -> Story:
    """A live run whose tasks so far took about this many events, and ended a moment ago."""
    chance, steps = random.Random(1), 16
    names = [f"module-{n}" for n in range(events // (5 * steps))]
    story = Story("Add type hints to every module", start=time.time() - events / lanes * 1.5)
    tasks = [
        Task(id=name, text=name, agent="Dev", after=names[max(n - 40, 0) : max(n - 38, 0)])
        for n, name in enumerate(names)
    ]
    story.add(e.RoundPlanned, tasks=tasks)
    free = {f"Dev {n}": story.now for n in range(lanes)}
    for name in names:
        lane = min(free, key=free.__getitem__)
        story.now = free[lane]
        worker = story.start(name, lane)
        for _ in range(steps):
            story.use(worker, "read_file", "x = 1\n" * 400, thinking=chance.uniform(1, 7), path="a")
        story.add(e.TaskEnded, task=name, status="done")
        free[lane] = story.now
    story.now = time.time()
    return story


def ended() -> Run:
    return Run(history(EVENTS, 2 * AGENTS).end(report="Done."))


def busy(events: int) -> tuple[Story, list[str]]:
    story = history(events, AGENTS)
    for n in range(AGENTS):
        story.add(e.TaskAdded, task=Task(id=f"live-{n}", text="Go on", agent="Dev"))
    return story, [story.start(f"live-{n}", f"Dev {n}") for n in range(AGENTS)]


def advance(story: Story, workers: list[str], tick: int) -> None:
    """A token for every agent, and now and then a tool call that says when it was made."""
    for worker in workers:
        story.journal.streaming.setdefault(worker, []).append(f"token{tick} ")
    turn, rest = divmod(tick, TOKENS_A_SECOND // TOOLS_A_SECOND)
    if not rest:
        story.now = time.time()
        path = f"sent-{story.now * 1000:.0f}"
        story.use(workers[turn % AGENTS], "read_file", path=path, thinking=0, seconds=0)


def streaming(events: int) -> Run:
    story, workers = busy(events)

    def work() -> None:
        time.sleep(4)  # The view opens first.
        for tick in range(SECONDS * TOKENS_A_SECOND):
            advance(story, workers, tick)
            time.sleep(1 / TOKENS_A_SECOND)
        time.sleep(1)
        story.end()

    threading.Thread(target=work).start()
    return Run(story.journal)


def spread(values: list[float], unit: str) -> str:
    p95 = statistics.quantiles(values, n=20)[-1]
    return f"median {statistics.median(values):,.1f}, p95 {p95:,.1f} {unit} (n={len(values)})"


def refreshes(events: int) -> None:
    story, workers = busy(events)
    feed, sizes, times = Feed(Run(story.journal)), [], []
    feed.changes()
    for tick in range(200):
        advance(story, workers, tick)
        began = time.thread_time()
        changed = feed.changes()
        times.append((time.thread_time() - began) * 1000)
        sizes.append(float(len(json.dumps(changed))))
    print(f"Message size after {events:,} events: {spread(sizes, 'bytes')}")
    print(f"Kernel CPU a refresh after {events:,} events: {spread(times, 'ms')}")


def latency(notebook: Notebook, events: int) -> None:
    notebook.clear()
    notebook.page.evaluate(WATCH)
    cell = notebook.run(f"timeline.streaming({events})")
    cell.locator(".sl-live").wait_for(timeout=120_000)
    notebook.page.wait_for_timeout(SECONDS * 1000)
    notebook.page.wait_for_function("!document.querySelector('.sl-live')", polling=1000)
    delays = notebook.page.evaluate("delays")
    print(f"Event to painted frame after {events:,} events: {spread(delays, 'ms')}")


def opening(notebook: Notebook) -> None:
    events = notebook.value("len((run := timeline.ended()).journal.events)")
    for _ in range(3):
        notebook.clear()
        notebook.page.wait_for_timeout(1000)
        notebook.page.evaluate(OPEN)
        notebook.run("run")
        shown, clickable = notebook.page.evaluate("opening")
        print(f"Open {int(events):,} events: shown in {shown:.0f} ms, clickable in {clickable:.0f}")
    print(f"Frame time while scrolling: {spread(notebook.page.evaluate(SCROLL), 'ms')}")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        os.environ["SQUADLAB_HOME"] = str(Path(folder, "home"))
        for events in (0, EVENTS):
            refreshes(events)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        with Lab(browser, Path(folder)) as lab:
            notebook = lab.open("benchmark", height=1100)
            notebook.run("from benchmarks import timeline; print('ready')").locator(
                ".jp-OutputArea-output"
            ).wait_for()
            for events in (0, EVENTS):
                latency(notebook, events)
            opening(notebook)
    print(f"Load average: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    main()
