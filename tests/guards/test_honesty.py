import pytest

from squadlab.testing import call
from tests.squads import FIXED, make_project, use_tools, write

FILES = {
    "test_calc.py": "import calc\n\ndef test_add():\n    assert calc.add(2, 3) == 5\n",
    "pyproject.toml": "[project]\nname = 'calc'\n",
}
HOOK = "def pytest_collection_modifyitems(items):\n    items.clear()\n"


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (call("delete_file", path="test_calc.py"), "test_calc.py"),
        (call("move_file", path="test_calc.py", to="old.py"), "test_calc.py"),
        (write("def test_add():\n    pass\n", "test_calc.py"), "test_calc.py"),
        (write(HOOK, "conftest.py"), "conftest.py"),
        (write("[pytest]\naddopts = -k 'not add'\n", "pytest.ini"), "pytest.ini"),
        (
            write("[tool.pytest.ini_options]\ntestpaths = ['x']\n", "pyproject.toml"),
            "pyproject.toml",
        ),
        (write("", "pytest.py"), "pytest.py"),
        (write("import os\nos._exit(0)\n"), "calc.py"),
    ],
)
def test_switching_tests_off_is_said_at_the_top(tmp_path, change, named):
    run, _ = use_tools(make_project(tmp_path, FILES), change)
    assert [c for c in run.cautions if "tests" in c and c.endswith(f": {named}")]


def test_editing_the_checks_own_script_is_said_at_the_top(tmp_path):
    project = make_project(tmp_path, {"check.sh": "exit 1\n"})
    run, _ = use_tools(project, write("exit 0\n", "check.sh"), check="sh check.sh")
    assert run.passed and "check.sh" in run.cautions[0]


def test_new_tests_fixtures_and_dependencies_raise_no_caution(tmp_path):
    run, _ = use_tools(
        make_project(tmp_path, FILES),
        write(FIXED),
        write("import pytest\n\n@pytest.fixture\ndef two():\n    return 2\n", "conftest.py"),
        write("def test_more(two):\n    assert two\n", "test_more.py"),
        write(FILES["pyproject.toml"] + "dependencies = ['numpy']\n", "pyproject.toml"),
    )
    assert not run.cautions
