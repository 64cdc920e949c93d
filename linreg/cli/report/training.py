"""The report that ends a training."""

import json
import math
from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

from linreg.cli.report import aligned, figure, note, teller, thetas, wrapped
from linreg.cli.report.equation import equation
from linreg.cli.report.reading import what_is_learnt, what_was_read, what_was_skipped
from linreg.errors import counted, listing, shortened
from linreg.gradient_descent import cost
from linreg.metrics import adjusted_r_squared
from linreg.model.thetas_file import dumps
from linreg.plain.descent import equivalent_rows
from linreg.plain.outcome import PlainTraining
from linreg.plain.refinement import in_units
from linreg.plain.support import ENOUGH

EPOCHS_TO_SHOW = (0, 1, 10, 2, 100, 1000, 5)  # the most wanted first
MOST_EPOCHS = 7
THETAS_TO_SHOW = 4  # the most thetas that are shown for each epoch
MANY_ROWS_LOST = 0.1
PERFECT_FIT = 1e-20  # a cost that is only rounding
_METHODS = {"batch": "Batch", "minibatch": "Mini-batch", "sgd": "Stochastic"}


def report(training: Any, path: str, output: str | None, as_json: bool, all_thetas: bool) -> None:
    """Print the report of a plain or --best training, or its thetas file as JSON, and then any
    warnings.
    """
    tell = teller(as_json, output)
    is_plain = isinstance(training, PlainTraining)
    learnt = [what_is_learnt(training.model)] if is_plain else []
    read = what_was_read(training.account, quotes=not training.options.best)
    tell(wrapped(*read, *learnt, *what_was_skipped(training.skipped)))
    if as_json:
        text = dumps(training.model)
        print(text if text.isascii() else json.dumps(json.loads(text), indent=2))

    if is_plain:
        if not as_json:
            parts = [equation(training), thetas.table(training, all_thetas), _epochs(training)]
            tell("\n" + "\n\n".join(filter(None, parts)) + "\n")
        lines = [_fit(training), *_errors(training), *_noise(training), _solved(training)]
        tell(wrapped(*lines, *_pointer(training)))
        warnings = _warnings(training)
    else:
        from linreg.best.cli import report as best

        tell(best.text(training))
        warnings = best.warnings(training)
    saved = f"Saved {path} and {output}." if output else f"Saved {path}."
    tell(wrapped(*_groups_pointer(training.runs), saved))
    for warning in warnings:
        note(wrapped(f"warning: {warning}"))


def _epochs(training: PlainTraining) -> str:
    """Return a table, as text, of the cost and thetas at a few epochs; or "" unless -l or -e was
    given.
    """
    options = training.options
    path = training.descent.path
    problem = training.study.problem
    if not path or not (options.learning_rate or options.epochs):
        return ""
    epochs = [epoch for epoch, _ in path]
    earlier = [epoch for epoch in EPOCHS_TO_SHOW if epoch < epochs[-1]]
    wanted = [*earlier[: MOST_EPOCHS - 1], epochs[-1]]
    steps = sorted({bisect_left(epochs, epoch) for epoch in wanted})

    shown = slice(0 if problem.scale.intercept else 1, THETAS_TO_SHOW)
    names = ["theta0", *problem.names][shown]
    rows = [["epoch", "cost J", *(shortened(name, 14) for name in names)]]
    X, y = equivalent_rows(problem.moments)
    for step in steps:
        epoch, theta = path[step]
        beta = in_units(theta, problem, training.model)[shown]
        J = cost(X, y, theta, problem.penalty)
        rows.append([figure(epoch), f"{J:.6f}", *(figure(value, 6) for value in beta)])
    text = aligned(rows, left=())
    if problem.scale.intercept:
        text += "\n  At epoch 0 the thetas are 0 on z-scores, which makes theta0 the target's mean."
    return text


def _fit(training: PlainTraining) -> str:
    """Return the sentences that give R², adjusted R² and the F test."""
    model = training.model
    spec = model.spec
    scale = f"ln({model.target})" if model.equation.logged else model.target
    if not spec.intercept:
        scale += ", about zero"
    line = f"R^2 is {training.r2:.4f}"
    adjusted = adjusted_r_squared(training.r2, model.equation.rows_used, model.edf, spec.intercept)
    if math.isfinite(adjusted):
        line += f" (adjusted, {adjusted:.4f})"
    line += f", on {scale}."
    test = training.f_test
    if test:
        name = f"{_error_kind(training).title()} F".strip()
        line += f" {name}{test.freedoms} = {figure(test.statistic)},"
        line += f" p-value {thetas.p_value(test.p_value)}."
    return line


def _error_kind(training: PlainTraining) -> str:
    spec = training.model.spec
    if spec.groups:
        return "clustered"
    return "robust" if spec.robust else ""


def _errors(training: PlainTraining) -> list[str]:
    """Return sentences on how the standard errors were made, and on why any error or test is
    missing.
    """
    model = training.model
    kind = _error_kind(training)
    if model.equation.ridge:
        return ["Ridge's thetas lean towards zero, so they have no standard errors."]
    if not model.std_errors or not kind:
        return []
    lines = []
    groups = model.spec.groups
    if groups:
        lines.append(f"The errors are clustered by {groups}, which has {training.groups:,} groups.")
    units = "groups" if groups else "rows"
    if training.thin:
        thin = listing(list(training.thin), most=4)
        lines.append(f"No {kind} error for {thin}: each rests on fewer than {ENOUGH} {units}.")
    untested = [label for label, test in model.tests.items() if test.f is None]
    if not training.f_test:
        untested.append("the whole model")
    if untested:
        lines.append(f"No {kind} F for {listing(untested)}: too few {units} to measure it on.")
    return lines


