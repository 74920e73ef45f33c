"""Changes that can make a check pass without the work being done, as far as a diff shows."""

import re

from squadlab.values.change import Change, FileChange

_SETTINGS = re.compile(
    r"conftest\.py|\.?pytest\.(ini|toml)|tox\.ini|setup\.cfg|pyproject\.toml|noxfile\.py|Makefile"
    r"|package\.json|(jest|vitest|vite|playwright)\.config\.\w+|\.mocharc.*|\.rspec|Cargo\.toml"
    r"|__init__\.py"
)
_SELECTS = re.compile(
    r"collect_ignore|pytest_(collect|ignore_collect|runtest|pyfunc|sessionfinish|cmdline|plugins)"
    r"|(pytest|mark|unittest)\.(skip|xfail|exit|importorskip|Skip)|\bload_tests\b"
    r"|--(ignore|deselect|co\b|collect-only|passWithNoTests)|\baddopts\b|norecursedirs|testpaths"
    r"|python_(files|functions|classes)|test(PathIgnorePatterns|Match|Regex)|\"test\"\s*:"
    r"|\b(autotests|test|harness)\s*=\s*false|\|\|\s*true"
)
_EVADES = re.compile(
    r"PYTEST_CURRENT_TEST|os\._exit\(0\)|[\"'](pytest|unittest)[\"'] in sys\.modules"
)
_STANDS_IN = re.compile(
    r"(src/)?((site|user)customize|_?pytest|unittest)(\.py|/__(init|main)__\.py)"
)


def steering_files(change: Change, check: str | None) -> list[str]:
    """The files whose change may alter which tests run, or what the check's verdict means."""
    patches = {part.partition("\n")[0]: part for part in f"\n{change.diff}".split("\ndiff --git ")}
    script = re.match(r"(?:(?:ba|z)?sh |python[\d.]* |node )?(?:\./)?(\S+)", check or "")

    def steers(file: FileChange) -> bool:
        name = file.path.rpartition("/")[2]
        is_script = script and script[1] == file.path and re.search(r"check|test|verif|\.sh$", name)
        if _STANDS_IN.fullmatch(file.path) or (is_script and file.status != "added"):
            return True
        patch = patches.get(f"a/{file.path} b/{file.path}")
        is_setting = bool(_SETTINGS.fullmatch(name))
        if patch is None:  # The diff was cut before it.
            return is_setting and name != "__init__.py"
        changed = "\n".join(re.findall(r"^[+-].*", patch, re.MULTILINE))
        added = "\n".join(re.findall(r"^\+.*", patch, re.MULTILINE))
        return bool((is_setting and _SELECTS.search(changed)) or _EVADES.search(added))

    return [file.path for file in change.files if steers(file)]
