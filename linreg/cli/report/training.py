"""The report that ends a training."""

import json
import math
from collections.abc import Sequence
from typing import Any

from linreg.cli.report import aligned, figure, note, shortened, teller, thetas, wrapped
from linreg.cli.report.reading import what_is_learnt, what_was_read, what_was_skipped
from linreg.errors import listing
from linreg.gradient_descent import cost
from linreg.metrics import adjusted_r_squared
from linreg.model.thetas_file import dumps
from linreg.plain.descent import stand_in
from linreg.plain.outcome import PlainTraining
from linreg.plain.refinement import in_units
from linreg.plain.support import ENOUGH

MOST_EPOCHS = 7
MANY_ROWS_LOST = 0.1
_METHODS = {"batch": "Batch", "minibatch": "Mini-batch", "sgd": "Stochastic"}


def report(training: Any, path: str, output: str | None, as_json: bool, all_thetas: bool) -> None:
    model = training.model
    tell = teller(as_json, output)
    learnt = [what_is_learnt(model)] if isinstance(training, PlainTraining) else []
    tell(wrapped(*what_was_read(training.account), *learnt, *what_was_skipped(training.skipped)))
    if as_json:
        text = dumps(model)
        print(text if text.isascii() else json.dumps(json.loads(text), indent=2))
    saved = f"Saved {path}{f' and {output}' if output else ''}."
    groups = _groups_pointer(training.runs)
    if not isinstance(training, PlainTraining):
        from linreg.cli.report import best

        tell("\n".join([*best.lines(training), wrapped(*groups, saved)]))
        warnings = best.warnings(training)
    else:
        if not as_json:
            parts = [thetas.equation(model), thetas.table(training, all_thetas), *_epochs(training)]
            tell("\n" + "\n\n".join(parts) + "\n")
        tell(wrapped(*_fit(training), _solved(training), *_pointer(training), *groups, saved))
        warnings = _warnings(training)
    for warning in warnings:
        note(wrapped(f"warning: {warning}"))


def _epochs(training: PlainTraining) -> list[str]:
    """With -l or -e, a handful of epochs: the first few, the powers of ten, and the last."""
    options, path, problem = training.options, training.descent.path, training.study.problem
    if not (path and (options.learning_rate or options.epochs)):
        return []
    last = path[-1][0]
    wanted = [e for e in (0, 1, 10, 2, 100, 1000, 5, 10**4) if e < last][: MOST_EPOCHS - 1]
    steps = {next(i for i, (epoch, _) in enumerate(path) if epoch >= e) for e in (*wanted, last)}
    X, y = stand_in(problem.moments)
    first = not problem.scale.intercept
    rows = [["epoch", "cost J", *(shortened(n, 14) for n in ["theta0", *problem.names][first:4])]]
    for epoch, theta in (path[i] for i in sorted(steps)):
        beta = in_units(theta, problem, training.model)[first:4]
        shown = [figure(epoch), f"{cost(X, y, theta, problem.penalty):.6f}"]
        rows.append(shown + [figure(value, 6) for value in beta])
    return [aligned(rows, left=())]


def _fit(training: PlainTraining) -> list[str]:
    model = training.model
    spec = model.spec
    scale = f"ln({model.target})" if model.equation.logged else model.target
    if not spec.intercept:
        scale += ", about zero"
    line = f"R^2 is {training.r2:.4f}"
    adjusted = adjusted_r_squared(training.r2, model.equation.rows_used, model.edf, spec.intercept)
    if math.isfinite(adjusted):
        line += f" (adjusted, {adjusted:.4f})"
    lines = [f"{line}, on {scale}."]

    kind = "Clustered F" if spec.groups else "Robust F" if spec.robust else "F"
    test = training.f_test
    if test:
        lines[0] += f" {_f_test(kind, *test.freedoms, test.statistic, test.p_value)}."
    for term in model.terms:
        own = model.tests.get(term.label)
        if own and own.f is not None and own.p_value is not None:
            count = sum(name in model.thetas for name in term.names())
            result = _f_test(kind, count, training.freedom, own.f, own.p_value)
            lines.append(f"Does {term.label} matter? {result}.")
    return lines + _error_notes(training)


def _f_test(kind: str, count: int, freedom: int, f: float, p_value: float) -> str:
    return f"{kind}({count}, {freedom}) = {figure(f)}, p-value {thetas.p_value(p_value)}"


