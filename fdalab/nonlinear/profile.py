"""Profile limits: how far a quantity can be pushed before the best RSS has risen too much.

The profile is τ = √(RSS - least RSS)/σ, with the RSS minimised while the quantity is held, and a
limit is where τ reaches Student's t. To hold the quantity, one more residual pulls it towards a
goal. Wherever that fit ends is a point of the profile, and a secant sets the next goal. Such a walk
keeps to one valley. So others set out from any rival valley, and a search with the parameter held
checks any limit that looks unusual.
"""

import warnings
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from fdalab.core.checks import Array, Indices
from fdalab.core.limits import blocks
from fdalab.core.result import band_multiple
from fdalab.nonlinear.custom import random_parameters
from fdalab.nonlinear.descent import from_start
from fdalab.nonlinear.diagnosis import unknown
from fdalab.nonlinear.model import Model
from fdalab.nonlinear.optimum import Optimum, search
from fdalab.nonlinear.rivals import rivals
from fdalab.nonlinear.tangents import Curve

_ROUNDS = 60
_PULL = 10
"""How many times stiffer the pull is than the data."""
_GROWTH = 3
_CLOSE = 2e-4
_STUCK = 1e-7
_HAIR = 5e-3
_FLAT = 1e-3
_FAR = 30
"""A profile is not called flat within this many standard errors."""
_ENDLESS = 1e3
"""Past this many times the estimate and its error, a limit is as good as infinite."""
_TOLERANCE = 1e-9
_SLACK = 1e-3
_EXACT = 1e-24
_LOOSE = 5
"""A parameter whose error is this many times its size may have run off."""
_NEAR = 0.5
"""The τ within which a fit is about as good as the best."""
_TRIALS = 100
_LOPSIDED = 3
"""A limit is unusual if it is this many times as far as the standard error suggests, or as near."""


@dataclass
class _Walk:
    """The way to one limit. It keeps its last point inside the interval."""

    quantity: int
    side: int
    origin: float
    error: float
    t: float
    values: Array
    heading: Array
    """How the values change, for a unit of distance from the origin."""
    rise: float
    """How τ does."""
    stride: float
    """The longest step that is trusted."""
    distance: float = 0
    tau: float = 0
    limit: float = np.inf
    stopped: bool = False
    """Whether it could go no further, though the data allowed that."""

    @property
    def step(self) -> float:
        return min((self.t - self.tau) / self.rise, self.stride)

    @property
    def pull(self) -> float:
        return _PULL * max(self.rise, 1 / self.stride)

    @property
    def goal(self) -> float:
        """A little beyond the next step, since the data pull back."""
        beyond = (self.tau + self.rise * self.step) * self.rise / self.pull / self.pull
        return self.distance + self.step + beyond

    def goes_on(self, values: Array, distance: float, tau: float) -> bool:
        """Take in a new point of the profile, and say whether another is needed."""
        advance, step = distance - self.distance, self.step
        if tau < self.tau - _CLOSE * self.t:  # the last descent had not reached the bottom
            self.values, self.distance, self.tau = values, distance, tau
            return True
        if tau < 2 * self.t and distance > _ENDLESS * max(abs(self.origin), self.error):
            return False
        if not advance > _STUCK * min(step, self.error):
            self.limit, self.stopped = self.distance, True
            return False
        self.rise = max((tau - self.tau) / advance, _STUCK / (distance + self.error))
        if abs(tau - self.t) < _CLOSE * self.t:
            self.limit = distance + min((self.t - tau) / self.rise, advance)
            return False
        if not tau < self.t:
            # Aim short, for a secant can overshoot for ever.
            share = np.fmax((self.t - self.tau) / (tau - self.tau), 1 / _GROWTH)
            self.stride = min(step, advance) * share**2
            return True
        self.heading = (values - self.values) / advance
        self.stride = max(self.stride, _GROWTH * advance)
        self.values, self.distance, self.tau = values, distance, tau
        return distance < _FAR * self.error or self.rise * distance > _FLAT * (self.t - tau)


