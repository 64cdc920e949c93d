"""The report that ends a training."""

import json
import math
import textwrap
from collections import Counter

from linreg.errors import listing
from linreg.fit import Training
from linreg.inference import Coefficient
from linreg.model import Model
from linreg.report import aligned, figure, note, plain, say, signed
from linreg.report.reading import what_was_read
from linreg.terms import Column, Term
from linreg.thetas_file import dumps

MOST_OF_A_COLUMN = 6
MOST_THETAS = 40
_METHODS = {"batch": "Batch", "minibatch": "Mini-batch", "sgd": "Stochastic"}


def report(training: Training, path: str, as_json: bool, all_thetas: bool) -> None:
    model = training.model
    tell = note if as_json else say
    tell("\n".join(what_was_read(training.account) + _columns(training)))
    if as_json:
        text = dumps(model)
        print(text if text.isascii() else json.dumps(json.loads(text), indent=2))
    else:
        say(f"\n  {_equation(model)}\n\n{_thetas(training, all_thetas)}\n")
    tell(_wrapped(f"{_solved(training)} Saved {path}."))
    for warning in _warnings(training):
        note(_wrapped(f"warning: {warning}"))


def _columns(training: Training) -> list[str]:
    model = training.model
    features = []
    for column in model.features:
        kind = f"{len(column.levels)} categories" if column.levels else column.unit
        features.append(column.name if kind in ("", column.name) else f"{column.name} ({kind})")
    target = f"{model.target} ({model.target_unit})" if model.target_unit else model.target
    lines = [_wrapped(f"Learning {target} from {listing(features, most=20)}.")]
    by_reason: dict[str, list[str]] = {}
    for name, reason in training.skipped.items():
        by_reason.setdefault(reason, []).append(name)
    skipped = [f"{listing(names)} ({reason})" for reason, names in by_reason.items()]
    return [*lines, _wrapped(f"Skipped {'; '.join(skipped)}.")] if skipped else lines


def _equation(model: Model) -> str:
    parts = [figure(model.theta0, 6)] if model.intercept else []
    for name, theta in list(model.thetas.items())[:3]:
        parts.append(f"{'-' if theta < 0 else '+'} {figure(abs(theta), 6)} * {name}")
    more = f" + ... ({len(model.thetas) - 3:,} more)" if len(model.thetas) > 3 else ""
    target = f"ln({model.target})" if model.log_target else model.target
    return f"{target} = {' '.join(parts).removeprefix('+ ')}{more}"


def _thetas(training: Training, everything: bool) -> str:
    model = training.model
    columns = {column.name: column for column in model.features}
    terms = dict(zip(model.thetas, model.terms, strict=True))
    intercept, rest = (
        training.coefficients[: model.intercept],
        training.coefficients[model.intercept :],
    )
    # Where there are too many to read, keep those that stand out most from their errors.
    shown: set[str] = set()
    counts: Counter[str] = Counter()
    for row in sorted(rest, key=lambda row: -abs(row.theta) / (row.std_error or 1)):
        term = terms[row.name]
        counts[term.column] += term.level is not None
        if (
            everything
            or len(rest) <= MOST_THETAS
            or (counts[term.column] <= MOST_OF_A_COLUMN and len(shown) < MOST_THETAS)
        ):
            shown.add(row.name)
    rows = [["term", "theta", "std error", "95% interval", "p-value", f"effect on {model.target}"]]
    rows += [[*_figures(row), ""] for row in intercept]
    for row in rest:
        if row.name in shown:
            term = terms[row.name]
            rows.append([*_figures(row), _effect(model, columns[term.column], term, row.theta)])
    filled = [i for i in range(len(rows[0])) if any(row[i] for row in rows[1:])]
    table = aligned([[row[i] for i in filled] for row in rows], left=(0, len(filled) - 1))
    hidden = len(rest) - len(shown)
    return table + f"\n  ... and {hidden:,} less clear-cut: --all-thetas lists them" * bool(hidden)


def _figures(row: Coefficient) -> list[str]:
    p = "" if row.p_value is None else "<0.001" if row.p_value < 0.001 else f"{row.p_value:.3f}"
    error = "" if row.std_error is None else figure(row.std_error, 3)
    interval = " to ".join(figure(end, 3) for end in row.interval or ())
    name = row.name if len(row.name) <= 40 else row.name[:37] + "..."
    return [name, figure(row.theta), error, interval, p]


def _effect(model: Model, column: Column, term: Term, theta: float) -> str:
    """A theta in plain words: the change in the target for a round step of the feature."""
    if column.levels:
        change, words = theta, f"against {column.levels[0]}"
    elif term.power > 1:
        return ""
    else:
        step = 10.0 ** math.floor(math.log10((column.high - column.low) / 4 or abs(column.high)))
        step = max(step, 1) if column.low.is_integer() and column.high.is_integer() else step
        per = "" if step == 1 else figure(step) + " "
        change, words = theta * step, f"per {per}{column.unit or column.name}"
        if column.degree > 1:  # a curve's slope depends on the place
            middle = (column.low + column.high) / 2
            weights = zip(model.terms, model.weights[1:], strict=True)
            own = [(t, weight) for t, weight in weights if t.column == column.name]
            change = sum(w * (t.of(middle + step / 2) - t.of(middle - step / 2)) for t, w in own)
            words += f", around {plain(middle, 4)}"
    if model.log_target:
        return f"{signed(figure(100 * math.expm1(min(change, 700)), 3))}% {words}"
    return f"{signed(figure(change, 3))} {words}"


def _solved(training: Training) -> str:
    model, run, settings = training.model, training.run, training.settings
    chosen = ", chosen by cross-validation" if settings.ridge == "auto" else ""
    ridge = f"Ridge lambda is {model.ridge:g}{chosen}. " if model.ridge or chosen else ""
    if run.solver == "normal":
        why = "Gradient descent could not reach 9 digits in its budget. " if run.path else ""
        return f"{ridge}{why}Solved the normal equation."
    by_rows = run.solver != "batch"
    steadied = " (variance-reduced)" if by_rows and not settings.learning_rate else ""
    result = "converged" + " to within 1%" * by_rows if run.converged else "has not converged"
    return (
        f"{ridge}{_METHODS[run.solver]} gradient descent{steadied} {result}: {model.epochs:,} "
        f"epoch{'s' * (model.epochs > 1)} at a learning rate of {run.rate:.3g}."
    )


def _warnings(training: Training) -> list[str]:
    model, run, settings = training.model, training.run, training.settings
    warnings = []
    if not run.converged:
        needed = round(run.needed * 1.05 + 0.5, 2 - len(str(run.needed)))
        way_out = f"At this rate it needs about {needed:,.0f} epochs"
        if run.needed <= model.epochs:
            way_out = "More epochs will not help at this rate"
        warnings.append(
            f"the worst theta is {figure(100 * run.off, 3)}% off the optimum. {way_out}. "
            "Without -l, -e and --solver, training always reaches it."
        )
    if model.why_no_range:
        warnings.append(f"standard errors and ranges are undefined: {model.why_no_range}.")
    if settings.solver == "normal" and (settings.learning_rate or settings.epochs):
        warnings.append("-l and -e do nothing with --solver normal.")
    if settings.batch_size and settings.solver != "minibatch":
        warnings.append("--batch-size does nothing without --solver minibatch.")
    return warnings


def _wrapped(text: str) -> str:
    return textwrap.fill(
        text, 100, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
    )
