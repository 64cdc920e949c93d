"""A real Dask cluster on loopback."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import partial

import pytest
from helpers import ROOT, listings, run, write

import linreg
from linreg import workers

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
    with distributed.LocalCluster(**options) as local, distributed.Client(local) as client:
        address = local.scheduler_address
        client.register_plugin(DiesOnce(os.path.abspath("died")))
        assert linreg.train(path, scheduler=address, ridge="auto").model == alone
        assert os.path.exists("died")
        assert (
            linreg.evaluate(alone, scheduler=address).cross_validated
            == linreg.evaluate(alone).cross_validated
        )
        best = linreg.train(path, best=True, scheduler=address).model
        assert best.thetas == pytest.approx(linreg.train(path, best=True).model.thetas, abs=1e-4)
        assert run("train", "-f", path, "--scheduler", address).returncode == 0
        write("x,y\n" + "1,2\n2,3\n" * 2000 + '"3,4\n5,6\n')
        with pytest.raises(linreg.LinregError, match="line 4002: a quote"):
            linreg.train(path, scheduler=address)


@contextmanager
def started(worker_setup=""):
    """A scheduler and one worker, as processes that can be killed; and the address."""

    def dask(setup, *arguments):
        code = (
            f"import sys; sys.path[0] = {str(ROOT)!r}\n{setup}\nimport dask.cli; dask.cli.run_cli()"
        )
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-c", code, *arguments, *local, "--scheduler-file", "s.json"]
        return subprocess.Popen(command, stderr=subprocess.DEVNULL)

    processes = dask("", "scheduler", "--port", "0"), dask(worker_setup, "worker", "--no-nanny")
    try:
        with distributed.Client(scheduler_file="s.json", set_as_default=False) as client:
            client.wait_for_workers(1, timeout=60)
            address = client.scheduler.address
        yield address, *processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.mark.parametrize(("victim", "message"), [(1, "scheduler|lost the work"), (2, "no workers")])
def test_losing_the_scheduler_or_the_last_worker_is_an_error_not_a_hang(
    victim, message, monkeypatch
):
    monkeypatch.setattr(workers, "PATIENCE", 4)
    refused = pytest.raises(linreg.LinregError, match=message)
    with started() as parts, refused, workers.cluster(parts[0]) as remote:
        for _ in remote.run([partial(time.sleep, 0.3)] * 200):
            parts[victim].kill()


@pytest.mark.parametrize(
    ("setup", "message"),
    [("sys.modules['linreg'] = None", "has no linreg"), ("sys.path[0] = '.'", "another linreg")],
)
def test_a_worker_without_this_linreg_is_named(setup, message):
    os.mkdir("linreg")
    write("", "linreg/__init__.py")
    with started(setup) as (address, *_), pytest.raises(linreg.LinregError, match=message):
        linreg.train(listings(), scheduler=address)


def test_without_dask_the_error_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(linreg.LinregError, match="pip install"):
        linreg.train(listings(), scheduler="tcp://127.0.0.1:1")
