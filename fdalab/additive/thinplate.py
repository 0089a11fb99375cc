"""Thin plate regression splines (Wood 2003).

A thin plate spline has a radial function at every data point, and polynomials that carry no
penalty. The regression spline keeps the k leading eigenvectors of the radial functions' matrix.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fdalab.additive.splines import Piecewise
from fdalab.core.checks import Array
from fdalab.core.limits import blocks

MAX_KNOTS = 2000


def n_polynomials(dimension: int, m: int) -> int:
    """Return the number of monomials of degree below `m`."""
    return math.comb(m + dimension - 1, dimension)


@dataclass(frozen=True, eq=False)
class Radial:
    """Combinations of radial functions, followed by the polynomials."""

    knots: Array
    weights: Array
    m: int
    centre: Array
    unit: float

    def __call__(self, *columns: Array) -> Array:
        points = (np.column_stack(columns) - self.centre) / self.unit
        parts = (points[rows] for rows in blocks(len(points), len(self.knots)))
        radial = np.vstack(
            [_kernel(part, self.knots, self.m, self.unit) @ self.weights for part in parts]
        )
        return np.hstack([radial, _polynomials(points, self.m)])


def thin_plate(
    distinct: Array, centre: Array, k: int, m: int
) -> tuple[Callable[..., Array], Array]:
    """Return the basis with knots at the sorted rows of `distinct`, and its penalty."""
    knots = _thinned(distinct, max(MAX_KNOTS, k))
    unit = float(np.abs(knots - centre).max())
    scaled, dimension = (knots - centre) / unit, knots.shape[1]
    line = _Line(scaled[:, 0], m)
    if dimension > 1 or len(knots) < 250:
        kernel = np.empty((len(knots),) * 2)
        for rows in blocks(*kernel.shape):
            kernel[rows] = _kernel(scaled[rows], scaled, m, unit)
        values, vectors = _leading_eigenpairs(lambda rows: rows @ kernel, len(knots), k)
    else:
        values, vectors = _leading_eigenpairs(line.at_knots, len(knots), k)

    # The radial weights must be orthogonal to the polynomials. Reflections that start from the
    # last eigenvector leave each remaining function near one of the leading eigenvectors.
    side = vectors.T @ _polynomials(scaled, m)
    free = np.linalg.qr(side[::-1], mode="complete")[0][::-1, ::-1][:, : k - side.shape[1]]
    penalty = np.zeros((k, k))
    penalty[: free.shape[1], : free.shape[1]] = (free.T * values) @ free
    if dimension > 1:
        return Radial(scaled, vectors @ free, m, centre, unit), penalty

    pieces = np.zeros((2 * m, k, len(knots) + 1))
    pieces[:, :-m] = line.pieces((vectors @ free).T)
    pieces[:m, -m:] = np.eye(m)[..., None]
    pieces[m:, :, [0, -1]] = 0  # beyond the knots the high powers cancel, but for rounding
    return _recentred(knots[:, 0], scaled[:, 0], pieces), penalty


def _thinned(distinct: Array, most: int) -> Array:
    if len(distinct) <= most:
        return distinct
    if distinct.shape[1] == 1:
        return distinct[np.linspace(0, len(distinct) - 1, most).round().astype(int)]
    # Even steps through the sorted rows of a grid would fall on a few lines.
    return distinct[np.sort(np.random.default_rng(0).choice(len(distinct), most, replace=False))]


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
    return np.column_stack([np.prod(points**e, axis=1) for e in exponents])


class _Line:
    """Sums ±Σᵢ wᵢ |x - xᵢ|^q over knots on a line, for q = 2m - 1 and weights in rows.

    Expanding each (x - xᵢ)^q leaves running sums over the knots, so no n × n matrix is needed.
    """

    def __init__(self, knots: Array, m: int) -> None:
        q = 2 * m - 1
        self.powers = np.vander(knots, q + 1, increasing=True).T.copy()[:, None]
        binomials = [math.comb(q, j) * (-1) ** (q - j + m) for j in range(q + 1)]
        self.terms = self.powers[::-1] * np.reshape(binomials, (-1, 1, 1))

    def pieces(self, weights: Array) -> Array:
        """Return the coefficients of the powers of x: (powers, rows, pieces)."""
        sums = np.zeros((len(self.terms), len(weights), weights.shape[1] + 1))
        np.cumsum(self.terms * (2 * weights), axis=2, out=sums[..., 1:])
        return sums - sums[..., -1:] / 2

    def at_knots(self, weights: Array) -> Array:
        return (self.powers * self.pieces(weights)[..., 1:]).sum(axis=0)


def _recentred(knots: Array, scaled: Array, pieces: Array) -> Piecewise:
    """Rewrite each piece about its own start, by Horner's shift."""
    starts, order = np.append(scaled[0], scaled), len(pieces)
    for lowest in range(order - 1):
        for power in range(order - 2, lowest - 1, -1):
            pieces[power] += starts * pieces[power + 1]
    pieces *= (np.ptp(scaled) ** np.arange(order))[:, None, None]
    return Piecewise(knots, pieces.transpose(2, 0, 1).copy())


def _leading_eigenpairs(times: Callable[[Array], Array], size: int, k: int) -> tuple[Array, Array]:
    """Return the k eigenvalues of greatest magnitude, in falling order, and their vectors.

    This is Lanczos's method. SciPy's would wake a second pool of BLAS threads beside NumPy's,
    and on a small machine their rivalry costs more than the whole fit.
    """
    if size <= max(80, 4 * k):
        return _greatest(times(np.eye(size)), k)
    most = min(size, 100 + 10 * k)  # about 3k steps are enough
    basis, images = np.empty((2, most, size))
    vector = np.random.default_rng(0).normal(size=size)
    for count in range(1, most + 1):
        for _ in range(2):
            vector = vector - basis[: count - 1] @ vector @ basis[: count - 1]
        basis[count - 1] = vector / math.sqrt(vector @ vector)
        vector = images[count - 1] = times(basis[count - 1, None])[0]
        if count == most or (count >= 2 * k and count % max(k // 2, 5) == 0):
            values, mixing = _greatest(basis[:count] @ images[:count].T, k)
            vectors = basis[:count].T @ mixing
            errors = np.linalg.norm(images[:count].T @ mixing - vectors * values, axis=0)
            if np.all(errors < 1e-8 * np.abs(values) + 1e-13 * np.abs(values).max()):
                break
    return values, vectors


def _greatest(matrix: Array, k: int) -> tuple[Array, Array]:
    values, vectors = np.linalg.eigh(matrix)
    leading = np.sort(np.argsort(-np.abs(values))[:k])[::-1]
    return values[leading], vectors[:, leading]
