"""Matrices that carry uneven data onto an even grid over [0, 1]."""

import numpy as np
from scipy import sparse

from fdalab.core.checks import Array


def centres(size: int) -> Array:
    """Return the middles of `size` equal cells."""
    return (np.arange(size) + 0.5) / size


def interpolation(t: Array, at: Array) -> sparse.csr_array:
    """Return the matrix that interpolates linearly from sorted `t` to `at`, strictly inside it.

    Each row of `t` is one data set, and gets its own block. Of tied points, only the last on the
    left and the first on the right are used.
    """
    left = np.array([np.searchsorted(row, at) for row in t]) - 1
    left = (left + t.shape[1] * np.arange(len(t))[:, None]).ravel()
    start, end = t.ravel()[left], t.ravel()[left + 1]
    share = (np.tile(at, len(t)) - start) / (end - start)
    entries, columns = np.column_stack([1 - share, share]), np.column_stack([left, left + 1])
    pointers = np.arange(0, entries.size + 1, 2, dtype=np.int32)
    return sparse.csr_array(
        (entries.ravel(), columns.ravel().astype(np.int32), pointers), (len(left), t.size)
    )


def cell_means(t: Array, size: int) -> sparse.csr_array:
    """Return the matrix that averages the broken line through the points over each cell."""
    edges = np.union1d(t, np.linspace(0, 1, size + 1))
    middles = np.clip((edges[:-1] + edges[1:]) / 2, 1e-300, 1 - 1e-16)
    where = (middles * size).astype(int), np.arange(len(middles))
    return sparse.csr_array((np.diff(edges) * size, where)) @ interpolation(t[None], middles)


def close_gaps(x: Array, most: float = 8) -> Array:
    """Map sorted, distinct x onto [0, 1], shortening any gap to `most` times the mean gap.

    Otherwise a few far points would squeeze all the others into a few cells. For the same reason,
    a run of 16 gaps that averages under a quarter of the mean gap is stretched to that.
    """
    gaps = np.diff(x)
    for _ in range(50):
        if gaps.max() <= 1.01 * most * gaps.mean():
            break
        gaps = np.minimum(gaps, most * gaps.mean())
    local = np.convolve(np.pad(gaps, (7, 8), "symmetric"), np.full(16, 1 / 16), "valid")
    gaps *= np.maximum(gaps.mean() / (4 * local), 1)
    t = np.concatenate([[0], np.cumsum(gaps)])
    return t / t[-1]
