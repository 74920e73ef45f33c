import pytest

from squadlab.engine.small_models.examples import examples
from squadlab.engine.small_models.functions import Module, spliced
from squadlab.errors import ToolError

SOURCE = '''"""Shapes."""

class Disc:
    @property
    def area(self):
        """In square metres."""
        return 0

    def other(self):
        pass
'''
AREA = Module("shapes.py", SOURCE).functions[:1]


@pytest.mark.parametrize(
    "code",
    [
        "def area(self):\n    return 1\n",
        '    def area(self):\n        """Mine."""\n        return 1\n',
        "class Disc:\n    def area(self):\n        return 1\n    def other(self):\n        2\n",
        "import os\ndef area(self):\n    return 1\nprint(area(None))\n",
    ],
)
def test_only_the_body_of_the_function_changes(code):
    assert spliced(AREA, code) == SOURCE.replace("return 0", "return 1")


def test_a_method_that_calls_its_namesake_is_not_copied_out_of_its_class():
    assert spliced(AREA, "def area(self):\n    return self.shape.area\n").count("def area") == 1


def test_what_the_new_code_needs_comes_along():
    code = "import math\ndef radius():\n    return TWO\nTWO = 2\n"
    names = {}
    exec(spliced(AREA, f"{code}def area(self):\n    return math.floor(radius())\n"), names)
    assert (names["Disc"]().area, names["__doc__"]) == (2, "Shapes.")


@pytest.mark.parametrize("code", ["def area(:\n", "def volume(self):\n    return 1\n", ""])
def test_code_without_the_function_is_refused(code):
    with pytest.raises(ToolError, match="area"):
        spliced(AREA, code)


@pytest.mark.parametrize(
    ("docstring", "expected"),
    [
        (">>> f([1, 2], by='a')  # (two)\n    (3, 'b')", ["f([1, 2], by='a') == (3, 'b')"]),
        (
            "f(1) == 2\n    f(2) => 'a'\n    f(3) -> None",
            ["f(1) == 2", "f(2) == 'a'", "f(3) == None"],
        ),
        ("So f(')') should return True.", ["f(')') == True"]),
        (">>> f(1) == 2\n    >>> f(1)\n    2", ["f(1) == 2"]),
        ("f(n) -> f(n - 1)\n    f(1) returns a list\n    off(1) == 2", []),
        (">>> f(open('x'))\n    1\n    >>> f(1)(2)\n    1\n    f(1) == exit()", []),
    ],
)
def test_only_calls_on_literals_with_a_literal_value_are_examples(docstring, expected):
    [function] = Module("", f'def f():\n    """{docstring}\n    """\n').functions
    assert examples(function) == expected
