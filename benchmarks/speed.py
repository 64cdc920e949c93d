"""Time whole processes, ours and each peer's, and check that the answers agree. Needs Unix."""

import argparse
import json
import os
import platform
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from glob import glob
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
R_FIT = (
    "library(data.table); setDTthreads(0);"
    "table <- fread(commandArgs(TRUE)[1], stringsAsFactors=TRUE);"
    "cat(format(coef(lm(price ~ ., table, model=FALSE))[[2]], digits=15))"
)
# As users run Python: with its bytecode cached.
ENVIRONMENT = {key: value for key, value in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"}


class Case(NamedTuple):
    table: str
    command: str
    peers: str = ""
    tolerance: float = 1e-6
    trained: str = ""  # the options of the model that is asked or scored
    learnt_from: str = ""  # its table, if that is another


TOOLS = "scikit_learn scikit_learn_cholesky statsmodels R"
CASES = {
    "10M rows": Case("10M.csv", "train", f"{TOOLS} duckdb polars_and_numpy parser_alone"),
    "50 features": Case("wide.csv", "train", f"{TOOLS} polars_and_numpy parser_alone"),
    "categories": Case("categories.csv", "train", f"{TOOLS} scikit_learn_sparse parser_alone"),
    "units": Case("units.csv", "train", "scikit_learn"),
    "100M rows": Case("100M.csv", "train", "duckdb parser_alone"),
    "1M rows": Case("1M.csv", "train", "scikit_learn R"),
    "24 rows": Case("24.csv", "train", "scikit_learn R import_pandas"),
    "one estimate": Case("24.csv", "estimate 100000", "bare_python"),
    "evaluate -f": Case("10M.csv", "evaluate -f 10M.csv", "score"),
    "estimate -f": Case(
        "10M.csv", "estimate -f 10M.csv -o out.csv", "write_with_pandas write_with_pyarrow"
    ),
    "quoted": Case("quoted.csv", "train", "scikit_learn"),
    "gzip": Case("10M.csv.gz", "train", "scikit_learn"),
    "Parquet": Case("10M.parquet", "train", "scikit_learn"),
    "Excel": Case("200k.xlsx", "train", "scikit_learn"),
    "1,000 columns": Case("1000-columns.csv", "train", "scikit_learn scikit_learn_cholesky"),
    "--best, 1M rows": Case("adverts.csv", "train --best", "skrub"),
    "2,000 files": Case("files", "train", "scikit_learn"),
    "a fifth words": Case("words.csv", "train"),
    "no words": Case("no-words.csv", "train"),
    "2,400 categories": Case("240-categories.csv", "train"),
    "2,400 categories, evaluate": Case("240-categories.csv", "evaluate"),
    "2,400 categories, estimate -f": Case("240-categories.csv", "estimate -f TABLE -o out.csv"),
    "2,400 categories, one estimate": Case(
        "240-categories.csv", "estimate a1 b2 c3 d4 e5 f6 g7 h8 i9 j10"
    ),
    "dates": Case("adverts.csv", "train -x listed km"),
    "products": Case("categories.csv", "train -x fuel*km age"),
    "--weights": Case("categories.csv", "train -x km fuel --weights age"),
    "--robust": Case("10M.csv", "train --robust"),
    "-o Parquet": Case("10M.csv", "estimate -f TABLE -o out.parquet"),
    "-o workbook": Case("200k.xlsx", "estimate -f TABLE -o out.xlsx"),
    "evaluate -o": Case("1M.csv", "evaluate -o out.csv"),
    "unknown features": Case("wide.csv", "estimate x0=1"),
    "--best, evaluate": Case("adverts.csv", "evaluate", trained="--best"),
    "--best, estimate -f": Case("adverts.csv", "estimate -f TABLE -o out.csv", trained="--best"),
    "--best, unknown features": Case("adverts.csv", "estimate km=9000 age=3", trained="--best"),
    "--best, blanks": Case(
        "blanks.csv", "estimate -f TABLE -o out.csv", trained="--best", learnt_from="adverts.csv"
    ),
    "--best, hourly": Case("hourly.csv", "train --best"),
    "--best, 150 series": Case("150-series.csv", "train --best", "auto_ets"),
    "--best, 1,000 series": Case("1000-series.csv", "train --best"),
    "--ahead 90, 1,000 series": Case(
        "1000-series.csv", "estimate --ahead 90 -o ahead.csv", trained="--best"
    ),
    "--groups": Case("visits.csv", "train --groups patient"),
    "--best --groups": Case("visits.csv", "train --best --groups patient"),
    "-o Parquet, text": Case("categories.csv", "estimate -f TABLE -o out.parquet"),
}
for size, table in (("24 rows", "24.csv"), ("10M rows", "10M.csv")):
    large = table != "24.csv"  # on 24 rows the peers' folds and steps give other answers
    CASES |= {
        f"-p, {size}": Case(table, "train -p train.png"),
        f"--degree 3, {size}": Case(table, "train --degree 3", "cubic"),
        f"--ridge auto, {size}": Case(table, "train --ridge auto", "ridge_cv" * large, 1e-3),
        f"minibatch, {size}": Case(
            table, "train --solver minibatch", "sgd_regressor" * large, 0.01
        ),
        f"sgd, {size}": Case(table, "train --solver sgd", "sgd_regressor" * large, 0.01),
        f"--cv 10, {size}": Case(table, "evaluate --cv 10", "cross_validate" * large, 1e-4),
    }
CASES["sgd, 100M rows"] = Case("100M.csv", "train --solver sgd")
CASES["--cv 10, 50 features"] = Case("wide.csv", "evaluate", "cross_validate", 1e-4)


def ours(script: str, *arguments: str, root: Path = HERE.parent) -> list[str]:
    return [sys.executable, str(root / f"{script}.py"), *arguments]


def peer(name: str, table: str) -> list[str]:
    others = {
        "R": ["Rscript", "-e", R_FIT, table],
        "import_pandas": [sys.executable, "-c", "import pandas"],
        "bare_python": [sys.executable, "-c", "pass"],
    }
    return others.get(name, [sys.executable, str(HERE / "peers.py"), name, table])


def timed(command: list[str]) -> tuple[float, float, str | None]:
    """Seconds, peak megabytes, and the output, or None if the process failed."""
    start = time.perf_counter()
    process = subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True, env=ENVIRONMENT
    )
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return time.perf_counter() - start, megabytes, None if status else output


