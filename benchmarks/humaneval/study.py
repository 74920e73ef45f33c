"""Does a squad of small models beat one bare call? Five arms on HumanEval tasks.

    python -m benchmarks.humaneval HUMANEVAL.jsonl tuning
    python -m benchmarks.humaneval HUMANEVAL.jsonl held-out --chosen "lone agent"

Change the engine and choose the squad on the first 27 tasks only. Then run the others, once. The
same command again goes on from where it stopped: all that is finished is in SQUADLAB_HOME.
`--batched` needs torch, transformers and llguidance.

Agents see a task's first assertion as their check, and its whole test scores them. Prices are
NOTIONAL: one dollar per million tokens for each billion parameters.
"""

import argparse
import ast
import json
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import AsyncMock, patch

import pandas as pd

import squadlab as sl
from benchmarks.humaneval.shared_replies import shared_replies
from squadlab.background import block_on
from squadlab.files import write_text
from squadlab.home import private_folder
from squadlab.providers import calling, embedded
from squadlab.providers.actions.fences import CLOSING
from squadlab.providers.request import Choice, Request
from squadlab.run.sameness import digest
from squadlab.study.hidden_check import hidden_check
from squadlab.study.material import Material
from squadlab.study.statistics import Pairs
from squadlab.study.trials import by_case
from squadlab.values.conversation import UserMessage
from squadlab.values.options import RunOptions

TUNING_TASKS = 27
ROUNDS = 2
PARALLEL = 150
MOST_RETRIES = 30
RETRY_TEMPERATURE = 0.7
CHECK_SECONDS = 600
LIMITED = "ulimit -t 10; PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python"
"""Many checks start at once, so an endless loop is ended by its CPU time."""
PYTEST, HIDDEN = f"{LIMITED} -m pytest -q -p no:cacheprovider", f"{LIMITED} hidden.py"
BARE, RETRIES = "one bare call", "plain retries"
SQUADS = ("lone agent", "build-review", "escalation")
SIZES = {"360M": 0.36, "1.7B": 1.7}


@dataclass(frozen=True)
class Task:
    task_id: str
    prompt: str
    entry_point: str
    test: str
    canonical_solution: str = ""

    @property
    def visible_test(self) -> str:
        """The test up to its first assertion that calls the function, which is named outright."""
        check = next(n for n in ast.parse(self.test).body if getattr(n, "name", "") == "check")
        assert isinstance(check, ast.FunctionDef)
        steps = [ast.unparse(statement) for statement in check.body]
        last = next(n for n, step in enumerate(steps) if "assert" in step and "candidate" in step)
        kept = [step for step in steps[:last] if not step.startswith("assert")] + [steps[last]]
        body = re.sub(r"\bcandidate\b", self.entry_point, "\n".join(kept)).replace("\n", "\n    ")
        return f"from solution import *\n\n\ndef test_{self.entry_point}():\n    {body}\n"

    @property
    def hidden_test(self) -> str:
        return f"from solution import *\n{self.test}\n\ncheck({self.entry_point})\n"

    @property
    def case(self) -> sl.Case:
        stub = f"{self.prompt.rstrip()}\n    raise NotImplementedError\n"
        return sl.Case(
            id=self.task_id,
            objective=f"Implement {self.entry_point} in solution.py, as its docstring says.",
            files={"solution.py": stub, "test_solution.py": self.visible_test},
            check=PYTEST,
            hidden_files={"hidden.py": self.hidden_test},
            hidden_check=HIDDEN,
        )

    def passes(self, code: str, command: str) -> bool:
        """In the same sandbox as a squad's hidden check."""
        files = {"solution.py": code, "test_solution.py": self.visible_test}
        encoded = {name: text.encode() for name, text in files.items()}
        material = Material(b"", encoded, {"hidden.py": self.hidden_test.encode()}, ())
        options = RunOptions(objective=self.task_id, check_timeout=CHECK_SECONDS)
        case = self.case.replace(hidden_check=command)
        return block_on(hidden_check(case, material, options)).exit_code == 0


def read_tasks(path: Path, part: str) -> list[Task]:
    with path.open(encoding="utf-8") as lines:
        tasks = [Task(**json.loads(line)) for line in lines]
    return tasks[:TUNING_TASKS] if part == "tuning" else tasks[TUNING_TASKS:]


def squads(small: sl.Model, large: sl.Model) -> dict[str, sl.Squad]:
    reviewed = sl.Squad.from_template("build-review").replace(max_rounds=ROUNDS).with_models(large)
    alone = reviewed.replace(agents=[one for one in reviewed.agents if one.role != "reviewer"])
    climbing = alone.with_models({"lead": small, "developer": sl.Escalate([small, large])})
    return dict(zip(SQUADS, (alone, reviewed, climbing), strict=True))


