"""Windows' drives and locks, broken toolkits, closed streams and terminals, with mocks."""

import errno
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from helpers import ROOT, listings, run, write
from threadpoolctl import threadpool_info, threadpool_limits

import linreg
from linreg import LinregError, workers

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell or terminal")


@pytest.fixture(autouse=True)
def table(in_empty_folder):
    write(listings(30)[["km", "price"]].to_csv(index=False), "data.csv")


def test_a_drive_whose_files_all_have_inode_0(shell, monkeypatch):
    shell("train")
    real = os.stat

    def stat(*args, **keywords):
        mode, _, _, *rest = real(*args, **keywords)
        return os.stat_result([mode, 0, 0, *rest])

    monkeypatch.setattr(os, "stat", stat)
    shell("train --degree 2")
    assert list(linreg.load().thetas) == ["km", "km^2"]
    with pytest.raises(LinregError, match="overwrite"):
        shell("evaluate -o data.csv")


def test_a_workbook_left_open_costs_no_training(shell, monkeypatch):
    write("", "t.xlsx")
    real = os.replace

    def replace(old, new):
        if new.endswith(".xlsx"):
            raise PermissionError(errno.EACCES, "Access is denied")
        real(old, new)

    monkeypatch.setattr(os, "replace", replace)
    with pytest.raises(LinregError, match=r"close it\. The model is saved"):
        shell("train -o t.xlsx")
    assert linreg.load().rows_used == 30


def test_a_disk_that_fills_as_a_workbook_is_packed(shell, monkeypatch):
    def full(*args, **keywords):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("xlsxwriter.workbook.ZipFile", full)
    with pytest.raises(LinregError, match=r"cannot write t\.xlsx: No space"):
        shell("train -o t.xlsx")


@pytest.mark.parametrize("backend", ["widget", "nbagg", "module://broken"])
def test_a_window_that_cannot_open_gives_way_to_a_file(backend):
    write("raise type('TclError', (Exception,), {})('no usable init.tcl')", "broken.py")
    done = run("train", "-p", env={"MPLBACKEND": backend, "PYTHONPATH": "."})
    assert done.returncode == 0 and Path("train.png").exists() and linreg.load()


@posix_only
@pytest.mark.parametrize("closed", [">&-", "2>&-", "<&-", "<&- >&- 2>&-"])
def test_closed_streams(closed):
    for command in ("train.py", "estimate.py", "estimate.py -f data.csv", "evaluate.py -o -"):
        line = f'"{sys.executable}" "{ROOT}"/{command} {closed}'
        done = subprocess.run(line, shell=True, capture_output=True, input=b"")
        assert (done.returncode, b"Traceback" in done.stderr) == (0, False)


@posix_only
@pytest.mark.parametrize("command", ["evaluate.py -o -", "estimate.py -f data.csv -o /dev/stdout"])
def test_a_terminal_is_shown_escapes_and_does_not_obey_them(command):
    write("km,note,price\n1,\x1b[2J,2\n2,a,5\n3,b,6\n4,c,9\n", "data.csv")
    run("train", "-x", "km")
    ours, theirs = os.openpty()
    script, *arguments = command.split()
    subprocess.run([sys.executable, ROOT / script, *arguments], stdout=theirs, check=True)
    shown = os.read(ours, 4096)
    assert b"\\x1b[2J" in shown and b"\x1b" not in shown


def test_one_job_is_one_thread_in_blas_too():
    import threading

    def counts():
        with workers.all_cores(10**4):
            return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2, "blas"), workers.workers(jobs=1) as pool:
        assert list(pool.run([counts, threading.current_thread])) == [
            {1},
            threading.current_thread(),
        ]


def test_a_cluster_with_another_python_is_sent_no_code():
    ours = {"host": {"python": ".".join(map(str, sys.version_info))}}
    versions = {"scheduler": {"host": {"python": "3.1.0.final.0"}}, "workers": {"w": ours}}
    with pytest.raises(LinregError, match=r"the scheduler runs Python 3\.1\.0"):
        workers._check_pythons(SimpleNamespace(get_versions=lambda: versions))