@np.errstate(all="ignore")
def profile_limits(
    optimum: Optimum, names: dict[int, str], level: float, function: Curve = np.asarray
) -> Array:
    """Return limits for the named parameters, or entries of a function. Warn of any not set."""
    t, model, lost = band_multiple(level, optimum.df), optimum.model, unknown(optimum)
    estimates, doubtful = function(model.parameters(optimum.values)), lost.any()
    if not optimum.rss > _EXACT * (optimum.y @ optimum.y):
        return estimates[[*names], None] + (np.array([-np.inf, np.inf]) if doubtful else [0, 0])
    walks = _walked(_drawn_back(optimum), optimum, function, [*names], t)
    for rival in [] if doubtful else rivals(optimum, (t * optimum.sigma) ** 2):
        moved = [
            j for j in names if not np.isclose(function(rival.values)[j], estimates[j], atol=0)
        ]
        for place, walk in _walked(rival, optimum, function, moved, t).items():
            walks[place] = max(walks[place], walk, key=lambda w: w.side * w.origin + w.limit)

    limits, notes = [], []
    for walk in walks.values():
        j, limit = walk.quantity, np.nan_to_num(walk.origin) + walk.side * walk.limit
        name, bound = f"the {'lower' if walk.side < 0 else 'upper'} limit of {names[j]}", np.nan
        if function is np.asarray:
            bound = model.limits[walk.side > 0][j]
        usual = 1 / _LOPSIDED < walk.limit / (t * walk.error) < _LOPSIDED
        if walk.stopped and abs(limit - bound) < _SLACK * walk.error:
            limit = bound
        elif function is np.asarray and _can_hold(model, j) and np.isfinite(limit):
            if doubtful or walk.stopped or not usual:
                limit, walk.stopped = _by_search(optimum, walk, limit, bound), False
        elif doubtful and walk.stopped and abs(limit) > _SLACK * abs(walk.origin):
            # Far out along a flat valley, a walk may stall short of where the data would stop it.
            limit = walk.side * np.inf
        if walk.side * (limit - estimates[j]) < -_SLACK * walk.error:
            limit = walk.side * np.inf
        limit = np.fmax(limit, bound) if walk.side < 0 else np.fmin(limit, bound)
        limits.append(limit)
        if np.isinf(limit):
            notes.append(f"{name} is infinite")
        elif walk.stopped or limit == bound:
            notes.append(f"{name} is at its bound, {limit:.4g}")
    if doubtful:
        notes.append("as the fit is not identifiable, the finite limits may be too narrow")
    if notes:
        warnings.warn(f"The data do not set every limit: {'; '.join(notes)}.", stacklevel=4)
    return np.reshape(limits, (-1, 2))


