"""Runs the named measurements, or all of them, each in a data folder of its own."""

import os
import sys
import tempfile

from benchmarks.speed.against_agno import overhead, start_up
from benchmarks.speed.features import features
from benchmarks.speed.history import growth, history
from benchmarks.speed.plans import critical_path, prompts
from benchmarks.speed.worktrees import worktrees

MEASUREMENTS = {
    measure.__name__: measure
    for measure in (
        overhead,
        critical_path,
        start_up,
        worktrees,
        prompts,
        growth,
        history,
        features,
    )
}

os.environ |= {"AGNO_TELEMETRY": "false", "HF_HUB_DISABLE_TELEMETRY": "1"}
for name in sys.argv[1:] or MEASUREMENTS:
    with tempfile.TemporaryDirectory() as os.environ["SQUADLAB_HOME"]:
        for line in MEASUREMENTS[name]():
            print(line, flush=True)
