"""Estimating the β(t) of curves as responses, when the curves were pooled.

A pooled curve is drawn towards the mean of all, and a regression on such curves would shrink
every effect. So this goes back to the measurements, and fits them by generalised least squares:
those of one curve have the covariance V = BΣB' + σ²I, where Σ is that of the coefficients.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd

from fdalab.core.bases import Basis
from fdalab.core.checks import Array
from fdalab.core.limits import blocks, check_cells, check_size, threads_for
from fdalab.core.matrices import ModelMatrix
from fdalab.core.penalized import factorise
from fdalab.engine.criteria import Criterion
from fdalab.engine.exponential import Gaussian
from fdalab.engine.links import LINKS
from fdalab.engine.pirls import Problem
from fdalab.engine.search import estimate
from fdalab.engine.starts import UnidentifiableError
from fdalab.functional.curves import Curves
from fdalab.functional.measurements import Long
from fdalab.functional.pooling import Pooled
from fdalab.functional.response_fits import Columns, LeastSquares
from fdalab.functional.uncertainty import Uncertainty

_UNSEEN = 1e-13  # of the largest eigenvalue of the information
_UNDERSMOOTHING = 10
_GLARING = 1  # standard deviations of the gain that noise alone would give
_SLOW = 1.5  # the frequency of one whole wave is below this


class _Whitened(Gaussian):
    known_scale = True


@dataclass(frozen=True, eq=False)
class _Equations:
    """The normal equations, with β in functions that each have a roughness of their own."""

    columns: Columns
    population: Pooled
    root: Array
    """That of Σ."""
    information: Array
    """B'V⁻¹B, for each curve."""
    moments: Array
    """B'V⁻¹y, for each curve."""

    @classmethod
    def of(
        cls,
        columns: Columns,
        population: Pooled,
        measured: Long,
        size: float = 1,
        fastest: float = np.inf,
    ) -> "_Equations":
        """Weigh the measurements as if they were of this population, multiplied by `size`.

        Its variation at frequencies above `fastest` is counted as independent noise.
        """
        basis, functions = population.coordinates.basis, population.coordinates.functions
        products = _products(measured, basis, functions)
        root = np.linalg.lstsq(functions, population.shapes)[0]
        fast = population.coordinates.frequencies > fastest
        noise = population.sigma**2 + np.sum(root[fast] ** 2)
        root[fast] = 0
        # B'V⁻¹ = (B'BΣ + σ²I)⁻¹B', whose size does not grow with the points.
        matrices = products[..., :-1] @ (root @ root.T) + noise * np.eye(len(root))
        solved = np.linalg.solve(size**2 * matrices, products)
        return cls(columns, population, size * root, solved[..., :-1], solved[..., -1])

    @cached_property
    def mixing(self) -> Array:
        """Frees each term of those within it, so that no baseline or origin affects a penalty."""
        matrix, mixing = self.columns.matrix, np.eye(self.columns.matrix.shape[1])
        for term in self.columns.names:
            within, own, _ = self.columns.kin(term)
            order = np.append(np.flatnonzero(within), np.flatnonzero(own))
            inverse = np.linalg.inv(np.linalg.qr(matrix[:, order], mode="r"))
            mixing[np.ix_(order, own)] = inverse[:, within.sum() :] * np.sqrt(len(matrix))
        return mixing

    @cached_property
    def design(self) -> Array:
        return self.columns.matrix @ self.mixing

    @cached_property
    def gram(self) -> Array:
        x, size = self.design, self.design.shape[1] * self.moments.shape[1]
        parts = [np.tensordot(x * each[:, None], self.information, (0, 0)) for each in x.T]
        return np.transpose(parts, (0, 2, 1, 3)).reshape(size, size)

    def solve(self, kept: Array, *, pilot: bool = False) -> tuple[Array, Array, bool]:
        """Return the `kept` columns' β, the diagonal of the penalty, and whether REML converged.

        A `pilot` only gives residuals, and takes the optimum nearest to a middling λ. A smoother
        one, even if REML prefers it, could leave a fast effect to be taken for variance.
        """
        roughness = self.population.coordinates.roughness
        at = np.repeat(kept, len(roughness))
        gram, moments = self.gram[np.ix_(at, at)], np.ravel(self.design.T @ self.moments)[at]
        sizes, axes = np.linalg.eigh(gram)
        sizes, axes = (each[..., sizes > _UNSEEN * sizes[-1]] for each in (sizes, axes))
        # A small regression with the same normal equations, and noise of variance one.
        y = moments @ axes / np.sqrt(sizes)
        matrix, ones = ModelMatrix.of((axes * np.sqrt(sizes)).T), np.ones(len(y))
        problem = Problem.of(matrix, y, ones, 0 * ones, _Whitened(LINKS["identity"]))
        owners = np.array([self.columns.kin(term)[1][kept] for term in self.columns.names])
        penalties = np.kron(owners, roughness)
        penalties = penalties[penalties.any(axis=1)]
        # The λ that halves each bend of each term
        halving = [np.diag(gram)[row > 0] / row[row > 0] for row in penalties]
        free = np.full(len(penalties), np.nan)
        start = np.array([np.median(each) for each in halving]) if pilot else free
        try:
            trial = estimate(problem, penalties, Criterion("REML"), free, start)
        except UnidentifiableError:
            raise ValueError(
                "The measurements cannot determine every β(t): some group in the formula was seen "
                "at too few distinct times. Merge it with another, or leave it out."
            ) from None
        # REML accepts as much bias as noise, and may flatten a weak effect to a line. So stop at
        # the λ that halves the gentlest bend, and then smooth less than that.
        gentlest = [each.max() for each in halving]
        penalty = np.minimum(trial.sp, gentlest) @ penalties / _UNDERSMOOTHING
        beta = factorise(gram + np.diag(penalty)).solve(moments)
        if pilot:  # in a few curves, REML can pass over even a glaring wave
            rough = factorise(gram + np.diag(start @ penalties / _UNDERSMOOTHING))
            step, df = rough.solve(moments) - beta, np.vdot(gram @ rough.root, rough.root)
            gain = step @ (2 * (moments - gram @ beta) - gram @ step)
            beta += step * (gain > df + _GLARING * np.sqrt(2 * df))
        return beta.reshape(kept.sum(), -1), penalty, trial.converged

    def pooled_about(self, means: Array, measured: Long, order: int) -> Pooled:
        """Pool what is left of the measurements, once each curve's mean is taken away."""
        coordinates = self.population.coordinates
        fitted = measured.evaluate(means @ coordinates.functions.T, coordinates.basis)
        left = replace(measured, values=measured.values - fitted)
        return Pooled.of(left, coordinates.basis, order)

    def scores(self, means: Array) -> Array:
        """Return B'V⁻¹(y - B mean), for each curve and its mean."""
        return self.moments - (self.information @ means[..., None])[..., 0]