def our_answer(script: str, arguments: list[str]) -> float:
    if "out.csv" in arguments:
        subprocess.run(ours(script, *arguments), check=True, capture_output=True)
        with open("out.csv", encoding="utf-8") as file:
            return float([next(file), next(file)][1].split(",")[2])
    found = json.loads(
        subprocess.run(ours(script, *arguments, "--json"), check=True, capture_output=True).stdout
    )
    if script == "evaluate":
        return (found if "-f" in arguments else found["cross_validated"])["r2"]
    return found["estimate"] if script == "estimate" else next(iter(found["thetas"].values()))


def measure(name: str, case: Case, runs: int, scale: float, before: Path | None) -> bool:
    """Print a row for each tool. Returns whether all that finished agreed with us."""
    source = case.learnt_from or case.table
    for table in (case.table, source):
        if not os.path.exists(table):
            make = [sys.executable, HERE / "tables.py", f"draft-{table}", str(scale)]
            subprocess.run(make, check=True)
            os.rename(f"draft-{table}", table)
    script, *arguments = case.command.replace("TABLE", case.table).split()
    files = ["-f", *(sorted(glob(f"{source}/*")) or [source])]
    commands = {}
    for tool, root in {"linreg": HERE.parent, "before": before}.items():
        model = ["-m", "thetas.json" if tool == "linreg" else "before.json"]
        if root and script != "train":
            timed(ours("train", *files, *case.trained.split(), *model, root=root))
        if root:
            commands[tool] = ours(
                script, *arguments, *files * (script == "train"), *model, root=root
            )
    names = [name for name in case.peers.split() if name != "R" or shutil.which("Rscript")]
    answer, agreed = our_answer(script, commands["linreg"][2:]) if names else 0, True
    commands |= {name: peer(name, case.table) for name in names}
    results: dict[str, list[tuple[float, float, str | None]]] = {tool: [] for tool in commands}
    for _ in range(runs):  # in turns, so that a busy moment falls on all alike
        for tool, command in commands.items():
            if sum(seconds for seconds, _, _ in results[tool]) < 30:
                results[tool].append(timed(command))
    medians = {tool: statistics.median(run[0] for run in done) for tool, done in results.items()}
    for tool, done in results.items():
        output, verdict = done[-1][2], ""
        if output is None:
            verdict = "failed"
        elif tool in names and output.strip():
            close = abs(float(output) - answer) <= case.tolerance * abs(answer)
            verdict, agreed = (
                "agrees" if close else f"{float(output)}, not {answer}",
                agreed and close,
            )
        figures = f"{medians[tool]:.3f} | {medians[tool] / medians['linreg']:.2f}"
        print(
            f"| {name} | {tool} | {figures} | {max(run[1] for run in done):,.0f} | {verdict} |",
            flush=True,
        )
    return agreed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help=f"some of: {'; '.join(CASES)}")
    parser.add_argument("--runs", type=int, default=5, help="fewer once a tool has taken 30 s")
    parser.add_argument("--scale", type=float, default=1, help="of the tables' rows")
    parser.add_argument("--folder", default=tempfile.gettempdir(), help="for 3 GB of tables")
    parser.add_argument("--before", type=Path, help="time this other checkout of linreg too")
    args = parser.parse_args()
    folder = Path(args.folder) / f"linreg-benchmark-{args.scale:g}"
    folder.mkdir(exist_ok=True)
    os.chdir(folder)
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n")
    print("| Work | Tool | Seconds | Times ours | Peak MB | Answer |\n" + "|---" * 6 + "|")
    agreed = [
        measure(name, CASES[name], args.runs, args.scale, args.before)
        for name in args.only or CASES
    ]
    sys.exit(not all(agreed))


if __name__ == "__main__":
    main()
