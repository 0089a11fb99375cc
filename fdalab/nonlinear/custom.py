"""A searchable shape for a function of which nothing is known."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fdalab.core.checks import Array
from fdalab.nonlinear.families import CurveFamily
from fdalab.nonlinear.search import THOROUGH, Batch, descend, global_search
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
        few = x[:: max(len(x) // 20, 1)]
        many = _at_once if _broadcasts(family, few, draws[:8]) else _one_by_one
        linear = _linear_parameters(lambda rows: many(family, few, rows.T[..., None]), draws)
    order = np.argsort([*np.flatnonzero(~linear), *np.flatnonzero(linear)])

    def to_parameters(_: Frame | None, *values: Any) -> list[Any]:
        return [values[position] for position in order]

    def parts(x: Array, *theta: Array) -> tuple[Any, list[Any]]:
        settings = np.eye(linear.sum() + 1)[:, 1:]
        values = np.array([many(family, x, to_parameters(None, *theta, *s)) for s in settings])
        return values[0], list(values[1:] - values[0])

    candidates = draws[:, ~linear] if not linear.all() else np.empty((1, 0))
    return Shape(
        parts, candidates, np.inf, lambda x, _: (x,), can_bin=len(x) > 600, unit=0
    ), to_parameters


def unaliased(batch: Batch, theta: Array, rss: float) -> Array:
    """Return the slowest of the waves that fit equally well, if x is evenly spaced.

    Points interpolated between the data tell such aliases apart, so the search is run on those.
    """
    (x,), (y,) = batch.features[0], batch.y
    gaps = np.diff(np.unique(x))
    if not np.allclose(gaps / gaps.min(), np.round(gaps / gaps.min()), rtol=0, atol=1e-3):
        return theta
    between = x[:-1] + np.diff(x) * np.random.default_rng(0).uniform(size=len(x) - 1)
    guide = Batch(batch.shape, (between[None],), np.interp(between, x, y)[None])
    slow = global_search(guide, THOROUGH)[0]
    slow, its_rss = descend(batch, slow, THOROUGH.tolerance, THOROUGH.steps)
    return slow if its_rss[0] <= rss * (1 + 1e-6) + 1e-16 * (y @ y) else theta


def evaluate(family: CurveFamily, x: Array, parameters: Any) -> Array:
    """Return the curve, or NaN where a trial value overflows."""
    try:
        values = family(x, *parameters)
    except (OverflowError, ZeroDivisionError):
        return np.full(x.shape, np.nan)
    except (TypeError, ValueError) as problem:
        raise ValueError(
            f"{family.id} failed on an array of x ({problem}). Write it with NumPy: np.exp for "
            "math.exp, and np.where for if."
        ) from problem
    if values.shape not in (x.shape, ()):
        raise ValueError(f"{family.id} must return one value for each x, not shape {values.shape}.")
    return values if values.ndim else np.full(x.shape, values)


def _one_by_one(family: CurveFamily, x: Array, parameters: Any) -> Array:
    """Return a curve for each row of the parameters, which are columns."""
    x, *by_row = np.broadcast_arrays(x, *parameters)
    values = np.empty(x.shape)
    for row in np.ndindex(x.shape[:-1]):
        values[row] = evaluate(family, x[row], [each[row][0] for each in by_row])
    return values


def _at_once(family: CurveFamily, x: Array, parameters: Any) -> Array:
    """Do the same in one call. Every row of x is the same."""
    # Copies of one shape, since the function may work in place.
    columns = np.array(np.broadcast_arrays(*parameters))
    values = family(x.reshape(-1, x.shape[-1])[0], *columns)
    return np.broadcast_to(values, np.broadcast(x, columns[0]).shape)


def _broadcasts(family: CurveFamily, x: Array, draws: Array) -> bool:
    """Say whether the function can take many values of its parameters in one call."""
    parameters = draws.T.reshape(-1, 2, len(draws) // 2, 1)
    wanted = _one_by_one(family, x, parameters)
    try:
        return np.allclose(_at_once(family, x, parameters), wanted, 1e-9, 0, equal_nan=True)
    except Exception:  # it works on one curve, so whatever it raises means "no"
        return False


def _draws(x: Array, y: Array, count: int) -> Array:
    rng, span, height = np.random.default_rng(0), np.ptp(x), np.abs(y).max() or 1
    shape = (_CANDIDATES, count)
    sizes = np.array([1, 1, span / 3, 3 / span, 10 / span, span**-2.0, height, 1 / height])
    draws = (
        rng.choice(sizes, shape) * 10 ** rng.normal(0, 0.6, shape) * rng.choice([-1, 1, 1], shape)
    )
    return np.where(rng.uniform(size=shape) < 0.2, rng.uniform(x.min(), x.max(), shape), draws)


def _linear_parameters(curves: Callable[[Array], Array], draws: Array) -> Array:
    """Return a mask of parameters in which, taken together, the function is linear."""
    linear, first = np.zeros(draws.shape[1], dtype=bool), draws[:60]
    for position in range(len(linear)):
        linear[position] = True
        other = np.where(linear, draws[60:120], first)
        a, b, middle = curves(first), curves(other), curves((first + other) / 2)
        bends = np.abs(a + b - 2 * middle).max(axis=1)
        straight = (bends <= 1e-10 * np.abs([a, b]).max(axis=(0, 2)))[np.isfinite(bends)]
        linear[position] = straight.size and straight.all()
    return linear
