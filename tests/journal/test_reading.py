import json
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import squadlab as sl
from squadlab.errors import SquadlabError
from squadlab.journal.log import run_folder

SAMPLE = (Path(__file__).parent / "format-1.jsonl").read_bytes()
LINES = SAMPLE.splitlines(keepends=True)

many = settings(max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture])
places = st.integers(0, len(LINES) - 1)
scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5)
values = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner))


def load(content, name="sample"):
    run_folder(name).mkdir(parents=True, exist_ok=True)
    (run_folder(name) / "journal.jsonl").write_bytes(content)
    return sl.load_run(name)


def assert_read_or_refused(content):
    with suppress(SquadlabError):
        run = load(content)
        assert run.status in repr(run)
        assert isinstance(run.cautions, list)
        assert run.members


def test_a_journal_of_format_1_opens():
    run = load(SAMPLE)
    assert (run.status, run.passed, run.report) == ("discarded", True, "Fixed.")
    assert "+    return a + b" in run.recommended.diff


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (SAMPLE.replace(b'"format":1', b'"format":2'), "Line 1 .* format is 2"),
        (SAMPLE + b'{"type":"Resumed","format":2}\n', "format is 2"),
        (SAMPLE + b'{"type":"Teleported"}\n', "no event 'Teleported'"),
        (b"".join([*LINES[:3], b"\0\0\n", *LINES[3:]]), "Line 4 "),
        (SAMPLE + SAMPLE, "one RunStarted"),
        (b"".join(line for line in LINES if b'"Opened"' not in line), "earlier line .* missing"),
    ],
    ids=["newer", "resumed by a newer", "unknown event", "damage", "two runs", "a gap"],
)
def test_what_cannot_be_read_is_named_and_hides_no_other_run(content, named):
    load(SAMPLE)
    with pytest.raises(SquadlabError, match=named):
        load(content, "bad")
    with pytest.warns(UserWarning, match="cannot be read"):
        assert list(sl.runs().run) == ["sample"]


@many
@given(st.integers(len(LINES[0]), len(SAMPLE)))
def test_a_journal_that_is_cut_anywhere_opens_with_its_whole_lines(size):
    run = load(SAMPLE[:size])
    assert len(run.journal.events) == SAMPLE[:size].count(b"\n")
    assert run.status in ("interrupted", "ready", "discarded")


@many
@given(st.integers(0, len(SAMPLE)), st.integers(0, 50), st.binary(max_size=8))
def test_damaged_bytes_give_a_run_or_our_own_error(start, length, noise):
    assert_read_or_refused(SAMPLE[:start] + noise + SAMPLE[start + length :])


@many
@given(places, st.none() | places)
def test_a_lost_or_moved_line_gives_a_run_or_our_own_error(source, target):
    lines = list(LINES)
    line = lines.pop(source)
    if target is not None:
        lines.insert(target, line)
    assert_read_or_refused(b"".join(lines))


@many
@given(places, st.integers(0, 20), values)
def test_any_value_in_any_field_gives_a_run_or_our_own_error(place, field, value):
    event = json.loads(LINES[place])
    event[list(event)[field % len(event)]] = value
    line = json.dumps(event).encode() + b"\n"
    assert_read_or_refused(b"".join([*LINES[:place], line, *LINES[place + 1 :]]))
