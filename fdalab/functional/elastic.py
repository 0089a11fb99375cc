"""Registration without landmarks. Time runs from 0 to 1, and a row is a curve.

Each curve is modelled as the template on a clock of its own, with each rise and each fall resized,
on a slowly drifting baseline. A tall peak is then explained by its size, so squeezing it gains
nothing. Clocks, sizes and drifts are random effects, whose variances are estimated from the sample:
curves with no sign of timing are left alone. `matching` gives Gauss-Newton its start.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fdalab.core.bases import BSpline
from fdalab.core.checks import Array
from fdalab.functional.curves import Curves
from fdalab.functional.matching import best_warps, common_warps, inverted, read_at
from fdalab.functional.progress import progress

_SAMPLE = 100  # curves that the model is learnt from, and that are then aligned at a time
_FINER = 4  # the template's points for each of a curve's
_DRIFTS, _MOST_PARTS = 3, 24
_ROUNDS, _ROUNDS_WITHOUT_DRIFT = 40, 8
_SETTLED = 1e-4
_FLAT = 1e-12  # of a curve's size: any less movement is rounding
_STRAIGHT, _STEEP = 0.25, 0.5  # of the sd of a curve's slopes, and of its features' height
_CLEARLY_LESS = 0.7
_STEEPEST = 4.0  # the largest log slope of a clock
_FREE, _NONE = 100.0, 1e-10  # variances, beside curves of variance 1
_LEAST_NOISE, _CLOSE_FIT = 1e-6, 1e-4
_NOISE_MARGIN = 2  # the template holds the curves' own noise, so the residuals understate it


class _Clocks:
    """Rising splines from 0 to 1. Their log slopes are sums of modes, the smoothest first."""

    def __init__(self, n_points: int) -> None:
        basis = BSpline((0, 1), max(18, n_points // 10))
        knots = np.pad(basis.breaks, 2, mode="edge")
        self.sites = (knots[:-2] + knots[1:-1] + knots[2:]) / 3  # the identity's coefficients
        self.gaps = np.diff(self.sites)
        self.size = len(self.gaps) - 1
        weights = np.sqrt(self.gaps)[:, None]
        powers = np.polynomial.legendre.legvander(self.sites[1:] + self.sites[:-1] - 1, self.size)
        self.modes = np.linalg.qr(weights * powers)[0][:, 1:] / weights
        # Each ramp climbs from 0 to 1, and a clock is a weighted mean of them.
        fine = basis(np.linspace(0, 1, _FINER * (n_points - 1) + 1))
        self.ramps = 1 - np.cumsum(fine, axis=1)[:, :-1]

    def near(self, warps: Array) -> Array:
        """Return the bends, or weights of the modes, of clocks that roughly undo the warps."""
        steps = np.diff(inverted(warps, self.sites))
        return np.log(steps / self.gaps) * self.gaps @ self.modes

    def times(self, bends: Array, every: int = _FINER) -> Array:
        """Return what each clock shows at the curves' points, or at every point of the template."""
        return (self._steps(bends) @ self.ramps[::every].T).clip(0, 1)

    def gradient(self, bends: Array) -> Array:
        """Return the derivative of `times` by each bend."""
        pulls = self._steps(bends)[:, :, None] * self.modes
        return self.ramps[::_FINER] @ pulls - self.times(bends)[:, :, None] * pulls.sum(1)[:, None]

    def _steps(self, bends: Array) -> Array:
        steps = self.gaps * np.exp(np.clip(bends @ self.modes.T, -_STEEPEST, _STEEPEST))
        return steps / steps.sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class _Model:
    """What the curves share. A curve's effects are its bends, its drifts and then its sizes."""

    clocks: _Clocks
    template: Array
    variances: Array
    """One for each bend and each drift, and then one for all the rises and falls."""
    weights: Array
    """Below 1 at times when the curves differ more than the model can follow."""
    typical_misfit: float = 1.0
    noise_per_misfit: float = 0.1

    @cached_property
    def parts(self) -> Array:
        """The template's largest rises and falls, itself, and a constant: a column each."""
        steps = np.diff(self.template)
        part = np.cumsum(np.diff(steps > 0, prepend=steps[0] > 0))
        climbs = np.cumsum(steps[:, None] * (part[:, None] == range(part[-1] + 1)), axis=0)
        climbs = np.pad(climbs[:, np.argsort(np.abs(climbs[-1]))[-_MOST_PARTS:]], ((1, 0), (0, 0)))
        return np.column_stack([climbs, self.template, np.ones(len(climbs))])

    def noise(self, misfits: Array) -> Array:
        """Return each curve's noise variance. An odd curve has more, and so is warped less."""
        return self.noise_per_misfit * (misfits + self.typical_misfit) / 2 + _LEAST_NOISE


