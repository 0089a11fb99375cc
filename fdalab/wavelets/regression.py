"""Wavelet regression: put the data on a grid, and keep the coefficients that stand out."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from fdalab.core.checks import Array, check_choice
from fdalab.core.result import Summary
from fdalab.core.scatter import Points, ScatterFit
from fdalab.wavelets.functions import filters
from fdalab.wavelets.gridding import cell_means, centres, close_gaps, interpolation
from fdalab.wavelets.transform import THRESHOLDS, Transform

LEAST_POINTS = 9
MAX_CELLS = 2**14
_MAD_TO_SD = 1.4826


@dataclass(frozen=True, repr=False, eq=False)
class WaveletFit(ScatterFit):
    """A wavelet regression. Between its grid points it is linear, and beyond them level."""

    _grid_x: Array
    grid_y: Array
    """The data on the grid."""
    grid_fitted: Array
    """The fit on the grid."""
    sigma: float
    """The estimated standard deviation of the noise."""
    _kept: Array
    _title: str
    wavelet: str
    threshold: str

    @property
    def grid_x(self) -> Any:
        """The grid, in the units of x."""
        return self.points.as_axis(self._grid_x)

    @property
    def kept(self) -> pd.Series:
        """The share of the details that passed the threshold, by scale in cells."""
        scales = pd.Index(2 ** np.arange(len(self._kept)), name="scale")
        return pd.Series(self._kept, scales, name="share kept", copy=True)

    def _curve(self, x: Array) -> Array:
        return np.interp(x, self._grid_x, self.grid_fitted)

    def summary(self) -> Summary:
        facts = {
            "Points": len(self.points.x),
            "Grid": len(self.grid_y),
            "Wavelet": self.wavelet,
            "Threshold": self.threshold,
            "Noise sd": self.sigma,
        }
        return Summary(self._title, facts)


def kovac_silverman(x: Any, y: Any, wavelet: str = "db2", threshold: str = "hard") -> WaveletFit:
    """Wavelet regression as Kovac and Silverman published it, and as R's wavethresh runs it.

    The data are interpolated to m points, the least power of two that is at least n. A detail of
    variance cσ² is kept if it exceeds σ√c √(2 ln(m - 8)). The curve's two ends are joined, and
    tied x are taken in the order given. For your own data, prefer `wavelet_regression`.

    Parameters
    ----------
    x, y : sequences
        With at least 9 distinct x, in any order.
    wavelet : str
        "haar", "db2", "sym4" and so on.
    threshold : "hard" or "soft"
        Soft also shrinks the details that it keeps.

    Examples
    --------
    >>> import fdalab as fl
    >>> crash = fl.datasets.motorcycle()
    >>> len(fl.kovac_silverman(crash["times"], crash["accel"]).grid_fitted)
    256
    """
    check_choice(threshold, "threshold", THRESHOLDS)
    points = Points.of(x, y, LEAST_POINTS)
    order = np.argsort(points.x)
    if not np.diff(points.x[order]).all():  # only ties need the slower, stable sort
        order = np.argsort(points.x, kind="stable")
    x = points.x[order]
    if (
        np.mean(x[len(x) // 8 :] - x[: -(len(x) // 8)] < (x[-1] - x[0]) / len(x)) > 0.5
        and len(x) > 31
    ):
        warnings.warn(
            "x is so uneven that the grid misses most of the points. Use wavelet_regression.",
            stacklevel=2,
        )
    results = published_method(x[None], points.y[None, order], wavelet, threshold)
    grid_x, grid_y, fitted, sigma, kept = (each[0] for each in results)
    title = "Wavelet regression, Kovac and Silverman"
    return WaveletFit(points, grid_x, grid_y, fitted, float(sigma), kept, title, wavelet, threshold)


def published_method(
    x: Array, y: Array, wavelet: str = "db2", threshold: str = "hard"
) -> tuple[Array, ...]:
    """Run `kovac_silverman` on many sorted data sets, one a row.

    Returns the grid, the data and the fit on it, σ, and the share of each level that is kept.
    """
    count, size = len(x), 2 ** int(np.ceil(np.log2(x.shape[1])))
    start, span = x[:, :1], x[:, -1:] - x[:, :1]
    gridding = interpolation((x - start) / span, centres(size))
    transform = Transform(*filters(wavelet), size, every_shift=False)
    on_grid = (gridding @ y.ravel()).reshape(count, size, 1)
    coarse, details = transform.analyse(on_grid)

    spreads = [np.sqrt(each) for each in transform.variances(gridding)]
    spread = np.hstack(spreads)
    scaled = np.hstack(details) / np.where(spread**2 > 1e-5, spread, np.nan)
    sigma = _MAD_TO_SD * _median(np.abs(scaled - _median(scaled)))
    limit = sigma * np.sqrt(2 * np.log(size - 8))
    kept = [THRESHOLDS[threshold](d, limit * s) for d, s in zip(details, spreads, strict=True)]
    shares = np.column_stack([np.count_nonzero(each, axis=1) / each.shape[1] for each in kept])
    fitted = transform.synthesise(coarse, kept)
    return start + span * centres(size), on_grid[..., 0], fitted[..., 0], sigma.ravel(), shares


def _median(rows: Array) -> Array:
    """Return each row's median, as a column, passing over NaN. A row of NaN gives zero."""
    ordered, count = np.sort(rows, axis=1), np.sum(~np.isnan(rows), axis=1, keepdims=True)
    middle = np.take_along_axis(ordered, np.hstack([(count - 1) // 2, count // 2]), axis=1)
    return np.nan_to_num(middle.mean(axis=1, keepdims=True))


def wavelet_regression(
    x: Any, y: Any, wavelet: str = "sym4", threshold: str = "hard"
) -> WaveletFit:
    """Estimate a curve that may have jumps and spikes, from uneven x.

    This is `kovac_silverman` with its accidents removed. Tied points are averaged, and each cell
    of the grid averages the data over its width. The ends are reflected, not joined. The fit is
    the average over every shift of the grid. The noise is taken to be independent, with one
    variance. The grid has at most 16,384 cells.

    Parameters
    ----------
    x, y : sequences
        With at least 9 distinct x, in any order.
    wavelet : str
        "haar" suits a curve made of steps.
    threshold : "hard" or "soft"
        Soft also shrinks the details that it keeps: it is smoother, and blunts peaks.

    Examples
    --------
    >>> x = np.arange(100)
    >>> wavelet_regression(x, x > 49, "haar").predict([20, 80]).round(1) + 0
    array([0., 1.])
    """
    check_choice(threshold, "threshold", THRESHOLDS)
    points = Points.of(x, y, LEAST_POINTS)
    grid_x, *results = invariant_method(points.x, points.y[:, None], wavelet, threshold)
    grid_y, fitted, sigma, kept = (each[..., 0] for each in results)
    title = "Wavelet regression"
    return WaveletFit(points, grid_x, grid_y, fitted, float(sigma), kept, title, wavelet, threshold)


def invariant_method(
    x: Array, y: Array, wavelet: str = "sym4", threshold: str = "hard", strictness: float = 1
) -> tuple[Array, ...]:
    """Run `wavelet_regression` on many responses, one a column. See `published_method`."""
    distinct, position, counts = np.unique(x, return_inverse=True, return_counts=True)
    means = sparse.csr_array((1 / counts[position], (position, np.arange(len(x))))) @ y
    t, size = close_gaps(distinct), min(2 ** int(np.ceil(np.log2(2 * len(distinct)))), MAX_CELLS)
    gridding = cell_means(t, size)
    # A straight line needs no wavelets, and its reflection would have corners.
    line = np.polynomial.polynomial.polyfit(t, means, 1, w=np.sqrt(counts))
    trend = line[0] + np.outer(gridding @ t, line[1])
    on_grid = gridding @ means

    transform = Transform(*filters(wavelet), 2 * size, every_shift=True)
    coarse, details = transform.analyse(np.vstack([on_grid - trend, (on_grid - trend)[::-1]])[None])
    noise = gridding @ sparse.diags_array(counts**-0.5)
    variances = transform.variances(sparse.block_diag([noise, noise[::-1]], "csr"))
    spreads = [np.sqrt(v * f) for v, f in zip(variances, transform.mirror_factors(), strict=True)]
    if (repeats := len(x) - len(distinct)) >= len(distinct):
        sigma = np.sqrt(np.sum((y - means[position]) ** 2, axis=0) / repeats)
    else:
        usable = spreads[0][..., 0] > 0.1 * np.median(spreads[0])
        sigma = _MAD_TO_SD * np.median(np.abs(details[0][usable] / spreads[0][usable]), axis=0)

    limit = strictness * sigma * np.sqrt(2 * np.log(size))
    kept = [THRESHOLDS[threshold](d, limit * s) for d, s in zip(details, spreads, strict=True)]
    both_ways = transform.synthesise(coarse, kept)[0]
    fitted = trend + (both_ways[:size] + both_ways[size:][::-1]) / 2
    shares = np.array([np.mean(each != 0, axis=(0, 1)) for each in kept])
    return np.interp(centres(size), t, distinct), on_grid, fitted, sigma, shares
