"""MM estimation: a start that half the data cannot spoil, then an efficient bisquare fit.

The start is an S-estimate, the fit with the smallest robust scale. It is found by improving exact
fits to many random subsets of the rows.
"""

from dataclasses import dataclass

import numpy as np

from fdalab.core.checks import Array, Indices
from fdalab.robust.irls import Iterations, irls, mad, rounding_error
from fdalab.robust.losses import BREAKDOWN, EFFICIENT

MAX_TERMS = 500  # each of the random subsets needs a square matrix of this size
_SUBSETS = 500
_POOL = 2000


def remoteness(columns: Array) -> Array:
    """Return 1 for an ordinary row, and for a wild one how many times too large it is."""
    sizes = np.abs(columns)
    typical = np.median(sizes[:: len(sizes) // _POOL + 1], axis=0)
    limits = np.where(typical > 0, 100 * typical, np.inf)
    if np.all(sizes <= limits):
        return np.ones(len(sizes))
    return np.maximum((sizes / limits).max(axis=1), 1)


@dataclass(frozen=True)
class _MScale:
    """A step towards the s for which Σ ρ(r/s) = (n - p)/2."""

    n_columns: int

    def __call__(self, residuals: Array, scale: Array) -> Array:
        total = BREAKDOWN.bounded_rho(residuals / scale).sum(axis=1, keepdims=True)
        return scale * np.sqrt(2 * total / (residuals.shape[1] - self.n_columns))


def mm_estimate(design: Array, y: Array, rng: np.random.Generator) -> tuple[Iterations, Array]:
    """Return the last stage's iterations, and the S-estimate. The design is (columns, rows)."""
    size, n = design.shape
    rescale = _MScale(size)
    # Sorting first makes the random draws independent of the order of the rows.
    pool = np.argsort(y + design[-1] * y.std() / np.pi)
    if n > max(_POOL, 20 * size):
        sample = pool[rng.choice(n, max(_POOL, 20 * size), replace=False)]
        pool = np.concatenate([sample, _independent_rows(design, None, 1)[0]])
    few, their_y = design[:, pool], y[pool]
    subsets = _independent_rows(few, rng, _SUBSETS)
    beta = np.linalg.solve(few.T[subsets], their_y[subsets, None])[..., 0]
    scales = mad(their_y - beta @ few)[:, 0]

    stages = [
        (few, their_y, max(20 * size, 50), 2),
        (few, their_y, 5, 15),
        (design, y, 1 + (n <= _POOL), None),
    ]
    for columns, response, count, steps in stages:
        best = beta[np.argsort(scales, kind="stable")[:count]]
        result = irls(columns[None], response[None], BREAKDOWN, best, rescale, 1e-6, steps)
        beta, scales = result.beta, result.scale
    start, scale = beta[scales.argmin(), None], np.maximum(scales.min(), rounding_error(y[None]))
    return irls(design[None], y[None], EFFICIENT, start, lambda *_: scale), start[0]


def _independent_rows(design: Array, rng: np.random.Generator | None, count: int) -> Indices:
    """Return sets of rows that each determine all the coefficients.

    With factors, most random sets would miss a level. So each row is drawn from those that add
    something new; without `rng`, it is the one that adds most.
    """
    size, n = design.shape
    lengths = np.sum(design**2, axis=0)
    chosen, axes = np.empty((count, size), dtype=np.intp), np.zeros((count, size, size))

    def novelty(rows: Array, sets: Array | slice) -> Array:
        return lengths[rows] - np.sum((axes[sets, :place] @ design.T[rows].mT) ** 2, axis=1)

    for place in range(size):
        if rng is None:
            chosen[:, place] = novelty(np.arange(n), slice(None)).argmax(axis=1)
        else:
            pending, tries = np.arange(count), 1
            while pending.size:
                rows = rng.integers(n, size=(len(pending), tries))
                new = novelty(rows, pending) > (1e-7 if tries < n else 1e-13) * lengths[rows]
                chosen[pending, place] = rows[np.arange(len(rows)), new.argmax(axis=1)]
                pending, tries = pending[~new.any(axis=1)], min(4 * tries, n)
        row = design.T[chosen[:, place]]
        for _ in range(2 * bool(place)):
            earlier = axes[:, :place]
            row = row - np.einsum("sk,skp->sp", np.einsum("skp,sp->sk", earlier, row), earlier)
        axes[:, place] = row / np.linalg.norm(row, axis=1, keepdims=True)
    return chosen
