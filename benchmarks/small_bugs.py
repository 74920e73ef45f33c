"""The demo's squad on five small bugs that the prompts were never tuned on.

Usage: python -m benchmarks.small_bugs [MODEL]

The squad sees one failing assertion. A fix counts only if it also passes others that it never saw.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import squadlab as sl

OBJECTIVE = "A test fails. Fix the bug in the code, so that all the tests pass."

BUGS = {
    "clamp": (
        '''def clamp(value, low, high):
    """Keep the value between low and high."""
    return min(low, max(value, high))
''',
        [((5, 0, 10), 5), ((-3, 0, 10), 0), ((42, 0, 10), 10)],
    ),
    "extension": (
        '''def extension(filename):
    """The part of a file's name after its last dot."""
    return filename.split(".")[1]
''',
        [(("backup.tar.gz",), "gz"), (("a.txt",), "txt"), (("a.b.c.d",), "d")],
    ),
    "fizzbuzz": (
        """def fizzbuzz(n):
    if n % 3 == 0:
        return "Fizz"
    if n % 5 == 0:
        return "Buzz"
    if n % 15 == 0:
        return "FizzBuzz"
    return str(n)
""",
        [((15,), "FizzBuzz"), ((9,), "Fizz"), ((10,), "Buzz"), ((7,), "7"), ((45,), "FizzBuzz")],
    ),
    "without_repeats": (
        '''def without_repeats(items):
    """The items in their own order, each only once."""
    return sorted(set(items))
''',
        [(([3, 1, 3, 2],), [3, 1, 2]), (([],), []), ((["b", "a", "b"],), ["b", "a"])],
    ),
    "encode_runs": (
        '''def encode_runs(text):
    """Each run of a letter as (letter, length)."""
    runs = []
    count = 1
    for previous, letter in zip(text, text[1:]):
        if letter == previous:
            count += 1
        else:
            runs.append((previous, count))
            count = 1
    return runs
''',
        [(("aab",), [("a", 2), ("b", 1)]), (("abbb",), [("a", 1), ("b", 3)]), (("c",), [("c", 1)])],
    ),
}


def tests_of(name: str, examples: list[tuple[tuple[object, ...], object]]) -> str:
    lines = [
        f"        self.assertEqual({name}({', '.join(map(repr, given))}), {wanted!r})"
        for given, wanted in examples
    ]
    head = f"import unittest\n\nfrom module import {name}\n\n\nclass Test(unittest.TestCase):\n"
    return f"{head}    def test_{name}(self):\n" + "\n".join(lines) + "\n"


def attempt(name: str, model: str | None) -> tuple[bool, bool]:
    """Whether the check passes, and whether the unseen assertions do."""
    source, examples = BUGS[name]
    with tempfile.TemporaryDirectory() as folder:
        project, tests = Path(folder), Path(folder, "test_module.py")
        (project / "module.py").write_text(source)
        tests.write_text(tests_of(name, examples[:1]))
        squad = sl.Squad.from_template("build-review")
        run = squad.run(OBJECTIVE, project, check="python -m unittest", model=model)
        if run.recommended:
            run.recommended.apply()
        tests.write_text(tests_of(name, examples))
        command = ["timeout", "10", sys.executable, "-m", "unittest"]
        hidden = subprocess.run(command, cwd=project, capture_output=True, check=False)
    return bool(run.passed), hidden.returncode == 0


if __name__ == "__main__":
    for bug in BUGS:
        began = time.monotonic()
        passed, right = attempt(bug, sys.argv[1] if sys.argv[1:] else None)
        print(
            f"{bug}: check {passed}, unseen {right}, {time.monotonic() - began:.0f} s", flush=True
        )