def _noise(training: PlainTraining) -> list[str]:
    """Return a list with one sentence on how much the prediction intervals' widths were rescaled.

    That is done when the residuals' spread changes with the estimate. Otherwise the list is empty.
    """
    spread = training.model.spread
    if not spread or not spread.noise:
        return []
    factors = spread.noise.factors
    return [
        "The size of the misses changes with the estimate, so ranges are "
        f"{figure(min(factors), 2)} to {figure(max(factors), 2)} times as wide as the textbook's, "
        "which --equal-noise gives."
    ]


def _solved(training: PlainTraining) -> str:
    """Return the sentences on ridge's λ, if there is one, and on how the thetas were found."""
    ridge = training.model.equation.ridge
    if training.options.ridge == "auto":
        return f"Ridge lambda is {ridge:g}, chosen by cross-validation. {_method(training)}"
    return f"Ridge lambda is {ridge:g}. {_method(training)}" if ridge else _method(training)


def _method(training: PlainTraining) -> str:
    """Return a sentence on the solver, whether it converged, and its epochs and rate."""
    descent = training.descent
    options = training.options
    if descent.solver == "normal":
        why = ", which on these terms is quicker than descent" if options.solver == "auto" else ""
        return f"Solved exactly by the normal equation{why}."

    by_rows = descent.solver != "batch"
    method = f"{_METHODS[descent.solver]} gradient descent"
    if by_rows and not options.learning_rate:
        method += " (variance-reduced)"
    if descent.converged:
        result = "converged to within 1%" if by_rows else "converged"
    elif training.model.stopped_short:
        result = "has not converged"
    else:
        result = "came within a hundredth of a standard error of the optimum"
    epochs = counted(training.model.run.epochs, "epoch")
    return f"{method} {result}: {epochs} at a learning rate of {descent.rate:.3g}."


def _pointer(training: PlainTraining) -> list[str]:
    """Return a list with one sentence that suggests --best if it could do more, or
    an empty list.
    """
    choice = training.study.table.choice
    account = training.account
    grounds = []
    unused = [name for name in choice.beyond_plain if name in training.skipped]
    if unused:
        grounds.append(f"use {listing(unused, most=4)}")
    lacking_a_feature = 0
    for (_, cause), loss in account.losses.items():
        if cause.column not in ("", choice.target):
            lacking_a_feature += loss.rows
    if lacking_a_feature > MANY_ROWS_LOST * account.used:
        grounds.append("keep rows that lack a cell")
    if training.goes_below_zero:
        grounds.append("keep estimates from going below zero")
    if not grounds:
        return []
    return [f"For better estimates try --best, which can {', and '.join(grounds)}."]


def _groups_pointer(runs: Sequence[str]) -> list[str]:
    """Return a list with a suggestion of --groups if these features repeat in runs, or an empty
    list.
    """
    if not runs:
        return []
    return [
        f"{listing(list(runs), most=4)} repeat together in runs of rows. If each run is one "
        "person or firm, name its column with --groups, or the model will seem surer than it is."
    ]


def _warnings(training: PlainTraining) -> list[str]:
    """Return the warnings about a plain training, such as that it stopped short or one row decides
    it.
    """
    model = training.model
    options = training.options
    warnings = []
    if model.stopped_short:
        warnings.append(
            f"{_excess_cost(training)}. {_way_to_converge(training)}. "
            "Without -l, -e and --solver, training always reaches it."
        )
    if model.why_no_range:
        warnings.append(f"standard errors and ranges are undefined: {model.why_no_range}.")
    if options.solver == "normal" and (options.learning_rate or options.epochs):
        warnings.append("-l and -e do nothing with --solver normal.")
    if options.batch_size and options.solver != "minibatch":
        warnings.append("--batch-size does nothing without --solver minibatch.")
    where = training.account.cite_positions(training.suspect_rows)
    if len(training.suspect_rows) > 1:
        warnings.append(f"{where} each alone can decide the fit: check them.")
    elif where:
        warnings.append(f"{where} alone can decide the fit: check it.")
    if training.perfect:
        warnings.append(
            f"{listing(training.perfect)} alone gives a perfect fit. If it is worked out from "
            f"{model.target}, leave it out with --exclude."
        )
    return warnings


def _excess_cost(training: PlainTraining) -> str:
    """Return a clause that says how far the run's cost is above the least possible."""
    problem = training.study.problem
    optimum = training.optimum.theta.astype(float)
    least = (training.optimum.mean_square + sum(problem.penalty * optimum**2)) / 2
    offset = training.descent.theta - optimum
    excess = offset @ problem.hessian @ offset / 2  # Subtracting two costs would lose its digits.
    if least < PERFECT_FIT:
        return f"the cost is {figure(excess, 3)}, where the least possible is 0"
    return f"the cost is {figure(100 * excess / least, 3)}% above the least possible"


def _way_to_converge(training: PlainTraining) -> str:
    """Return a clause that says how many epochs the run needs, or that more would not help."""
    descent = training.descent
    hops_for_ever = descent.solver != "batch" and training.options.learning_rate
    if hops_for_ever and descent.curvature:
        steps = training.model.run.epochs * descent.steps_per_epoch
        if steps > descent.curvature.steps(descent.rate, shrink=1e-3):  # only its noise is left
            return "More epochs will not help at this rate"
    with_a_margin = descent.needed * 1.05 + 0.5
    to_two_digits = round(with_a_margin, 2 - len(str(descent.needed)))
    return f"At this rate it needs about {to_two_digits:,.0f} epochs"
