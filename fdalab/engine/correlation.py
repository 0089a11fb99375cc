"""Normal errors with an AR(1) memory, in continuous time: errors t apart have correlation ρᵗ.

Taking from each row what its predecessor predicts leaves independent errors. So for a given ρ the
model is an ordinary one, whose score gains only the log of that transformation's determinant.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fdalab.core.checks import Array, Indices
from fdalab.core.matrices import ModelMatrix
from fdalab.engine.criteria import Criterion
from fdalab.engine.descent import Trial
from fdalab.engine.pirls import Problem
from fdalab.engine.search import estimate

_HIGHEST_RIDGE = 15  # in the score, beyond which no longer memory is tried
_MANY_ODD, _SHARE_ODD = 15, 0.2


@dataclass(frozen=True)
class Memory:
    """|ρ| = exp(-rate)."""

    rate: float
    sign: int

    @property
    def rho(self) -> float:
        return float(self.sign * np.exp(-self.rate))


@dataclass(frozen=True, eq=False)
class Timing:
    """Each row's predecessor in its series, and the time since; infinite for a series' first."""

    previous: Indices
    gaps: Array
    span: float

    @classmethod
    def of(cls, times: Array, series: Indices) -> "Timing":
        order, previous = np.lexsort([times, series]), np.empty(len(times), dtype=np.intp)
        previous[order] = np.roll(order, 1)
        first = series != series[previous]
        first[order[0]] = True
        previous[first] = np.flatnonzero(first)
        gaps = np.where(first, np.inf, times - times[previous])
        return cls(previous, gaps, float(np.bincount(series, np.where(first, 0, gaps)).max()))

    @cached_property
    def _odd(self) -> Array:
        """Which gaps are an odd number of steps, if all are whole. Only then can ρ be negative.

        The step is the usual short gap, such as an hour or a month, or else one.
        """
        known = np.where(np.isfinite(self.gaps), self.gaps, 0)
        usual = np.median(self.gaps[self.gaps < 1.5 * self.gaps.min()])
        for steps, slack in ((known / usual, 0.15), (known, 1e-9)):
            if np.abs(steps - steps.round()).max() < slack:
                return steps.round() % 2 == 1
        return np.zeros(len(known), dtype=bool)

    @property
    def signs(self) -> tuple[int, ...]:
        """Only odd gaps show the sign, and a few stray ones must not decide it."""
        enough = min(_MANY_ODD, _SHARE_ODD * np.isfinite(self.gaps).sum())
        return (1, -1) if self._odd.sum() > enough else (1,)

    @cached_property
    def usual_row(self) -> int:
        """A row whose gap is the median."""
        return int(np.argsort(self.gaps)[(np.isfinite(self.gaps).sum() - 1) // 2])

    def correlations(self, memory: Memory) -> Array:
        """Return that of each row with its predecessor."""
        return np.exp(-memory.rate * self.gaps) * np.where(self._odd, memory.sign, 1)

    def rates(self) -> Array:
        """Return rates of forgetting from instant to hardly any, a factor of e apart."""
        close = np.quantile(self.gaps[np.isfinite(self.gaps)], 0.05)
        return np.exp(np.arange(np.log(7 / close), np.log(1e-9 / self.span), -1))

    def whitener(self, memory: Memory, weights: Array) -> tuple[Array, Array]:
        """Return the multiples of each row, and of its predecessor, that leave white noise."""
        correlations = self.correlations(memory)
        new = np.sqrt(-np.expm1(-2 * memory.rate * self.gaps))
        return np.sqrt(weights) / new, -np.sqrt(weights[self.previous]) * correlations / new

    def whitened(self, values: Array, multiples: tuple[Array, Array]) -> Array:
        return (multiples[0] * values.T + multiples[1] * values.T[..., self.previous]).T


def estimate_with_memory(
    problem: Problem,
    timing: Timing,
    penalties: Array,
    criterion: Criterion,
    fixed: Array,
    start: Array,
) -> tuple[Trial, Memory]:
    """Return the best fit to the whitened rows, and its ρ.

    A wiggly curve and a long memory can explain the same data, so every candidate ρ gets a whole
    search, and each valley among them is followed to its floor.
    """
    from scipy.optimize import minimize_scalar

    def fit(memory: Memory, start: Array) -> Trial:
        matrix = problem.matrix
        assert isinstance(matrix, ModelMatrix)
        multiples = timing.whitener(memory, problem.weights)
        shared, own, y, offset = (
            timing.whitened(each, multiples)
            for each in (matrix.shared, matrix.own, problem.y, problem.offset)
        )
        rows = replace(matrix, shared=shared, own=own), y, np.ones(len(y)), offset
        constant = criterion.constant - np.log(multiples[0]).sum() / criterion.gamma
        whitened = Problem.of(*rows, problem.family)
        return estimate(whitened, penalties, replace(criterion, constant=constant), fixed, start)

    def floor(near: Memory, sp: Array) -> tuple[float, Memory]:
        def shifted(step: float) -> Memory:
            return Memory(near.rate * np.exp(step), near.sign)

        found = minimize_scalar(
            lambda step: fit(shifted(step), sp).score.value,
            bounds=(-1, 1),
            method="bounded",
            options={"xatol": 2e-3},
        )
        return found.fun, shifted(found.x)

    valleys = []
    for sign in timing.signs:
        heights, seen = [np.inf], []
        for rate in timing.rates():
            trial = fit(Memory(rate, sign), start)
            heights.append(trial.score.value)
            seen.append((Memory(rate, sign), trial.sp))
            # Once the memory outlasts a series, go on only while the score falls.
            levelled = rate * timing.span < 1 and heights[-1] > heights[-2] - 0.05
            if levelled or heights[-1] > min(heights) + _HIGHEST_RIDGE:
                break
        for j, height in enumerate(heights[1:]):
            if height <= min(heights[j : j + 3]):
                valleys.append((height, *seen[j]))
    valleys.sort(key=lambda valley: valley[0])
    # The grid can miss a floor by more, the more rows there are.
    close = valleys[0][0] + 2 + len(problem.y) / 30
    floors = [floor(memory, sp) for height, memory, sp in valleys[:2] if height < close]
    memory = min(floors, key=lambda each: each[0])[1]
    return fit(memory, start), memory
