"""Estimating the β(t) of curves as responses, from complete curves."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from fdalab.core.checks import Array
from fdalab.core.formula import Formula, label, orthonormaliser
from fdalab.core.penalized import diagonalise
from fdalab.core.variables import Variables
from fdalab.functional.alone import Alone
from fdalab.functional.curves import Curves
from fdalab.functional.sandwich import Hat
from fdalab.functional.uncertainty import Uncertainty

_TOLERABLE_BIAS = 0.5  # standard errors, with which a 95% interval still covers 92%
_STEPS_DOWN, _CLEAR = (1, 10, 100, 1000), 4  # the second is in standard errors
_QUIET = 1e-3  # of the mean variance


@dataclass(frozen=True, eq=False)
class Columns:
    """A formula's model matrix, for the rows that it can use."""

    formula: Formula
    variables: Variables
    names: Mapping[str, list[str]]
    """The names of each term's columns."""
    matrix: Array
    mixing: Array
    """Makes the columns orthonormal."""

    @classmethod
    def of(cls, formula: Formula, variables: Variables) -> "Columns":
        names, matrix = formula.matrix(variables)
        if not names:
            raise ValueError("The formula has no terms to fit. For the mean curve, write '1'.")
        flat = [name for each in names.values() for name in each]
        return cls(formula, variables, names, matrix, orthonormaliser(matrix, flat))

    @cached_property
    def hat(self) -> Hat:
        return Hat(self.matrix @ self.mixing)

    def kin(self, term: str) -> tuple[Array, Array, Array]:
        """Mark the columns of the terms within this one, its own, and those of terms that hold it.

        So for `a`, they are the intercept's, `a`'s and `a:b`'s.
        """
        terms = {label(each): set(each) for each in self.formula.terms}
        owners, own = [terms[key] for key, each in self.names.items() for _ in each], terms[term]
        within, same, holding = np.transpose([(o < own, o == own, o > own) for o in owners])
        return within, same, holding


@dataclass(frozen=True, eq=False)
class LeastSquares:
    """The regression of each of the curves' coefficients on the same columns."""

    curves: Curves
    columns: Columns
    responses: Array
    """The curves' coefficients, or those of the same curves with less smoothing."""
    notes: tuple[str, ...] = ()

    converged: ClassVar[bool] = True

    @classmethod
    def of(cls, curves: Curves, columns: Columns) -> "LeastSquares":
        return cls(curves, columns, curves.coefficients)

    def without_bias(self, origin: Uncertainty) -> "LeastSquares":
        """Return this fit, or if the smoothing of the curves has flattened β, one with less.

        The λ that suits one curve is n times too large for an average of n, whose noise is less.
        A narrow peak, which no one curve shows, needs less still.
        """
        measured, basis, order = origin.measured, self.curves.basis, origin.recipe.penalty_order
        assert isinstance(origin.smoothing, Alone)
        if not (lam := origin.smoothing.lam):
            return self
        # GCV straightens curves whose bends are too faint to see in any one of them.
        points = basis(np.linspace(*basis.domain, int(measured.counts.max())))
        roughness = diagonalise(points, basis.penalty_root(order)).roughness
        lam = min(lam, 1 / roughness[roughness > 0].min(initial=np.inf) or lam) / len(self.curves)
        fits = [self, *(self._smoothed_by(origin, lam / step) for step in _STEPS_DOWN)]
        for place, fit in enumerate(fits[:-1]):
            # The first step costs little. Later ones add much noise, so they need clear evidence.
            needed = [0 if other is fits[1] else _CLEAR for other in fits[place + 1 :]]
            if not any(map(fit._is_flatter_than, fits[place + 1 :], needed)):
                return fit
        return fits[-1]

    def _smoothed_by(self, origin: Uncertainty, lam: float) -> "LeastSquares":
        change = origin.recipe.alone(origin.measured, lam).coefficients - origin.smoothed
        responses = self.responses + origin.factors[:, None] * change[origin.rows]
        note = (
            "The smoothing that suits one curve would have flattened β, so it was fitted to the "
            f"measurements with lam={lam:.3g}."
        )
        return LeastSquares(self.curves, self.columns, responses, (note,))

    def _is_flatter_than(self, other: "LeastSquares", evidence: float) -> bool:
        """Say whether some β differs by enough to matter, and by `evidence` errors of the gap."""
        basis = self.curves.basis
        times = np.linspace(*basis.domain, 4 * basis.n_basis)
        functions = basis(times, self.curves.derivative_order)
        change = LeastSquares(self.curves, self.columns, other.responses - self.responses)
        # Compare them for each column, freed of the others so that no origin of its matters.
        for row in np.linalg.inv(self.columns.mixing):
            roots = (each._root(row)[0] for each in (self, change))
            own, of_gap = (np.vecdot(functions @ (root.T @ root), functions) for root in roots)
            matters = _TOLERABLE_BIAS**2 * (own + _QUIET * own.mean())
            gaps = functions @ (row @ change.coefficients)
            if np.any(gaps**2 > np.maximum(matters, evidence**2 * of_gap)):
                return True
        return False

    @cached_property
    def coefficients(self) -> Array:
        """Those of each β, one a row."""
        return self.columns.mixing @ (self.columns.hat.q.T @ self.responses)

    @cached_property
    def residuals(self) -> Array:
        return self.responses - self.columns.matrix @ self.coefficients

    @cached_property
    def spread(self) -> Array:
        """R, with R'R the covariance of a curve's coefficients about their mean."""
        df = len(self.curves) - len(self.coefficients)
        return self.columns.hat.residuals(self.curves.coefficients) / np.sqrt(df)

    @cached_property
    def _variances(self) -> Array:
        return self.columns.hat.variances(integrated_squares(self.curves, self.residuals))

    def errors(self, row: Array, *, observation: bool = False) -> tuple[list[Array], float]:
        """Return roots R'R of the covariance of row'β, or of a new curve there, and their df.

        Of several, the widest holds at each time.
        """
        hat, (root, weights) = self.columns.hat, self._root(row, observation=observation)
        return [root], min(hat.df(weights), hat.df(weights * self._variances))

    def _root(self, row: Array, *, observation: bool = False) -> tuple[Array, Array]:
        """Return the weighted residuals that are such a root, and their weights."""
        hat = self.columns.hat
        squares = (hat.q @ (row @ self.columns.mixing)) ** 2
        if observation:  # it varies as do the curves that the estimate rests on
            squares += squares / squares.sum() if squares.any() else 1 / len(squares)
        weights = hat.weights(squares)
        return np.sqrt(weights)[:, None] * self.residuals, weights

    def without(self, dropped: Array) -> Curves:
        """Return curves that the `dropped` columns do not explain, if they have no effect."""
        return self.curves.with_coefficients(self.responses)


def integrated_squares(like: Curves, coefficients: Array) -> Array:
    """Return ∫ x(t)² dt for each row of coefficients."""
    values = coefficients @ like.basis.penalty_root(like.derivative_order).T
    return np.vecdot(values, values)
