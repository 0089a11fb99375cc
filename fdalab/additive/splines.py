"""Spline bases of one covariate, held as polynomial pieces so that many rows cost little."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from fdalab.core.bases import bspline_matrix
from fdalab.core.checks import Array, Indices


@dataclass(frozen=True, eq=False)
class Piecewise:
    """Functions that are polynomials between breaks, and before the first and after the last."""

    breaks: Array
    coefficients: Array
    """Shape (pieces, powers, functions). A piece's powers are of the distance from its start,
    as a share of the span of the breaks; the first piece counts from the first break."""
    periodic: bool = False

    def __call__(self, x: Array) -> Array:
        start, span = self.breaks[0], self.breaks[-1] - self.breaks[0]
        if self.periodic:
            x = start + (x - start) % span
        piece = _pieces_of(x, self.breaks)
        n_pieces, order, size = self.coefficients.shape
        powers, columns = np.ones((len(x), order)), np.empty((len(x), order), dtype=np.int32)
        distance = (x - np.r_[start, self.breaks][piece]) / span
        columns[:, 0] = piece * order
        for power in range(1, order):
            powers[:, power] = powers[:, power - 1] * distance
            columns[:, power] = columns[:, 0] + power
        starts = np.arange(0, powers.size + 1, order, dtype=np.int32)
        local = sparse.csr_array(
            (powers.ravel(), columns.ravel(), starts), (len(x), n_pieces * order)
        )
        return local @ self.coefficients.reshape(-1, size)


def _pieces_of(x: Array, breaks: Array) -> Indices:
    """Return how many breaks lie at or below each x: `searchsorted`, several times faster.

    A table answers for every cell of an even grid that holds no break, which is most of them.
    """
    n_cells = 32 * len(breaks)

    def cell(values: Array) -> Indices:
        share = (values - breaks[0]) * (n_cells / (breaks[-1] - breaks[0]))
        return np.clip(share, 0, n_cells, out=share).astype(np.intp)

    counts = np.bincount(cell(breaks), minlength=n_cells + 1)
    pieces = np.where(counts, -1, counts.cumsum())[cell(x)]
    unsure = np.flatnonzero(pieces < 0)
    pieces[unsure] = np.searchsorted(breaks, x[unsure], side="right")
    return pieces


def _continued_straight(breaks: Array, inner: Array, periodic: bool = False) -> Piecewise:
    """Add to the pieces between the breaks the tangent lines at both ends."""
    powers = np.arange(inner.shape[1])
    width = (breaks[-1] - breaks[-2]) / (breaks[-1] - breaks[0])
    ends = np.zeros((2, *inner.shape[1:]))
    ends[0, :2] = inner[0, :2]
    ends[1, 0] = width**powers @ inner[-1]
    ends[1, 1] = powers * width ** (powers - 1.0) @ inner[-1]
    return Piecewise(breaks, np.concatenate([ends[:1], inner, ends[1:]]), periodic)


def cubic_spline(knots: Array, *, periodic: bool) -> tuple[Piecewise, Array]:
    """Return natural or periodic cubic splines whose coefficients are their values at the knots,
    and the matrix of their integrated squared second derivative."""
    from scipy.interpolate import CubicSpline

    unit = (knots - knots[0]) / (knots[-1] - knots[0])
    values = np.eye(len(knots) - periodic)
    values = np.vstack([values, values[:1]]) if periodic else values
    spline = CubicSpline(unit, values, bc_type="periodic" if periodic else "natural")
    # The second derivative is linear on each piece, so two Gauss points integrate its square.
    widths = np.diff(unit)
    nodes = unit[:-1] + widths * (0.5 + np.array([[-0.5], [0.5]]) / np.sqrt(3))
    root = np.sqrt(np.tile(widths, 2) / 2)[:, None] * spline(nodes.ravel(), 2)
    return _continued_straight(knots, spline.c[::-1].transpose(1, 0, 2), periodic), root.T @ root


def p_spline(knots: Array, order: int, differences: int) -> tuple[Piecewise, Array]:
    """Return B-splines on a full knot sequence, and a penalty on differences of coefficients."""
    breaks = knots[order - 1 : len(knots) - order + 1]
    unit = (knots - breaks[0]) / (breaks[-1] - breaks[0])
    starts = unit[order - 1 : len(knots) - order]
    taylor = [bspline_matrix(starts, unit, order, d) / math.factorial(d) for d in range(order)]
    root = np.diff(np.eye(len(knots) - order), differences, axis=0)
    return _continued_straight(breaks, np.stack(taylor, axis=1)), root.T @ root
