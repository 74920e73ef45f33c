"""Runs the named measurements, or all of them, each in a process and a data folder of its own."""

import os
import pkgutil
import subprocess
import sys
import tempfile

MODULES = {
    "overhead": "against_agno",
    "critical_path": "plans",
    "start_up": "against_agno",
    "worktrees": "worktrees",
    "prompts": "plans",
    "growth": "history",
    "history": "history",
    "features": "features",
}


def measure(name: str) -> None:
    with tempfile.TemporaryDirectory() as os.environ["SQUADLAB_HOME"]:
        for line in pkgutil.resolve_name(f"benchmarks.speed.{MODULES[name]}:{name}")():
            print(line, flush=True)


os.environ |= {"AGNO_TELEMETRY": "false", "HF_HUB_DISABLE_TELEMETRY": "1"}
match sys.argv[1:] or list(MODULES):
    case [name]:
        measure(name)
    case names:
        for name in names:
            subprocess.run([sys.executable, "-m", "benchmarks.speed", name], check=True)
