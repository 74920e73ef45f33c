import csv
import json
import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

import squadlab as sl
from squadlab.cli import main
from squadlab.scheduling import store, ticker
from squadlab.scheduling.making import draft
from squadlab.values.mcp import McpServer
from tests.scheduling.kit import HOSTILE, at, hollow, notebook, tick_and_finish
from tests.squads import squad

DOCS = McpServer("docs", command=["true"])


@pytest.fixture
def nightly(tmp_path):
    return notebook(tmp_path / "nightly.ipynb", defaults="day = ''")


def command(*arguments):
    done = CliRunner().invoke(main, ["schedule", *map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.output


def lookup(word: str) -> str:
    """Look a word up."""
    return word


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"when": "99 * * * *"}, "Bad minute"),
        ({"timezone": "Mars/Olympus"}, "no time zone"),
        ({"what": "missing.ipynb"}, "No such file"),
        ({"parameters": {"dya": 1}}, "no parameter 'dya'"),
        ({"parameters": {"day": pd.DataFrame()}}, "lives only in this Python"),
        ({"parameters": {"day": "a-key-of-the-user"}}, "holds a key"),
        ({"env": ["NOT_SET"]}, "NOT_SET is not set"),
        ({"objective": "Fix."}, "no option objective="),
        ({"cwd": "nowhere"}, "not a folder"),
        ({"budget": 0}, "budget"),
        ({"time_limit": -1}, "time_limit"),
        ({"name": " "}, "name"),
    ],
)
def test_a_bad_notebook_schedule_is_refused_when_made(nightly, monkeypatch, options, message):
    monkeypatch.setenv("OPENAI_API_KEY", "a-key-of-the-user")
    with pytest.raises(ValueError, match=message):
        sl.schedule(**{"what": nightly, "when": "daily"} | options)
    assert sl.schedules().empty


@pytest.mark.parametrize("password", ["open sesame", "open\\sesame", 'open "sesame"'])
def test_a_schedule_never_holds_a_password(tmp_path, password):
    path = notebook(tmp_path / "a.ipynb", defaults="password = ''")
    with pytest.raises(ValueError, match="holds a key or a password"):
        sl.schedule(path, "daily", parameters={"password": password})


@pytest.mark.parametrize("content", ["", "[]", '{"cells": 1}', '{"nbformat": 4, "cells": [{}]}'])
def test_a_file_that_is_no_notebook_is_refused(nightly, content):
    nightly.write_text(content)
    with pytest.raises(ValueError, match="is not a Jupyter notebook"):
        sl.schedule(nightly, "daily")


def test_a_syntax_error_is_found_though_magics_and_await_are_not_ones(tmp_path):
    with pytest.raises(ValueError, match=r"Cell 4 of .* is not Python"):
        sl.schedule(
            notebook(tmp_path / "a.ipynb", "!ls", "%%bash\nls -l", "await x", "x ="), "daily"
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"what": squad(dev={"tools": [lookup]})}, "tool lookup is a function that lives only"),
        ({"inputs": {"sales": pd.DataFrame()}}, "'sales' is a DataFrame, which lives only"),
        ({"inputs": {"sales": "missing.csv"}}, "does not exist"),
        ({"model": sl.Model("openai/gpt-5", api_key="typed-in-a-cell")}, "api_key_env"),
        ({"model": "anthropic/claude-haiku-4-5"}, "needs a key"),
        ({"approvals": "ask", "allow": ["run_command"]}, "approve delete_file, move_file\\."),
        ({"what": squad(dev={"tools": ["fetch_url"]})}, "approve fetch_url"),
        ({"what": squad(dev={"mcp": [DOCS]})}, "approve mcp:docs"),
        ({"project": "/no/such/folder"}, "/no/such/folder"),
        ({"objective": ""}, "objective="),
        ({"chek": "true"}, "no option chek="),
        ({"what": "Nobody"}, "No squad called"),
    ],
)
def test_a_squad_that_would_fail_unattended_is_refused_when_scheduled(fixers, options, message):
    usual = {"what": fixers, "when": "daily", "objective": "Fix.", "model": fixers.lead.model}
    with pytest.raises(sl.SquadlabError, match=message):
        sl.schedule(**usual | options)
    assert sl.schedules().empty