def sample(task: Task, model: sl.Model, number: int) -> dict[str, Any]:
    """One call with no tools, kept on disk. The first is greedy, and the others are sampled."""
    prompt = f"Complete this Python function. Reply with the code.\n\n```python\n{task.prompt}```"
    path = private_folder("humaneval") / f"{digest(model.id, model.price, prompt, number)}.json"
    if not path.exists():
        temperature = RETRY_TEMPERATURE if number else 0.0
        asked = [UserMessage(text=prompt)]
        request = Request(asked, max_tokens=512, temperature=temperature, stop=[CLOSING])
        reply = block_on(calling.call([Choice(model, model.id, "a bare call")], request))
        fenced = re.search(r"```\w*\n(.*?)(?:```|\Z)", reply.text, re.DOTALL)
        code = f"{task.prompt}\n{fenced[1] if fenced else reply.text}\n"
        found = {
            "cost": reply.cost,
            "passed": task.passes(code, PYTEST),
            "solved": task.passes(code, HIDDEN),
        }
        write_text(path, json.dumps(found))
    return dict(json.loads(path.read_text()))


def retried(tasks: Sequence[Task], model: sl.Model, budget: float) -> Iterator[dict[str, Any]]:
    """Sample again wherever the check fails, a round at a time, until `budget` is spent."""
    drawn: dict[Task, list[dict[str, Any]]] = {task: [] for task in tasks}
    spent, failing = 0.0, list(tasks)
    for number in range(MOST_RETRIES + 1):
        with ThreadPoolExecutor(len(tasks)) as threads:
            found = threads.map(partial(sample, model=model, number=number), failing)
        for task, one in zip(failing, found, strict=True):
            if spent < budget or not number:
                drawn[task].append(one)
                spent += one["cost"]
        failing = [task for task in failing if spent < budget and not drawn[task][-1]["passed"]]
    for task, samples in drawn.items():
        yield samples[-1] | {"case": task.task_id, "cost": sum(one["cost"] for one in samples)}


def measure(
    tasks: Sequence[Task], small: sl.Model, large: sl.Model, chosen: str | None, parallel: int = 1
) -> tuple[sl.Study, str]:
    """All five arms, and the chosen squad: by default the one that solves the most."""
    cases, options = [task.case for task in tasks], {"check_timeout": CHECK_SECONDS}
    with shared_replies():
        arms = squads(small, large)
        study = sl.compare(None, cases, arms, budget=1000, parallel=parallel, **options)
    ranked = study.summary.sort_values(["solve_rate", "cost"], ascending=[False, True])
    chosen = chosen or str(ranked.index[0])
    equal_cost = study.trials.loc[study.trials["routing"] == chosen, "cost"].sum()
    plain = [
        pd.DataFrame(retried(tasks, large, budget)).assign(routing=name)
        for name, budget in ((BARE, 0), (RETRIES, equal_cost))
    ]
    trials = pd.concat([*plain, study.trials.drop(columns="seconds")])  # Shared replies take none.
    return sl.Study.from_frame(trials), chosen


def findings(study: sl.Study, chosen: str) -> str:
    scores, rates = by_case(study.trials, "solved"), study.summary["solve_rate"]
    lines = [study.to_text(), "Prices are notional, in proportion to the models' sizes."]
    for other in (BARE, RETRIES):
        pairs = Pairs.of(scores.loc[other].to_numpy(), scores.loc[chosen].to_numpy())
        ratio = f"{rates[chosen] / rates[other]:.2f}" if rates[other] else "infinitely many"
        lines.append(
            f"{chosen} solves {ratio} times as many as {other}: it wins {pairs.gained:g} tasks and "
            f"loses {pairs.lost:g}. With 95% confidence its lead is at least "
            f"{-100 * pairs.worst_loss(1):.1f} points."
        )
    return "\n".join(lines)


def _batched(*models: sl.Model) -> AbstractContextManager[object]:
    from benchmarks.humaneval.batching import Runtime

    return patch.multiple(embedded, complete=Runtime(*models).complete, prepare=AsyncMock())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", type=Path)
    parser.add_argument("part", choices=["tuning", "held-out"])
    parser.add_argument("--chosen", choices=SQUADS, help="the squad that won on the tuning tasks")
    parser.add_argument("--first", type=int, help="only so many tasks")
    parser.add_argument("--report", type=Path, help="write the HTML report here")
    parser.add_argument("--batched", action="store_true", help="run the weights in PyTorch")
    given = parser.parse_args()
    if given.part == "held-out" and not given.chosen:
        parser.error("choose the squad on the tuning tasks first, and name it with --chosen")
    small, large = (
        sl.Model(f"local/HuggingFaceTB/SmolLM2-{name}-Instruct", price=(size, size))
        for name, size in SIZES.items()
    )
    tasks = read_tasks(given.tasks, given.part)[: given.first]
    with _batched(small, large) if given.batched else nullcontext():
        study, chosen = measure(tasks, small, large, given.chosen, PARALLEL if given.batched else 1)
    print(findings(study, chosen))
    if given.report:
        study.to_html(given.report)