class _Fit:
    """The best drifts and sizes for given clocks, by ridge regression."""

    def __init__(self, model: _Model, values: Array, bends: Array, noise: Array) -> None:
        self.model, self.values, self.bends, self.noise = model, values, bends, noise
        parts, t = model.parts, np.linspace(0, 1, values.shape[1])
        places = model.clocks.times(bends) * (len(parts) - 1)
        before = np.minimum(places.astype(int), len(parts) - 2)
        steps = np.diff(parts, axis=0)[before]
        shapes = parts[before] + (places - before)[:, :, None] * steps
        drifts = np.cos(np.pi * np.outer(t, range(1, _DRIFTS + 1)))
        weights, weighted = model.weights[:, None], model.weights * values
        self.design = weights * np.dstack([np.tile(drifts, (len(values), 1, 1)), shapes])
        sizes = np.full(parts.shape[1] - 2, model.variances[-1])
        self.variances = np.concatenate([model.variances[:-1], sizes, [_FREE, _FREE]])

        linear = np.linalg.solve(self._precision(self.design), self.design.mT @ weighted[..., None])
        self.effects = np.hstack([bends, linear[:, :, 0]])
        self.slopes = weights * steps @ linear[:, _DRIFTS:] * (len(parts) - 1)
        self.residuals = weighted - (self.design @ linear)[:, :, 0]
        self.misfits = np.mean(self.residuals**2, axis=1)
        self.costs = len(t) * self.misfits / noise + np.sum(self.effects**2 / self.variances, 1)

    def improved(self, strides: Array) -> tuple[Array, Array, Array]:
        """Take a Gauss-Newton step, shortened by `strides`, for the curves that it helps.

        Return the new bends, the next strides, and each effect's mean degrees of freedom.
        """
        jacobian = np.dstack([self.slopes * self.model.clocks.gradient(self.bends), self.design])
        inverse = np.linalg.inv(self._precision(jacobian))
        ridge = self.noise[:, None] / self.variances
        downhill = jacobian.mT @ self.residuals[:, :, None] - (ridge * self.effects)[:, :, None]
        trial = self.bends + strides[:, None] * (inverse @ downhill)[:, : self.bends.shape[1], 0]
        better = _Fit(self.model, self.values, trial, self.noise).costs <= self.costs
        df = np.mean(1 - ridge * np.diagonal(inverse, axis1=1, axis2=2), axis=0)
        strides = np.where(better, np.minimum(2 * strides, 1), strides / 3)
        return np.where(better[:, None], trial, self.bends), strides, df

    def _precision(self, design: Array) -> Array:
        ridge = np.diag(1 / self.variances[-design.shape[2] :])
        return design.mT @ design + self.noise[:, None, None] * ridge


