"""What a model learns of its columns before any theta: categories, ranges, and centres."""

import math

from linreg.cells.column import Column
from linreg.cells.names import fold
from linreg.errors import LinregError, listing, quoted
from linreg.extract import Table
from linreg.model.summary import Summary, check_sizes
from linreg.model.terms.formula import Factor, Formula
from linreg.options import Options

LARGEST_EXPONENT = 900  # of two, that a power may reach


def described(table: Table, raw: Summary, options: Options) -> list[Column]:
    """The features and, last, the target, as the first pass found them."""
    check_sizes(raw.names, raw.sizes)
    place, columns = {name: i for i, name in enumerate(raw.names)}, []
    for column in table.choice.used:
        name = column.name
        if column.is_text:
            spelt = table.pooled[fold(name)].spellings() | {"": ""}
            levels = sorted((spelt[key] for key in spelt if f"{name}={key}" in place), key=fold)
            if len(levels) > 1 and not options.intercept:
                raise LinregError(
                    f"--no-intercept leaves no baseline for the categories of {name}: "
                    f"drop the option, or --exclude {name}"
                )
            columns.append(column._replace(kind="category", levels=levels))
        elif name != table.choice.weights:
            columns.append(table.ranged(column, raw.low[place[name]], raw.high[place[name]]))
    for wish in options.baseline:
        columns = _with_baseline(columns, wish)
    return columns


def formulas_and_columns(
    asked: list[Formula], columns: list[Column], raw: Summary, options: Options
) -> tuple[list[Formula], list[Column]]:
    """The terms asked for, with --degree's powers; and the columns, centred for their powers."""
    named, place = {c.name: c for c in columns}, {name: i for i, name in enumerate(raw.names)}
    formulas: dict[Formula, None] = {}
    for formula in asked or [(Factor(name),) for name in named]:
        formulas[formula], column = None, named[name := formula[0].column]
        if options.degree > 1 and formula == (Factor(name),) and column.is_numeric:
            # Only a column of two values has the greatest variance that its mean and range allow.
            low, high, mean = column.low, column.high, raw.mean[i := place[name]]
            slack = (mean - low) * (high - mean) - raw.cross[i, i] / raw.weight
            if low < high and slack > 1e-14 * (high - low) * max(-low, high):
                formulas |= {(Factor(name, k),): None for k in range(2, options.degree + 1)}
    for factor, *others in formulas:
        column = named[factor.column]
        if factor.power > column.degree and not others and column.is_numeric:
            whole = all((Factor(column.name, k),) in formulas for k in range(1, factor.power))
            centre = float(raw.mean[place[column.name]]) if whole and options.intercept else 0.0
            named[column.name] = _centred(column, factor.power, centre)
    return list(formulas), list(named.values())


def _centred(column: Column, degree: int, centre: float) -> Column:
    exponent = math.frexp(max(column.high - centre, centre - column.low))[1]
    size = math.log2(column.size or 1)
    if degree * max(abs(exponent), size) > LARGEST_EXPONENT:
        raise LinregError(f"the powers of {column.name} overflow: lower --degree, or rescale it")
    return column._replace(degree=degree, centre=centre, scale=2.0**exponent)


def _with_baseline(columns: list[Column], wish: str) -> list[Column]:
    """`wish` is COLUMN=LEVEL, and either of those may have an = of its own."""
    cuts = [i for i, character in enumerate(wish) if character == "="]
    levels = {fold(wish[:cut]): wish[cut + 1 :] for cut in cuts}
    chosen = next((c for c in columns if c.is_text and fold(c.name) in levels), None)
    if not chosen:
        raise LinregError(
            f"--baseline takes COLUMN=LEVEL, for a feature of categories, not {quoted(wish)}. "
            "Numbers need --categorical too"
        )
    level = levels[fold(chosen.name)]
    key = chosen.key_finder()(level)
    if key is None:
        known = listing(chosen.categories)
        raise LinregError(f"{chosen.name} is never {quoted(level)}; it is {known}")
    baseline_first = sorted(chosen.categories, key=lambda name: fold(name) != key)
    return [c._replace(levels=baseline_first) if c is chosen else c for c in columns]
