"""The wavelet transform of gridded data g = Ry, with each coefficient's variance.

Kovac and Silverman's observation is that the covariance RR' is banded, and that each step of the
transform keeps it so. All the variances then cost O(n).
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from fdalab.core.checks import Array
from fdalab.wavelets.functions import filters

_WIDE = 64


@dataclass(frozen=True, eq=False)
class Level:
    """One step of the transform: matrices that give the coarser series and the details."""

    smoothing: sparse.csr_array
    differencing: sparse.csr_array
    variances: Array
    """Of the details, for data of variance one."""


def plan(
    gridding: sparse.csr_array, length: int, coarsest: int, wavelet: str, *, every_shift: bool
) -> list[Level]:
    """Return the levels, finest first, that reduce periodic series of `length` to `coarsest`.

    The rows of `gridding` may hold many series, end to end. With `every_shift`, each step keeps
    both the even and the odd positions, as two series.
    """
    h, g = filters(wavelet)
    # A point beside a long gap would fill a square of the covariance: carry its column whole.
    wide = np.bincount(gridding.indices, minlength=gridding.shape[1]) > _WIDE
    factor, narrow = (gridding[:, wide], gridding[:, ~wide]) if wide.any() else (None, gridding)
    covariance, levels = narrow @ narrow.T, []
    while length > coarsest:
        size, shifts = covariance.shape[0], range(1 + every_shift)
        smoothing, differencing = (
            [_step(taps, size, length, s) for s in shifts] for taps in (h, g)
        )
        variances = np.concatenate([(d @ covariance).multiply(d).sum(axis=1) for d in differencing])
        blocks = [s @ covariance @ s.T for s in smoothing]
        covariance = sparse.block_diag(blocks, "csr") if every_shift else blocks[0]
        level = Level(_stacked(smoothing), _stacked(differencing), variances)
        if factor is not None:
            variances += (level.differencing @ factor).power(2).sum(axis=1)
            factor = level.smoothing @ factor
        levels.append(level)
        length //= 2
    return levels


def _stacked(matrices: list[sparse.csr_array]) -> sparse.csr_array:
    return sparse.vstack(matrices, "csr") if len(matrices) > 1 else matrices[0]


def _step(taps: Array, size: int, length: int, shift: int) -> sparse.csr_array:
    """Return the matrix that filters each series of `length`, and keeps every other value."""
    starts: Array = np.arange(shift, size, 2, dtype=np.int32)[:, None]
    # The length is a power of two, so masking wraps a position round within its own series.
    columns = (starts & -length) + ((starts + np.arange(len(taps), dtype=np.int32)) & (length - 1))
    pointers = np.arange(0, columns.size + 1, len(taps), dtype=np.int32)
    return sparse.csr_array(
        (np.tile(taps, size // 2), columns.ravel(), pointers), (size // 2, size)
    )


def analyse(levels: list[Level], series: Array) -> tuple[Array, list[Array]]:
    """Return the coarsest series, and the details of each level."""
    details = []
    for level in levels:
        details.append(level.differencing @ series)
        series = level.smoothing @ series
    return series, details


def synthesise(levels: list[Level], series: Array, details: list[Array]) -> Array:
    """Undo `analyse`. Where every shift was kept, this averages over the shifts."""
    for level, detail in zip(levels[::-1], details[::-1], strict=True):
        rows, columns = level.smoothing.shape
        series = (level.smoothing.T @ series + level.differencing.T @ detail) * columns / (2 * rows)
    return series


THRESHOLDS = {
    "hard": lambda detail, limit: np.where(np.abs(detail) > limit, detail, 0),
    "soft": lambda detail, limit: np.sign(detail) * np.maximum(np.abs(detail) - limit, 0),
}
