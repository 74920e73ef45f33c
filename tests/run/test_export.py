import json
import re
import shutil

import pandas as pd
import pytest

import squadlab as sl
from squadlab.errors import JournalError, RunError
from squadlab.journal import events as e
from squadlab.run import export
from squadlab.ui.feed import Feed
from tests.frames.journals import Story, finished
from tests.squads import CHECK, FIXED, play, task, write

KEY = "sk-" + "a1" * 20


def fixed(project, content=FIXED):
    script = {"Dev": [write(content), "Done."], "Lead": ["Fixed."]}
    return play(script, project=project, plan=[task("fix")], check=CHECK)[0]


@pytest.fixture
def file(tmp_path):
    return sl.Run(finished()).export(tmp_path / "run")


def rewrite(file, change):
    records = [json.loads(line) for line in file.read_text().splitlines()]
    change(records)
    file.write_text("".join(json.dumps(record) + "\n" for record in records))


def test_an_export_is_read_without_its_project_or_home_and_writes_nothing(project, tmp_path, home):
    run = fixed(project)
    file = run.export(tmp_path / "shared")
    calls, tasks, diff = run.calls, run.tasks, run.recommended.diff
    shutil.rmtree(project)
    shutil.rmtree(home)
    shared = sl.load_run(str(file))

    assert (file.name, file.stat().st_mode & 0o777) == ("shared.squadrun", 0o600)
    assert (shared.id, shared.passed, shared.recommended.diff) == (run.id, True, diff)
    pd.testing.assert_frame_equal(shared.calls, calls)
    pd.testing.assert_frame_equal(shared.tasks, tasks)
    assert "127.0.0.1" not in file.read_text()
    assert "calc.py" in shared.to_html()
    assert shared.export(tmp_path / "again").read_bytes() == file.read_bytes()
    assert not home.exists()


def test_a_diff_that_the_journal_cuts_is_exported_whole(project, tmp_path):
    run = fixed(project, FIXED + "# a long line of padding\n" * 30_000)

    assert run.journal.state.results["fix"].change.cut
    assert sl.load_run(run.export(tmp_path / "run")).recommended.diff == run.recommended.diff


def test_keys_and_paths_are_masked_and_other_text_is_kept(tmp_path, home, monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", "it's <a> long & odd value")
    project = tmp_path / "R&D"
    said = f"{KEY} {project}/calc.py {home}/runs it's <a> long & odd value &amp; <b>"
    file = sl.Run(finished(said, project=str(project))).export(tmp_path / "run")

    for private in (KEY, str(project), str(home), "odd value"):
        assert private not in file.read_text()
    assert "[masked] R&D/calc.py $SQUADLAB_HOME/runs [masked] &amp; <b>" in sl.load_run(file).report


VERBS = {
    "resume": lambda run: run.resume(),
    "revise": lambda run: run.revise("More."),
    "fork": lambda run: run.fork("fix"),
    "accept": lambda run: run.accept(),
    "discard": lambda run: run.discard(delete=True),
    "apply": lambda run: run.recommended.apply(),
    "open_pr": lambda run: run.recommended.open_pr(),
    "files": lambda run: run.files,
}


def test_no_verb_acts_on_an_export_even_if_it_names_a_local_project(project, tmp_path):
    run = fixed(project)
    file = run.export(tmp_path / "run")
    rewrite(file, lambda records: records[1]["options"].update(project=str(project)))

    for verb in VERBS.values():
        with pytest.raises(RunError, match=r"export, which is read-only"):
            verb(sl.load_run(file))
    assert (len(sl.runs()), run.status) == (1, "ready")
    assert "a - b" in (project / "calc.py").read_text()
    view = "".join(html for *_, html in Feed(sl.load_run(file)).changes())
    assert not re.search('data-do="(accept|apply|revise|resume|discard)"', view)
    with pytest.raises(RunError, match="has ended"):
        sl.load_run(file).say("Go on.")


def test_endpoints_and_commands_added_to_a_file_are_dropped(file):
    def add(records):
        records[1]["team"]["agents"][1]["model"] = {"id": "openai/x", "api_key_env": "MY_KEY"}
        records[1]["options"] |= {"setup": "make", "workspace": "/work"}

    rewrite(file, add)
    state = sl.load_run(file).journal.state

    assert (state.team.agents[1].model, state.options.setup, state.options.workspace) == (None,) * 3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda records: records.clear(), "not an exported run"),
        (lambda records: records.pop(0), "not an exported run"),
        (lambda records: records.pop(), "damaged: it has"),
        (lambda records: records[0].update(version=2), "version 2 .* Upgrade"),
        (lambda records: records[1].update(id="../up"), "line 2 .* not a run's id"),
        (lambda records: records[1].update(forks="/a/file"), "line 2 .* not a run's id"),
        (lambda records: records[2].update(type="Nothing"), "line 3"),
        (lambda records: records[2].update(at=float("nan")), "line 3 .* not a time"),
        (lambda records: records.__setitem__(3, records[1]), "line 4 .* starts once"),
        (lambda records: records[3].update(agent="Nobody"), "damaged"),
    ],
)
def test_a_damaged_file_is_refused_by_name(file, change, message):
    rewrite(file, change)

    with pytest.raises(JournalError, match=message) as refusal:
        sl.load_run(file)
    assert file.name in str(refusal.value)


def test_a_huge_file_a_missing_one_and_a_folder_are_refused(file):
    with file.open("ab") as opened:
        opened.truncate(export.MAX_BYTES + 1)

    with pytest.raises(JournalError, match="too large"):
        sl.load_run(file)
    for path in (file.parent, "missing.squadrun"):
        with pytest.raises(RunError, match="There is no run at"):
            sl.load_run(path)


def test_a_file_that_windows_saved_again_still_opens(file):
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")

    assert sl.load_run(file).status == "ready"


def test_a_live_run_is_not_exported_and_an_interrupted_one_stays_so(tmp_path):
    story = Story()
    story.add(e.Noted, text="Under way.")
    run = sl.Run(story.journal)

    with pytest.raises(RunError, match="still going"):
        run.export(tmp_path / "run")
    story.journal.release()
    assert sl.load_run(run.export(tmp_path / "run")).wait().status == "interrupted"
