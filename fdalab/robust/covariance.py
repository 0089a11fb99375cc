"""Covariances of robust coefficients. The design is (columns, rows), and u is residual / scale."""

from typing import Any

import numpy as np

from fdalab.core.checks import Array
from fdalab.robust.irls import norm_of
from fdalab.robust.mm import BREAKDOWN_TUNING, bounded_rho


def independent(design: Array, u: Array, norm: Any) -> Array:
    """Return Huber's κ² E(ψ²) / E(ψ')² (X'X)⁻¹, in units of the squared scale, as R has it."""
    size, n = design.shape
    slopes = np.asarray(norm.psi_deriv(u), dtype=float)
    kappa = 1 + size * slopes.var(ddof=1) / (n * slopes.mean() ** 2)
    spread = np.sum(norm.psi(u) ** 2) / (n - size) * (kappa / slopes.mean()) ** 2
    return spread * np.linalg.inv(design @ design.T)


def influences(design: Array, u: Array, norm: Any, start_u: Array | None) -> Array:
    """Return each row's pull on the coefficients, a row a column.

    For an MM fit, `start_u` is from the S-estimate, and a row also pulls through the scale.
    """
    slopes, pulls = norm.psi_deriv(u), design * norm.psi(u)
    if start_u is not None:
        rho_slopes = 6 / BREAKDOWN_TUNING**2 * norm_of("bisquare", c=BREAKDOWN_TUNING).psi(start_u)
        through_scale = design @ (slopes * u) / (rho_slopes @ start_u)
        pulls -= np.outer(through_scale, bounded_rho(start_u) - 0.5)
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


def choose_lags(pulls: Array) -> int:
    """Return Andrews's number of lags, for the coefficient whose pulls are most persistent."""
    n = pulls.shape[1]
    rho = np.abs(np.vecdot(pulls[:, 1:], pulls[:, :-1]) / (np.vecdot(pulls, pulls) + 1e-300)).max()
    return int(min(1.1447 * (n * (2 * rho / (1 - rho**2 + 1e-12)) ** 2) ** (1 / 3), n // 4))
