"""The scores that choose the smoothing parameters, each with its derivatives."""

from dataclasses import dataclass

import numpy as np

from fdalab.additive.pirls import Problem, Solution
from fdalab.additive.sensitivity import Local, Sensitivity
from fdalab.core.checks import Array
from fdalab.core.penalized import factorise

METHODS = ("REML", "ML", "GCV.Cp", "GACV.Cp")


@dataclass(frozen=True, eq=False)
class Score(Local):
    """A criterion near one point."""

    name: str
    unit: float
    """The change in it that matters as much as one unit of log likelihood."""
    scale: float | None = None
    """The φ at which a likelihood is greatest."""


def criterion(method: str, change: Sensitivity, penalty: Array, constant: float) -> Score:
    """Return the score of `method`. See `_marginal_likelihood` for the last two arguments."""
    if method in ("REML", "ML"):
        return _marginal_likelihood(method, change, penalty, constant)
    solution, problem = change.solution, change.problem
    n, root = len(problem.y), solution.factors.root
    if not problem.family.canonical:
        root = factorise(solution.expansion.fisher_gram + np.diag(solution.penalty)).root
    deviance, edf = change.deviance(), change.edf(root)
    if problem.family.known_scale:
        ubre = (deviance + edf.scaled(2)).scaled(1 / n, plus=-1)
        return Score(**vars(ubre), name="UBRE", unit=2 / n)

    spare = max(n - edf.value, 1e-8)
    per_spare = edf.through(1 / spare, 1 / spare**2, 2 / spare**3)
    if method == "GCV.Cp":
        score = (deviance * per_spare * per_spare).scaled(n)
    else:
        pearson = deviance
        if not change.fixed_weights:
            series = problem.family.pearson(problem.y, solution.expansion.eta)
            pearson = change.of_eta(series, problem.weights)
        score = (deviance + (pearson * edf * per_spare).scaled(2)).scaled(1 / n)
    return Score(**vars(score), name=method.removesuffix(".Cp"), unit=2 * score.value / n)


def integrated_root(method: str, solution: Solution, penalised: Array) -> tuple[float, Array]:
    """Return log|A| and a root of A⁻¹, over the coefficients that `method` integrates out."""
    if method == "REML":
        return solution.factors.log_determinant, solution.factors.root
    whole = solution.expansion.gram + np.diag(solution.penalty)
    factors = factorise(whole[np.ix_(penalised, penalised)])
    root = np.zeros((len(whole), factors.root.shape[1]))
    root[penalised] = factors.root
    return factors.log_determinant, root


def _marginal_likelihood(
    method: str, change: Sensitivity, penalty: Array, constant: float
) -> Score:
    """Return minus the log of the likelihood with β integrated out, by Laplace's approximation:

        (D + β'Sβ)/2φ - (saturated log likelihood) + ½ log|A| - ½ log|S|₊ - ½ M log 2πφ,

    at its best φ. `penalty` is the diagonal of S. REML integrates out all the coefficients, M of
    them unpenalised, and adds `constant`; ML leaves the unpenalised ones alone.
    """
    penalised = penalty > 0
    shares = change.parts[:, penalised] / penalty[penalised]
    log_s = Local(
        np.log(penalty[penalised]).sum(), shares.sum(1), np.diag(shares.sum(1)) - shares @ shares.T
    )
    log_a = change.log_determinant(*integrated_root(method, change.solution, penalised))
    flat = int(np.sum(~penalised)) if method == "REML" else 0
    misfit = change.penalised_deviance()
    value, scale, curvature = _at_best_scale(change.problem, misfit.value, flat)
    # φ moves with the misfit, which takes a little from the curvature.
    likelihood = misfit.through(value, 1 / (2 * scale), -1 / (4 * scale**2 * curvature))
    score = likelihood + log_a.scaled(0.5) + log_s.scaled(-0.5, plus=constant * (method == "REML"))
    return Score(**vars(score), name=method, unit=1, scale=scale)


def _at_best_scale(problem: Problem, misfit: float, flat: int) -> tuple[float, float, float]:
    """Return the terms of the score that hold φ, the best φ, and their curvature in log φ."""
    family = problem.family
    if family.known_scale:
        return misfit / 2 - problem.saturated - flat / 2 * np.log(2 * np.pi), 1, np.inf
    scale = misfit / (len(problem.y) - flat)
    for _ in range(50):
        saturated, slope, bend = family.saturated(problem.y, problem.weights, scale)
        curvature = misfit / (2 * scale) - bend
        step = (misfit / (2 * scale) + slope + flat / 2) / curvature
        if abs(step) < 1e-9:
            break
        scale *= np.exp(np.clip(step, -2, 2))
    return misfit / (2 * scale) - saturated - flat / 2 * np.log(2 * np.pi * scale), scale, curvature
