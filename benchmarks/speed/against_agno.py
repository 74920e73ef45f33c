"""CPU for each streamed call, wall time and import time, against the fastest peer."""

import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.speed.stage import ROOT, child, notes, server

PEER = ("agno==3.1.10", "openai[aiohttp]==3.77.0")
REPEATS = 5
_TIMED = "import time; t = time.perf_counter(); {}; print(time.perf_counter() - t)"


def agno_python() -> str:
    folder = ROOT / ".venv" / "agno"
    python = str(folder / "bin" / "python")
    if not (folder / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "-qq", *PEER], check=True)
        (folder / "ready").touch()
    return python


def overhead() -> Iterator[str]:
    for tasks, rounds, latency in ((100, 5, 0.0), (500, 3, 0.5)):
        with server(rounds, latency) as url, notes() as folder:
            job = (url, folder, tasks)
            pairs = [
                (
                    child(sys.executable, "-m", "benchmarks.speed.squadlab_job", *job),
                    child(agno_python(), Path(__file__).with_name("agno_job.py"), *job),
                )
                for _ in range(REPEATS)
            ]
        sides = list(zip(*pairs, strict=True))
        cpu = [statistics.median(1000 * r["cpu"] / r["calls"] for r in side) for side in sides]
        yield _versus(f"CPU a call, {tasks} tasks x {rounds + 1} calls", *cpu, "ms")
        if ideal := latency * (rounds + 1):
            over = [statistics.median(r["wall"] - ideal for r in side) for side in sides]
            yield _versus(f"Wall time above the ideal {ideal:g} s, {tasks} tasks", *over, "s")


def start_up() -> Iterator[str]:
    def seconds(python: str, code: str, before: str = "pass") -> float:
        program = f"{before}; {_TIMED.format(code)}"
        return statistics.median(child(python, "-c", program) for _ in range(REPEATS))

    build = "import squadlab as sl; squad = sl.Squad.from_template('build-review')"
    theirs = "from agno.agent import Agent; from agno.models.openai import OpenAIChat"
    times = seconds(sys.executable, build), seconds(agno_python(), theirs)
    yield _versus("Import and build a squad", *times, "s")
    with server(0) as url:
        model = f"{build}; model = sl.Model('compatible/bench', base_url={url!r})"
        start = "run = squad.start('Go.', model=model)"
        first = seconds(sys.executable, start, model)
        later = seconds(sys.executable, start, f"{model}; {start}; run.wait()")
    yield f"start(): {1000 * first:.0f} ms the first time in a process, then {1000 * later:.1f} ms"
    began = time.perf_counter()
    subprocess.run(
        [Path(sys.executable).with_name("squadlab"), "-h"], capture_output=True, check=True
    )
    yield f"squadlab --help: {time.perf_counter() - began:.2f} s"


def _versus(what: str, ours: float, theirs: float, unit: str) -> str:
    return f"{what}: {ours:.2f} {unit} against Agno's {theirs:.2f} {unit} = {ours / theirs:.2f}x"
