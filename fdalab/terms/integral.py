"""lf(): a curve as a predictor."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fdalab.core.bases import MAX_BASIS_SIZE, BSpline, bspline_matrix
from fdalab.core.checks import Array
from fdalab.core.syntax import Node
from fdalab.core.variables import Value, Variables
from fdalab.terms.margins import Knots
from fdalab.terms.penalised import Penalised
from fdalab.terms.smooths import Smooth, Term

_FEWEST_BREAKS = 101
_SLACK = 1e-3  # of the domain: room for the differences that give a derivative of β
_ALIKE = 1e-6  # of the largest area
_LEAST_VARIATION = 1e-5  # of the curves' size; with less, rounding would decide the fit


@dataclass(frozen=True)
class Integral(Term):
    """lf(x): ∫ x(t) β(t) dt, where β is a smooth of the time t.

    β is held in fine cubic splines, against which a curve in any basis has exact integrals. In
    place of curves the term also reads times, and then gives β there.
    """

    splines: BSpline | None = None

    pointwise = False

    @classmethod
    def covariates_of(cls, call: Node) -> tuple[Node, ...]:
        if [node.kind for node in call.arguments] != ["name"]:
            raise ValueError(f"{call.text} must name one set of curves, as in lf(spectra, k=12).")
        return (Node("curves", call.value, call.arguments, text="t"),)

    def settled(self, variables: Variables) -> Term:
        (node,), (margin,) = self.covariates, self.margins
        if not margin.continuous:
            raise ValueError(f"{self.label} needs a spline basis for β, and bs='re' is none.")
        basis, coefficients = variables.curves(node).curves.basis, variables.numbers(node)
        if np.ptp(coefficients, axis=0).max() <= _LEAST_VARIATION * np.abs(coefficients).max():
            raise ValueError(
                f"The curves in {self.label} are all the same, or very nearly. Leave the term "
                "out, or if the differences are real, use curves - curves.mean()."
            )
        variables.learned[node] = basis.axis
        count = min(max(_FEWEST_BREAKS, 4 * (margin.k or 0)), MAX_BASIS_SIZE)
        return replace(self, splines=BSpline(basis.as_axis(np.array(basis.domain)), count))

    def observed(self, node: Node, variables: Variables) -> Value:
        assert self.splines is not None
        return np.array(self.splines.breaks)

    def read(self, variables: Variables) -> list[Value]:
        (node,), splines = self.covariates, self.splines
        assert splines is not None
        if (values := variables.numbers(node)).ndim == 1:
            start, end = splines.domain
            if np.any(np.abs(values - values.clip(start, end)) > _SLACK * (end - start)):
                splines.locate(splines.as_axis(values), "at")  # which refuses them
            return [bspline_matrix(values, np.pad(splines.breaks, 3, mode="edge"), 4)]
        curves = variables.curves(node).curves
        try:
            return [values @ curves.basis.inner_products(splines, (curves.derivative_order, 0))]
        except ValueError:
            start, end = splines.as_axis(np.array(splines.domain))
            raise ValueError(
                f"The new curves, in {curves.basis}, and those that {self.label} was fitted to, "
                f"from {start} to {end}, have different domains. Smooth them on the same one."
            ) from None

    def unknown_part(self, smooth: Smooth, beta: Array, variables: Variables) -> Array:
        assert self.splines is not None
        column, by = variables.curves(self.covariates[0]), smooth.multiplier(variables)
        curves = column.curves
        products = curves.basis.inner_products(self.splines, (curves.derivative_order, 0))
        variances = curves._unknown_part(smooth.basis(products) @ beta)[column.rows]
        return variances if by is None else variances * by**2

    def basis(self, columns: Sequence[Value], knots: Knots) -> tuple[Penalised, Array]:
        assert self.splines is not None
        breaks = np.array(self.splines.breaks)
        basis = self.margins[0].build([breaks], {})[0]
        times = np.union1d(breaks, (breaks[1:] + breaks[:-1]) / 2)
        splines = self.splines(times)
        weights = np.linalg.solve(splines.T @ splines, splines.T @ basis.functions(times))
        integrals = np.asarray(columns[0])
        basis = replace(basis, functions=partial(_times, weights))
        # If every curve has the same area, as densities do, the intercept holds β's own level.
        if np.ptp(integrals.sum(axis=1)) < _ALIKE * np.abs(integrals).sum(axis=1).max():
            basis = basis.centred(self.splines.inner_products() @ weights)
        return replace(basis, has_constant=False), integrals @ weights

    def smooths(
        self, variables: Variables, knots: Knots, linked: Sequence[Term], *, select: bool
    ) -> tuple[list[Smooth], Array]:
        """Take from the penalised columns what the free ones hold, which changes no fit.

        A mean curve far from zero would otherwise swamp them, and mislead the search for λ.
        """
        smooths, values = super().smooths(variables, knots, linked, select=select)
        basis, free = smooths[0].basis, ~smooths[0].penalties.any(axis=0)
        columns, change = values @ basis.mixing, np.eye(smooths[0].size)
        change[np.ix_(free, ~free)] = -np.linalg.lstsq(columns[:, free], columns[:, ~free])[0]
        basis, to_standard = basis.mixed(change), smooths[0].to_standard @ change
        return [replace(each, basis=basis, to_standard=to_standard) for each in smooths], values


def _times(weights: Array, integrals: Array) -> Array:
    return integrals @ weights
