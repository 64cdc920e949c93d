"""The report of an evaluation."""

import shlex
from typing import Any

import numpy as np

from linreg.cells.names import fold
from linreg.cells.numbers import find_number
from linreg.cli.report import aligned, amount, command, fits, note, say_json, teller, wrapped
from linreg.cli.report.reading import relative, what_was_read
from linreg.metrics import SCORES, Scores
from linreg.model import Model
from linreg.options import Options, Reading, flag
from linreg.validate.best.fitting import SAMPLE_ROWS
from linreg.validate.evaluation import Evaluation
from linreg.validate.questions import training_keywords

MOST_FILES = 6
_COMPARED = ("mae", "mape")
_MEANINGS = {
    "r2": ("R^2", "share explained"),
    "adjusted_r2": ("adjusted R^2", "charged per theta"),
    "mae": ("MAE", "average miss"),
    "mse": ("MSE", "average squared miss"),
    "rmse": ("RMSE", "root of that"),
    "mape": ("MAPE", "average miss in %"),
}


def report(model: Model, result: Evaluation, path: str, output: str | None, as_json: bool) -> None:
    tell = teller(as_json, output)
    tell(wrapped(*what_was_read(result.account)))
    if as_json:
        say_json(_fields(result))
    else:
        tell(f"\n{_table(result)}\n")
    undefined = result.scores.undefined.items()
    lines = [f"{_MEANINGS[name][0]} is undefined: {why}." for name, why in undefined]
    if lines := lines + _findings(model, result, output):
        tell(wrapped(*lines))
    for finding, keywords in _advice(model, result):
        tell(f"{wrapped(finding)}\n  {_command(keywords, result, path)}")
    for name in result.changed[:MOST_FILES]:
        note(wrapped(f"warning: {name} has changed since training: train again to learn from it."))
    if not model.converged:
        folds = " The folds are fitted exactly." if result.folds else ""
        note(f"warning: training stopped short of the optimum.{folds}")


def _fields(result: Evaluation) -> dict[str, object]:
    def six(scores: Scores) -> dict[str, float | None]:
        return {name: getattr(scores, name) for name in SCORES}

    held_out, account = result.cross_validated, result.account
    return {
        "rows": account.used,
        **six(result.scores),
        "rows_dropped": account.dropped,
        "guessing_the_mean": six(result.guessing_the_mean),
        "cross_validated": held_out
        and {"rows": account.used, **six(held_out), "folds": result.folds},
        "latest": result.latest and six(result.latest),
        "coverage": result.coverage,
        "worst": [{"file": account.sources[m.source].name, "line": m.line} for m in result.worst],
        "changed": result.changed,
    }


def _table(result: Evaluation) -> str:
    named = {
        "in-sample" if result.on_training_file else "the model": result.scores,
        "cross-validated": result.cross_validated,
        "latest fifth": result.latest,
        "guess the mean": result.guessing_the_mean,
    }
    columns = {name: scores for name, scores in named.items() if scores}
    rows = [["", *columns, ""]]
    for name, (label, meaning) in _MEANINGS.items():
        cells = (_score(scores, name) for scores in columns.values())
        rows.append([label, *cells, meaning])
    text = aligned(rows, left=(0, len(columns) + 1))
    return text if fits(text) else aligned([row[:-1] for row in rows])


def _score(scores: Scores, name: str) -> str:
    value = getattr(scores, name)
    if value is None:
        return "undefined"
    if abs(value) >= 1e9:
        return f"{value:.3e}" + "%" * (name == "mape")
    if name.endswith("r2"):
        return f"{round(value, 4) + 0.0:.4f}"
    return f"{value:,.2f}%" if name == "mape" else amount(value)


def _findings(model: Model, result: Evaluation, output: str | None) -> list[str]:
    lines = []
    if model.log_target:
        lines.append(f"All scores, R^2 too, are on {model.target} itself, not on its log.")
    if result.why_no_folds:
        lines.append(f"Cross-validation is undefined: {result.why_no_folds}.")
    if model.best and result.folds:
        sample = f", on {SAMPLE_ROWS:,} rows drawn at random" * (result.account.used > SAMPLE_ROWS)
        lines.append(f"--best chose everything again in each of {result.folds} folds{sample}.")
    if result.latest:
        lines.append("The latest fifth of the rows, by date, is estimated from the earlier ones.")
    exact = (result.scores.r2 or 0) > 1 - 1e-14 or not result.scores.mae
    if result.coverage is not None and not exact:
        share = f"{result.coverage:.1%} of held-out rows ({result.folds:,} folds)"
        lines.append(f"The 95% range held for {share}.")
    if not exact:
        lines.append(f"Furthest off{' when held out' * bool(result.folds)}:")
        for miss in result.worst:
            place = result.account.place(miss.source, [miss.line])
            lines.append(f"  {place}: {amount(miss.actual)}, estimated {amount(miss.estimate)}")
    if output:
        seen = result.on_training_file and not result.folds
        lines.append(f"Wrote {output}, with {'in-sample' if seen else 'held-out'} misses.")
    return lines


def _advice(model: Model, result: Evaluation) -> list[tuple[str, dict[str, Any]]]:
    """What was measured to be clearly better, and the keywords that train it."""
    advice, again = [], training_keywords(model)
    # Only what the defaults would not find again.
    text = {c.name: c.levels for c in model.features if c.levels}
    again["categorical"] = [name for name in text if any(map(find_number, text[name]))]
    again["baseline"] = [f"{n}={own[0]}" for n, own in text.items() if own != sorted(own, key=fold)]
    if (logged := result.with_log_target) and (plain := result.cross_validated):
        both = (f"{k.upper()} {_score(logged, k)} against {_score(plain, k)}" for k in _COMPARED)
        finding = f"--log-target cross-validates clearly better: {', '.join(both)}. Run:"
        advice.append((finding, again | {"robust": model.robust, "log_target": True}))
    if found := result.with_best:
        finding = (
            f"--best does clearly better on {found.rows:,} held-out rows: "
            f"MAE {amount(found.best)} against {amount(found.plain)}. Run:"
        )
        kept = {name: again[name] for name in ("target", "categorical", *Reading._fields)}
        advice.append((finding, kept | {"exclude": found.exclude, "best": True}))
    return advice


def _command(keywords: dict[str, Any], result: Evaluation, path: str) -> str:
    files = [relative(source.name) for source in result.account.sources]
    words = ["-f", *(files if len(files) <= MOST_FILES else ["FILES"])]
    defaults = Options._field_defaults | Reading._field_defaults | {"model": "thetas.json"}
    for name, value in (keywords | {"model": path}).items():
        if value not in (defaults[name], []):
            values = [] if isinstance(value, bool) else np.ravel(value).tolist()
            words += [{"target": "-t", "features": "-x"}.get(name, flag(name)), *map(str, values)]
    return f"{command('train')} {shlex.join(words)}"
