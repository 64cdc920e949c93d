"""What a model learns of its columns before any theta: categories, ranges, and centres."""

import math

from linreg.cells.column import Column
from linreg.cells.names import fold, full_name
from linreg.errors import LinregError, listing, quoted
from linreg.extract import Table
from linreg.model.summary import Summary, check_sizes
from linreg.model.terms.formula import Factor, Formula
from linreg.model.terms.goal import Goal
from linreg.options import Options

LARGEST_EXPONENT = 900  # A power may reach two to this power. A float64 overflows at 1024.
# the rounding error in a variance, as a share of the column's range times its size
ROUNDING = 1e-14


def describe_columns(table: Table, raw: Summary, options: Options) -> list[Column]:
    """Return the features and, last, the target, each with the range or categories that the rows
    had.
    """
    target = table.choice.used[-1]
    # Only a Goal's label begins with a space. A message calls it by the target's name.
    shown_names = [target.name if name[0] == " " else name for name in raw.names]
    check_sizes(shown_names, raw.sizes)
    check_sizes(["--weights"], [raw.weight / raw.rows])

    place = {name: i for i, name in enumerate(raw.names)}
    columns = []
    for column in table.choice.features:
        name = column.name
        if column.is_text:
            spellings = table.pooled[fold(name)].spellings() | {"": ""}  # a blank is a level too
            in_used_rows = [spellings[key] for key in spellings if f"{name}={key}" in place]
            levels = sorted(in_used_rows, key=fold)
            if len(levels) > 1 and not options.intercept:
                raise LinregError(
                    f"--no-intercept leaves no baseline for the categories of {name}: "
                    f"drop the option, or --exclude {name}"
                )
            columns.append(column._replace(kind="category", levels=levels))
        else:
            at = place[name]
            columns.append(table.ranged(column, raw.low[at], raw.high[at]))
    for wish in options.baseline:
        columns = _with_baseline(columns, wish)
    at = place[Goal(target.name).label]
    return [*columns, table.ranged(target, raw.low[at], raw.high[at])]


def formulas_and_columns(
    asked: list[Formula], columns: list[Column], raw: Summary, options: Options
) -> tuple[list[Formula], list[Column]]:
    """Return the formulas asked for plus --degree's powers, and the columns set to centre those
    powers.
    """
    named = {column.name: column for column in columns}
    place = {name: i for i, name in enumerate(raw.names)}
    has_no_powers = two_valued(columns, raw)  # a line already passes through two values

    formulas: dict[Formula, None] = {}  # a set that keeps its order
    for formula in asked or [(Factor(name),) for name in named]:
        formulas[formula] = None
        name = formula[0].column
        is_bare_number = formula == (Factor(name),) and named[name].is_numeric
        if is_bare_number and name not in has_no_powers:
            for power in range(2, options.degree + 1):
                formulas[(Factor(name, power),)] = None

    for factor, *other_factors in formulas:
        column = named[factor.column]
        if factor.power > column.degree and not other_factors and column.is_numeric:
            # (x - c)ᵏ multiplies out into every lower power and a constant. Centring changes
            # the model unless it has all of those.
            lower_powers = ((Factor(column.name, k),) for k in range(1, factor.power))
            centre = 0.0
            if options.intercept and all(lower in formulas for lower in lower_powers):
                centre = float(raw.mean[place[column.name]])
            named[column.name] = _centred(column, factor.power, centre)
    return list(formulas), list(named.values())


def two_valued(columns: list[Column], raw: Summary) -> list[str]:
    """Return the names of the numeric columns that have only two distinct values, or one.

    Only those have all the variance that their mean and range allow (the Bhatia-Davis inequality).
    """
    place = {name: i for i, name in enumerate(raw.names)}
    names = []
    for column in columns:
        if column.is_numeric:
            i = place[column.name]
            most_variance = (raw.mean[i] - column.low) * (column.high - raw.mean[i])
            variance = raw.cross[i, i] / raw.weight
            rounding = ROUNDING * (column.high - column.low) * column.size
            if column.low == column.high or most_variance - variance <= rounding:
                names.append(column.name)
    return names


def _centred(column: Column, degree: int, centre: float) -> Column:
    """Return the column with this degree and centre, and a scale that brings its values within ±1.

    The scale is a power of two, since dividing by one loses no digits.
    """
    reach = max(column.high - centre, centre - column.low)
    _, exponent = math.frexp(reach)
    raw_exponent = math.log2(column.size or 1)
    if degree * max(abs(exponent), raw_exponent) > LARGEST_EXPONENT:
        raise LinregError(f"the powers of {column.name} overflow: lower --degree, or rescale it")
    return column._replace(degree=degree, centre=centre, scale=2.0**exponent)


def _with_baseline(columns: list[Column], wish: str) -> list[Column]:
    """Return the columns with the level that `wish` names moved to the front of its column's
    levels.

    `wish` is COLUMN=LEVEL, and either of those may have an = of its own.
    """
    cuts = [i for i, character in enumerate(wish) if character == "="]
    names = [column.name for column in columns]
    readings = {full_name(wish[:cut], names): wish[cut + 1 :] for cut in cuts}  # column: level
    chosen = next((c for c in columns if c.is_text and c.name in readings), None)
    if not chosen:
        raise LinregError(
            f"--baseline takes COLUMN=LEVEL, for a feature of categories, not {quoted(wish)}. "
            "Numbers need --categorical too"
        )
    level = readings[chosen.name]
    key = chosen.key_finder()(fold(level))
    if key is None:
        known = listing(chosen.categories)
        raise LinregError(f"{chosen.name} is never {quoted(level)}; it is {known}")
    baseline_first = sorted(chosen.categories, key=lambda name: fold(name) != key)
    return [c._replace(levels=baseline_first) if c is chosen else c for c in columns]
