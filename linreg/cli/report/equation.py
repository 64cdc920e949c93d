"""A plain model's equation, with enough digits that a reader can work out its estimates."""

import math

from linreg.cli.report import NO_BREAK, figure, wrapped
from linreg.model.terms.power import Power, centred_powers
from linreg.plain.outcome import PlainTraining

MOST_LINES = 3
MOST_THETAS = 12
FEWEST_DIGITS = 6
MOST_DIGITS = 14  # A calculator holds no more, so past this the powers are shown centred.
SPARE_DIGITS = 5  # Rounding moves an estimate by under 1/2,000 of the target's standard deviation.


def equation(training: PlainTraining) -> str:
    """Return the model's equation as text, or "" if it is too long to be read as one."""
    model = training.model
    summary = training.study.summary
    sizes = dict(zip(summary.names, summary.sizes.tolist(), strict=True))
    powers = centred_powers(model.terms)
    raw = {term.label: model.feature(term.column).size ** term.power for term in powers}
    thetas = [model.equation.theta0, *model.thetas.values()]
    names = list(model.thetas)
    digits = _digits(training, thetas, sizes | raw)
    needs_digits = digits > FEWEST_DIGITS
    if digits > MOST_DIGITS and powers:
        thetas = model.multipliers
        digits = _digits(training, thetas, sizes)
        centred = {term.label: _centred(term) for term in powers}
        names = [centred.get(name, name) for name in names]

    theta0, *slopes = thetas
    parts = [figure(theta0, digits)] if model.spec.intercept else []
    for name, theta in zip(names, slopes, strict=True):
        part = f"{'-' if theta < 0 else '+'} {figure(abs(theta), digits)} * {name}"
        parts.append(part.replace(" ", NO_BREAK))
    target = f"ln({model.target})" if model.equation.logged else model.target
    right = " ".join(parts).removeprefix("+" + NO_BREAK)
    text = wrapped(f"  {target} = {right}").replace(NO_BREAK, " ")
    is_needed = needs_digits and len(thetas) <= MOST_THETAS  # The table's digits would not do.
    return text if is_needed or len(text.splitlines()) <= MOST_LINES else ""


def _digits(training: PlainTraining, thetas: list[float], sizes: dict[str, float]) -> int:
    """Return how many significant digits the thetas need when the equation is printed.

    It is at least `FEWEST_DIGITS`, and grows as the terms get large beside the target's standard
    deviation, since they must then cancel each other. `sizes` has each term's largest absolute
    value.
    """
    largest = [1.0, *(sizes[name] for name in training.model.thetas)]
    total = sum(abs(theta) * size for theta, size in zip(thetas, largest, strict=True))
    lost = math.log10(min(total / training.study.problem.scale.sd[-1], 1e12) or 1)
    return max(FEWEST_DIGITS, math.floor(lost) + SPARE_DIGITS)


def _centred(term: Power) -> str:
    """Return a power as it was fitted, like ((year - 2004.5) / 32)^2."""
    sign = "+" if term.centre < 0 else "-"
    z = f"(({term.column} {sign} {abs(term.centre):.15g}) / {term.scale:.15g})"
    return z if term.power == 1 else f"{z}^{term.power}"
