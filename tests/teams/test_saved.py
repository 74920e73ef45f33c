import json
import shutil
import stat
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import squadlab as sl
from squadlab.errors import InvalidValueError, UnknownSquadError
from squadlab.teams import defaults, nodes, saved
from squadlab.testing import ScriptedModel
from tests.squads import play, squad, task

SAMPLES = Path(__file__).with_name("samples")
NAMES = ["../x", "Da Vinci", "李", "a/b", "CON", ".", "x.lock"]


@pytest.mark.parametrize("name", NAMES)
def test_any_name_is_saved_privately_inside_the_home(name, home):
    team = squad(name=name).save()
    assert (sl.squads(), sl.Squad.load(name.upper())) == ([name], team)
    [file] = home.glob("squads/*.json")
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


def test_a_rename_keeps_the_id_and_a_deleted_id_says_so():
    team = squad(name="Auth").save()
    first = team.id
    assert team.edit("Dev", job="tests").save().id == first
    renamed = team.rename("Login")
    assert (renamed.id, sl.squads()) == (first, ["Login"])
    assert saved.by_id(first).squad.agent("Dev").job == "tests"
    assert renamed.replace(name="SSO").save(replacing="Login").id == first
    sl.Squad.load("SSO").delete()
    with pytest.raises(UnknownSquadError, match="has been deleted"):
        saved.by_id(first)


def test_a_name_that_is_taken_is_refused_and_a_copy_is_numbered():
    one, two = squad(name="One").save(), squad(name="Two").save()
    for clash in (lambda: two.rename("ONE"), lambda: one.save(overwrite=False)):
        with pytest.raises(InvalidValueError, match="already saved"):
            clash()
    assert [one.duplicate().name, one.duplicate().name] == ["One copy", "One copy 2"]


def test_a_folders_team_cannot_touch_the_saved_squad_that_has_its_name(tmp_path):
    kept = squad(name="Auth").save(tmp_path / "workspace")
    twin = sl.Squad.from_folder(kept.to_folder(tmp_path / "project"))
    steps = (
        lambda: twin.delete(keep_workspace=False),
        lambda: twin.rename("Login"),
        lambda: sl.set_default_squad("cli", twin),
    )
    for step in steps:
        with pytest.raises(UnknownSquadError, match="another called 'Auth'"):
            step()
    assert (sl.squads(), kept.workspace.is_dir()) == (["Auth"], True)


def test_memory_follows_a_squad_back_to_an_earlier_workspace(tmp_path):
    team = squad(name="Auth").save(tmp_path / "first")
    team.memory.remember("Dev", "Learnt in the first.")
    team.save(tmp_path / "second").memory.remember("Dev", "Learnt in the second.")
    notes = team.save(tmp_path / "first").memory.read("Dev")
    assert (notes.count("in the first"), notes.count("in the second")) == (1, 1)


def test_a_live_run_keeps_its_squad_and_outlives_it():
    edited = threading.Event()
    script = {"Dev": [lambda turn: edited.wait(30) and "Done."], "Lead": ["Reported."]}
    with ScriptedModel(script) as scripted:
        team = squad(name="Auth").save()
        run = team.start("Go.", model=scripted.model, plan=[task("a")])
        team.edit("Dev", name="Other").save().delete()
        edited.set()
        assert run.wait().status == "ready"
    assert sl.load_run(run.id).report == "Reported."


def test_a_key_is_never_stored_and_the_user_is_told(home, tmp_path):
    model = sl.Model("compatible/m", base_url="http://127.0.0.1:1/v1", api_key="sk-very-secret")
    with pytest.warns(UserWarning, match="never stored"):
        squad(dev={"model": model}).save(tmp_path / "w")
    files = [file for top in (home, tmp_path) for file in top.rglob("*") if file.is_file()]
    assert not any(b"sk-very-secret" in file.read_bytes() for file in files)


def test_each_app_has_its_default_and_falls_back_to_the_starter_team():
    team = squad(name="Auth").save()
    sl.set_default_squad("cli", team)
    team = team.rename("Login")
    assert [sl.default_squad(a).name for a in ("cli", "magic")] == ["Login", "Starter team"]
    team.delete()
    assert [a.name for a in sl.default_squad("cli").agents] == ["CEO", "Sophia", "Marcus", "Coder"]
    with pytest.raises(InvalidValueError, match="magic, cli, schedule"):
        sl.default_squad("ide")


def test_the_starter_team_can_be_changed_and_restored():
    sl.Squad.load("Starter team").remove("Marcus").save()
    assert len(sl.default_squad("schedule").agents) == 3
    defaults.restore_starter()
    assert sl.default_squad("schedule") == sl.Squad.from_template("starter")


def test_files_of_format_1_are_read(home, tmp_path):
    shutil.copytree(SAMPLES / "home", home, dirs_exist_ok=True)
    assert sl.default_squad("cli").agent("Dev").job == "builds"
    assert nodes.registered()["gpu"].api_key_env == "GPU_KEY"
    shutil.copy(SAMPLES / "manifest.json", tmp_path / ".squad-config.json")
    assert sl.Squad.from_workspace(tmp_path).name == "Docs"
    assert sl.Squad.from_template(sl.import_template(SAMPLES / "template.json")).max_rounds == 2
    assert sl.library.import_profile(SAMPLES / "profile.json").memory


def test_one_newer_file_is_named_and_hides_no_other_squad(home):
    newer, _ = squad(name="Newer").save().id, squad(name="Fine").save()
    (home / "squads" / f"{newer}.json").write_text(json.dumps({"format": 2}))
    with pytest.warns(UserWarning, match="format is 2"):
        assert sl.squads() == ["Fine"]


SAVER = """
import itertools, sys
import squadlab as sl
team = sl.Squad.from_template("blank")
for number in itertools.count():
    team.replace(name="Shared", description=str(number) * 50_000).save(sys.argv[1])
    team.replace(name=f"{sys.argv[2]} {number % 3}").save()
    print(flush=True)
"""


@pytest.mark.filterwarnings("error")
def test_processes_that_save_at_once_and_are_killed_corrupt_nothing(tmp_path):
    for _ in range(2):
        commands = ([sys.executable, "-c", SAVER, tmp_path / "w", name] for name in "ab")
        savers = [subprocess.Popen(command, stdout=subprocess.PIPE) for command in commands]
        try:
            assert all(saver.stdout.readline() for saver in savers for _ in range(4))
            assert all(sl.Squad.load("Shared").description for _ in range(20))
        finally:
            for saver in savers:
                saver.kill()
                saver.communicate()
        assert sl.squads() == ["a 0", "a 1", "a 2", "b 0", "b 1", "b 2", "Shared"]
        assert len(sl.Squad.from_workspace(tmp_path / "w").description) >= 50_000


def test_a_remote_agent_stays_on_its_node_whatever_the_run_asks(monkeypatch):
    monkeypatch.setenv("GPU_KEY", "node-key-123")
    team = squad(dev={"node": "gpu", "model": "qwen"})
    with pytest.raises(InvalidValueError, match="register_node"):
        team.start("Go.")
    with ScriptedModel(["From afar."]) as node:
        sl.register_node("gpu", node.model.base_url, api_key_env="GPU_KEY")
        run, local = play(["Reported."], team.with_models("fast"), plan=[task("a")])
    assert run.status == "ready"
    assert [(turn.agent, turn.model) for turn in node.requests] == [("Dev", "qwen")]
    assert [turn.agent for turn in local] == ["Lead"]
    with pytest.raises(InvalidValueError, match="pinned"):
        team.with_models({"Dev": "fast"})
