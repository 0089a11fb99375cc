"""Wavelet regression: transform the data, and keep the coefficients that stand out."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fdalab.core.checks import Array, check_choice
from fdalab.core.limits import check_cells
from fdalab.core.result import Summary, band_multiple, band_table, band_values
from fdalab.core.scatter import Points, ScatterFit
from fdalab.wavelets.correlation import LEAST_FOR_SPECTRUM
from fdalab.wavelets.functions import filters
from fdalab.wavelets.readings import without_copies
from fdalab.wavelets.rules import THRESHOLDS
from fdalab.wavelets.shrinkage import NOISES, RULES, Series
from fdalab.wavelets.thresholding import published_method

if TYPE_CHECKING:
    from fdalab.core.drawing import Axes

LEAST_POINTS = 9
_NEGLIGIBLE = 1e-12
_CELLS_A_POINT = 100
_IN_DOUBT = (
    "The details grow with scale, from crowded features or from correlated noise. They are kept as "
    "features. If the noise may have a memory, compare noise='correlated'."
)
_SCATTERED = "The means at neighbouring x differ far more than their repeats would explain. "
_OF_REPEATS = {
    "shared": (
        _SCATTERED + "That is taken for noise that the repeats share. If it is signal, say "
        "noise='independent'.",
    ),
    "doubtful": (
        _SCATTERED + "That is kept as signal. If the repeats are readings of one sample, average "
        "them first.",
    ),
}
_USUAL_THRESHOLD = {"universal": "hard", "sure": "soft"}


@dataclass(frozen=True, repr=False, eq=False)
class WaveletFit(ScatterFit):
    """A wavelet regression. Between its grid points it is linear, and beyond them level."""

    _grid_x: Array
    grid_y: Array
    """The data on the grid."""
    grid_fitted: Array
    """The fit on the grid."""
    _sigma: float
    _kept: Array
    _title: str
    wavelet: str
    threshold: str | None

    converged = True

    @property
    def sigma(self) -> float:
        """The estimated standard deviation of the noise; its root mean square, if it varies."""
        return self._sigma

    @property
    def df_residual(self) -> float:
        """The number of points, less the coefficients kept: on average, if there are shifts."""
        per_level = len(self.grid_y) / 2 ** np.arange(1, len(self._kept) + 1)
        used = per_level @ self._kept + per_level[-1]  # the coarse part is never thresholded
        return float(len(self.points.x) - min(used, len(np.unique(self.points.x))))

    @property
    def cautions(self) -> tuple[str, ...]:
        if self.sigma > _NEGLIGIBLE * np.ptp(self.points.y):
            return ()
        return ("No noise shows in most of the data, so every change is kept as a feature.",)

    @property
    def grid_x(self) -> Array | pd.DatetimeIndex:
        """The grid, in the units of x. That of `wavelet_regression` is the distinct x."""
        return self.points.as_axis(self._grid_x)

    @property
    def kept(self) -> pd.Series:
        """The share of the details that passed the threshold, by scale in grid points."""
        scales = pd.Index(2 ** np.arange(len(self._kept)), name="scale")
        return pd.Series(self._kept, scales, name="share kept", copy=True)

    def _curve(self, x: Array) -> Array:
        return np.interp(x, self._grid_x, self.grid_fitted)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the points and the curve, with every spike that it has."""
        from fdalab.wavelets.plots import outline

        ax, _ = self._plot_points(ax)
        shown = outline(self._grid_x, self.grid_fitted)
        ax.plot(self.points.as_axis(self._grid_x[shown]), self.grid_fitted[shown])
        return ax

    def summary(self) -> Summary:
        facts = {
            "Points": len(self.points.x),
            "Grid": len(self.grid_y),
            "Wavelet": self.wavelet,
            "Threshold": self.threshold,
            "Noise sd": self.sigma,
        }
        return Summary(self._title, facts, notes=self.cautions)


