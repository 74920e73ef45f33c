import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import squadlab as sl
from squadlab.study.arms import Arm
from tests.study import kit

distributed = pytest.importorskip("distributed")


@pytest.fixture
def client(tmp_path):
    """Two worker processes on loopback, each with a data folder of its own."""
    quiet = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            local_directory=tmp_path,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            **quiet,
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        client.run(lambda: os.environ.update(SQUADLAB_HOME=str(tmp_path / str(os.getpid()))))
        for nanny in cluster.workers.values():
            nanny.env["SQUADLAB_HOME"] = str(tmp_path / "restarted")
        yield client


def test_a_study_on_a_cluster_that_loses_a_worker_equals_the_local_one(
    client, monkeypatch, tmp_path
):
    killed, lock = [], threading.Lock()

    def build(turn):
        with lock:
            if kit.number_of(turn) == 1 and not killed:
                journals = tmp_path.glob("[0-9]*/runs/*/journal.jsonl")
                busy = next(one for one in journals if "Write number 1." in one.read_text())
                killed.append(int(busy.parents[2].name))
                os.kill(killed[0], signal.SIGKILL)
        return kit.by_skill(turn)

    cases = [
        case.replace(scorer=None, hidden_check=f"grep -qx {number} answer.txt")
        for number, case in enumerate(kit.cases(3))
    ]
    with kit.server(build) as scripted:
        routings = kit.models(scripted)
        remote = kit.compare(cases, routings, executor=client, parallel=2)
        assert sl.load_run(remote.trials["run"][0]).files["answer.txt"].read_text() == "0\n"
        assert set(sl.runs()["run"]) == set(remote.trials["run"])
        monkeypatch.setenv("SQUADLAB_HOME", str(tmp_path / "local"))
        local = kit.compare(cases, routings)
    assert killed
    assert kit.outcomes(remote) == kit.outcomes(local)
    assert remote.trials["cost"].tolist() == pytest.approx(local.trials["cost"].tolist(), rel=0.01)
    assert "Lost workers" in remote.cautions[0]
    assert local.spent < remote.spent <= 5


def test_a_trial_that_outgrows_its_allowance_goes_on_and_the_budget_holds(monkeypatch):
    monkeypatch.setattr(Arm, "headroom", 0.01)
    with kit.server() as scripted, ThreadPoolExecutor(4) as executor:
        strong = [kit.models(scripted)["strong"]]
        study = kit.compare(kit.cases(8), strong, executor=executor, budget=0.3)
    assert 0 < len(study.trials) < 8
    assert study.trials["solved"].all()
    assert sl.calls()["cost"].sum() == pytest.approx(study.spent)
    assert study.spent <= 0.3
    assert sl.calls().groupby("run").size().max() == 4
