"""Covariances of robust coefficients. The design is (columns, rows), and u is residual / scale."""

import numpy as np

from fdalab.core.checks import Array
from fdalab.robust.losses import BREAKDOWN, Loss


def independent(design: Array, u: Array, loss: Loss) -> Array:
    """Return Huber's κ² E(ψ²) / E(ψ')² (X'X)⁻¹, in units of the squared scale, as R has it."""
    size, n = design.shape
    slopes = loss.slopes(u)
    kappa = 1 + size * slopes.var(ddof=1) / (n * slopes.mean() ** 2)
    spread = np.sum(loss.psi(u) ** 2) / (n - size) * (kappa / slopes.mean()) ** 2
    return spread * np.linalg.inv(design @ design.T)


def influences(design: Array, u: Array, loss: Loss, start_u: Array | None) -> Array:
    """Return each row's pull on the coefficients, a row a column.

    For an MM fit, `start_u` is from the S-estimate, and a row also pulls through the scale.
    """
    slopes, pulls = loss.slopes(u), design * loss.psi(u)
    if start_u is not None:
        rho_slopes = 6 / BREAKDOWN.c**2 * BREAKDOWN.psi(start_u)
        through_scale = design @ (slopes * u) / (rho_slopes @ start_u)
        pulls -= np.outer(through_scale, BREAKDOWN.bounded_rho(start_u) - 0.5)
    # A level whose rows are all rejected has no slope; the floor gives it a vast variance.
    return np.linalg.solve((design * slopes) @ design.T + 1e-10 * np.eye(len(design)), pulls)


def sandwich(pulls: Array, lags: int) -> Array:
    """Return Newey and West's sum of the pulls' autocovariances, tapered to zero past `lags`."""
    if not lags:
        return pulls @ pulls.T
    # Moving sums of lags + 1 rows overlap in just the proportions of that taper.
    totals = np.cumsum(np.pad(pulls, ((0, 0), (lags + 1, lags))), axis=1)
    sums = totals[:, lags + 1 :] - totals[:, : -lags - 1]
    return sums @ sums.T / (lags + 1)


def prewhitened_sandwich(pulls: Array) -> Array:
    """Return `sandwich` with the lags chosen by Andrews's rule, after taking out an AR(1).

    The taper alone misses much of a persistent correlation, and so gives errors that are too small.
    """
    rho, n = _autocorrelations(pulls), pulls.shape[1]
    shocks = pulls[:, 1:] - rho[:, None] * pulls[:, :-1]
    left = np.abs(_autocorrelations(shocks)).max()
    lags = int(min(1.1447 * (n * (2 * left / (1 - left**2)) ** 2) ** (1 / 3), n // 4))
    return sandwich(shocks, lags) / np.outer(1 - rho, 1 - rho)


def _autocorrelations(rows: Array) -> Array:
    lagged = np.vecdot(rows[:, 1:], rows[:, :-1])
    return np.clip(lagged / (np.vecdot(rows, rows) + 1e-300), -0.97, 0.97)
