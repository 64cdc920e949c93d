"""Solve a --best model for unknown features, by regression imputation of their effects.

What the unknown features would have added is regressed on the known ones, and that regression takes
their place. The variance that it leaves widens the range. It uses only the cross-products in the
thetas file, which are among three kinds of column: ones; the total that each feature or pair of
features adds, called a group of thetas; and the commonest single terms, called the basis.
"""

from collections.abc import Collection

import numpy as np

from linreg.arrays import Floats, Ints, Mask
from linreg.best.model.answer import Multipliers
from linreg.best.model.trained import BestModel
from linreg.errors import LinregError, train_again
from linreg.model.sums import DAMAGED, unpacked
from linreg.model.terms import owners_of
from linreg.model.trained import Model


class ThetaGroups:
    """The thetas, grouped by the features that they depend on. Theta 0 is the intercept."""

    def __init__(self, model: BestModel) -> None:
        owners = [frozenset[str](), *map(frozenset, owners_of(model.terms))]
        number = {features: i for i, features in enumerate(dict.fromkeys(owners))}
        self.features = list(number)  # These are each group's features. Group 0 is the intercept.
        self.of_theta: Ints = np.array([number[features] for features in owners])
        self.thetas = np.array([1.0, *model.thetas.values()])
        # A group is summed in units of its largest theta, so that all the sums are of one size.
        self.sizes = np.full(len(number), np.finfo(float).tiny)
        np.maximum.at(self.sizes, self.of_theta, abs(self.thetas))
        self.shapes: Floats = self.thetas / self.sizes[self.of_theta]


