"""A searchable shape for a function of which nothing is known."""

from typing import Any

import numpy as np

from fdalab.core.checks import Array
from fdalab.nonlinear.families import CurveFamily
from fdalab.nonlinear.shapes import Frame, Shape

_CANDIDATES = 1500


def searchable(family: CurveFamily, x: Array, y: Array) -> tuple[Shape, Any]:
    """Return a shape for the family on these data, and the map from it to the parameters.

    Parameters that act linearly are found by trial, and need no search. The others are drawn at
    all the sizes that x and y suggest.
    """
    if family.shape is not None:
        return family.shape, family.to_parameters
    count = len(family.parameters)
    draws = _draws(x, y, count)
    with np.errstate(all="ignore"):
        linear = _linear_parameters(family, x[:: max(len(x) // 20, 1)], draws)
    order = np.argsort([*np.flatnonzero(~linear), *np.flatnonzero(linear)])

    def to_parameters(_: Frame | None, *values: Any) -> list[Any]:
        return [values[position] for position in order]

    def parts(x: Array, *theta: Array) -> tuple[Any, list[Any]]:
        # The function is called on one curve at a time: it need not broadcast its parameters.
        x, *theta_by_row = np.broadcast_arrays(x, *theta)
        settings = np.eye(linear.sum() + 1)[:, 1:]
        values = np.empty((len(settings), *x.shape))
        for row in np.ndindex(x.shape[:-1]):
            coordinates = [each[row][0] for each in theta_by_row]
            for number, setting in enumerate(settings):
                values[number][row] = evaluate(
                    family, x[row], to_parameters(None, *coordinates, *setting)
                )
        return values[0], list(values[1:] - values[0])

    candidates = draws[:, ~linear] if not linear.all() else np.empty((1, 0))
    return Shape(
        parts, candidates, np.inf, lambda x, _: (x,), can_bin=len(x) > 2000, unit=0
    ), to_parameters


def evaluate(family: CurveFamily, x: Array, parameters: Any) -> Array:
    """Return the curve, or NaN where a trial value overflows."""
    try:
        values = family(x, *parameters)
    except (OverflowError, ZeroDivisionError):
        return np.full(x.shape, np.nan)
    except TypeError as problem:
        raise ValueError(
            f"{family.id} failed on an array of x ({problem}). Write it with NumPy, as in np.exp."
        ) from problem
    if values.shape not in (x.shape, ()):
        raise ValueError(f"{family.id} must return one value for each x, not shape {values.shape}.")
    return np.broadcast_to(values, x.shape)


def _draws(x: Array, y: Array, count: int) -> Array:
    rng, span, height = np.random.default_rng(0), np.ptp(x), np.abs(y).max() or 1
    shape = (_CANDIDATES, count)
    sizes = np.array([1, 1, span / 3, 3 / span, 10 / span, span**-2.0, height, 1 / height])
    draws = (
        rng.choice(sizes, shape) * 10 ** rng.normal(0, 0.6, shape) * rng.choice([-1, 1, 1], shape)
    )
    return np.where(rng.uniform(size=shape) < 0.2, rng.uniform(x.min(), x.max(), shape), draws)


def _linear_parameters(family: CurveFamily, x: Array, draws: Array) -> Array:
    """Return a mask of parameters in which, taken together, the function is linear."""
    linear = np.zeros(draws.shape[1], dtype=bool)
    for position in range(len(linear)):
        linear[position], verdicts = True, []
        for first, second in zip(draws[:60], draws[60:], strict=False):
            other = np.where(linear, second, first)
            a, b, middle = (
                evaluate(family, x, each) for each in (first, other, (first + other) / 2)
            )
            if np.isfinite([a, b, middle]).all():
                verdicts.append(np.abs(a + b - 2 * middle).max() <= 1e-10 * np.abs([a, b]).max())
        linear[position] = bool(verdicts) and all(verdicts)
    return linear
