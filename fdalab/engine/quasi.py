"""Smoothness for the quasi families, whose score measures φ by the deviance.

Sparse counts have far less deviance than variance. The score then takes their noise for signal, and
finds curves and differences between groups that are not there.
"""

from dataclasses import replace

import numpy as np

from fdalab.core.checks import Array
from fdalab.engine.criteria import Criterion
from fdalab.engine.descent import Trial
from fdalab.engine.pirls import Problem
from fdalab.engine.posterior import Posterior
from fdalab.engine.search import estimate

_MISLEADING = 1.5  # Pearson's φ over the score's; below this, the fit stays mgcv's
_SETTLED, _MOST_ROUNDS = 1.05, 8


def estimate_for_quasi(
    problem: Problem, penalties: Array, criterion: Criterion, fixed: Array, start: Array
) -> Trial:
    """Return the best fit, with the data counting only for as much as Pearson's φ allows."""

    def shortfall(trial: Trial) -> float:
        edf = Posterior.of(trial, penalties, np.isnan(fixed)).edf.sum()
        rows = problem.y, trial.solution.expansion.eta, problem.weights
        return problem.family.dispersion(*rows, len(problem.y) - edf) / (
            trial.score.scale or np.inf
        )

    trial, used = estimate(problem, penalties, criterion, fixed, start), 1.0
    if not np.isnan(fixed).any() or (ratio := shortfall(trial)) < _MISLEADING:
        return trial
    # A fit that is too close hides some of the variance, so the ratio grows as the fit stiffens.
    for _ in range(_MOST_ROUNDS):
        used, wary = ratio, replace(criterion, gamma=criterion.gamma * ratio)
        trial = estimate(problem, penalties, wary, fixed, start)
        if (ratio := shortfall(trial)) < _SETTLED * used:
            break
    return replace(trial, score=replace(trial.score, scale=used * (trial.score.scale or 1)))