@dataclass(frozen=True, eq=False)
class FromMeasurements:
    """The regression of pooled curves' own measurements. Its members are as in `LeastSquares`."""

    curves: Curves
    columns: Columns
    _measured: Long
    _order: int
    """That of the penalty with which the curves were smoothed."""
    _equations: _Equations
    _beta: Array
    _penalty: Array
    converged: bool

    notes: ClassVar[tuple[str, ...]] = (
        "Filling the curves' gaps could bias β, so it was fitted to their measurements.",
    )

    @classmethod
    def of(cls, curves: Curves, columns: Columns, origin: Uncertainty) -> "FromMeasurements":
        """Fit with the covariance of the curves, and again with that of the residuals.

        The first covariance contains the effects themselves, and so would explain a fast one
        away as variation between the curves. Only its slow part is used.
        """
        (n, width), basis, population = columns.matrix.shape, curves.basis, origin.smoothing
        check_size(1, width * basis.n_basis)
        check_cells("Pooled curves as responses", 4 * n, basis.n_basis, basis.n_basis)
        measured, every = _measurements(curves, origin), np.ones(width, dtype=bool)
        size, order = np.sqrt(np.mean(origin.factors**2)), origin.recipe.penalty_order
        if not isinstance(population, Pooled):
            population, size = Pooled.of(measured, basis, order), 1
        with threads_for(width * basis.n_basis):
            first = _Equations.of(columns, population, measured, size, _SLOW)
            beta = first.solve(every, pilot=True)[0]
            population = first.pooled_about(first.design @ beta, measured, order)
            second = _Equations.of(columns, population, measured)
            beta, penalty, converged = second.solve(every)
        return cls(curves, columns, measured, order, second, beta, penalty, converged)

    @cached_property
    def coefficients(self) -> Array:
        return self._equations.mixing @ self._beta @ self._functions.T

    @property
    def spread(self) -> Array:
        return self._equations.population.shapes.T

    @property
    def _functions(self) -> Array:
        return self._equations.population.coordinates.functions

    @cached_property
    def _inverse_root(self) -> Array:
        return factorise(self._equations.gram + np.diag(self._penalty)).root

    @cached_property
    def _scores(self) -> Array:
        return self._equations.scores(self._equations.design @ self._beta)

    def errors(self, row: Array, *, observation: bool) -> tuple[list[Array], float]:
        """The first root is a sandwich plus the bias of smoothing, and the second is Bayesian.

        One allows for unequal variances. The other holds where few curves were seen.
        """
        equations, root, hat = self._equations, self._inverse_root, self.columns.hat
        posterior = (np.kron(row @ equations.mixing, self._functions) @ root).T
        by_moment = root @ posterior
        parts = by_moment.reshape(len(row), -1, posterior.shape[1])
        influences = np.einsum("ij,jil->il", equations.design, self._scores @ parts)
        influences *= np.sqrt(hat.inflation)[:, None]
        roots = [np.vstack([influences, np.sqrt(self._penalty)[:, None] * by_moment]), posterior]
        df = LeastSquares.of(self._expected(self._scores), self.columns).errors(row)[1]
        return [np.vstack([each, self.spread]) if observation else each for each in roots], df

    def without(self, dropped: Array) -> Curves:
        """They are pooled afresh: the full model's covariance would filter the effect out."""
        equations, means = self._equations, 0 * self._scores
        if not dropped.all():
            means = equations.design[:, ~dropped] @ equations.solve(~dropped)[0]
        pooled = equations.pooled_about(means, self._measured, self._order)
        return self.curves.with_coefficients(pooled.coefficients)

    def _expected(self, scores: Array) -> Curves:
        """Return each curve's expected departure from its mean, given its measurements."""
        return self.curves.with_coefficients(scores @ self._equations.root @ self.spread)


