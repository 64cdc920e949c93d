"""The report of an evaluation."""

from collections.abc import Iterator

from linreg.cells.notations import CLOCKS
from linreg.cli.report import aligned, amount, fits, note, say_json, teller, wrapped
from linreg.cli.report.reading import what_was_read
from linreg.evaluating.cross_validation import refitting
from linreg.evaluating.results import Evaluation
from linreg.metrics import SCORES, Scores
from linreg.model.trained import Model

MOST_FILES = 6
HUGE = 1e9  # a score from which an exponent is shown
PERFECT_R2 = 1 - 1e-14
LABELS = {
    "r2": "R^2", "adjusted_r2": "adjusted R^2", "mae": "MAE", "mse": "MSE", "rmse": "RMSE",
    "mape": "MAPE",
}  # fmt: skip
MEANINGS = {
    "r2": "share explained",
    "adjusted_r2": "R^2 net of chance",
    "mae": "average miss",
    "mse": "average squared miss",
    "rmse": "square root of MSE",
    "mape": "average miss in %",
}


def report(
    model: Model, result: Evaluation, output: str | None, as_json: bool, thetas: str | None = None
) -> None:
    """Print one model's scores. `output` and `thetas` are the tables that were written."""
    tell = teller(as_json, output, thetas)
    tell(wrapped(*what_was_read(result.account)))
    if as_json:
        say_json(fields_of(result))
    else:
        if result.latest:
            tell("\n" + wrapped(_latest(result)))
        tell(f"\n{_table(result)}\n")
    lines = [*_method(model, result), *_findings(result, model.schema.target_notation)]
    if output:
        has_seen_them = result.on_training_file and not result.folds
        lines.append(f"Wrote {output}, with {'in-sample' if has_seen_them else 'held-out'} misses.")
    if thetas:
        lines.append(f"Wrote the thetas to {thetas}.")
    if lines:
        tell(wrapped(*lines))
    for name in result.changed[:MOST_FILES]:
        note(wrapped(f"warning: {name} has changed since training: train again to learn from it."))
    if model.stopped_short:
        note("warning: training stopped short of the optimum.")


def fields_of(result: Evaluation) -> dict[str, object]:
    """Return one model's evaluation as the dict that --json prints."""

    def six(scores: Scores) -> dict[str, float | None]:
        return {name: getattr(scores, name) for name in SCORES}

    account = result.account
    held_out = None
    if result.cross_validated:
        held_out = {"rows": account.used, **six(result.cross_validated), "folds": result.folds}
    worst = [
        {"file": account.sources[miss.source].name, "line": miss.line} for miss in result.worst
    ]
    return {
        "rows": account.used,
        **six(result.scores),
        "rows_dropped": account.dropped,
        "guessing_the_mean": six(result.guessing_the_mean),
        "cross_validated": held_out,
        "latest": result.latest and six(result.latest),
        "latest_repeating": result.latest_repeating and six(result.latest_repeating),
        "latest_coverage": result.latest_coverage,
        "coverage": result.coverage,
        "bias": result.bias,
        "worst": worst,
        "changed": result.changed,
        "trained_on": result.trained_on,
    }


def _latest(result: Evaluation) -> str:
    """Return the sentences on the error in the latest fifth of the rows, beside repeating the last
    season.
    """
    assert result.latest and result.latest_repeating
    line = (
        "Fitted on the earlier rows, its average miss on the latest fifth is "
        f"{shown_score(result.latest, 'mae')}. "
        f"Repeating the last season misses by {shown_score(result.latest_repeating, 'mae')}."
    )
    if result.latest_coverage is not None:
        line += f" The 95% range held for {result.latest_coverage:.1%} of those rows."
    return line


def _shown_scores(result: Evaluation) -> list[str]:
    """Return the names of the scores to show.

    Adjusted R² is among them only on the training file.
    """
    return [name for name in SCORES if name != "adjusted_r2" or result.on_training_file]


def _table(result: Evaluation) -> str:
    """Return the table of scores as text, with a column for each way of scoring."""
    named = {
        "latest fifth": result.latest,
        "in-sample" if result.on_training_file else "the model": result.scores,
        "cross-validated": result.cross_validated,
        "guess the mean": result.guessing_the_mean,
    }
    columns = {title: scores for title, scores in named.items() if scores}
    rows = [["", *columns, ""]]
    for name in _shown_scores(result):
        row = [LABELS[name]]
        for title, scores in columns.items():
            applies = name != "adjusted_r2" or title == "in-sample"
            row.append(shown_score(scores, name) if applies else "")
        rows.append([*row, MEANINGS[name]])
    text = aligned(rows, left=(0, len(columns) + 1))
    return text if fits(text) else aligned([row[:-1] for row in rows])


def shown_score(scores: Scores, name: str) -> str:
    """Return the named score as formatted text, or "undefined"."""
    value = getattr(scores, name)
    if value is None:
        return "undefined"
    sign = "%" if name == "mape" else ""
    if abs(value) >= HUGE:
        return f"{value:.3e}{sign}"
    if name.endswith("r2"):
        return f"{value:z.4f}"
    return f"{value:,.2f}%" if name == "mape" else amount(value)


def _method(model: Model, result: Evaluation) -> Iterator[str]:
    """Yield sentences on how the scores were measured, and on why any is missing."""
    for name, why in result.scores.undefined.items():
        if name in _shown_scores(result):
            yield f"{LABELS[name]} is undefined: {why}."
    if model.schema.target_notation in CLOCKS:
        yield "The scores are in hours."
    if model.spec.log_target:
        yield f"All scores, R^2 too, are on {model.target} itself, not on its log."
    if result.is_flattered:
        yield "The model was trained on rows that are scored here, so these scores flatter it."
    if result.why_no_folds:
        yield f"Cross-validation is undefined: {result.why_no_folds}."
    if not result.folds:
        return
    if model.best:
        most = refitting(model).sample_rows
        sample = f", on {most:,} rows drawn at random" if result.account.used > most else ""
        yield f"--best chose everything again in each of {result.folds} folds{sample}."
    if model.spec.groups:
        yield f"Each {model.spec.groups} is held out whole, so the scores are for new ones."
    if result.latest:
        yield "Cross-validation shuffles the dates, so it says nothing of later ones."


def _findings(result: Evaluation, notation: str) -> Iterator[str]:
    """Yield lines on the ranges' coverage, the estimates' total, and the rows that are furthest
    off.
    """
    is_exact = (result.scores.r2 or 0) > PERFECT_R2 or not result.scores.mae
    if is_exact:  # its misses are only rounding
        return
    if result.coverage is not None:
        rows = f"held-out rows ({result.folds:,} folds)" if result.folds else "these rows"
        yield f"The 95% range held for {result.coverage:.1%} of {rows}."
    if result.short_fifth:
        low, high, coverage = result.short_fifth
        yield (
            f"But it held for only {coverage:.0%} of the fifth of the rows whose estimates are "
            f"{amount(low, notation)} to {amount(high, notation)}."
        )
    if result.bias is not None:
        estimates = "held-out estimates" if result.folds else "estimates"
        way = "more" if result.bias >= 0 else "less"
        yield f"The {estimates} add up to {abs(result.bias):.1f}% {way} than the actual values."
    yield "Furthest off when held out:" if result.folds else "Furthest off:"
    for miss in result.worst:
        place = result.account.cite(miss.source, [miss.line])
        actual = amount(miss.actual, notation)
        yield f"  {place}: {actual}, estimated {amount(miss.estimate, notation)}"
