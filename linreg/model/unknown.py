"""The plain model that answers when some features are unknown, solved from its thetas file."""

from collections.abc import Collection

from linreg.errors import train_again
from linreg.model.least_squares import refit, summary_of, with_relations
from linreg.model.plain_model import PlainModel
from linreg.model.records import Noise, Spread
from linreg.model.terms import names_of
from linreg.model.terms.row import Row
from linreg.model.trained import Draft, Model


def without(whole: Model, unknown: Collection[str]) -> Model:
    """Return the model refitted without the terms that need an `unknown` feature.

    It is solved from the saved sums of the same training rows, with the same ridge penalty.
    """
    assert isinstance(whole, PlainModel)
    features = [column for column in whole.features if column.name not in unknown]
    terms = [term for term in whole.terms if set(unknown).isdisjoint(term.columns())]
    draft = Draft(whole.spec, whole.schema._replace(features=features, terms=terms))
    summary = summary_of(whole)
    if not summary or not set(summary.names).issuperset(names_of(terms)):
        raise train_again(unknown)
    model = refit(draft, summary, whole.equation.ridge)
    if model.spread:  # the summary's weights were scaled to a mean of 1
        mean_weight = whole.spread.mean_weight if whole.spread else None
        noise = whole.spread and _noise_without(whole.spread, model.spread.residual_sd)
        spread = model.spread._replace(mean_weight=mean_weight, noise=noise or None)
        model = model.replace(spread=spread)
    if whole.relations:
        related = {name for relation in whole.relations for name in relation.columns}
        model = with_relations(model, summary, related)
    return model


def _noise_without(spread: Spread, larger_sd: float) -> Noise | None:
    """Return how the noise varies with the estimate, for a model that lacks some features.

    The result lists some estimates and, at each, the noise's standard deviation divided by
    `larger_sd`, which is that of this model's residuals. It is None if `larger_sd` is 0, or if the
    whole model's noise, in `spread`, is of one size.

    What the lost features would have added is taken as normal, with one variance in every row. That
    variance is added to the whole model's noise, averaged over where its estimate may have been.
    """
    if not spread.noise or not larger_sd:
        return None
    kept = min(1.0, spread.residual_sd / larger_sd) ** 2  # the share of the variance that is noise
    reach = larger_sd * (3 * (1 - kept)) ** 0.5
    gauss_hermite = {-1: 1 / 6, 0: 2 / 3, 1: 1 / 6}  # The three points are `reach` apart.
    interp = Row.math.interp
    factors = []
    for estimate in spread.noise.estimates:
        growth = sum(
            weight * interp(estimate + side * reach, *spread.noise) ** 2
            for side, weight in gauss_hermite.items()
        )
        factors.append((kept * growth + 1 - kept) ** 0.5)
    return spread.noise._replace(factors=factors)