def _walked(
    base: Optimum, best: Optimum, function: Curve, quantities: list[int], t: float
) -> dict[tuple[int, int], _Walk]:
    """Return the finished walks from one fit, by quantity and side."""
    measure = base.nearby(lambda values: function(base.model.parameters(values)))
    tau = np.sqrt(max(base.rss - best.rss, 0)) / best.sigma
    walks = [replace(walk, tau=tau) for j in quantities for walk in _set_out(base, measure, j, t)]
    for block in blocks(len(walks), len(base.values) * len(base.y) // 2):
        going = [walk for walk in walks[block] if np.isfinite(walk.origin)]
        for _ in range(_ROUNDS):
            going = going and _advance(base, best, measure, going)
    return {(walk.quantity, walk.side): walk for walk in walks}


def _can_hold(model: Model, j: int) -> bool:
    """Say whether a search can hold this value, and can be trusted to keep the others' meanings."""
    by_group = model.groups and model.varies[model.owners[1][j]]
    return bool(model.call.family.shape and len(model.labels) > 1 and not by_group)


def _by_search(optimum: Optimum, walk: _Walk, limit: float, bound: float) -> float:
    """Return a walk's limit, or a further one if a search finds a good fit beyond it."""
    model = optimum.model.plain()
    held = np.arange(len(model.names)) == model.owners[1][walk.quantity]

    @cache
    def excess(value: float) -> float:
        terms = replace(
            model, fixed=np.where(held, value, model.fixed), varies=model.varies & ~held
        )
        try:
            found = search(terms, optimum.data)
        except ValueError:  # the curve is undefined there
            return walk.t
        table = terms.table(found.values)
        if not np.array_equal(model.tidy(table), table):  # parameters have traded places
            return walk.t
        return min(np.sqrt(max(found.rss - optimum.rss, 0)) / optimum.sigma - walk.t, walk.t)

    inside, first = limit, _HAIR * (min(abs(limit), walk.limit) or walk.error)
    step = first
    while excess(beyond := inside + walk.side * step) < 0:
        if walk.side * (beyond - bound) >= 0 or step > _ENDLESS * max(abs(walk.origin), walk.error):
            return bound
        inside, step = beyond, step * _GROWTH**2
    if inside == limit:
        return limit
    from scipy.optimize import brentq

    return float(brentq(excess, inside, beyond, xtol=first * _HAIR, rtol=_CLOSE))


def _drawn_back(optimum: Optimum) -> Optimum:
    """Return a fit from which to set out. If parameters have run off, it has moderate ones.

    Those are drawn afresh, and improved only until the fit is about as good.
    """
    model, data = optimum.model, optimum.data
    values, errors = model.parameters(optimum.values), optimum.errors(model.parameters)
    loose = ~(errors < _LOOSE * np.abs(values))
    if loose.sum() < 2 and not unknown(optimum).any():
        # A shape's coefficients can cancel far out, but only they can bear a far origin.
        return optimum if data.is_far else Optimum(model.plain(), data, values)
    sizes = np.abs(random_parameters(model, data)[:, model.owners[1]])
    loose |= ~(np.abs(values) < sizes.max(axis=0))
    trials = np.where(loose, np.sign(values) * sizes, values)[:_TRIALS].clip(*model.limits)
    at = partial(Optimum, model.plain(), data)
    start = min(map(at, trials), key=lambda trial: trial.rss)
    path = from_start(lambda b: start.weighted(b) - start.y, start.values, model.limits, "lm")
    allowed = optimum.rss + (_NEAR * optimum.sigma) ** 2
    return next((each for each in map(at, path) if each.rss < allowed), optimum)


def _set_out(base: Optimum, measure: Curve, quantity: int, t: float) -> list[_Walk]:
    """Return the two walks of one quantity, headed as the tangents suggest."""
    tangents, origin = base.tangents, measure(base.values)[quantity]
    slopes = tangents.slopes(lambda values: measure(values)[..., [quantity]])[0]
    spread, size = np.hypot.reduce(slopes, initial=0), abs(origin) or np.float64(1)
    error, heading = base.sigma * spread, slopes / spread @ tangents.steps[~tangents.lost]
    heading /= tangents.move * spread
    if tangents.lost.any() or not 0 < error < np.inf:
        error, heading = size / _LOOSE, np.zeros_like(heading)
    stride = t * error if t * error < size / 2 else error / 2
    return [
        _Walk(quantity, side, origin, error, t, base.values, side * heading, 1 / error, stride)
        for side in (-1, 1)
    ]


def _advance(base: Optimum, best: Optimum, quantities: Curve, walks: list[_Walk]) -> list[_Walk]:
    """Find the next point of every walk in one descent, and return the walks that go on."""
    curve, limits = base.nearby(base.weighted), base.model.limits
    everyone = np.arange(len(walks))
    which = np.array([walk.quantity for walk in walks])
    side, origin, pull, goal = np.transpose([[w.side, w.origin, w.pull, w.goal] for w in walks])

    def distances(values: Array, rows: Indices) -> Array:
        own = quantities(values)[..., np.arange(len(rows)), which[rows]]
        return side[rows] * (own - origin[rows])

    def misfits(values: Array, rows: Indices) -> Array:
        gap = best.sigma * pull[rows] * (distances(values, rows) - goal[rows])
        return np.concatenate([curve(values) - base.y, gap[..., None]], axis=-1)

    here = np.array([walk.values for walk in walks])
    ahead = np.clip(here + [walk.heading * walk.step for walk in walks], *limits)
    costs = np.sum(misfits(np.array([ahead, here]), everyone) ** 2, axis=-1, keepdims=True)
    starts = np.where(costs[0] < costs[1], ahead, here)
    ends = base.tangents.descend(misfits, starts, limits, _TOLERANCE)
    rss = np.sum((curve(ends) - base.y) ** 2, axis=1)
    taus = np.sqrt(np.maximum(rss - best.rss, 0)) / best.sigma
    points = zip(walks, ends, distances(ends, everyone), taus, strict=True)
    return [walk for walk, *point in points if walk.goes_on(*point)]
