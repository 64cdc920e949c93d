"""The report of several models, side by side."""

from collections.abc import Iterator

from linreg.cli.report import (
    aligned,
    amount,
    fits,
    note,
    say_json,
    signed,
    solver_and_rate,
    teller,
    wrapped,
)
from linreg.cli.report.evaluation import LABELS, fields_of, shown_score
from linreg.cli.report.reading import what_was_read
from linreg.errors import counted, listing, shortened
from linreg.evaluating.results import Comparison
from linreg.metrics import Scores
from linreg.model.plain_model import PlainModel
from linreg.model.trained import Model

BASES = {"latest": "latest fifth", "cross_validated": "cross-validated", "scores": "these rows"}
LONGEST_NAME = 24  # characters, at the head of a column


def report(
    models: dict[str, Model],
    paths: list[str],
    result: Comparison,
    thetas: str | None,
    as_json: bool,
) -> None:
    """Print the comparison of these named models. `thetas` is where those were written."""
    tell = teller(as_json, thetas)
    names = list(models)
    account = result.models[0].account
    tell(wrapped(*what_was_read(account)))
    if as_json:
        say_json(_fields(paths, result))
    else:
        trained = [f"  {name}: {_how_trained(model)}." for name, model in models.items()]
        tell(f"\n{wrapped(*trained)}\n\n{_table(names, result)}\n")
    for name in dict.fromkeys(name for each in result.models for name in each.changed):
        note(wrapped(f"warning: {name} has changed since training: train again to learn from it."))
    written = [f"Wrote the thetas to {thetas}."] if thetas else []
    tell(wrapped(*_method(names, result), *written))
    tell(verdict(names, result))


def _fields(paths: list[str], result: Comparison) -> dict[str, object]:
    """Return the comparison as a dict for JSON: the number of rows, and an entry for each model."""
    entries = []
    for path, each in zip(paths, result.models, strict=True):
        difference = {
            "mae_difference": each.mae_difference,
            "mae_difference_error": each.mae_difference_error,
        }
        entries.append({"model": path, **fields_of(each), **difference})
    return {"rows": result.rows, "models": entries}


def _how_trained(model: Model) -> str:
    """Return a model's terms, options and solver, in a few words."""
    rows = counted(model.equation.rows_used, "row")
    if not isinstance(model, PlainModel):
        return f"--best, from {listing([column.name for column in model.features], most=5)}; {rows}"
    spec = model.spec
    target = f"ln({model.target})" if spec.log_target else model.target
    parts = [f"{target} from {listing([term.label for term in model.terms], most=5)}", rows]
    options = {
        "no intercept": not spec.intercept,
        f"weighted by {spec.weights}": spec.weights,
        f"ridge {model.equation.ridge:g}": model.equation.ridge,
    }
    parts += [words for words, applies in options.items() if applies]
    run = model.run
    if run.solver == "normal":
        return "; ".join([*parts, "normal equation"])
    descent = f"{solver_and_rate(run.solver, run.learning_rate)}, {counted(run.epochs, 'epoch')}"
    return "; ".join([*parts, descent + (", stopped short" if model.stopped_short else "")])


def _table(names: list[str], result: Comparison) -> str:
    """Return the table of scores as text, with a column for each model.

    A wide table is split up.
    """
    models = result.models
    rows = [["", *(shortened(name, LONGEST_NAME) for name in names)]]

    def section(title: str, scores: list[Scores | None], shown: list[str]) -> None:
        rows.append([title, *[""] * len(models)])
        for name in shown:
            rows.append(
                [f"  {LABELS[name]}", *(shown_score(s, name) if s else "-" for s in scores)]
            )

    def line(title: str, cells: list[str | None]) -> None:
        if any(cells):
            rows.append([f"  {title}", *(cell or "-" for cell in cells)])

    is_in_sample = all(each.on_training_file for each in models)
    titles = BASES | ({"scores": "in-sample"} if is_in_sample else {})
    section(
        titles[result.basis],
        [getattr(each, result.basis) for each in models],
        ["r2", "mae", "rmse", "mape"],
    )
    held = [each.latest_coverage if result.basis == "latest" else each.coverage for each in models]
    line("in 95% range", [None if share is None else f"{share:.1%}" for share in held])
    differences = [each.mae_difference for each in models]
    errors = [each.mae_difference_error for each in models]
    line(
        "MAE less first's", [None if size is None else signed(amount(size)) for size in differences]
    )
    line("its std error", [None if error is None else amount(error) for error in errors])
    for basis, title in titles.items():
        scores = [getattr(each, basis) for each in models]
        if basis != result.basis and any(scores):
            section(title, scores, ["r2", "mae"])

    def some_models(start: int, count: int) -> str:
        return aligned([[row[0], *row[1 + start : 1 + start + count]] for row in rows])

    for count in range(len(models), 0, -1):
        texts = [some_models(start, count) for start in range(0, len(models), count)]
        if all(map(fits, texts)):
            break
    return "\n\n".join(texts)


def _method(names: list[str], result: Comparison) -> Iterator[str]:
    """Yield sentences on which rows were compared, on the baseline, and on any model that was left
    out.
    """
    models = result.models
    first = models[result.held_out[0] if result.held_out else 0]
    left_out = first.account.dropped
    line = f"All are scored on the same {counted(result.rows, 'row')}"
    line += f" and {first.folds:,} folds" if first.folds else ""
    yield line + (f", leaving out {left_out:,} that not all can use." if left_out else ".")
    if result.cluster:
        yield f"Each {result.cluster} counts as a whole, in any folds and in the standard errors."
    if first.latest_repeating:
        repeating = shown_score(first.latest_repeating, "mae")
        yield f"On the latest fifth, repeating the last season has an MAE of {repeating}."
    else:
        yield f"Guessing the mean has an MAE of {shown_score(first.guessing_the_mean, 'mae')}."

    by_reason: dict[str, list[str]] = {}
    for name, each in zip(names, models, strict=True):
        if each.why_no_folds:
            by_reason.setdefault(f"No cross-validation for {{}}: {each.why_no_folds}.", []).append(
                name
            )
        elif each.is_flattered:
            flattery = "Rows that are scored here were used to train {}, which flatters the scores."
            by_reason.setdefault(flattery, []).append(name)
    for sentence, own in by_reason.items():
        yield sentence.format(_both(own))


def verdict(names: list[str], result: Comparison) -> str:
    """Return one line that says which models are best, allowing for chance."""
    if not result.ranking:
        return "No verdict: fewer than two of the models have held-out scores."
    best, *others = result.ranking
    behind = [place for place in others if result.differences[place, best].is_clear]
    level = _both([names[place] for place in sorted(result.ranking) if place not in behind])
    if not behind:
        return f"Verdict: {level} are about the same."
    if len(behind) < len(others):
        others_named = _both([names[place] for place in behind])
        return f"Verdict: {level} are about the same, and ahead of {others_named}."
    lead = result.differences[others[0], best].share
    return f"Verdict: {level} is best, with an MAE {lead:.1%} below that of {names[others[0]]}."


def _both(names: list[str]) -> str:
    """Return the names as in a sentence: a, b and c."""
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
