"""A study's cases, made ready: all that can be refused is refused here, before any spending."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from squadlab.background import block_on
from squadlab.engine import output
from squadlab.engine.preflight import Preflight
from squadlab.engine.routes import require_price
from squadlab.errors import InvalidValueError
from squadlab.run.inputs import Inputs
from squadlab.run.sameness import digest, fingerprint
from squadlab.study.arms import Arm
from squadlab.study.cases import Case
from squadlab.study.hidden_check import hidden_check
from squadlab.study.material import Freezer, Frozen
from squadlab.study.scoring import judge_of, scorers_digest
from squadlab.tools.excerpt import ends
from squadlab.values.grants import parse_grants
from squadlab.values.options import RunOptions
from squadlab.workspace.sandbox import find_python

CASE_OPTIONS = Case.model_fields.keys() - {"objective", "id"}
RUN_OPTIONS = {"allow", "plan", "output", "time_limit", "check_timeout"}

_NO_TESTS = re.compile(r"(?mi)^ERROR: file or directory not found: \S*test|^=* ?no tests ran\b")


@dataclass(frozen=True)
class Setting:
    """One case, with the options of its runs."""

    frozen: Frozen
    arguments: Mapping[str, Any]
    """As `Squad.start` takes them."""
    options: RunOptions
    scorers: str

    @classmethod
    def of(cls, case: Case, shared: Mapping[str, Any], freezer: Freezer, folder: Path) -> "Setting":
        frozen = freezer.freeze(case)
        inputs = Inputs(case.inputs, case.project, folder)
        inputs.store()
        own_python = case.python or (case.project and (case.project / ".venv").exists())
        python = str(find_python(case.project, case.python)) if own_python else None
        common = {**shared, "check": case.check, "setup": case.setup, "python": python}
        read = {"inputs": inputs.listed, "allow": parse_grants(shared.get("allow", ()))}
        if "output" in shared:
            read["output"] = output.describe(shared["output"])
        links = (case.link or "").split()
        own = {"objective": case.objective, "links": links, "budget": 1, "trial": True}
        options = RunOptions(**own | common | read)
        if case.judge:
            require_price(options, judge_of(case))
        data = {
            given.name: Path(given.source) if isinstance(value, str | Path) else value
            for given, value in zip(inputs.listed, case.inputs.values(), strict=True)
        }
        return cls(
            frozen,
            common | {"inputs": data, "link": links or None},
            options,
            scorers_digest(frozen),
        )

    def key(self, arm: Arm, limit: float | None) -> str:
        """The same for the same work. Scorers are no part of it: new ones need no new run."""
        options = self.options.replace(plan=arm.plan or self.options.plan)
        return digest(
            fingerprint(arm.squad, options), self.frozen.digest, options.time_limit, limit
        )

    def admit(self, arm: Arm) -> None:
        Preflight(arm.squad, self.options)

    def try_hidden_check(self) -> None:
        case = self.frozen.case
        if not case.hidden_check:
            return
        outcome = block_on(hidden_check(case, self.frozen.material(), self.options))
        if outcome.exit_code == 0:
            raise InvalidValueError(
                f"The hidden check of case {case.id} passes before any work is done: "
                f"{case.hidden_check}\nGive it a test that fails, or an earlier base."
            )
        if _cannot_start(outcome.exit_code, outcome.output, case.hidden_check):
            raise InvalidValueError(
                f"The hidden check of case {case.id} cannot start: {case.hidden_check}\n"
                f"{ends(outcome.output.strip(), 1000)}\nMend it, or pass python= or setup=."
            )
        if _NO_TESTS.search(outcome.output):
            empty = "" if case.project else "The case has no project. For this folder: project='.'"
            raise InvalidValueError(
                f"The hidden check of case {case.id} finds no tests, and an agent's own do not "
                f"count: {case.hidden_check}\n{empty or 'List its tests in hidden_files.'}"
            )


def split_options(options: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Those that cases take as defaults, and those that go to every run."""
    if unknown := options.keys() - CASE_OPTIONS - RUN_OPTIONS:
        known = ", ".join(sorted(CASE_OPTIONS | RUN_OPTIONS))
        raise InvalidValueError(f"A study has no option {min(unknown)!r}. Besides its own: {known}")
    given = {name: value for name, value in options.items() if value is not None}
    for_cases = {name: value for name, value in given.items() if name in CASE_OPTIONS}
    return for_cases, {name: value for name, value in given.items() if name in RUN_OPTIONS}


def _cannot_start(exit_code: int | None, said: str, command: str) -> bool:
    """A program that the work is yet to make may be missing. A tool may not."""
    tool_missing = exit_code == 127 and "command not found" in said
    return tool_missing or ("pytest" in command and ": No module named pytest" in said)
