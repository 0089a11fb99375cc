"""Iteratively reweighted least squares, for one regression or for many at once.

The design has shape (regressions or 1, columns, rows), and y (regressions or 1, rows).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fdalab.core.checks import Array
from fdalab.robust.losses import Loss

MAX_STEPS = 2000

ScaleRule = Callable[[Array, Array], Array]
"""From the residuals and the last scale, a column, to the next scale."""


def mad(residuals: Array, _: Any = None) -> Array:
    """Return the median absolute residual, scaled to be the sd of normal noise."""
    sizes, n = np.abs(residuals), residuals.shape[1]
    if n < 500:  # for so few, sorting is quicker than selecting
        sizes.sort()
        lower = sizes[:, (n - 1) // 2, None]
    else:
        sizes.partition(n // 2)
        lower = sizes[:, : (n + 1) // 2].max(axis=1, keepdims=True)
    return (lower + sizes[:, n // 2, None]) / (2 * 0.6745)


@dataclass(frozen=True, eq=False)
class Iterations:
    """Where each regression ended, a row each."""

    beta: Array
    scale: Array
    converged: Array
    history: list[tuple[Array, Array]]
    """The coefficients and scales at each step, of the regressions that were still going."""


def rounding_error(y: Array) -> Array:
    """Return the size below which a residual is only rounding, as a column."""
    typical = mad(y)  # not the mean size, which one wild value would set
    if not typical.all():
        typical = np.where(typical > 0, typical, np.abs(y).mean(axis=1, keepdims=True))
    return 1e-13 * typical + 1e-150


def _inverse_gram(design: Array, weighted: Array) -> Array:
    """Return (X'WX)⁻¹.

    The columns should be of like size. A tiny ridge holds still any direction that the weights
    have emptied; it does not move the point at which the steps stop.
    """
    gram = weighted @ design.mT
    diagonal = np.einsum("kii->ki", gram)
    diagonal += 1e-15 * diagonal.sum(axis=1, keepdims=True) + 1e-300
    return np.linalg.inv(gram)


def least_squares(design: Array, y: Array) -> Array:
    """Return the unweighted coefficients."""
    return (_inverse_gram(design, design) @ (design @ y[..., None]))[..., 0]


def irls(
    design: Array,
    y: Array,
    loss: Loss,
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
    scale = np.maximum(mad(residuals), floor)
    if rescale is not mad:
        scale = np.maximum(rescale(residuals, scale), floor)
    result = Iterations(beta.copy(), scale[:, 0].copy(), np.ones(len(beta), bool), [(beta, scale)])
    settled, last_move, travelled = False, 0.0, 0.0
    for _ in range(MAX_STEPS if steps is None else steps):
        weights = loss.weights(residuals / scale)
        if not settled:
            inverse = _inverse_gram(design, design * weights[:, None])
        pull = design @ (weights * residuals)[..., None]
        step = (inverse @ pull).mT
        beta = beta + step[:, 0]
        residuals -= (step @ design)[:, 0]
        old, scale = scale, np.maximum(rescale(residuals, scale), floor)
        result.history.append((beta, scale))

        # step'X'WX step, the weighted square of the fit's move, is step'pull.
        moved = np.sqrt(np.abs(step @ pull)[:, 0] / y.shape[1]) + np.abs(scale - old)
        moves = ((moved - floor / 100) / scale)[:, 0]
        move = moves.max()
        if (travelled := travelled + move) > 3:  # the running residuals carry big steps' rounding
            residuals, travelled = y - (beta[:, None] @ design)[:, 0], 0
        # While the steps are small and shrinking fast, the last X'WX serves as well as a new one.
        settled, last_move = move < min(0.02, last_move / 2), move
        if move <= tolerance:
            break
        if len(rows) > 1 and not (going := moves > tolerance).all():
            result.beta[rows], result.scale[rows] = beta, scale[:, 0]
            rows, beta, residuals, scale, inverse = (
                each[going] for each in (rows, beta, residuals, scale, inverse)
            )
            design, y, floor = (a[going] if len(a) > 1 else a for a in (design, y, floor))
    else:
        result.converged[rows] = False
    result.beta[rows], result.scale[rows] = beta, scale[:, 0]
    return result
