"""What the measurements share: the server, a squad on it, a child process and git."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import squadlab as sl

ROOT = Path(__file__).parents[2]
NOTES = "A line of notes that an agent reads, again and again, to no end.\n" * 32


@contextmanager
def server(rounds: int, latency: float = 0) -> Iterator[str]:
    """The URL of a model that asks for `rounds` reads and then answers with 200 tokens."""
    command = [sys.executable, str(Path(__file__).with_name("model_server.py"))]
    command += ["--rounds", str(rounds), "--latency", str(latency)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield f"http://127.0.0.1:{process.stdout.readline().strip()}/v1"
        finally:
            process.kill()


@contextmanager
def notes() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "notes.txt").write_text(NOTES)
        yield Path(folder)


def readers(url: str, at_once: int) -> sl.Squad:
    model = sl.Model("compatible/bench", base_url=url, price=(0.15, 0.60))
    reader = sl.Agent(name="Reader", role="planner", job="reads")
    team = sl.Squad(agents=[sl.Agent(role="lead"), reader], max_parallel=at_once)
    return team.with_models(model)


def task_span(run: sl.Run) -> float:
    """Seconds from the first task's start to the last one's end."""
    tasks = run.journal.state.tasks.values()
    assert all(task.status == "done" for task in tasks), run.cautions
    return max(task.ended for task in tasks) - min(task.started for task in tasks)


def child(python: str, *arguments: object) -> Any:
    """Run Python, and read the JSON that it prints."""
    command = [python, *map(str, arguments)]
    return json.loads(subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout)


def git(folder: Path, *arguments: str) -> None:
    identity = ("-c", "user.name=bench", "-c", "user.email=bench@example.org", "-c", "gc.auto=0")
    subprocess.run(["git", "-C", folder, *identity, *arguments], check=True)
