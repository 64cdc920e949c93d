"""The report of an evaluation."""

from linreg.best import SAMPLE_ROWS
from linreg.cli.report import aligned, amount, fits, note, say_json, teller, wrapped
from linreg.cli.report.reading import what_was_read
from linreg.evaluating.evaluation import Evaluation
from linreg.metrics import SCORES, Scores
from linreg.model.best_model import BestModel
from linreg.model.trained import Model

MOST_FILES = 6
_MEANINGS = {
    "r2": ("R^2", "share explained"),
    "adjusted_r2": ("adjusted R^2", "charged per theta"),
    "mae": ("MAE", "average miss"),
    "mse": ("MSE", "average squared miss"),
    "rmse": ("RMSE", "root of that"),
    "mape": ("MAPE", "average miss in %"),
}


def report(model: Model, result: Evaluation, output: str | None, as_json: bool) -> None:
    tell = teller(as_json, output)
    tell(wrapped(*what_was_read(result.account)))
    if as_json:
        say_json(_fields(result))
    else:
        if result.latest:
            tell("\n" + wrapped(_latest(result)))
        tell(f"\n{_table(result)}\n")
    undefined = result.scores.undefined.items()
    lines = [f"{_MEANINGS[name][0]} is undefined: {why}." for name, why in undefined]
    if lines := lines + _findings(model, result, output):
        tell(wrapped(*lines))
    for name in result.changed[:MOST_FILES]:
        note(wrapped(f"warning: {name} has changed since training: train again to learn from it."))
    if model.stopped_short:
        note("warning: training stopped short of the optimum.")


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
        "latest_repeating": result.latest_repeating and six(result.latest_repeating),
        "latest_coverage": result.latest_coverage,
        "coverage": result.coverage,
        "bias": result.bias,
        "worst": [{"file": account.sources[m.source].name, "line": m.line} for m in result.worst],
        "changed": result.changed,
    }


def _latest(result: Evaluation) -> str:
    assert result.latest and result.latest_repeating
    line = (
        "Fitted on the earlier rows, its average miss on the latest fifth is "
        f"{_score(result.latest, 'mae')}. "
        f"Repeating the last season misses by {_score(result.latest_repeating, 'mae')}."
    )
    if result.latest_coverage is not None:
        line += f" The 95% range held for {result.latest_coverage:.1%} of those rows."
    return line


def _table(result: Evaluation) -> str:
    named = {
        "latest fifth": result.latest,
        "in-sample" if result.on_training_file else "the model": result.scores,
        "cross-validated": result.cross_validated,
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
    if model.spec.log_target:
        lines.append(f"All scores, R^2 too, are on {model.target} itself, not on its log.")
    if result.why_no_folds:
        lines.append(f"Cross-validation is undefined: {result.why_no_folds}.")
    if isinstance(model, BestModel) and result.folds:
        sample = f", on {SAMPLE_ROWS:,} rows drawn at random" * (result.account.used > SAMPLE_ROWS)
        lines.append(f"--best chose everything again in each of {result.folds} folds{sample}.")
    if model.spec.groups and result.folds:
        lines.append(f"Each {model.spec.groups} is held out whole, so the scores are for new ones.")
    if result.latest:
        lines.append("Cross-validation shuffles the dates, so it says nothing of later ones.")
    exact = (result.scores.r2 or 0) > 1 - 1e-14 or not result.scores.mae
    if result.coverage is not None and not exact:
        rows = f"held-out rows ({result.folds:,} folds)" if result.folds else "these rows"
        lines.append(f"The 95% range held for {result.coverage:.1%} of {rows}.")
    if result.bias is not None and not exact:
        way = "more" if result.bias >= 0 else "less"
        total = f"{abs(result.bias):.1f}% {way} than the actual values"
        lines.append(f"The {'held-out ' if result.folds else ''}estimates add up to {total}.")
    if not exact:
        lines.append(f"Furthest off{' when held out' * bool(result.folds)}:")
        for miss in result.worst:
            place = result.account.place(miss.source, [miss.line])
            lines.append(f"  {place}: {amount(miss.actual)}, estimated {amount(miss.estimate)}")
    if output:
        seen = result.on_training_file and not result.folds
        lines.append(f"Wrote {output}, with {'in-sample' if seen else 'held-out'} misses.")
    return lines
