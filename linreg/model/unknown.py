"""A --best model without some features, solved from the sums in its thetas file.

What the unknown features would have added is regressed on the known ones, and that regression
takes their place. The sums are cross-products of three kinds of column: ones; the commoner of the
single columns' terms; and each group of thetas, which is all that a feature, or a pair, adds.
"""

from collections.abc import Collection

import numpy as np

from linreg.cells.arrays import Floats, Ints, Mask
from linreg.errors import LinregError, train_again
from linreg.model.best_model import BestModel
from linreg.model.sums import DAMAGED, unpacked
from linreg.model.terms import owners_of


class ThetaGroups:
    """The thetas, grouped by the features that they depend on. Theta 0 is the intercept."""

    def __init__(self, model: BestModel) -> None:
        owners = [frozenset[str](), *map(frozenset, owners_of(model.terms))]
        number = {features: i for i, features in enumerate(dict.fromkeys(owners))}
        self.features = list(number)  # of each group. Group 0 is the intercept
        self.of_theta: Ints = np.array([number[features] for features in owners])
        self.thetas = np.array([1.0, *model.thetas.values()])
        # A group is summed in units of its largest theta, so that all the sums are of one size.
        self.sizes = np.full(len(number), np.finfo(float).tiny)
        np.maximum.at(self.sizes, self.of_theta, abs(self.thetas))
        self.shapes: Floats = self.thetas / self.sizes[self.of_theta]


class Conditioner:
    """One inverse serves every choice of unknown features."""

    def __init__(self, model: BestModel) -> None:
        self.model = model
        self.groups = ThetaGroups(model)
        self.inverse = None
        if model.sums:
            place = {name: i for i, name in enumerate(model.thetas, start=1)}
            self.basis = np.array([place[name] for name in model.sums.names], np.intp)
            # The sums have a column for each group, and then one for each theta of the basis.
            every_group = range(len(self.groups.features))
            self.group_of_column = np.append(every_group, self.groups.of_theta[self.basis])
            products = unpacked(model.sums.products, len(self.group_of_column))
            try:
                self.inverse = np.linalg.inv(products)
            except np.linalg.LinAlgError:
                raise LinregError(DAMAGED) from None

    def without(self, unknown: Collection[str]) -> BestModel:
        """The same terms, with thetas of 0 for those that need an unknown feature."""
        model = self.model
        groups = self.groups
        if self.inverse is None or not model.sums:
            raise train_again(unknown)
        is_lost = np.array([not own.isdisjoint(unknown) for own in groups.features])
        lost_thetas = is_lost[groups.of_theta]
        stand_in, variance = self._stand_in(is_lost, wanted=is_lost)
        theta = np.where(lost_thetas, 0, np.array(model.multipliers) + stand_in)
        thetas = dict(zip(model.thetas, theta[1:].tolist(), strict=True))
        misses = model.best.misses._replace(
            noise=self._noise_without(lost_thetas),
            doubts=self._doubts_without(lost_thetas),
        )

        # Past the last date, only the terms that the forecast keeps need a stand-in.
        forecasts = list(model.best.forecasts)
        variance_ahead = variance
        if forecasts:
            first = forecasts[0]
            others = {column.name for column in model.features} - first.columns
            is_kept = np.array([not own <= first.columns for own in groups.features])
            if model.best.bare_forecast and others <= set(unknown):
                first = model.best.bare_forecast
                is_kept[:] = False
            stand_in, variance_ahead = self._stand_in(is_lost, wanted=is_lost & is_kept)
            kept = np.where(
                lost_thetas, 0, np.subtract(model.multipliers, first.replaced) + stand_in
            )
            forecasts[0] = first._replace(replaced=(theta - kept).tolist())
        return model.replace(
            equation=model.equation._replace(theta0=float(theta[0]), thetas=thetas),
            best=model.best._replace(misses=misses, forecasts=forecasts),
            unknown_variance=variance,
            unknown_variance_ahead=variance_ahead,
        )

    def _stand_in(self, is_lost: Mask, wanted: Mask) -> tuple[Floats, float]:
        """Regress the total of the `wanted` groups on those that are not lost.

        Return what that adds to each theta, and the variance that it leaves.
        """
        assert self.inverse is not None and self.model.sums
        groups = self.groups
        lost_columns = np.flatnonzero(is_lost[self.group_of_column])
        lost_total = np.append(groups.sizes * wanted, np.zeros(len(self.basis)))[lost_columns]

        # With P the inverse, K the known columns and U the others, the regression of Xᵤv on Xₖ
        # is -Pₖᵤ·Pᵤᵤ⁻¹v, and it leaves a sum of squares of vᵀPᵤᵤ⁻¹v (the Schur complement).
        across = self.inverse[lost_columns]
        pull = np.linalg.solve(across[:, lost_columns], lost_total)
        on_groups, on_basis = np.split(-pull @ across, [len(groups.features)])
        added = groups.shapes * on_groups[groups.of_theta]
        added[self.basis] += on_basis
        return added, max(0.0, float(pull @ lost_total)) / self.model.sums.rows

    def _noise_without(self, lost: np.ndarray) -> list[float] | None:
        """An unknown feature scales the miss by its root mean square over the rows."""
        if not self.model.best.misses.noise:
            return None
        noise = np.array(self.model.best.misses.noise)
        shares = np.array([1.0, *self.model.best.means])
        growth = np.bincount(self.groups.of_theta, shares * np.expm1(2 * noise) * lost)
        noise[0] += np.log1p(growth.clip(min=-0.99)).sum() / 2
        noise[lost] = 0
        return list(noise.tolist())

    def _doubts_without(self, lost: np.ndarray) -> list[float] | None:
        """An unknown feature is doubted as much as in an average row."""
        if not self.model.best.misses.doubts:
            return None
        doubts = np.array(self.model.best.misses.doubts)
        shares = np.array([1.0, *self.model.best.means])
        doubts[0] += shares[lost] @ doubts[lost]
        doubts[lost] = 0
        return list(doubts.tolist())
