"""A searchable shape in a family's own parameters, for a function of which nothing is known."""

from dataclasses import dataclass, replace

import numpy as np

from fdalab.core.checks import Array
from fdalab.nonlinear.family import Parts, Shape
from fdalab.nonlinear.model import Model
from fdalab.nonlinear.observations import Observations
from fdalab.nonlinear.search import Batch, Effort, coefficients, explore, heights, join, split

_CANDIDATES = 1500
_EACH = 500
"""The most candidates for each parameter that is searched."""
_BINS = 150
_LEAST_VARIATIONS = 30
_LINEAR_TRIALS = 60
_STRAIGHT, _CLEAR, _ROUNDING = 1e-10, 1e-3, 1e-14


@dataclass(frozen=True, eq=False)
class OwnFamily:
    """A model, and what trials have shown of it.

    Its coordinates are the free parameters that do not act linearly; the others need no search.
    """

    model: Model
    linear: Array
    candidates: Array
    """Values to try for all the parameters, one a row."""
    far: bool

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, model: Model, data: Observations, known: Array | None = None) -> "OwnFamily":
        """Try the function, with parameters of all the sizes that x and y suggest.

        If some sensible values are `known`, those and their variations are enough.
        """
        draws = random_parameters(model, data) if known is None else _variations(known)
        draws = np.where(model.free, draws, model.fixed)
        if not model.call.broadcasts:
            model = replace(model, call=model.call.tested(data, draws))
        few = data.sorted.x[:: max(len(data.y) // 20, 1)]
        finite = draws[np.isfinite(draws).all(axis=1)]
        trials = np.random.default_rng(0).choice(
            finite if len(finite) else draws, (2, _LINEAR_TRIALS)
        )
        linear = np.zeros(len(model.names), dtype=bool)
        for place in np.flatnonzero(model.free):
            linear[place] = True
            other = np.where(linear, trials[1], trials[0])
            linear[place] = _is_straight(model, few, trials[0], other)
        return cls(model, linear, draws, data.is_far)

    @property
    def searched(self) -> Array:
        return self.model.free & ~self.linear

    def batch(self, data: Observations) -> Batch:
        searched, (x, y, weights) = self.searched, data.stacked
        candidates = self.candidates[: _EACH * searched.sum() or 1, searched]
        low, high = self.model.low[searched], self.model.high[searched]
        shape = Shape(self._parts, candidates=candidates, most=high, least=lambda _: low, unit=0)
        return Batch(shape, (x,), y, weights)

    def searching(self, more: Array, data: Observations, found: Array) -> "OwnFamily":
        """Return a family that searches `more` of the linear parameters, as a bound requires."""
        if not (more & self.linear).any():
            return self
        coarse = self.batch(data.pooled).binned(_BINS)
        solved = self.parameters(coarse, self.candidates[:, self.searched])
        candidates = np.vstack([found, self.model.tidy(solved.reshape(-1, len(more)))])
        return replace(self, linear=self.linear & ~more, candidates=candidates)

    def explore(self, batch: Batch, effort: Effort) -> tuple[Array, Array]:
        """Explore one data set, and drop the curves whose parameters have traded places."""
        theta, rss = explore(batch, effort)
        table = self.parameters(batch, theta[0])
        tidy = np.all(self.model.tidy(table) == table, axis=1)
        return (theta[:, tidy], rss[:, tidy]) if tidy.any() else (theta, rss)

    @np.errstate(all="ignore")
    def parameters(self, batch: Batch, theta: Array) -> Array:
        """Return all the parameters, with the linear ones at their best for these coordinates."""
        parts = self._unscaled_parts(*batch.features, *split(theta))
        return join(self._in_order(split(theta), coefficients(batch.y, parts, batch.weights)))

    def _in_order(self, theta: list[Array], linear: list[Array]) -> list[Array]:
        coordinates, sizes = iter(theta), iter(linear)
        return [
            next(sizes) if is_linear else next(coordinates) if np.isnan(value) else value
            for is_linear, value in zip(self.linear.tolist(), self.model.fixed, strict=True)
        ]

    def _unscaled_parts(self, x: Array, *theta: Array) -> Parts:
        """Return the curve with the linear parameters at zero, and what each adds at one."""
        count, depth = self.linear.sum(), max(each.ndim for each in (x, *theta))
        settings = np.eye(count, count + 1, 1).reshape(count, count + 1, *[1] * depth)
        values = self.model.call(x, *self._in_order([*theta], [*settings]))
        return (values[0], [*(values[1:] - values[0])]) if count else (values, [])

    def _parts(self, x: Array, *theta: Array) -> Parts:
        offset, columns = self._unscaled_parts(x, *theta)
        return offset, [each / heights(each) for each in columns] if self.far else columns


def _is_straight(model: Model, x: Array, first: Array, other: Array) -> bool:
    """Say whether the curve changes linearly from each row of parameters to its partner."""
    a, b, middle = model.call(x, *split(np.array([first, other, (first + other) / 2])))
    bends, sizes = np.abs(a + b - 2 * middle).max(axis=1), np.abs([a, b]).max(axis=(0, 2))
    bent = np.isfinite(bends) & (bends > _STRAIGHT * sizes)
    # In d + (a - d) f(x), a vast d rounds a away. That is excused, if it is the exception.
    rounded = bends < _ROUNDING * np.abs([first, other]).max(axis=(0, 2))
    straight = np.isfinite(bends) & ~bent & (np.abs(a - b).max(axis=1) > _CLEAR * sizes)
    if bent.any():
        return bool(rounded[bent].all() and straight.sum() > bent.sum())
    return bool(np.isfinite(bends).any())


def random_parameters(model: Model, data: Observations) -> Array:
    """Return random parameters within the bounds. Each takes its size from y or a predictor."""
    rng, shape = np.random.default_rng(0), (_CANDIDATES, len(model.names))
    predictors = np.sort(data.numeric or [np.arange(2.0)])
    which = rng.integers(len(predictors), size=shape)
    least, span = predictors[which, 0], np.ptp(predictors, axis=1)[which]
    height = np.abs(data.y).max() or 1
    sizes = [1, 1, span / 3, 3 / span, 10 / span, span**-2.0, height, 1 / height]
    draws = np.choose(rng.integers(len(sizes), size=shape), sizes) * 10 ** rng.normal(0, 0.6, shape)
    draws *= rng.choice([-1, 1, 1], shape)

    kind, share = rng.uniform(size=(2, *shape))
    draws = np.where(kind < 0.1, least + share * span, draws)
    # Doses and other skewed x have most of their values in a small part of their range.
    observed = predictors[which, rng.integers(predictors.shape[1], size=shape)]
    draws = np.where(kind > 0.88, observed + (observed - least) * (share - 0.5) / 5, draws)
    defaults = np.array([model.call.family.defaults.get(name, np.nan) for name in model.names])
    draws = np.where((np.abs(kind - 0.5) < 0.1) & np.isfinite(defaults), defaults, draws)

    low, high = model.low, model.high
    beyond = np.where(np.isfinite(low), low + np.abs(draws), high - np.abs(draws))
    inside = np.where(np.isfinite(high - low), low + share * (high - low), beyond)
    return np.where((low <= draws) & (draws <= high), draws, inside)


def _variations(known: Array) -> Array:
    known = known.repeat(-(-_LEAST_VARIATIONS // len(known)), axis=0)
    factors = np.exp(np.random.default_rng(0).normal(size=known.shape))
    return np.vstack([known, known * factors])