def _error_notes(training: PlainTraining) -> list[str]:
    """What robust or clustered errors are, and why any is missing."""
    model = training.model
    groups = model.spec.groups
    if not model.std_errors or not (groups or model.spec.robust):
        return []
    lines = []
    if groups:
        lines.append(f"The errors are clustered by {groups}, which has {training.groups:,} groups.")
    kind, units = ("clustered", "groups") if groups else ("robust", "rows")
    if training.thin:
        thin = listing(list(training.thin), most=4)
        lines.append(f"No {kind} error for {thin}: each rests on fewer than {ENOUGH} {units}.")
    untested = [label for label, test in model.tests.items() if test.f is None]
    if not training.f_test and not model.equation.ridge:
        untested.append("the whole model")
    if untested:
        lines.append(f"No {kind} F for {listing(untested)}: too few {units} to measure it on.")
    return lines


def _solved(training: PlainTraining) -> str:
    model, descent, options = training.model, training.descent, training.options
    chosen = ", chosen by cross-validation" if options.ridge == "auto" else ""
    ridge = (
        f"Ridge lambda is {model.equation.ridge:g}{chosen}. "
        if model.equation.ridge or chosen
        else ""
    )
    if descent.solver == "normal":
        why = ", which on these terms is quicker than descent" * (options.solver == "auto")
        return f"{ridge}Solved exactly by the normal equation{why}."
    by_rows = descent.solver != "batch"
    steadied = " (variance-reduced)" if by_rows and not options.learning_rate else ""
    result = "converged" + " to within 1%" * by_rows if descent.converged else "has not converged"
    if not descent.converged and not model.stopped_short:
        result = "came within a hundredth of a standard error of the optimum"
    return (
        f"{ridge}{_METHODS[descent.solver]} gradient descent{steadied} {result}: "
        f"{model.run.epochs:,} epoch{'s' * (model.run.epochs > 1)} "
        f"at a learning rate of {descent.rate:.3g}."
    )


def _pointer(training: PlainTraining) -> list[str]:
    choice, account = training.study.table.choice, training.account
    unused = [name for name in choice.beyond_plain if name in training.skipped]
    lost = ((column, loss.count) for (_, (column, _)), loss in account.losses.items())
    lacking = sum(count for column, count in lost if column not in ("", choice.target))
    grounds = [f"use {listing(unused, most=4)}"] * bool(unused)
    grounds += ["keep rows that lack a cell"] * (lacking > MANY_ROWS_LOST * account.used)
    grounds += ["keep estimates from going below zero"] * training.goes_below_zero
    return [f"For better estimates try --best, which can {', and '.join(grounds)}."] * bool(grounds)


def _groups_pointer(runs: Sequence[str]) -> list[str]:
    if not runs:
        return []
    return [
        f"{listing(list(runs), most=4)} repeat together in runs of rows. If each run is one "
        "person or firm, name its column with --groups, or the model will seem surer than it is."
    ]


def _warnings(training: PlainTraining) -> list[str]:
    model, descent, options = training.model, training.descent, training.options
    warnings = []
    if model.stopped_short:
        needed = round(descent.needed * 1.05 + 0.5, 2 - len(str(descent.needed)))
        way_out = f"At this rate it needs about {needed:,.0f} epochs"
        noisy = descent.solver != "batch" and options.learning_rate
        if (
            noisy
            and descent.curvature
            and descent.curvature.steps(descent.rate, 1e-3)
            < model.run.epochs * descent.steps_per_epoch
        ):
            way_out = "More epochs will not help at this rate"
        warnings.append(
            f"the worst theta is {figure(100 * descent.off, 3)}% off the optimum. {way_out}. "
            "Without -l, -e and --solver, training always reaches it."
        )
    if model.why_no_range:
        warnings.append(f"standard errors and ranges are undefined: {model.why_no_range}.")
    if options.solver == "normal" and (options.learning_rate or options.epochs):
        warnings.append("-l and -e do nothing with --solver normal.")
    if options.batch_size and options.solver != "minibatch":
        warnings.append("--batch-size does nothing without --solver minibatch.")
    if rows := training.suspect_rows:
        each, them = ("each ", "them") if len(rows) > 1 else ("", "it")
        where = training.account.places(rows)
        warnings.append(f"{where} {each}alone can decide the fit: check {them}.")
    if training.perfect:
        warnings.append(
            f"{listing(training.perfect)} alone gives a perfect fit. If it is worked out from "
            f"{model.target}, leave it out with --exclude."
        )
    return warnings
