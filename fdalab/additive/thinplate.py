"""Thin plate regression splines (Wood 2003).

A thin plate spline has a radial function at every data point, and polynomials that carry no
penalty. The regression spline keeps the k leading eigenvectors of the radial functions' matrix.
"""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fdalab.additive.splines import Piecewise
from fdalab.core.checks import Array

MAX_KNOTS = 2000
_BLOCK = 100_000  # distances computed at a time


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
        blocks = np.array_split(points, len(points) * len(self.knots) // _BLOCK + 1)
        radial = np.vstack(
            [_kernel(block, self.knots, self.m, self.unit) @ self.weights for block in blocks]
        )
        return np.hstack([radial, _polynomials(points, self.m)])


def thin_plate(
    distinct: Array, centre: Array, k: int, m: int
) -> tuple[Callable[..., Array], Array]:
    """Return the basis with knots at the sorted rows of `distinct`, and its penalty."""
    knots = _thinned(distinct, max(MAX_KNOTS, k))
    unit = float(np.abs(knots - centre).max())
    scaled, dimension = (knots - centre) / unit, knots.shape[1]
    powers = np.vander(scaled[:, 0], 2 * m, increasing=True)
    kernel = _kernel(scaled, scaled, m, unit) if dimension > 1 else None

    def times_kernel(vectors: Array) -> Array:
        if kernel is None:
            return np.einsum("ip,ipk->ik", powers, _on_a_line(powers, vectors)[1:])
        return kernel @ vectors

    values, vectors = _leading_eigenpairs(times_kernel, len(knots), k)

    # The radial weights must be orthogonal to the polynomials. Reflections that start from the
    # last eigenvector leave each remaining function near one of the leading eigenvectors.
    side = vectors.T @ _polynomials(scaled, m)
    free = np.linalg.qr(side[::-1], mode="complete")[0][::-1, ::-1][:, : k - side.shape[1]]
    penalty = np.zeros((k, k))
    penalty[: free.shape[1], : free.shape[1]] = (free.T * values) @ free
    if dimension > 1:
        return Radial(scaled, vectors @ free, m, centre, unit), penalty

    polynomials = np.broadcast_to(np.eye(2 * m, m), (len(knots) + 1, 2 * m, m))
    about_centre = np.concatenate([_on_a_line(powers, vectors @ free), polynomials], axis=2)
    about_centre[[0, -1], m:] = 0  # beyond the knots the high powers cancel, but for rounding
    return _recentred(knots[:, 0], scaled[:, 0], about_centre), penalty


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
        return (-1) ** (m - d // 2) * squares ** (m - d / 2)
    # The leading eigenvectors depend a little on the logarithm's unit. Like mgcv, use the data's.
    values = np.log(squares * unit**2 + 1e-300)
    values *= squares ** (m - d // 2)
    return values if (m + 1 + d // 2) % 2 == 0 else -values


def _polynomials(points: Array, m: int) -> Array:
    exponents = itertools.product(range(m), repeat=points.shape[1])
    return np.column_stack([np.prod(points ** e[::-1], axis=1) for e in exponents if sum(e) < m])


def _on_a_line(powers: Array, weights: Array) -> Array:
    """Return the polynomial pieces of ±Σᵢ wᵢ |x - xᵢ|^q, for odd q, in powers of x.

    Expanding each (x - xᵢ)^q leaves running sums over the knots, so no n × n matrix is needed.
    """
    q = powers.shape[1] - 1
    binomials = np.array([math.comb(q, j) * (-1) ** (q - j + (q + 1) // 2) for j in range(q + 1)])
    sums = np.zeros((len(powers) + 1, q + 1, weights.shape[1]))
    np.cumsum((powers[:, ::-1] * binomials)[:, :, None] * weights[:, None], axis=0, out=sums[1:])
    return 2 * sums - sums[-1]


def _recentred(knots: Array, scaled: Array, pieces: Array) -> Piecewise:
    """Rewrite each piece about its own start, by Horner's shift."""
    starts, order = np.r_[scaled[0], scaled][:, None], pieces.shape[1]
    for lowest in range(order - 1):
        for power in range(order - 2, lowest - 1, -1):
            pieces[:, power] += starts * pieces[:, power + 1]
    return Piecewise(knots, pieces * (np.ptp(scaled) ** np.arange(order))[:, None])


def _leading_eigenpairs(times: Callable[[Array], Array], size: int, k: int) -> tuple[Array, Array]:
    """Return the k eigenvalues of greatest magnitude, in falling order, and their vectors.

    This is Lanczos's method. SciPy's would wake a second pool of BLAS threads beside NumPy's,
    and on a small machine their rivalry costs more than the whole fit.
    """
    if size <= max(100, 4 * k):
        return _greatest(times(np.eye(size)), k)
    basis, images = np.empty((2, size, size))
    vector = np.random.default_rng(0).normal(size=size)
    for count in range(1, size + 1):
        for _ in range(2):
            vector = vector - basis[: count - 1] @ vector @ basis[: count - 1]
        basis[count - 1] = vector / np.linalg.norm(vector)
        vector = images[count - 1] = times(basis[count - 1, :, None])[:, 0]
        if count == size or (count >= 2 * k and count % max(k // 2, 5) == 0):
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