def test_a_draft_says_its_times_and_stores_nothing(nightly, home):
    checked = draft(nightly, "weekdays 07:00", timezone="Europe/Berlin")
    assert checked.schedule.timing.words == "At 07:00 on Monday through Friday (Europe/Berlin)"
    assert list(home.iterdir()) == []
    order = checked.save().schedule.order
    assert (order.python, order.cwd) == (Path(sys.executable), nightly.parent)
    assert (order.budget, order.time_limit) == (5, 3600)


def test_making_one_says_when_nothing_is_ticking(nightly, capsys):
    sl.schedule(nightly, "daily")
    assert "squadlab schedule install" in capsys.readouterr().err
    ticker.tick()
    sl.schedule(nightly, "daily")
    assert capsys.readouterr().err == ""


def test_running_the_cell_again_makes_no_second_schedule(nightly, fixers, capsys):
    for what, options in [(nightly, {}), (fixers.replace(max_rounds=1), {"objective": "Fix."})]:
        assert len({sl.schedule(what, "daily", **options).id for _ in range(2)}) == 1
    assert sl.schedule(nightly, "hourly").name == "nightly 2"
    assert "'nightly' still fires too" in capsys.readouterr().err
    sl.schedule(nightly, "daily 05:00", name="Nightly")
    assert list(sl.schedules().when) == [
        "At 00:00 every day",
        "At 05:00 every day",
        "At the start of every hour",
    ]


def test_a_squad_is_followed_only_if_it_is_the_saved_one(fixers):
    sl.set_default_squad("schedule", "Fixers")
    changed = fixers.replace(max_rounds=1)
    works = [draft(one, "daily", objective="Fix.").schedule.order.work for one in (None, changed)]
    assert works[0].squad == fixers.id
    assert works[1].squad.max_rounds == 1


def test_the_commands_manage_a_schedule(nightly):
    assert "07:00" in command("add", nightly, "weekdays 07:00", "-p", "day", "007")
    assert sl.load_schedule("nightly").schedule.order.work.parameters["day"].source == "'007'"
    assert sl.load_schedule("nightly").next_in_words(1)[0] in command("list")
    command("pause", "nightly")
    assert "paused by you" in command("list")
    assert "next: " in command("resume", "nightly")
    assert "has not fired" in command("history", "nightly")
    command("delete", "nightly")
    assert "no schedules" in command("list")


def test_hostile_text_stays_text_in_an_exported_history(tmp_path):
    job = hollow(tmp_path, "daily", "2020-01-01T00:00Z")
    tick_and_finish(at("2020-01-03T00:00Z"))
    job.executions[0].update(error=f"{HOSTILE}\r@a,b")
    command("history", job.name, "--csv", "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [row["error"] for row in csv.DictReader(file)] == [f"'{HOSTILE}\r@a,b"]
    assert "succeeded" in command("history", job.name)


def test_files_of_the_first_format_still_read(home):
    shutil.copytree(Path(__file__).with_name("format-1"), home / "schedules")
    job = sl.load_schedule("nightly")
    assert job.next_in_words(1, at("2027-01-04T12:00Z")) == ["Tuesday 5 January 2027, 02:30 CET"]
    assert job.history[["status", "cost", "missed"]].to_numpy().tolist() == [["succeeded", 0.25, 2]]
    assert job.schedule.order.environment.restored()["OPENAI_API_KEY"] == "not-a-real-key"
    job.pause()
    assert json.loads((store.folder(job.id) / store.FILE).read_text())["format"] == 1
