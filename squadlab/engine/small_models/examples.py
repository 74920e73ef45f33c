"""The examples in a function's docstring, as a command that tries them.

A failing test often shows one input, and a small model readily writes code for that one alone.
"""

import ast
import re
import shlex
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import PurePosixPath

from squadlab.engine.small_models.functions import Function

HOLD = "The examples hold."
MAX_EXAMPLES = 20
MAX_LINE = 500
SECONDS = 3
_GIVES = r"(?:#\s*)?(?:==?>?|->|[➞→]|(?:should )?returns?)"
_NOT_A_LITERAL = (SyntaxError, ValueError, TypeError, RecursionError, MemoryError)


def examples(function: Function) -> list[str]:
    """Each as an expression that is true if it holds. Only calls on literals count."""
    call = rf"(?<![\w.])({function.name}\(.*\))"
    # A doctest has its value on the next line, and prose has it after a word or an arrow.
    forms = re.compile(rf">>> *{call} *(?:#.*)?\n *(.+)|{call} *{_GIVES} *(.+)")
    lines = (ast.get_docstring(function.node) or "").splitlines()
    text = "\n".join(line for line in lines if len(line) <= MAX_LINE)
    found = [
        one
        for start in re.finditer(rf">>>|\b{function.name}\(", text)
        for one in _checked(forms.match(text, start.start()))
    ]
    return list(dict.fromkeys(found))[:MAX_EXAMPLES]


def _checked(found: re.Match[str] | None) -> Iterator[str]:
    if found:
        with suppress(*_NOT_A_LITERAL):
            written, value = filter(None, found.groups())
            call = ast.parse(written, mode="eval").body
            if isinstance(call, ast.Call) and isinstance(call.func, ast.Name):
                for argument in (*call.args, *(keyword.value for keyword in call.keywords)):
                    ast.literal_eval(argument)
                yield f"{ast.unparse(call)} == {ast.literal_eval(value.rstrip('.,'))!r}"


def command(function: Function, files: Collection[str]) -> str | None:
    """Prints `HOLD` if they do. `None` if there are none, or the function cannot be imported."""
    path = PurePosixPath(function.module.path)
    root = next((up for up in path.parents if str(up / "__init__.py") not in files), path.parent)
    names = path.relative_to(root).with_suffix("").parts
    importable = function.node in function.module.tree.body and all(map(str.isidentifier, names))
    if not (importable and (found := examples(function))):
        return None
    lines = [
        "import signal, sys",
        f"sys.path.insert(0, {str(root)!r})",
        f"from {'.'.join(names)} import {function.name}",
        f"signal.alarm({SECONDS})",
        *(f"assert {example}" for example in found),
        f"print({HOLD!r})",
    ]
    return shlex.join(["python", "-c", "\n".join(lines)])
