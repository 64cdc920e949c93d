"""Kills, full disks and races leave a whole file; input past a limit is refused under a cap."""

import gzip
import os
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import openpyxl
import pytest
from helpers import ROOT, listings, run, write

import linreg

resource = pytest.importorskip("resource")
WRITERS = [("train -x km", "thetas.json"), ("estimate -f data.csv -o out.csv", "out.csv")]


@pytest.fixture
def trained():
    linreg.save(linreg.train(write(listings().to_csv(index=False), "data.csv")).model)
    write("old", "out.csv")


def run_after(setup, command):
    """Run a script in a Python that `setup` has tampered with."""
    name, *arguments = command.split()
    code = (
        f"import os, sys; sys.path.insert(0, {str(ROOT)!r}); import {name}\n{setup}\n{name}.main()"
    )
    return subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)


@pytest.mark.parametrize(("command", "output"), WRITERS)
@pytest.mark.parametrize("moment", ["shutil.copymode", "os.fsync", "os.replace", "os.remove"])
def test_killed_at_each_step_of_writing(trained, command, output, moment):
    old = Path(output).read_bytes()
    setup = (
        f"import shutil, linreg.estimating.tables; {moment} = lambda *_: os.kill(os.getpid(), 9)"
    )
    assert run_after(setup, command).returncode == -9
    left = Path(output).read_bytes()
    run(*command.split())
    assert left == (Path(output).read_bytes() if moment == "os.remove" else old)
    assert Path(output).read_bytes() != old


@pytest.mark.parametrize(("command", "output"), WRITERS)
def test_a_full_disk(trained, command, output):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    done = run_after(
        "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))", command
    )
    assert done.stderr.startswith(f"error: cannot write {output}")
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(("command", "output"), WRITERS)
def test_a_read_only_folder(trained, command, output):
    old = Path(output).read_bytes()
    os.chmod(".", 0o555)
    # Root may write anywhere, so be someone else by the time of writing.
    setup = """
import linreg.output.files as output
replacing = output.replacing
output.replacing = lambda path: (os.geteuid() or os.seteuid(65534), replacing(path))[1]
"""
    done = run_after(setup, command)
    os.chmod(".", 0o755)
    assert done.stderr == f"error: cannot write {output}: Permission denied\n"
    assert Path(output).read_bytes() == old


def test_trainings_at_once_leave_one_whole_model(trained):
    seen = set()
    with ThreadPoolExecutor(4) as pool:
        runs = [pool.submit(run, "train", "-x", name) for name in ("km", "age", "fuel", "make")]
        while not all(one.done() for one in runs):
            seen.add(len(linreg.load().features))
    assert [one.result().returncode for one in runs] == [0] * 4
    assert seen | {len(linreg.load().features)} == {1, 4}


def test_writers_at_once_never_mix(trained):
    models = [linreg.train("data.csv", features=name).model for name in ("km", "make")]

    def save_and_load(i):
        linreg.save(models[i % 2])
        return linreg.load() in models

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(save_and_load, range(100)))


def test_a_link_and_a_files_mode_survive(trained):
    os.chmod("thetas.json", 0o600)
    os.symlink("thetas.json", "link.json")
    linreg.save(linreg.train("data.csv", features="km").model, "link.json")
    assert list(linreg.load().thetas) == ["km"]
    assert os.stat("thetas.json").st_mode & 0o777 == 0o600


def many_columns():
    return write(",".join(f"c{i}" for i in range(20_000)) + ("\n" + "1," * 19_999 + "1") * 3)


def many_terms():
    rows = (",".join(str(i * j % 11) for j in range(4000)) for i in range(300))
    return write("\n".join([",".join(f"c{i}" for i in range(4000)), *rows]))


def many_categories():
    return write("name,y\n" + "".join(f"car {i},{i % 7}\n" for i in range(300_000))) + " -x name"


def long_line():
    return write("x,y\n" + "1,2\n2,5\n" * 300_000 + "9" * 50_000_000 + ",1\n")


def endless_compressed_line():
    return write(
        gzip.compress(b"x,y\n" + b"1,2\n2,5\n" * 300_000) + gzip.compress(b"9" * 10**7) * 500
    )


def large_workbook():
    archive = zipfile.ZipFile("t.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1)
    with archive, archive.open("xl/worksheets/sheet1.xml", "w") as sheet:
        sheet.writelines([b" " * 10**7] * 51)
    return "t.xlsx"


def sparse_workbook(corner="XFD1048576"):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active[corner] = 1
    book.save("t.xlsx")
    return "t.xlsx"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap on memory")
@pytest.mark.parametrize(
    ("make", "limit"),
    [
        (many_columns, "10,000 columns"),
        (many_terms, "3,000 terms"),
        (many_categories, "3,000 categories"),
        (long_line, "1,000,000 bytes"),
        (endless_compressed_line, "1,000,000 bytes"),
        (large_workbook, "500,000,000 bytes"),
        (sparse_workbook, "cells"),
        (lambda: sparse_workbook("CA1000000"), "cells"),
    ],
)
def test_past_a_limit_the_refusal_is_cheap(make, limit):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    done = run("train", "--jobs", 2, "-f", *make().split(), preexec_fn=cap)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert limit in done.stderr
