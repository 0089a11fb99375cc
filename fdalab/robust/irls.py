"""Iteratively reweighted least squares, for one regression or for many at once.

The design has shape (regressions or 1, columns, rows), and y (regressions or 1, rows).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fdalab.core.checks import Array, check_choice

LOSSES = {"huber": "HuberT", "bisquare": "TukeyBiweight", "hampel": "Hampel", "ls": "LeastSquares"}
MAX_STEPS = 2000

ScaleRule = Callable[[Array, Array], Array]
"""From the residuals and the last scale, a column, to the next scale."""


def norm_of(loss: str, **tuning: float) -> Any:
    """Return statsmodels' object for a loss: it has rho, psi, psi_deriv and weights."""
    from statsmodels.robust import norms

    check_choice(loss, "loss", LOSSES)
    return getattr(norms, LOSSES[loss])(**tuning)


def mad(residuals: Array, _: Any = None) -> Array:
    """Return the median absolute residual, scaled to be the sd of normal noise."""
    sizes, middle = np.abs(residuals), residuals.shape[1] // 2
    sizes.partition(middle, axis=1)
    lower = sizes[:, : middle + sizes.shape[1] % 2].max(axis=1, keepdims=True)
    return (lower + sizes[:, middle, None]) / (2 * 0.6745)


@dataclass(frozen=True, eq=False)
class Iterations:
    """The coefficients and scales at each step, the last being the result."""

    betas: list[Array]
    scales: list[Array]
    converged: Array


def rounding_error(y: Array) -> Array:
    """Return the size below which a residual is only rounding, as a column."""
    typical = mad(y)  # not the mean size, which one wild value would set
    return 1e-13 * np.where(typical > 0, typical, np.abs(y).mean(axis=1, keepdims=True)) + 1e-150


def _gram(design: Array, weights: Array | None) -> Array:
    """Return X'WX.

    The columns should be of like size. A tiny ridge holds still any direction that the weights
    have emptied; it does not move the point at which the steps stop.
    """
    gram = (design if weights is None else design * weights[:, None]) @ design.transpose(0, 2, 1)
    diagonal = np.einsum("kii->ki", gram)
    diagonal += 1e-15 * diagonal.sum(axis=1, keepdims=True) + 1e-300
    return gram


def _step(gram: Array, design: Array, pulls: Array) -> Array:
    return np.linalg.solve(gram, design @ pulls[..., None])[..., 0]


def least_squares(design: Array, y: Array) -> Array:
    """Return the unweighted coefficients."""
    return _step(_gram(design, None), design, y)


def irls(
    design: Array,
    y: Array,
    norm: Any,
    start: Array | None = None,
    rescale: ScaleRule = mad,
    tolerance: float = 1e-7,
    steps: int | None = None,
) -> Iterations:
    """Minimise Σ ρ(residual / scale), by default from least squares and with the MAD as scale.

    A regression stops when a step moves its weighted fit by under `tolerance` times its scale.
    """
    beta = least_squares(design, y) if start is None else start
    floor, rows = rounding_error(y), np.arange(len(beta))
    residuals = y - (beta[:, None] @ design)[:, 0]
    scale = np.maximum(rescale(residuals, mad(residuals) + floor), floor)
    betas, scales, last_exact = [beta], [scale[:, 0]], scale.max()
    settled, last_move = False, 0.0
    for _ in range(MAX_STEPS if steps is None else steps):
        weights = norm.weights(residuals / scale)
        if not settled:
            gram = _gram(design, weights)
        step = _step(gram, design, weights * residuals)
        change = (step[:, None] @ design)[:, 0]
        residuals -= change
        old, scale = scale, np.maximum(rescale(residuals, scale), floor)
        betas.append(betas[-1].copy())
        scales.append(scales[-1].copy())
        betas[-1][rows] += step
        scales[-1][rows] = scale[:, 0]
        if scale.max() < 1e-3 * last_exact:  # the running residuals carry a wild start's rounding
            residuals, last_exact = y - (betas[-1][rows, None] @ design)[:, 0], scale.max()

        moved = np.sqrt(np.vecdot(weights * change, change) / y.shape[1])[:, None]
        moved += np.abs(scale - old)
        going = (moved > tolerance * scale + floor / 100)[:, 0]
        # While the steps are small and shrinking fast, the last X'WX serves as well as a new one.
        move = (moved / scale).max()
        settled, last_move = move < min(0.02, last_move / 2), move
        if not going.all():
            gram = gram[going]
            rows, residuals, scale = rows[going], residuals[going], scale[going]
            design, y, floor = (a[going] if len(a) > 1 else a for a in (design, y, floor))
        if not rows.size:
            break
    return Iterations(betas, scales, ~np.isin(np.arange(len(beta)), rows))
