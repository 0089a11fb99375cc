"""Thin plate regression splines (Wood 2003).

A thin plate spline has a radial function at every data point, and polynomials that carry no
penalty. The regression spline keeps the k leading eigenvectors of the radial functions' matrix.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.linalg import blas

from fdalab.core.checks import Array
from fdalab.core.limits import blocks
from fdalab.terms.splines import continued

MAX_KNOTS = 2000
_FEW_KNOTS = 250  # for which the matrix is quicker than running sums


def n_polynomials(dimension: int, m: int) -> int:
    """Return the number of monomials of degree below `m`."""
    return math.comb(m + dimension - 1, dimension)


@dataclass(frozen=True, eq=False)
class Radial:
    """Combinations of radial functions, followed by the polynomials."""

    knots: Array
    weights: Array
    at_knots: Array
    """Their values there, which the eigenproblem has already given."""
    m: int
    centre: Array
    unit: float

    def __call__(self, *columns: Array) -> Array:
        points = (np.column_stack(columns) - self.centre) / self.unit
        radial = self.at_knots
        if not np.array_equal(points, self.knots):
            parts = (points[rows] for rows in blocks(len(points), len(self.knots)))
            kernels = (_kernel(part, self.knots, self.m, self.unit) for part in parts)
            radial = np.vstack([each @ self.weights for each in kernels])
        return np.hstack([radial, _polynomials(points, self.m)])


def thin_plate(
    distinct: Array, centre: Array, k: int, m: int
) -> tuple[Callable[..., Array], Array]:
    """Return the basis with knots at the sorted rows of `distinct`, and its penalty."""
    knots = distinct if len(distinct) <= MAX_KNOTS else _thinned(distinct, k)
    unit = float(np.abs(knots - centre).max())
    scaled, dimension = (knots - centre) / unit, knots.shape[1]
    if dimension > 1 or len(knots) < _FEW_KNOTS:
        kernel = np.empty((len(knots),) * 2)
        for rows in blocks(*kernel.shape):  # the product reads only one triangle
            kernel[rows, rows.start :] = _kernel(scaled[rows], scaled[rows.start :], m, unit)
        times: Callable[[Array], Array] = partial(blas.dsymv, 1.0, kernel.T, lower=True)
    else:
        times = _Line(scaled[:, 0], m).at_knots
    roots = np.sqrt(_importance(scaled)) if len(knots) < len(distinct) else np.ones(len(knots))
    values, vectors = _leading_eigenpairs(lambda v: roots * times(roots * v), len(knots), k)
    vectors *= roots[:, None]

    # The radial weights must be orthogonal to the polynomials. Reflections that start from the
    # last eigenvector leave each remaining function near one of the leading eigenvectors.
    side = vectors.T @ _polynomials(scaled, m)
    free = np.linalg.qr(side[::-1], mode="complete")[0][::-1, ::-1][:, : k - side.shape[1]]
    penalty = np.zeros((k, k))
    penalty[: free.shape[1], : free.shape[1]] = (free.T * values) @ free
    if dimension > 1:
        at_knots = (vectors * values / roots[:, None] ** 2) @ free
        return Radial(scaled, vectors @ free, at_knots, m, centre, unit), penalty

    line, pieces = _Line(scaled[:, 0], m), np.zeros((2 * m, k, len(knots) - 1))
    pieces[:, :-m] = line.pieces((vectors @ free).T[:, None])[..., :-1].swapaxes(0, 1)
    pieces[:m, -m:] = np.eye(m)[..., None]
    # Beyond the knots the high powers cancel.
    return continued(knots[:, 0], _recentred(scaled[:, 0], pieces).mT, m), penalty


def _thinned(distinct: Array, k: int) -> Array:
    """Return an evenly spread sample of the points."""
    from scipy.spatial import KDTree

    count = MAX_KNOTS
    if distinct.shape[1] > 1:
        # Each knot costs a logarithm in each row, and 30 for each function are plenty. In a
        # tree's order neighbours stay together, so even steps through it cover the space.
        count = min(max(30 * k, 600), MAX_KNOTS)
        distinct = distinct[KDTree(distinct, leafsize=2).indices]
    return distinct[np.linspace(0, len(distinct) - 1, count).round().astype(int)]


def _importance(knots: Array) -> Array:
    """Return a weight for each knot of a sample, which is near one except far out in a tail.

    Unweighted, a few far knots would take most of the k functions for themselves.
    """
    distances = np.linalg.norm(knots - np.median(knots, axis=0), axis=1)
    tail = max(3 * np.median(distances), np.quantile(distances, 0.85))
    return 1 / (1 + (distances / tail) ** 2)


def _kernel(points: Array, knots: Array, m: int, unit: float) -> Array:
    """Return ±r^(2m - d), times log r if d is even, for each distance r; the sign makes the
    penalty positive. Constant factors are left out, since columns and penalty are rescaled."""
    from scipy.spatial.distance import cdist

    d, squares = knots.shape[1], cdist(points, knots, "sqeuclidean")
    if d % 2:
        return (-1) ** (m - d // 2) * np.sqrt(squares) * squares ** (m - d // 2 - 1)
    # The leading eigenvectors depend a little on the logarithm's unit. Like mgcv, use the data's.
    values = squares * unit**2
    values += 1e-300
    np.log(values, out=values)
    for _ in range(m - d // 2):
        values *= squares
    return values if (m + 1 + d // 2) % 2 == 0 else -values


def _polynomials(points: Array, m: int) -> Array:
    exponents: list[tuple[int, ...]] = [()]
    for _ in points.T:
        exponents = [(power, *e) for e in exponents for power in range(m - sum(e))]
    return np.column_stack([math.prod(map(pow, points.T, e)) for e in exponents])


class _Line:
    """Sums ±Σᵢ wᵢ |x - xᵢ|^q over knots on a line, for q = 2m - 1.

    Expanding each (x - xᵢ)^q leaves running sums over the knots, so no n × n matrix is needed.
    """

    def __init__(self, knots: Array, m: int) -> None:
        q = 2 * m - 1
        self.powers = np.vander(knots, q + 1, increasing=True).T.copy()
        binomials = [math.comb(q, j) * (-1) ** (q - j + m) for j in range(q + 1)]
        self.terms = self.powers[::-1] * np.reshape(binomials, (-1, 1))

    def pieces(self, weights: Array) -> Array:
        """Return the coefficients of the powers of x after each knot, for each row of weights."""
        sums = (self.terms * (2 * weights)).cumsum(axis=-1)
        sums -= sums[..., -1:] / 2
        return sums

    def at_knots(self, weights: Array) -> Array:
        return np.einsum("ij,ij->j", self.powers, self.pieces(weights))


def _recentred(knots: Array, pieces: Array) -> Array:
    """Rewrite each piece about its own start, by Horner's shift, with the knots' span as unit."""
    order = len(pieces)
    for lowest in range(order - 1):
        for power in range(order - 2, lowest - 1, -1):
            pieces[power] += knots[:-1] * pieces[power + 1]
    pieces *= (np.ptp(knots) ** np.arange(order))[:, None, None]
    return pieces


def _leading_eigenpairs(times: Callable[[Array], Array], size: int, k: int) -> tuple[Array, Array]:
    """Return the k eigenvalues of greatest magnitude, in falling order, and their vectors."""
    from scipy.sparse.linalg import LinearOperator, eigsh

    if size <= 4 * k:
        values, vectors = np.linalg.eigh([times(each) for each in np.eye(size)])
    else:
        start = np.random.default_rng(0).normal(size=size)
        operator = LinearOperator((size, size), times, dtype=float)
        steps = min(2 * k, 5 * k // 3 + 9)  # enough for most data, in up to three dimensions
        # Only the last vector stops at this tolerance, and it is then right to about 1e-9.
        values, vectors = eigsh(operator, k, v0=start, ncv=steps, tol=1e-6)
    leading = np.sort(np.argsort(-np.abs(values))[:k])[::-1]
    return values[leading], vectors[:, leading]
