"""A real Dask cluster on loopback."""

import os
import sys

import pytest
from conftest import ROOT, listings, run, write

import linreg

distributed = pytest.importorskip("distributed")


class DiesOnce(distributed.WorkerPlugin):
    """Ends the worker's process, without warning, part-way through its blocks."""

    def __init__(self, flag):
        self.flag, self.done = flag, 0

    def transition(self, key, start, finish, **_):
        self.done += finish == "memory"
        if self.done == 5 and not os.path.exists(self.flag):
            open(self.flag, "w").close()
            os._exit(1)


def test_threads_one_job_and_a_cluster_that_loses_a_worker_agree(block_size, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", f"{ROOT}{os.pathsep}{ROOT / 'tests'}")
    block_size(5000)
    path = write(listings(6000).to_csv(index=False) + "?,Diesel,1,Alder,5\n")
    alone = linreg.train(path, jobs=1, ridge="auto").model
    assert linreg.train(path, jobs=4, ridge="auto").model == alone
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        address = cluster.scheduler_address
        client.register_plugin(DiesOnce(os.path.abspath("died")))
        assert linreg.train(path, scheduler=address, ridge="auto").model == alone
        assert os.path.exists("died")
        assert (
            linreg.evaluate(alone, scheduler=address).cross_validated
            == linreg.evaluate(alone).cross_validated
        )
        assert run("train", "-f", path, "--scheduler", address).returncode == 0
        write("x,y\n" + "1,2\n2,3\n" * 2000 + '"3,4\n5,6\n')
        with pytest.raises(linreg.LinregError, match="line 4002: a quote"):
            linreg.train(path, scheduler=address)


def test_without_dask_the_error_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(linreg.LinregError, match="pip install"):
        linreg.train(listings(), scheduler="tcp://127.0.0.1:1")
