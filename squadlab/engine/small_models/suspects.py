"""From a failing test to the functions that may be at fault."""

import ast
import posixpath
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from squadlab.engine.small_models.functions import Function, Module, names_in, span_of
from squadlab.engine.small_models.tracebacks import Failure
from squadlab.journal.outcome import is_test_file

MAX_MODULES = 40
MAX_SUSPECTS = 6
MAX_LINES = 80
"""A longer function is more than a small model can write again."""


@dataclass(frozen=True)
class Case:
    failure: Failure
    test: Function
    statement: ast.stmt
    """Where in the test it fails."""
    suspects: list[Function]
    """The likeliest first."""


def investigate(
    failure: Failure, files: Sequence[str], read: Callable[[str], Module]
) -> Case | None:
    places = [(read(path).at(line), line) for path, line in failure.frames]
    stack = [(function, line) for function, line in places if function]
    if not stack or not is_test_file(stack[0][0].module.path):
        return None
    test, line = stack[0]
    statement = next((one for one in test.node.body if line in span_of(one)), test.node)
    known = [one for module in _imported(test.module, files, read) for one in module.functions]

    def used_by(node: ast.AST) -> list[Function]:
        return [one for name in names_in(node) for one in known if one.name == name]

    found = [function for function, _ in reversed(stack)]
    found += [*used_by(statement), *used_by(test.node)]
    found = [one for one in found if not is_test_file(one.module.path)]
    found += [callee for one in found for callee in used_by(one.node)]
    suspects = [one for one in dict.fromkeys(found) if len(one.span) <= MAX_LINES]
    return Case(failure, test, statement, suspects[:MAX_SUSPECTS]) if suspects else None


def _imported(test: Module, files: Sequence[str], read: Callable[[str], Module]) -> list[Module]:
    """The project's own modules that the test reaches, the nearest first."""
    sources = [path for path in files if path.endswith(".py") and not is_test_file(path)]
    paths = [test.path]
    for path in paths:
        for name in _import_paths(read(path)):
            endings = (f"/{name}.py", f"/{name}/__init__.py")
            matches = [one for one in sources if f"/{one}".endswith(endings)]
            if matches and len(paths) <= MAX_MODULES and min(matches, key=len) not in paths:
                paths.append(min(matches, key=len))
    return [read(path) for path in paths[1:]]


def _import_paths(module: Module) -> Iterator[str]:
    for node in ast.walk(module.tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.replace(".", "/") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = posixpath.join(module.path, *[".."] * node.level) if node.level else ""
            package = posixpath.join(start, (node.module or "").replace(".", "/"))
            for name in (*(alias.name for alias in node.names), ""):
                yield posixpath.normpath(posixpath.join(package, name))