def _measurements(curves: Curves, origin: Uncertainty) -> Long:
    """Return the measurements, selected, scaled and shifted as the curves have been."""
    curve, t, values = origin.measured.points()
    counts = origin.measured.counts[origin.rows]
    own = np.repeat(np.arange(len(curves)), counts)
    shifts = np.searchsorted(curve, origin.rows) - (np.cumsum(counts) - counts)
    at = np.arange(len(own)) + shifts[own]
    labels, index = pd.RangeIndex(len(curves)), pd.RangeIndex(len(own))
    scaled = Long(t[at], origin.factors[own] * values[at], labels, own, index, ("t", "y", "curve"))
    added = curves.coefficients - origin.factors[:, None] * origin.smoothed[origin.rows]
    return replace(scaled, values=scaled.values + scaled.evaluate(added, curves.basis))


def _products(measured: Long, basis: Basis, functions: Array) -> Array:
    """Return B'B beside B'y for each curve, from measurements that are sorted by curve."""
    n, size = measured.n_curves, functions.shape[1]
    edges = np.searchsorted(measured.curve, np.arange(n + 1))
    products = np.empty((n, size, size + 1))
    for block in blocks(n, size * int(measured.counts.max())):
        curves = range(n)[block]
        points = slice(edges[curves.start], edges[curves.stop])
        both = np.column_stack([basis(measured.t[points]) @ functions, measured.values[points]])
        for curve, rows in zip(
            curves, np.split(both, edges[curves[1:]] - points.start), strict=True
        ):
            products[curve] = rows[:, :-1].T @ rows
    return products
