"""The two wavelet estimators, on bare arrays and for many responses at once."""

import numpy as np
from scipy import sparse

from fdalab.core.checks import Array
from fdalab.wavelets.gridding import cell_means, centres, close_gaps, interpolation
from fdalab.wavelets.transform import Transform

THRESHOLDS = {
    "hard": lambda detail, limit: detail * (np.abs(detail) > limit),
    "soft": lambda detail, limit: np.sign(detail) * np.maximum(np.abs(detail) - limit, 0),
}
_LARGEST_GRID = 2**14
_MAD_TO_SD = 1.4826


def published_method(
    x: Array, y: Array, wavelet: str = "db2", threshold: str = "hard"
) -> tuple[Array, ...]:
    """Run `kovac_silverman` on many sorted data sets, one a row.

    Returns the grid, the data and the fit on it, σ, and the share of each level that is kept.
    """
    count, size = len(x), 1 << (x.shape[1] - 1).bit_length()
    start, span, grid = x[:, :1], x[:, -1:] - x[:, :1], centres(size)
    gridding = interpolation((x - start) / span, grid)
    transform = Transform(wavelet, size, every_shift=False)
    on_grid = (gridding @ y.ravel()).reshape(count, size, 1)
    coarse, levels = transform.analyse(on_grid)

    details = np.concatenate(levels, axis=1)[..., 0]
    spread = np.sqrt(np.concatenate(transform.variances(gridding), axis=1)[..., 0])
    scaled = details / np.where(spread**2 > 1e-5, spread, np.nan)
    sigma = _MAD_TO_SD * _median(np.abs(scaled - _median(scaled)))
    kept = THRESHOLDS[threshold](details, sigma * np.sqrt(2 * np.log(size - 8)) * spread)
    counts = size >> np.arange(1, len(levels) + 1)
    starts = size - 2 * counts
    shares = np.add.reduceat(kept != 0, starts, axis=1, dtype=int) / counts
    levels = [kept[:, a : a + b, None] for a, b in zip(starts, counts, strict=True)]
    fitted = transform.synthesise(coarse, levels)
    return start + span * grid, on_grid[..., 0], fitted[..., 0], sigma.ravel(), shares


def _median(rows: Array) -> Array:
    """Return each row's median, as a column, passing over NaN. A row of NaN gives zero."""
    ordered, count, each = np.sort(rows), np.isfinite(rows).sum(axis=1), np.arange(len(rows))
    middle = (ordered[each, (count - 1) // 2] + ordered[each, count // 2]) / 2
    return np.where(count, middle, 0)[:, None]


class InvariantMethod:
    """All of `wavelet_regression` that depends on x alone. Call it on responses, one a column."""

    def __init__(self, x: Array, wavelet: str) -> None:
        distinct, self.position, self.counts = np.unique(x, return_inverse=True, return_counts=True)
        shares = 1 / self.counts[self.position], (self.position, np.arange(len(x)))
        self.averaging, self.t = sparse.csr_array(shares), close_gaps(distinct)
        size = min(2 << (len(distinct) - 1).bit_length(), _LARGEST_GRID)
        self.grid = np.interp(centres(size), self.t, distinct)
        self.gridding = cell_means(self.t, size)
        self.transform = Transform(wavelet, 2 * size, every_shift=True)
        noise = self.gridding @ sparse.diags_array(self.counts**-0.5)
        variances = self.transform.variances(sparse.block_diag([noise, noise[::-1]], "csr"))
        pairs = zip(variances, self.transform.mirror_factors(), strict=True)
        self.spreads = [np.sqrt(variance * factor) for variance, factor in pairs]

    def __call__(self, y: Array, threshold: str, strictness: float = 1) -> tuple[Array, ...]:
        """Return the data and the fit on the grid, σ, and the share of each level that is kept."""
        means, size, spreads = self.averaging @ y, len(self.grid), self.spreads
        # A straight line needs no wavelets, and its reflection would have corners.
        line = np.polynomial.polynomial.polyfit(self.t, means, 1, w=np.sqrt(self.counts))
        trend = line[0] + np.outer(self.gridding @ self.t, line[1])
        rest = (on_grid := self.gridding @ means) - trend
        coarse, details = self.transform.analyse(np.vstack([rest, rest[::-1]])[None])
        if (repeats := len(y) - len(means)) >= len(means):
            sigma = np.sqrt(np.sum((y - means[self.position]) ** 2, axis=0) / repeats)
        else:
            # Between far points the grid is a straight line, whose details are only rounding.
            least = max(0.1 * np.median(spreads[0]), 1e-3 * spreads[0].max())
            usable = spreads[0][..., 0] > least
            sigma = _MAD_TO_SD * np.median(np.abs(details[0][usable] / spreads[0][usable]), axis=0)

        limit = strictness * sigma * np.sqrt(2 * np.log(size))
        kept = [THRESHOLDS[threshold](d, limit * s) for d, s in zip(details, spreads, strict=True)]
        both_ways = self.transform.synthesise(coarse, kept)[0]
        fitted = trend + (both_ways[:size] + both_ways[size:][::-1]) / 2
        shares = np.array([np.count_nonzero(each, axis=(0, 1)) / (2 * size) for each in kept])
        return on_grid, fitted, sigma, shares
