import json
import shutil

import pytest

import squadlab as sl
from squadlab.errors import InvalidValueError, WorkspaceError
from squadlab.teams import saved
from tests.squads import BROKEN, FIXED, play, squad, task, write

MANIFEST = ".squad-config.json"


def tree(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_saving_makes_the_folder_with_its_parts_and_manifest(tmp_path):
    team = squad().save(tmp_path / "a" / "b")
    assert {"agents", "plans", "tasks", "logs"} <= {p.name for p in team.workspace.glob(".s*/*")}
    assert json.loads((team.workspace / MANIFEST).read_text())["id"] == team.id
    assert not list(team.workspace.glob(".squadlab/logs/*"))


def test_places_that_hold_the_users_or_our_data_are_refused(home, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "users" / "me"))
    (tmp_path / "link").symlink_to(home)
    (tmp_path / "odd").mkdir()
    (tmp_path / "odd" / ".squadlab").symlink_to(home)
    squad(name="Other").save(tmp_path / "taken" / "w")
    before = tree(tmp_path)
    for place, reason in {
        "relative/path": "must be absolute",
        home: "own data",
        home / "inside": "own data",
        tmp_path / "link" / "x": "leads to .* own data",
        tmp_path / "odd": "has a symlink",
        "~": "home folder",
        tmp_path / "users": "home folder",
        tmp_path / "taken" / "w": "'Other' already uses",
        tmp_path / "taken" / "w" / "inner": "'Other' already uses",
        tmp_path / "taken": "'Other' already uses",
    }.items():
        for attempt in (sl.check_workspace, squad().save):
            with pytest.raises(InvalidValueError, match=reason):
                attempt(place)
    assert (tree(tmp_path), sl.squads()) == (before, ["Other"])
    assert squad().save("~/project").workspace == tmp_path / "users" / "me" / "project"


def test_a_folder_above_our_data_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("SQUADLAB_HOME", str(tmp_path / "a" / "data"))
    with pytest.raises(InvalidValueError, match="above squadlab's own data"):
        sl.check_workspace(tmp_path / "a")


def test_a_failure_names_the_path_and_the_reason_and_leaves_nothing(tmp_path):
    (tmp_path / ".squadlab").mkdir()
    (tmp_path / ".squadlab" / "logs").write_text("a file")
    before = tree(tmp_path)
    for place, reason in {
        tmp_path: "logs: File exists",
        tmp_path / ".squadlab" / "logs" / "w": "logs: Not a directory",
        tmp_path / "new" / ("x" * 300): "File name too long",
    }.items():
        with pytest.raises(WorkspaceError, match=reason):
            squad().save(place)
    assert (tree(tmp_path), sl.squads()) == (before, [])


def test_deleting_everything_never_removes_the_users_own_code(project):
    before = tree(project)
    squad().save(project).delete(keep_workspace=False)
    assert tree(project) == before


def test_deleting_everything_removes_a_folder_only_while_it_is_the_one_we_made(tmp_path):
    squad().save(tmp_path / "w").save().delete(keep_workspace=False)
    assert not (tmp_path / "w").exists()

    team = squad().save(tmp_path / "w")
    shutil.rmtree(tmp_path / "w")
    (tmp_path / "w").mkdir()
    (tmp_path / "w" / "mine.py").write_text("mine")
    team.save().delete(keep_workspace=False)
    assert [path.name for path in (tmp_path / "w").iterdir()] == ["mine.py"]


def test_a_kept_workspace_restores_its_squad_with_its_memory(tmp_path):
    model = sl.Model("compatible/m", base_url="http://127.0.0.1:1/v1")
    team = squad(name="Auth", description="Logins", dev={"model": model}).save(tmp_path)
    team.memory.remember("Dev", "Tokens last an hour.")
    assert saved.inspect_workspace(tmp_path).mode == "open"
    team.delete()
    assert (saved.inspect_workspace(tmp_path).mode, sl.squads()) == ("restore", [])
    restored = sl.Squad.from_workspace(tmp_path)
    assert restored.model_dump() == team.model_dump()
    assert "an hour" in restored.memory.read("Dev")


def test_a_manifest_from_elsewhere_brings_no_endpoint(tmp_path):
    squad().save(tmp_path).delete()
    fields = json.loads((tmp_path / MANIFEST).read_text())
    model = {"id": "openai/m", "base_url": "http://127.0.0.1:1", "api_key_env": "OPENAI_API_KEY"}
    fields["squad"]["agents"][1]["model"] = model
    fields["squad"]["folder"] = "/elsewhere"
    (tmp_path / MANIFEST).write_text(json.dumps(fields))
    with pytest.warns(UserWarning, match="trust=True"):
        restored = sl.Squad.from_workspace(tmp_path)
    assert (restored.agent("Dev").model, restored.folder) == (None, None)


def test_a_folder_with_no_manifest_starts_a_new_squad(project):
    team = sl.Squad.from_workspace(project)
    assert (team.name, team.workspace, team.lead.name) == ("project", project, "CEO")


@pytest.mark.parametrize(
    ("content", "reason"),
    [('{"format": 1, "id', "Unterminated"), ('{"format": 7}', "format is 7"), ("[]", "no JSON")],
)
def test_an_unreadable_manifest_is_an_error_and_is_not_overwritten(tmp_path, content, reason):
    (tmp_path / MANIFEST).write_text(content)
    for attempt in (sl.Squad.from_workspace, squad().save):
        with pytest.raises(InvalidValueError, match=rf"{MANIFEST}: .*{reason}"):
            attempt(tmp_path)
    assert (tmp_path / MANIFEST).read_text() == content


def test_memory_follows_a_squad_to_a_new_workspace(tmp_path):
    team = squad().save()
    team.memory.decide("Dev", "Tabs", "Never.")
    team.memory.remember("Dev", "A note.")
    team.save(tmp_path / "one").save(tmp_path / "two")
    assert "Never." in team.memory.decisions()
    assert "A note." in team.memory.read("Dev")
    assert saved.inspect_workspace(tmp_path / "one").mode == "create"


def test_browsing_stays_inside_and_checks_the_rules_each_time(project, home, tmp_path):
    (tmp_path / "outside.txt").write_text("return secret")
    (project / "link.txt").symlink_to(tmp_path / "outside.txt")
    team = squad().save(project)
    files = team.files
    assert ("calc.py", False, len(BROKEN)) in files.browse()
    assert files.search("RETURN") == [("calc.py", 2, "return a - b")]
    assert files.read("calc.py") == BROKEN
    for path in ("link.txt", "../outside.txt"):
        with pytest.raises(InvalidValueError, match="not inside"):
            files.read(path)

    project.rename(tmp_path / "moved")
    project.symlink_to(home)
    for attempt in (files.browse, lambda: files.search("a"), lambda: team.start("Go.")):
        with pytest.raises(InvalidValueError, match="own data"):
            attempt()
    team.delete(keep_workspace=False)
    assert (home / "squads").exists()


def test_a_run_works_on_the_workspace_and_leaves_readable_copies(project):
    script = {"Dev": [write(FIXED), "Added."], "Lead": ["All fixed."]}
    run, _ = play(script, squad().save(project), plan=[task("mend")])
    assert "-    return a - b" in run.recommended.diff
    assert (project / "calc.py").read_text() == BROKEN
    copy = {p.parent.name: p.read_text() for p in project.glob(f".squadlab/*/{run.id}.md")}
    assert "- mend (Dev)" in copy["plans"]
    assert "Added." in copy["tasks"]
    assert "Dev uses write_file" in copy["logs"]
    assert "All fixed." in copy["logs"]
