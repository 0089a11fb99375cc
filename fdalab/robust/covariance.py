"""Covariances of robust coefficients, in units of the squared scale."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from fdalab.core.checks import Array
from fdalab.robust.design import Design
from fdalab.robust.losses import BREAKDOWN, EFFICIENT, LeastSquares, Loss

_MOST_CORRELATION = 0.97
_MOST_LAGS, _CLEAR = 20, 3  # the second is in standard errors
_RESTORED = 0.6  # leverage, past which dividing by 1 - leverage is erratic
_BENT = 7  # found by simulation, for 90% coverage when the noise's sd grows as x²
_MOST_WIDENING = 2  # standard errors, that the allowance for _BENT may add
_LEAST_STIFFNESS = 1e-10  # so that a level whose rows are all rejected gets a vast variance


@dataclass(frozen=True, eq=False)
class Errors:
    """What the residuals of a fit say about its errors."""

    design: Design
    loss: Loss
    u: Array
    """The residuals, divided by the scale."""
    start_u: Array | None
    """The same for the S-estimate, if the scale is its scale."""

    def _inverse(self, weights: Array) -> Array:
        return self.design.solve(weights, np.eye(self.design.size), _LEAST_STIFFNESS)

    def _between(self, weights: Array, filling: Array) -> Array:
        """Return `filling` between two slices of (X'WX)⁻¹."""
        half = self.design.solve(weights, filling, _LEAST_STIFFNESS)
        return self.design.solve(weights, half.T, _LEAST_STIFFNESS)

    @cached_property
    def weighted_inverse(self) -> Array:
        """(X'WX)⁻¹, with the fit's own weights."""
        return self._inverse(self.loss.weights(self.u))

    @cached_property
    def leverage(self) -> Array:
        """How far the fit follows each row, at the weight that it has."""
        return self.loss.weights(self.u) * self.design.forms(self.weighted_inverse)

    @cached_property
    def of_one_row(self) -> float:
        """The variance of the noise, gross outliers aside.

        Under heavy tails or unequal noise the squared scale is too small for this. So it may be
        by chance in a small table: a row that Student's t could explain counts, up to the limit.
        """
        limit = np.inf if isinstance(self.loss, LeastSquares) else EFFICIENT.c
        gross = special.stdtrit(len(self.u) - self.design.size, special.ndtr(EFFICIENT.c))
        kept = np.minimum(np.abs(self.u[np.abs(self.u) < max(gross, limit)]), limit)
        return float(kept @ kept / max(len(kept) - self.design.size, 1))

    def constant(self) -> Array:
        """Return Huber's κ² E(ψ²) / E(ψ')² (X'X)⁻¹, as R has it."""
        size, n, slopes = self.design.size, len(self.u), self.loss.slopes(self.u)
        kappa = 1 + size * slopes.var(ddof=1) / (n * slopes.mean() ** 2)
        spread = np.sum(self.loss.psi(self.u) ** 2) / (n - size) * (kappa / slopes.mean()) ** 2
        return spread * self._inverse(np.ones(n))

    def _through_scale(self) -> tuple[Array, Array]:
        """Return how the S-scale pulls on the coefficients, and how each row pulls on it."""
        if self.start_u is None:
            return np.zeros(self.design.size), np.zeros_like(self.u)
        stiffness = BREAKDOWN.psi(self.start_u) @ self.start_u
        of_rows = (BREAKDOWN.rho(self.start_u) - BREAKDOWN.rho(np.inf) / 2) / stiffness
        return -self.design.sums(self.loss.slopes(self.u) * self.u), of_rows

    @cached_property
    def _slopes(self) -> Array:
        """ψ', drawn towards the usual for a row's weight by as much as the fit rests on that row.

        Else a small level whose rows all lie where ψ is flat would get an infinite variance.
        """
        weights, slopes = self.loss.weights(self.u), self.loss.slopes(self.u)
        return slopes + self.leverage * (weights * slopes.mean() / weights.mean() - slopes)

    def _seen(self, psi: Array) -> Array:
        """Return (X'ψ'X)⁻¹ X'ψ²X (X'ψ'X)⁻¹, which reads each row's noise from its own pull."""
        design, (of_scale, of_rows) = self.design, self._through_scale()
        mixed = np.outer(of_scale, design.sums(psi * of_rows) + of_rows @ of_rows * of_scale / 2)
        return self._between(self._slopes, design.gram(psi**2) + mixed + mixed.T)

    def _unseen(self) -> Array:
        """Return what `_seen` misses: a residual shows only 1 - leverage of its row's error."""
        return self._of_usual_noise(1 - (1 - self.leverage) ** 2)

    def of_mm(self) -> Array:
        """Return lmrob's covariance, plus the part that leverage hides from it."""
        return self._seen(self.loss.psi(self.u)) + self._unseen()

    @cached_property
    def on_average(self) -> Array:
        """A sandwich that is about right on average, though too erratic for one coefficient."""
        return self._seen(self.loss.psi(self.u)) + self._of_usual_noise(self.leverage)

    def sandwich(self) -> Array:
        """Return a covariance that holds even if the rows that matter most are the noisiest.

        `_seen` is then too small, for three reasons that all fade as rows are added.
        """
        design, weights, slopes = self.design, self.loss.weights(self.u), self.loss.slopes(self.u)
        reach, spare = design.forms(self._inverse(self._slopes)), 1 - design.size / len(self.u)
        leverage = np.clip(slopes * reach, 0, 1)
        # The fit bends towards a row, and shrinks its residual. This undoes that, as HC3 does.
        shown = 1 - np.maximum(leverage, self.leverage).clip(0, _RESTORED)
        seen = spare**2 * self._seen(self.loss.psi(self.u) / shown)
        # The fit settles where the loss happens to be most curved, and so looks too stiff.
        bent = np.clip(weights * reach, 0, 1) * np.abs(weights - slopes)
        excess = _BENT * spare * bent + leverage * slopes / 2
        damped = self._slopes + excess / _MOST_WIDENING
        widening = np.eye(design.size) + design.solve(damped, design.gram(excess), _LEAST_STIFFNESS)
        # A row that the fit follows, as in a level of one row, shows nothing of its error.
        return widening @ seen @ widening.T + self._of_usual_noise(self.leverage)

    def _of_usual_noise(self, shares: Array) -> Array:
        """Return the covariance that comes from giving a share of each row the usual variance."""
        weights = self.loss.weights(self.u)
        return self.of_one_row * self._between(weights, self.design.gram(weights**2 * shares))

    def over_time(self, lags: int | str) -> Array:
        """Return a sandwich that also sums the covariances between rows that are near in time."""
        columns, (of_scale, of_rows) = self.design.transposed(), self._through_scale()
        pulls = columns * self.loss.psi(self.u) + np.outer(of_scale, of_rows)
        slopes = self.loss.slopes(self.u) if isinstance(lags, int) else self._slopes
        pulls = self.design.solve(slopes, pulls, _LEAST_STIFFNESS)
        if isinstance(lags, int):
            return _tapered(pulls, lags)
        if not self.design.n_groups:
            return _prewhitened(pulls, columns) + self._unseen()
        # One group's rows may be far apart in time. A drift shows in what all the groups share.
        basis = np.linalg.qr(np.vstack([np.ones(len(self.u)), columns[:-1]]).T).Q.T
        change = self.design.sums(basis)
        seen = _prewhitened(change @ pulls, basis)
        return np.linalg.solve(change, np.linalg.solve(change, seen).T) + self._unseen()


def _tapered(pulls: Array, lags: int) -> Array:
    """Return Newey and West's sum of the pulls' autocovariances, tapered to zero past `lags`."""
    if not lags:
        return pulls @ pulls.T
    # Moving sums of lags + 1 rows overlap in just the proportions of that taper.
    totals = np.cumsum(np.pad(pulls, ((0, 0), (lags + 1, lags))), axis=1)
    sums = totals[:, lags + 1 :] - totals[:, : -lags - 1]
    return sums @ sums.T / (lags + 1)


def _prewhitened(pulls: Array, design: Array) -> Array:
    """Return `_tapered` with the lags chosen by Andrews's rule, after taking out an AR(1).

    The taper alone misses much of a persistent correlation, and so gives errors that are too small.
    """
    rho, n = _autocorrelations(pulls), pulls.shape[1]
    # Independent noise on top of an AR(1) shrinks every autocorrelation alike, so ρ is the ratio
    # of the second to the first. That is erratic when the first is small, and hence the limits.
    ratio = _autocorrelations(pulls, lag=2) / np.where(rho > 0, rho, np.inf)
    rho = np.maximum(rho, np.minimum(ratio, 2 * rho))
    rho = np.maximum(rho, _faint_drift(pulls)).clip(max=_MOST_CORRELATION)
    shocks = pulls[:, 1:] - rho[:, None] * pulls[:, :-1]
    most = np.abs(rho).max()
    lags = int(min(1.1447 * (n * (2 * most / (1 - most**2)) ** 2) ** (1 / 3), n // 4))

    # Smooth columns absorb some of the noise's drift. With k of them, ρ is too small by about
    # (k (1 + ρ) + 2ρ) / n, and the tapered sum by a share k lags / n.
    smooth = np.maximum(_autocorrelations(design), 0)
    rho = np.minimum(rho + smooth * (smooth.sum() * (1 + rho) + 2 * rho) / n, _MOST_CORRELATION)
    absorbed = smooth * smooth.sum() * lags / n
    # Averaged over the error in ρ, 1 / (1 - ρ)² grows by a share 3 var(ρ) / (1 - ρ)². A trend
    # rests on the ends of the series, which about doubles the usual var(ρ) = (1 - ρ²) / n.
    doubt = 6 * (1 + rho) / (n * (1 - rho))
    gain = np.sqrt((1 + absorbed) * (1 + doubt)) / (1 - rho)
    return _tapered(shocks, lags) * np.outer(gain, gain)


def _faint_drift(pulls: Array) -> Array:
    """Return the rate at which many autocorrelations decay, where their sum is clearly positive.

    Under much independent noise, a slow drift shows at no one lag, and yet rules a trend's error.
    """
    n = pulls.shape[1]
    lags = range(1, min(int(np.sqrt(n)), _MOST_LAGS) + 1)
    found = np.array([_autocorrelations(pulls, lag) for lag in lags])
    decay = np.sum(found[1:] * found[:-1], axis=0) / (np.sum(found[:-1] ** 2, axis=0) + 1e-12)
    return np.where(found[1:].sum(axis=0) > _CLEAR * np.sqrt(len(lags) / n), decay, -1)


def _autocorrelations(rows: Array, lag: int = 1) -> Array:
    lagged = np.vecdot(rows[:, lag:], rows[:, :-lag])
    squares = np.vecdot(rows, rows) + np.finfo(float).tiny
    return np.clip(lagged / squares, -_MOST_CORRELATION, _MOST_CORRELATION)
