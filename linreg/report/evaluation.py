"""The report of an evaluation."""

import shlex

from linreg.cells import find_number
from linreg.metrics import SCORES, Scores
from linreg.model import Model
from linreg.report import aligned, amount, command, note, say, say_json
from linreg.report.reading import shortened, what_was_read
from linreg.validate import Evaluation

_MEANINGS = {
    "r2": ("R^2", "share of the variation explained; 1 is perfect"),
    "adjusted_r2": ("adjusted R^2", "the same, charged for each theta"),
    "mae": ("MAE", "the average miss"),
    "mse": ("MSE", "the average squared miss"),
    "rmse": ("RMSE", "the typical miss; large ones count more"),
    "mape": ("MAPE", "the average miss, as a share of the value"),
}


def report(model: Model, result: Evaluation, path: str, as_json: bool) -> None:
    tell = note if as_json else say
    tell("\n".join(what_was_read(result.account)))
    if as_json:
        say_json(_fields(result))
    else:
        say(f"\n{_table(result)}\n")
    for name, reason in result.scores.undefined.items():
        tell(f"{_MEANINGS[name][0]} is undefined: {reason}.")
    for finding in _findings(model, result, path):
        tell(finding)
    for name in result.changed:
        note(f"warning: {name} has changed since training: train again to learn from it.")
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
        "coverage": result.coverage,
        "worst": [{"file": account.sources[m.source].name, "line": m.line} for m in result.worst],
        "changed": result.changed,
    }


def _table(result: Evaluation) -> str:
    columns = {"in-sample" if result.on_training_file else "the model": result.scores}
    if result.cross_validated:
        columns["cross-validated"] = result.cross_validated
    columns["guess the mean"] = result.guessing_the_mean
    rows = [["", *columns, ""]]
    for name, (label, meaning) in _MEANINGS.items():
        rows.append([label, *(_score(scores, name) for scores in columns.values()), meaning])
    return aligned(rows, left=(0, len(columns) + 1))


def _score(scores: Scores, name: str) -> str:
    value = getattr(scores, name)
    if value is None:
        return "undefined"
    if name.endswith("r2") and abs(value) < 1e6:
        return f"{round(value, 4) + 0.0:.4f}"
    return (
        f"{value:,.2f}%"
        if name == "mape" and value < 1e9
        else amount(value) + "%" * (name == "mape")
    )


def _findings(model: Model, result: Evaluation, path: str) -> list[str]:
    lines = []
    if result.why_no_folds:
        lines.append(f"Cross-validation is undefined: {result.why_no_folds}.")
    exact = (result.scores.r2 or 0) > 1 - 1e-14 or not result.scores.mae
    if result.coverage is not None and not exact:
        share = f"{result.coverage:.1%} of held-out rows ({result.folds:,} folds)"
        lines.append(f"The 95% range held for {share}.")
    if not exact:
        misses = "; ".join(
            f"{result.account.place(miss.source, [miss.line])} "
            f"({amount(miss.actual)}, estimated {amount(miss.estimate)})"
            for miss in result.worst
        )
        lines.append(f"Furthest off{' when held out' * bool(result.folds)}: {misses}.")
    if (logged := result.with_log_target) and (plain := result.cross_validated):
        both = (
            f"{name.upper()} {_score(logged, name)} against {_score(plain, name)}"
            for name in ("mae", "mape")
        )
        lines.append(f"--log-target cross-validates clearly better: {', '.join(both)}. Run:")
        again = shlex.join(_same_training(model, result, path))
        lines.append(f"  {command('train')} {again} --log-target")
    return lines


def _same_training(model: Model, result: Evaluation, path: str) -> list[str]:
    """The arguments that would train this model again."""
    words = ["-f", *(shortened(source.name) for source in result.account.sources)]
    words += ["-t", model.target, "-x", *(column.name for column in model.features)]
    coded = [c.name for c in model.features if c.levels and any(map(find_number, c.levels))]
    words += ["--categorical", *coded] if coded else []
    degree = max(column.degree for column in model.features)
    options = {
        "degree": degree > 1 and degree,
        "ridge": model.ridge,
        "no_intercept": not model.intercept,
        "model": path != "thetas.json" and path,
        **model.reading._asdict(),
    }
    for name, value in options.items():
        if value:
            words += ["--" + name.replace("_", "-")] + [str(value)] * (value is not True)
    return words
