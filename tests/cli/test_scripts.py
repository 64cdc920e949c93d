"""The three commands, as a shell runs them."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from helpers import HEADLESS, ROOT, listings, run, write

import linreg

LINE = "km,price\n10000,9010\n20000,7980\n30000,7010\n45000,5500\n"


@pytest.fixture
def line():
    linreg.save(linreg.train(write(LINE, "data.csv")).model)


@pytest.fixture
def cars():
    linreg.save(linreg.train(shutil.copy(ROOT / "data/cars.csv", ".")).model)


def test_the_three_commands():
    shutil.copytree(ROOT / "data", "data")
    trained = run("train", "-f", "data.csv", "-l", 0.1, "-e", 1000, "-p")
    for said in (os.path.join("data", "data.csv"), "-229 per 10,000 km", "converged"):
        assert said in trained.stdout
    assert "train.png" in trained.stderr
    assert Path("train.png").read_bytes().startswith(b"\x89PNG")
    asked = run("estimate", stdin="abc\n100k\n500000\n\n1\n")
    assert re.findall(r"price: (\S+)", asked.stdout) == ["6,784.97", "-2,391.22"]
    assert "must be a number" in asked.stderr
    assert asked.stderr.count("outside the training range") == 1
    assert re.search(r"in-sample +cross-validated +guess the mean", run("evaluate").stdout)


def test_json_is_alone_on_standard_output():
    trained = run("train", "-f", "-", "--json", stdin=LINE + "?,1\n")
    assert json.loads(trained.stdout) == json.loads(Path("thetas.json").read_text())
    assert "line 6" in trained.stderr
    write("km,price\n100,0\nx,1\n5,4\n", "new.csv")
    assert json.loads(run("evaluate", "-f", "new.csv", "--json").stdout)["mape"] is None
    one = json.loads(run("estimate", "--json", stdin="100\n200\n").stdout)
    rows = json.loads(run("estimate", "-f", "new.csv", "--json").stdout)["estimates"]
    assert rows[0] == pytest.approx({key: one[key] for key in rows[0]})
    assert rows[1] == {"estimate": None, "lower": None, "upper": None}
    to_file = run("estimate", "-f", "new.csv", "-o", "out.csv", "--json")
    assert json.loads(to_file.stdout) == {"rows": 3, "estimated": 2}


def test_the_prompt_before_training_gives_zero():
    done = run("estimate", stdin="5\n")
    assert (done.returncode, done.stdout) == (0, "Estimated price: 0.00\n")
    assert "train first" in done.stderr


def test_one_estimate_imports_neither_numpy_nor_pandas(line):
    imports = run("estimate", 15000, "--level", 0.7, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "linreg.model" in imports
    assert not re.search("numpy|pandas|pyarrow", imports)


def test_an_estimate_of_best_with_unknown_features_imports_no_pandas():
    run("train", "-f", ROOT / "data" / "cars.csv", "--best")
    imports = run("estimate", "km=15000", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "linreg.best.model.unknown" in imports and "pandas" not in imports


def test_a_plain_models_plot_does_not_wait_for_scipy():
    listings().to_csv("t.csv", index=False)
    done = run("train", "-f", "t.csv", "-p", "t.png", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "matplotlib" in done.stderr
    assert "scipy" not in done.stderr


def test_the_prompt_shows_choices_and_suggests_the_nearest(cars):
    done = run("estimate", stdin="corvi\ncorvo\n2020\n50,000\ndiesel\nmanual\n120 hp\n")
    assert "make (Alder, Brisa" in done.stderr
    assert "Did you mean Corvo?" in done.stderr
    arguments = ["fuel=DIESEL", "Corvo", 2020, "--level", 0.95, "5e4", "manual", 120]
    assert run("estimate", *arguments).stdout == done.stdout


def test_a_range_typed_back_as_the_prompt_shows_it_means_the_same():
    linreg.save(linreg.train(write("x;y\n1,125;1\n2,5;2\n240000;3\n")).model)
    shown = re.search(r"x \((.+) to (.+)\)", run("estimate").stderr).groups()
    assert [linreg.estimate(linreg.load(), {"x": x}).values["x"] for x in shown] == [1.125, 240000]


def test_evaluate_scores_the_model_in_hand_and_tries_no_other(cars):
    said = run("evaluate").stdout
    assert "cross-validated" in said
    assert "--best" not in said and "--log-target" not in said


def test_hundreds_of_categories_stay_readable():
    table = listings(2000).assign(town=[f"town {i % 200}" for i in range(2000)])
    write(table.to_csv(index=False), "data.csv")
    assert len(run("train").stdout.splitlines()) < 30
    assert run("train", "--all-thetas").stdout.count("\n    town ") == 199


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("train -f nowhere.csv", "no file nowhere.csv"),
        ("train -f . -m ../m.json", "only a folder of Parquet files"),
        ("train -t cost", "no column 'cost'; it has km, price"),
        ("train -l nan", "learning-rate"),
        ("train -l 2", "limit is 2"),
        ("train -e x", "--epochs"),
        ("train --degree 21", "from 1 to 20"),
        ("train --encoding rot13", "--encoding"),
        ("train -m data.csv", "overwrite"),
        ("train -m no/such.json", "folder"),
        ("train -p fit.docx", "picture"),
        ("estimate 1 2", "too many values"),
        ("estimate miles=1", "no feature 'miles'"),
        ("estimate 1mi", "unit"),
        ("estimate 1 --level 95", "between 0 and 1"),
        ("estimate 1 -m other.json", "train one first"),
        ("estimate -f data.csv -o ./data.csv", "overwrite"),
        ("estimate -f data.csv -o thetas.json", "overwrite"),
        ("evaluate --cv 1", "--cv"),
    ],
)
def test_an_error_is_one_line_and_changes_nothing(line, command, cause):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    done = run(*command.split())
    assert done.returncode > 0
    assert cause in done.stderr
    assert (done.stdout, done.stderr.count("\n")) == ("", 1)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_m_typed_for_f_does_not_cost_a_table(line):
    assert "no thetas file" in run("train", "-m", write(LINE, "mine.csv")).stderr
    assert Path("mine.csv").read_text() == LINE


@pytest.mark.parametrize(
    "options",
    [
        "",
        "-x km",
        "-x fuel",
        "-x km --degree 3 --log-target",
        "-x km --solver sgd",
        "--solver normal",
    ],
)
def test_every_plot_draws(options):
    write(listings(3000).to_csv(index=False), "data.csv")
    run("train", *options.split(), "-p", "train.svg")
    run("evaluate", "-p", "evaluate.svg")
    values = [(column.levels or [1])[0] for column in linreg.load().features]
    run("estimate", *values, "-p", "one.svg")
    run("estimate", "-f", "data.csv", "-p", "rows.svg")
    for name in ("train", "evaluate", "one", "rows"):
        assert "<!-- price -->" in Path(f"{name}.svg").read_text("utf-8")


def test_a_diverging_run_still_draws(line):
    assert run("train", "-l", 1000, "-p", "lesson.svg").returncode == 1
    assert "Diverging" in Path("lesson.svg").read_text("utf-8")


def test_odd_names_stay_text_in_plots_and_on_any_console():
    rows = "".join(f"{i},{['θ²', chr(27) + '[2J'][i % 2]},{i * i}\n" for i in range(1, 9))
    write("$\\frac$ a,=kind\x07,$_$\n" + rows, "data.csv")
    for arguments in (["train"], ["evaluate"], ["estimate", 3, "θ²"]):
        done = run(*arguments, "-p", "plot.svg", env={"PYTHONIOENCODING": "ascii"})
        assert done.returncode == 0
        assert (done.stdout + done.stderr).replace("\n", "").isprintable()
        assert "<!-- $_$ -->" in Path("plot.svg").read_text("utf-8")


@pytest.mark.skipif(not (shutil.which("xvfb-run") and shutil.which("xdotool")), reason="needs Xvfb")
def test_the_real_window(line):
    pytest.importorskip("tkinter")
    steps = (
        f"{shlex.join([sys.executable, str(ROOT / 'train.py')])} -p & "
        "window=$(timeout 60 xdotool search --sync --onlyvisible --name '^linreg$') || exit 9; "
        "while kill -0 $! 2>/dev/null; do "
        "xdotool mousemove --window $window 300 200 click 1 key q; sleep 0.3; done; wait $!"
    )
    done = subprocess.run(["xvfb-run", "-a", "bash", "-c", steps], env=HEADLESS, timeout=120)
    assert done.returncode == 0
    assert not Path("train.png").exists()


@pytest.mark.skipif(os.name != "posix", reason="needs signals and a terminal")
@pytest.mark.parametrize(
    ("script", "shown"), [("train -e 999999999", b"descending"), ("estimate", b"km")]
)
def test_on_a_terminal_long_work_shows_progress_and_ctrl_c_ends_cleanly(line, script, shown):
    import signal
    import termios

    before, (ours, theirs) = Path("thetas.json").read_bytes(), os.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    name, *arguments = script.split()
    process = subprocess.Popen(
        [sys.executable, ROOT / f"{name}.py", *arguments],
        stdin=theirs, stdout=theirs, stderr=theirs,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )  # fmt: skip
    os.close(theirs)
    screen = b""
    while shown not in screen:
        screen += os.read(ours, 1000)
    time.sleep(0.1)
    process.send_signal(signal.SIGINT)
    while b"interrupted" not in screen:
        screen += os.read(ours, 1000)
    assert process.wait(30) == 130
    assert b"Traceback" not in screen
    assert Path("thetas.json").read_bytes() == before


def test_a_closed_pipe_ends_cleanly(line):
    write("km\n" + "1\n" * 50_000, "new.csv")
    command = [sys.executable, ROOT / "estimate.py", "-f", "new.csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"km,estimate,lower,upper\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)