class Conditioner:
    """Solves the model for patterns of unknown features. One inverse serves them all.

    An `unknown` argument is a (patterns, features) matrix of flags.
    """

    def __init__(self, model: BestModel, unknown: Collection[str]) -> None:
        """Build a solver that adapts the model to unknown features, by inverting its stored
        cross-products.

        It raises LinregError if they are missing or singular. `unknown` serves only to name the
        features in the message when they are missing.
        """
        if not model.sums:
            raise train_again(unknown)
        self.model = model
        self.rows = model.sums.rows
        self.groups = ThetaGroups(model)
        self.names = [column.name for column in model.features]
        self.needs = np.array(
            [[name in own for own in self.groups.features] for name in self.names]
        )
        place = {name: i for i, name in enumerate(model.thetas, start=1)}
        self.basis = np.array([place[name] for name in model.sums.names], np.intp)
        # The sums have a column for each group, and then one for each theta of the basis.
        every_group = range(len(self.groups.features))
        self.group_of_column = np.append(every_group, self.groups.of_theta[self.basis])
        try:
            self.inverse = np.linalg.inv(unpacked(model.sums.products, len(self.group_of_column)))
        except np.linalg.LinAlgError:
            raise LinregError(DAMAGED) from None

    def model_without(self, names: Collection[str]) -> BestModel:
        """Return a copy of the model in which the other features substitute for the named ones.

        The terms that need one of the named features get thetas of 0.
        """
        unknown = np.array([[name in names for name in self.names]])
        [is_bare] = self.is_bare(unknown)
        model = self.model_for(is_bare)
        found = self.multipliers(unknown, is_bare)
        [[theta0, *thetas]] = found.terms.tolist()
        noise, doubts, *replaced = (
            None if matrix is None else matrix[0].tolist()
            for matrix in (found.noise, found.doubts, *found.replaced)
        )
        variances = float(found.unknown_variance[0]), float(found.unknown_variance_ahead[0])
        named = dict(zip(model.thetas, thetas, strict=True))
        return model.replace(
            equation=model.equation._replace(theta0=theta0, thetas=named),
            conditioned=Multipliers([theta0, *thetas], noise, doubts, replaced, *variances),
        )

    def is_bare(self, unknown: Mask) -> Mask:
        """Return a flag for each pattern: whether only the date and series are known.

        The second, "bare" forecast then answers. The flags are all False if the model has none.
        """
        bare = self.model.best.bare_forecast
        if not bare:
            return np.zeros(len(unknown), bool)
        is_other = [name not in bare.columns for name in self.names]
        return np.asarray(unknown[:, is_other].all(axis=1))

    def model_for(self, is_bare: bool) -> BestModel:
        """Return the model itself or, if `is_bare`, a copy for rows in which only the date and
        series are known.

        The copy's first forecast is replaced by the one that was fitted without the other columns.
        """
        best = self.model.best
        if is_bare:
            return self.model.with_best(forecasts=[best.bare_forecast, *best.forecasts[1:]])
        return self.model

    def multipliers(self, unknown: Mask, is_bare: bool) -> Multipliers:
        """Return a record of the coefficients to use for each pattern of unknown features, and the
        variance added.

        `unknown` is a (patterns, features) matrix of flags. Each set of coefficients is a
        (patterns, thetas) matrix, with the intercept first. There are sets for the estimate, for
        the size of its error, and for the terms that each forecast replaces. The added variances,
        within the history and past it, have one value for each pattern. `is_bare` says that only
        the date and series are known.
        """
        model = self.model_for(is_bare)
        groups = self.groups
        is_lost = unknown @ self.needs  # (patterns, groups)
        lost_thetas = is_lost[:, groups.of_theta]
        forecasts = model.best.forecasts
        wanted = [np.ones(len(groups.features), bool)]
        # Past the last date, only the terms that the forecast keeps need to be imputed.
        if forecasts:
            is_kept = [not own <= forecasts[0].columns and not is_bare for own in groups.features]
            wanted.append(np.array(is_kept))
        imputed, variances = self._imputed(is_lost, np.array(wanted))

        terms = np.where(lost_thetas, 0, model.multipliers + imputed[0])
        replaced = [np.broadcast_to(each.replaced, terms.shape) for each in forecasts]
        if forecasts:
            kept = np.where(lost_thetas, 0, model.multipliers - replaced[0] + imputed[-1])
            replaced[0] = terms - kept
        noise, doubts = self._noise(is_lost, lost_thetas), self._variance_factors(lost_thetas)
        return Multipliers(terms, noise, doubts, replaced, variances[0], variances[-1])

    def _imputed(self, is_lost: Mask, wanted: Mask) -> tuple[Floats, Floats]:
        """Return two arrays from regressing the unknown features' total effect on the known
        columns.

        The first is what the regression adds to the thetas, as (wanted, patterns, thetas). The
        second is its residual variance, as (wanted, patterns). Thetas are grouped by the features
        that they need: `is_lost` flags each pattern's unknown groups, and each row of `wanted`
        flags the groups that count in the total.
        """
        groups = self.groups
        size = len(self.inverse)
        totals = np.pad(groups.sizes * wanted, [(0, 0), (0, len(self.basis))])

        # With P the inverse, K the known columns and U the others, the regression of Xᵤv on Xₖ
        # is -Pₖᵤ·Pᵤᵤ⁻¹v, and it leaves a sum of squares of vᵀPᵤᵤ⁻¹v (the Schur complement).
        pulls = np.zeros((len(wanted), len(is_lost), size))
        for i, lost in enumerate(map(np.flatnonzero, is_lost[:, self.group_of_column])):
            block = self.inverse.take(size * lost[:, None] + lost)
            pulls[:, i, lost] = np.linalg.solve(block, totals[:, lost].T).T
        on_groups, on_basis = np.split(-pulls @ self.inverse, [len(groups.features)], axis=2)
        added = groups.shapes * on_groups[..., groups.of_theta]
        added[..., self.basis] += on_basis
        return added, np.vecdot(pulls, totals[:, None]).clip(min=0) / self.rows

    def _noise(self, is_lost: Mask, lost_thetas: Mask) -> Floats | None:
        """Return the (patterns, thetas) multipliers for the log of the expected error, or None if
        it has none.

        The factor of an unknown group is replaced by its root mean square over the training rows.
        """
        best = self.model.best
        if not best.misses.noise:
            return None
        shares = np.array([1.0, *best.means])
        growth = np.bincount(
            self.groups.of_theta, shares * np.expm1(2 * np.array(best.misses.noise))
        )
        noise = np.where(lost_thetas, 0, best.misses.noise)
        noise[:, 0] += is_lost @ np.log1p(growth.clip(min=-0.99)) / 2
        return noise

    def _variance_factors(self, lost_thetas: Mask) -> Floats | None:
        """Return the (patterns, thetas) multipliers for the error's variance factor, or None if it
        has none.

        An unknown term adds what it adds to an average row.
        """
        best = self.model.best
        if not best.misses.doubts:
            return None
        doubts = np.where(lost_thetas, 0, best.misses.doubts)
        doubts[:, 0] += lost_thetas @ np.multiply([1.0, *best.means], best.misses.doubts)
        return doubts


def without_features(model: Model, unknown: Collection[str]) -> BestModel:
    """Return a copy of a --best model that answers without the `unknown` features."""
    assert isinstance(model, BestModel)
    return Conditioner(model, unknown).model_without(unknown)
