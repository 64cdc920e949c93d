import io
import shlex
import sys
from importlib import import_module

import pytest
from hypothesis import HealthCheck, settings

import linreg.extract
import linreg.extract.table.passes

pytest.register_assert_rewrite("helpers")


_quiet = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("brief", max_examples=120, derandomize=True, **_quiet)
settings.register_profile("long", max_examples=30_000, **_quiet)
settings.load_profile("brief")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def block_size(monkeypatch):
    """Shrink blocks and the sample, so that a small file is read the way a large one is."""

    def shrink(size):
        monkeypatch.setattr(linreg.extract.table.passes, "BLOCK_BYTES", size)
        monkeypatch.setattr(linreg.extract, "SAMPLE_BYTES", size)

    return shrink


@pytest.fixture
def shell(monkeypatch, capfd):
    """Run a command line in this process, and return all that it printed."""

    def run_here(line, stdin=""):
        script, *arguments = shlex.split(line)
        monkeypatch.setattr(sys, "argv", [f"{script}.py", *arguments])
        monkeypatch.setattr(sys, "stdin", io.StringIO(stdin))
        capfd.readouterr()
        import_module(script).command()
        return "".join(capfd.readouterr())

    return run_here