def kovac_silverman(
    x: ArrayLike, y: ArrayLike, wavelet: str = "db2", threshold: str = "hard"
) -> WaveletFit:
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

    Returns
    -------
    WaveletFit
        With the fit on its grid, `sigma`, and the share of details `kept`.

    References
    ----------
    Kovac and Silverman (2000). Extending the scope of wavelet regression methods by coefficient-
    dependent thresholding.

    Examples
    --------
    >>> crash = fl.datasets.motorcycle()
    >>> fit = fl.kovac_silverman(crash["times"], crash["accel"])
    >>> fit.predict([10, 20, 30]).round()
    array([  -6., -110.,   23.])
    """
    check_choice(threshold, "threshold", THRESHOLDS)
    points = Points.of(x, y, LEAST_POINTS)
    order = np.argsort(points.x)
    x, n = points.x[order], len(order)
    if (x[1:] == x[:-1]).any():  # only ties need the slower, stable sort
        order = np.argsort(points.x, kind="stable")
    if n > 31 and np.count_nonzero(x[n // 8 :] - x[: -(n // 8)] < (x[-1] - x[0]) / n) > 7 * n / 16:
        warnings.warn(
            "x is so uneven that the grid misses most of the points. Use wavelet_regression.",
            stacklevel=2,
        )
    results = published_method(x[None], points.y[None, order], wavelet, threshold)
    grid_x, grid_y, fitted, sigma, kept = (each[0] for each in results)
    title = "Wavelet regression, Kovac and Silverman"
    return WaveletFit(points, grid_x, grid_y, fitted, float(sigma), kept, title, wavelet, threshold)


@dataclass(frozen=True, repr=False, eq=False)
class ShrinkageFit(WaveletFit):
    """The result of `wavelet_regression`."""

    rule: str
    _weights: tuple[tuple[str, float], ...]
    _n_jumps: float
    _series: Series
    _origin: float
    _unit: float

    @property
    def df_residual(self) -> float:
        """The number of points, less the coefficients kept and two for each jump fitted apart."""
        return max(super().df_residual - 2 * self._n_jumps, 0)

    @property
    def correlated(self) -> bool:
        """Whether each level was given its own size of noise."""
        return self._series.spectrum is not None

    @property
    def cautions(self) -> tuple[str, ...]:
        own = (_IN_DOUBT,) * self._series.in_doubt + _OF_REPEATS.get(self._series.repeats, ())
        return own or super().cautions

    @property
    def noise_by_scale(self) -> pd.Series:
        """The standard deviation of the noise in a detail, were there one reading at each x."""
        spectrum, count = self._series.spectrum, len(self._kept)
        factors = spectrum.by_level(self.wavelet, count) if spectrum else np.ones(count)
        sizes = self.sigma * np.sqrt(factors / self._series.inflation)
        return pd.Series(sizes, self.kept.index, name="noise sd")

    @cached_property
    def _squared_errors(self) -> Array:
        fitted = (self.grid_fitted - self._origin) / self._unit
        names, weights = zip(*self._weights, strict=True)
        return np.dot(weights, [self._series.shrinker(w).squared_errors(fitted) for w in names])

    def band(
        self, new: ArrayLike | None = None, level: float = 0.95, *, observation: bool = False
    ) -> pd.DataFrame:
        """Return the curve with a pointwise band, as the columns fit, se, lower and upper.

        The band holds the true curve at about `level` of the points, taken over the whole curve.
        It holds it less often at a feature too faint to show in the fit. With `observation`, it
        is for a new response.
        """
        multiple = band_multiple(level, max(len(self.points.x) / 2, 1))
        x, labels = self.points.locate(new)
        series = self._series
        variances = np.interp(x, series.x, self._squared_errors)
        variances += _unseen_change(series.x, self.grid_fitted / self._unit, x) ** 2
        if observation:
            noise = series.local_variances * series.bursts * series.inflation
            variances += np.interp(x, series.x, noise)
        se = self._unit * np.sqrt(variances)
        return band_table(band_values(self._with_gaps(x), se, multiple), labels)

    def summary(self) -> Summary:
        facts = {
            "Points": len(self.points.x),
            "Grid": len(self.grid_y),
            "Wavelet": ", ".join(f"{name} ({weight:.0%})" for name, weight in self._weights),
            "Rule": ", ".join(filter(None, [self.rule, self.threshold])),
            "Noise": "correlated" if self.correlated else "independent",
            "Noise sd": self.sigma,
        }
        return Summary(self._title, facts, notes=self.cautions)


def _unseen_change(grid: Array, fitted: Array, x: Array) -> Array:
    """Return how far the curve may stray from the fit, between the points and beyond them."""
    gaps, slopes = np.diff(grid), np.diff(fitted) / np.diff(grid)
    turns = np.abs(np.diff(slopes, prepend=slopes[0], append=slopes[-1]))
    cell = np.clip(np.searchsorted(grid, x) - 1, 0, len(gaps) - 1)
    within = np.clip(x, grid[0], grid[-1])
    share = (within - grid[cell]) / gaps[cell]
    # A jump may lie anywhere in its gap, and the slope turns at both ends of that gap.
    jumps = np.minimum(np.minimum(turns[:-1], turns[1:]) * gaps, np.ptp(fitted))
    typical_slope = np.abs(np.diff(fitted)).sum() / np.ptp(grid)
    return np.sqrt(share * (1 - share)) * jumps[cell] + typical_slope * np.abs(x - within)


def wavelet_regression(
    x: ArrayLike,
    y: ArrayLike,
    wavelet: str | None = None,
    threshold: str | None = None,
    *,
    rule: str = "wiener",
    noise: str = "auto",
) -> ShrinkageFit:
    """Estimate a curve that may have jumps and spikes, from even or uneven x.

    The values, in the order of x and with ties averaged, are transformed at several shifts and
    with reflected ends. Each detail is shrunk by how likely it is to be noise, so as to make the
    mean squared error small. Nothing is interpolated, so a spike or a jump keeps its place and
    its height. The noise may be correlated, unequal, rounded, that of counts, or in bursts of
    about 48 points or more.

    Parameters
    ----------
    x, y : sequences
        With at least 9 distinct x, in any order.
    wavelet : str, optional
        By default, whichever of "haar", "db2", "db3" and "sym8" describes the data most briefly.
        If the next comes close, the two fits are averaged.
    threshold : "hard" or "soft", optional
        Soft also shrinks the details that it keeps. By default "universal" is hard and "sure" is
        soft. With "wiener", it asks for a pilot fit by the universal threshold.
    rule : "wiener", "universal", "sure" or "bayes"
        "wiener" fits lone jumps apart and shrinks each detail by its size in a pilot fit. It is
        the most accurate unless the curve is rough throughout, when the last two are. "universal"
        drops details below σ√(2 ln n). "sure" gives each level the threshold with the least
        estimated error. "bayes" takes posterior means, under a prior that is fitted to each level.
    noise : "auto", "independent" or "correlated"
        Correlated noise has a size for each level. "auto" uses that if the three finest levels
        clearly show it, which takes 96 distinct x or more.

    Returns
    -------
    ShrinkageFit
        With the fit at each distinct x, its `band`, `sigma`, and the share of details `kept`.

    References
    ----------
    Donoho and Johnstone (1995). Adapting to unknown smoothness via wavelet shrinkage.

    Johnstone and Silverman (1997). Wavelet threshold estimators for data with correlated noise.

    Johnstone and Silverman (2005). Empirical Bayes selection of wavelet thresholds.

    Examples
    --------
    >>> breathing = fl.datasets.ipd()
    >>> fit = fl.wavelet_regression(breathing["time"], breathing["voltage"])
    >>> fit.predict([1240, 1260]).round(1)
    array([0.5, 0.1])
    """
    check_choice(rule, "rule", RULES)
    check_choice(noise, "noise", NOISES)
    if wavelet is not None:
        filters(wavelet)
    if threshold is not None:
        check_choice(threshold, "threshold", THRESHOLDS)
        if rule == "bayes":
            raise ValueError("rule='bayes' takes means, and has no threshold. Leave threshold out.")
    points = Points.of(x, y, LEAST_POINTS)
    remedy = "Average neighbouring points, or work in parts."
    check_cells("The details and their variances", _CELLS_A_POINT, len(points.x), remedy=remedy)
    x, y = without_copies(points.x, points.y)
    origin, unit = float(np.median(y)), float(np.ptp(y)) or 1.0
    series = Series.of(x, (y - origin) / unit, noise)
    if noise == "correlated" and len(series.x) < LEAST_FOR_SPECTRUM:
        raise ValueError(
            f"noise='correlated' needs {LEAST_FOR_SPECTRUM} distinct x to measure the noise at two "
            f"levels, but there are {len(series.x)}. Use noise='independent'."
        )
    weights = {wavelet: 1.0} if wavelet else series.best_wavelets(rule)
    threshold = threshold or _USUAL_THRESHOLD.get(rule)
    fits = [series.fit(each, rule, threshold) for each in weights]
    fitted, kept, n_jumps = (np.dot([*weights.values()], each) for each in zip(*fits, strict=True))
    return ShrinkageFit(
        points,
        series.x,
        grid_y=origin + unit * series.means,
        grid_fitted=origin + unit * series.anchored(fitted),
        _sigma=float(np.ptp(y) * np.sqrt(series.variance * series.inflation)),
        _kept=kept,
        _title="Wavelet regression",
        wavelet=next(iter(weights)),
        threshold=threshold,
        rule=rule,
        _weights=tuple(weights.items()),
        _n_jumps=float(n_jumps),
        _series=series,
        _origin=origin,
        _unit=unit,
    )