def matching_times(curves: Curves, n_times: int) -> tuple[Array, float]:
    """Return when each curve passes evenly spaced points of the template, and the share of the
    curves' shapes that the model explains."""
    n_points = int(np.clip(2 * curves.basis.n_basis, 100, 600)) + 1
    fine = np.linspace(*curves.basis.domain, _FINER * (n_points - 1) + 1)
    values = _standardised(curves(fine[::_FINER]))
    marks = np.linspace(0, 1, n_times)
    times = np.tile(marks, (len(curves), 1))
    # Sorted by their own values, so that the order of the rows cannot matter.
    rows = np.argsort(values @ np.exp(3 * np.linspace(0, 1, n_points)))
    rows = rows[values[rows].any(axis=1)]
    if len(rows) < 2:
        return times, 1.0
    sample = rows[np.linspace(0, len(rows) - 1, min(len(rows), _SAMPLE)).round().astype(int)]

    with progress("Registering", "curves", len(rows)) as bar:
        table = _standardised(curves[sample](fine))
        model, misfit = _learn(table)
        if _on_slopes(values[sample]):
            # The slope may be a baseline, or part of the shape and so warped with it. Try both.
            level = _levelled(table)
            other, left = _learn(_standardised(level))
            if left * np.median(level.var(axis=1)) < _CLEARLY_LESS * misfit:
                model, misfit, values = other, left, _standardised(_levelled(values))
        if (plain := _misfit_of_one_shape(values[sample], model.weights)) <= misfit + _LEAST_NOISE:
            return times, 1 - plain
        for block in np.array_split(rows, -(-len(rows) // _SAMPLE)):
            times[block] = inverted(model.clocks.times(_align(model, values[block]), 1), marks)
            bar.update(len(block))
    times[:, [0, -1]] = 0, 1
    return times, 1 - misfit


def _on_slopes(values: Array) -> bool:
    """Say whether the curves look like features on steep, straight lines."""
    t = np.linspace(0, 1, values.shape[1])
    slopes = np.diff(values) / t[1]
    usual = np.median(slopes, axis=1, keepdims=True)
    straight = np.median(np.abs(slopes - usual), axis=1) < _STRAIGHT * slopes.std(axis=1)
    steep = np.abs(usual[:, 0]) > _STEEP * np.ptp(values - usual * t, axis=1)
    return bool(straight.mean() > 0.5 and steep.mean() > 0.25)


def _levelled(values: Array) -> Array:
    t = np.linspace(0, 1, values.shape[1])
    return values - np.outer(np.polyfit(t, values.T, 1)[0], t)


def _learn(table: Array) -> tuple[_Model, float]:
    """Improve the clocks, the template and the variances in turn. Return the mean misfit too."""
    values, fine = table[:, ::_FINER], np.linspace(0, 1, table.shape[1])
    clocks = _Clocks(values.shape[1])
    bends = clocks.near(common_warps(values))
    variances = np.r_[0.15 / np.arange(1, clocks.size + 1) ** 2, np.full(_DRIFTS, _NONE), 0.05]
    noise, strides, df = np.full(len(values), 0.1), np.ones(len(values)), np.zeros(1)
    weights = np.ones(values.shape[1])
    for number in range(_ROUNDS):
        if number == _ROUNDS_WITHOUT_DRIFT:  # any sooner, drift would pass for timing
            variances[clocks.size : -1] = 1e-4
        times = clocks.times(bends, 1)
        model = _Model(
            clocks, read_at(table, inverted(times, fine)).mean(axis=0), variances, weights
        )
        fit = _Fit(model, values, bends, noise)
        model = replace(
            model,
            typical_misfit=float(np.median(fit.misfits)),
            noise_per_misfit=_noise_per_misfit(fit.residuals, df.sum()),
        )
        noise = model.noise(fit.misfits)
        fit = _Fit(model, values, bends, noise)
        bends, strides, df = fit.improved(strides)
        fit = _Fit(model, values, bends, noise)
        variances = _next_variances(variances, np.mean(fit.effects**2, axis=0), df, len(values))
        weights = _next_weights(fit.residuals / weights)
        settled = np.std(clocks.times(bends, 1) - times) < _SETTLED
        if settled and number > 1.5 * _ROUNDS_WITHOUT_DRIFT:
            break
    return model, float(fit.misfits.mean())


def _align(model: _Model, values: Array) -> Array:
    """Return the bends of each curve's best clock, given the model."""
    clocks = model.clocks
    bends = clocks.near(best_warps(values, model.template[::_FINER])[0])
    strides, going = np.ones(len(values)), np.arange(len(values))
    misfits = _Fit(model, values, bends, model.noise(strides)).misfits
    for _ in range(_ROUNDS):
        fit = _Fit(model, values[going], bends[going], model.noise(misfits[going]))
        before = strides[going]
        bends[going], strides[going], _ = fit.improved(before)
        moved = np.abs(clocks.times(bends[going]) - clocks.times(fit.bends)).max(axis=1)
        noise_fell = model.noise(fit.misfits) < fit.noise / 2
        retry = (strides[going] < before) & (before > 0.02)
        misfits[going] = fit.misfits
        if not (going := going[(moved > _SETTLED) | noise_fell | retry]).size:
            break
    return bends


def _noise_per_misfit(residuals: Array, df: float) -> float:
    """Return how many points make one independent residual, allowing for what the fit absorbed."""
    power = np.mean(np.abs(np.fft.fft(residuals)) ** 2, axis=0) + _NONE**2
    independent = power.sum() ** 2 / (power @ power)
    return _NOISE_MARGIN * len(power) / independent * (1 + df / independent)


def _next_weights(residuals: Array) -> Array:
    """Return weights that bring the residuals' spread, where it is large, down to its median."""
    from scipy.ndimage import gaussian_filter1d

    spread = gaussian_filter1d(np.mean(residuals**2, axis=0), residuals.shape[1] / 30) + _CLOSE_FIT
    return np.sqrt(np.minimum(np.median(spread) / spread, 1))


def _next_variances(variances: Array, squares: Array, df: Array, n_curves: int) -> Array:
    """Return each variance as the mean square of its effects for a degree of freedom."""
    own = len(variances) - 1
    squares, df = (np.append(each[:own], each[own:-2].sum()) for each in (squares, df))
    # One imaginary curve says that each bend is a little smaller than the one before it.
    k = np.arange(1, own - _DRIFTS + 1)
    squares[k[:-1]] += variances[k[:-1] - 1] * (k[:-1] / k[1:]) ** 2 / n_curves
    df[k[:-1]] += 1 / n_curves
    largest = np.r_[0.5 / k**2, 1 / np.arange(1, _DRIFTS + 1) ** 2, 1]
    estimates = squares / np.maximum(df, _NONE) + _NONE
    return np.minimum(estimates.clip(variances / 10, variances * 10), largest)


def _misfit_of_one_shape(values: Array, weights: Array) -> float:
    """Return the mean square that is left if each curve is a multiple, of any sign, of one."""
    values = weights * (values - np.average(values, 1, weights**2, keepdims=True))
    return float(np.sum(np.linalg.svd(values, compute_uv=False)[1:] ** 2) / values.size)


def _standardised(values: Array) -> Array:
    """Give each curve mean 0 and variance 1, or make it zero if it is flat."""
    spread = values.std(axis=1, keepdims=True)
    moving = spread > _FLAT * np.abs(values).max(axis=1, keepdims=True)
    return (values - values.mean(axis=1, keepdims=True)) / np.where(moving, spread, np.inf)
