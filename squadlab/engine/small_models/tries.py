"""One try at a failing test: a short prompt about a function or two, and nothing else.

Shown a whole file and a whole traceback, a small model tends to copy the file. Tries take turns
at two questions, which fail on different bugs: correct this function, and write it afresh.
"""

import ast
import re
import textwrap
from collections.abc import Collection, Sequence

from squadlab.engine.small_models.functions import Function, names_in, span_of, spliced
from squadlab.engine.small_models.suspects import MAX_LINES, Case
from squadlab.errors import ToolError
from squadlab.providers.actions.fences import fenced
from squadlab.providers.request import Guidance

SYSTEM = "You are an expert Python programmer."
RETRY_TEMPERATURE = 0.8
TRIES_A_ROUND = 3
SHORT_MODULE = 1500
SHORT_TEST = 12


def suspect_of(case: Case, number: int) -> Function:
    """The function that this try rewrites."""
    return case.suspects[0 if case.suspects[0].is_stub else number // 2 % len(case.suspects)]


def attempt(case: Case, number: int, objective: str, tried: Collection[str]) -> Guidance:
    """`tried` holds the versions of the file that earlier tries wrote."""
    suspect = suspect_of(case, number)
    afresh = suspect.is_stub or number % 2
    questions = 1 if case.suspects[0].is_stub else 2 * len(case.suspects)
    targets = [suspect] if afresh else _with_neighbours(suspect, case.suspects)
    question = _afresh(case, suspect) if afresh else _correct(case, targets)

    def fit(code: str) -> str:
        text = spliced(targets, code)
        if text == suspect.module.text or text in tried:
            raise ToolError("That version is known to fail.")
        return text

    return Guidance(
        {"write_file": {"path": [suspect.module.path]}},
        temperature=RETRY_TEMPERATURE if number >= questions else 0.0,
        system=SYSTEM,
        prompt=f"{objective}\n\n{question}",
        max_tokens=400 + sum(len(one.text) for one in targets) // 2,
        code_pattern=_without_docstring(suspect) if afresh else "",
        fit=fit,
    )


def _without_docstring(function: Function) -> str:
    """Copying the docstring takes most of a reply's tokens, and the old one is kept anyway."""
    if not (function.header and ast.get_docstring(function.node)):
        return ""
    header = re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", function.header)
    return rf"""((import|from) .+\n+)*{header}\n +[^"'#\s]"""


def _with_neighbours(first: Function, suspects: Sequence[Function]) -> list[Function]:
    """The fault is often in a helper, so the model sees those in the same file too."""
    chosen = [first]
    for one in suspects:
        fits = len(chosen) < 3 and sum(len(f.span) for f in (*chosen, one)) <= MAX_LINES // 2
        if fits and one.module == first.module and one.name not in (f.name for f in chosen):
            chosen.append(one)
    return sorted(chosen, key=lambda one: one.span.start)


def _correct(case: Case, targets: Sequence[Function]) -> str:
    code = fenced("\n\n\n".join(one.text for one in targets), ".py")
    failure = fenced(f"{_up_to_the_failure(case)}\n{case.failure.error}")
    which = "This function has" if len(targets) == 1 else "One of these functions has"
    names = " and ".join(f"`{one.name}`" for one in targets)
    return (
        f"{which} a bug:\n{code}\nA test fails:\n{failure}\nWrite a corrected version of {names}."
    )


def _afresh(case: Case, suspect: Function) -> str:
    module = suspect.module
    code = textwrap.dedent(suspect.blanked)
    if len(module.text) <= SHORT_MODULE:
        code = module.replacing({suspect.span: suspect.blanked})
    others = [
        _body(test, test.span.stop)
        for test in case.test.module.functions
        if test != case.test and len(test.span) <= SHORT_TEST
        if suspect.name in names_in(test.node)
    ]
    tests = fenced("\n".join([*others[:3], _up_to_the_failure(case)]), ".py")
    task = f"Write the function `{suspect.name}`. It must pass these tests:"
    return f"{fenced(code, '.py')}\n{task}\n{tests}"


def _up_to_the_failure(case: Case) -> str:
    span = span_of(case.statement)
    if span.stop - case.test.span.start > SHORT_TEST:
        return textwrap.dedent("\n".join(case.test.module.lines(span)[:SHORT_TEST]))
    decorators = [f"@{ast.unparse(one)[:300]}" for one in case.test.node.decorator_list]
    return "\n".join([*decorators, _body(case.test, span.stop)])


def _body(test: Function, stop: int) -> str:
    return textwrap.dedent("\n".join(test.module.lines(range(test.node.body[0].lineno, stop))))
