"""Every other feature through each interface, on a small input and one ten times as large."""

import compileall
import os
import resource
import tempfile
import time
from collections.abc import Iterator
from contextlib import redirect_stderr
from io import StringIO
from pathlib import Path
from unittest.mock import patch

from benchmarks.speed.features.steps import IN_PROCESS, IN_SUBPROCESS
from benchmarks.speed.features.world import Step, World, reply
from benchmarks.speed.stage import ROOT
from squadlab.testing import ScriptedModel

WARM_UP, SMALL, LARGE = 5, 20, 200


def features() -> Iterator[str]:
    """Steps in this process are first done once untimed, so only the others include imports."""
    compileall.compile_dir(ROOT / "squadlab", quiet=1)  # As an installation does.
    with tempfile.TemporaryDirectory() as folder, ScriptedModel(reply) as scripted:
        # A key puts priced models on the menus. Nothing calls them.
        keyed = {"ANTHROPIC_API_KEY": "none", "ANTHROPIC_BASE_URL": str(scripted.model.base_url)}
        with patch.dict(os.environ, keyed):
            sizes = (WARM_UP, SMALL, LARGE)
            with redirect_stderr(StringIO()):  # Schedules give advice there.
                worlds = [World(Path(folder, str(n)), n, scripted.model) for n in sizes]
            yield f"Seconds with n = {SMALL}, then {LARGE}; in brackets, those of CPU"
            for table, among in ((IN_PROCESS, worlds), (IN_SUBPROCESS, worlds[1:])):
                for interface, steps in table.items():
                    for name, step in steps.items():
                        yield _line(f"{interface}: {name}", step, among)


def _line(title: str, step: Step, worlds: list[World]) -> str:
    *_, (small, small_cpu), (large, large_cpu) = (_timed(step, world) for world in worlds)
    wall = f"{small:6.3f} {large:6.3f} = {large / small:4.1f}x"
    return f"{title:66} {wall}  ({small_cpu:.3f}, {large_cpu:.3f})"


def _timed(step: Step, world: World) -> tuple[float, float]:
    world.enter()
    with redirect_stderr(StringIO()):
        wall, cpu = time.perf_counter(), _cpu()
        step(world)
        return time.perf_counter() - wall, _cpu() - cpu


def _cpu() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime
