"""The report that ends a training."""

import json
from typing import Any

from linreg.cli.report import aligned, figure, note, shortened, teller, thetas, wrapped
from linreg.cli.report.reading import what_is_learnt, what_was_read, what_was_skipped
from linreg.errors import listing
from linreg.gradient_descent import cost
from linreg.model.thetas_file import dumps
from linreg.plain.descent import stand_in
from linreg.plain.outcome import PlainTraining
from linreg.plain.refinement import in_units

MOST_EPOCHS = 7
MANY_ROWS_LOST = 0.1
_METHODS = {"batch": "Batch", "minibatch": "Mini-batch", "sgd": "Stochastic"}


def report(training: Any, path: str, as_json: bool, all_thetas: bool) -> None:
    model, output = training.model, training.options.output
    tell = teller(as_json, output)
    learnt = [what_is_learnt(model)] if isinstance(training, PlainTraining) else []
    tell(wrapped(*what_was_read(training.account), *learnt, *what_was_skipped(training.skipped)))
    if as_json:
        text = dumps(model)
        print(text if text.isascii() else json.dumps(json.loads(text), indent=2))
    saved = f"Saved {path}{f' and {output}' if output else ''}."
    if not isinstance(training, PlainTraining):
        from linreg.cli.report import best

        tell("\n".join([*best.lines(training), saved]))
        warnings = best.warnings(training)
    else:
        if not as_json:
            parts = [thetas.equation(model), thetas.table(training, all_thetas), *_epochs(training)]
            tell("\n" + "\n\n".join(parts) + "\n")
        tell(wrapped(_fit(training), _solved(training), *_pointer(training), saved))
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


def _fit(training: PlainTraining) -> str:
    model, test = training.model, training.f_test
    scale = f"ln({model.target})" if model.equation.logged else model.target
    line = f"R^2 is {training.r2:.4f}, on {scale}{'' if model.spec.intercept else ', about zero'}"
    if test:
        kind, (first, second) = "Robust F" if model.spec.robust else "F", test.freedoms
        line += f". {kind}({first}, {second}) = {figure(test.statistic)}"
        line += f", p-value {thetas.p_value(test.p_value)}"
    return line + "."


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


def _warnings(training: PlainTraining) -> list[str]:
    model, descent, options = training.model, training.descent, training.options
    warnings = []
    if not descent.converged:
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
