"""The scores that choose the smoothing parameters, each with its derivatives."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from fdalab.core.arrows import Inverse
from fdalab.core.checks import Array, Indices
from fdalab.engine.calculus import Local, differences
from fdalab.engine.exponential import Exponential
from fdalab.engine.family import Saturated
from fdalab.engine.pirls import Solution
from fdalab.engine.sensitivity import Sensitivity

LIKELIHOODS = ("REML", "ML")
METHODS = (*LIKELIHOODS, "GCV.Cp", "GACV.Cp")


@dataclass(frozen=True, eq=False)
class Score(Local):
    """A criterion near one point."""

    name: str
    unit: float
    """The change in it that matters as much as one unit of log likelihood."""
    scale: float | None = None
    """The φ at which a likelihood is greatest."""
    log_scale_gradient: Array | None = None
    log_scale_variance: float = 0
    """How the log of that φ moves with the position, and its variance at a fixed one."""

    def errors(self, least_curvature: float) -> tuple[Array, Array]:
        """Return the errors of log φ and of the position, as multiples of independent N(0, 1)."""
        assert self.log_scale_gradient is not None
        sizes, axes = np.linalg.eigh(self.hessian)
        root = axes / np.sqrt(np.maximum(sizes, least_curvature))
        of_scale = np.append(self.log_scale_gradient @ root, np.sqrt(self.log_scale_variance))
        return of_scale, np.column_stack([root, np.zeros(len(root))])


@dataclass(frozen=True)
class Criterion:
    """A way to score a fit."""

    method: str
    gamma: float = 1
    """Above 1 it makes the data count for less, and so the fit smoother."""
    constant: float = 0
    """What to add to a likelihood's score."""

    def __call__(self, change: Sensitivity, penalty: Array) -> Score:
        """Return the score, where `penalty` is the diagonal of S."""
        if self.method in LIKELIHOODS:
            return self._marginal_likelihood(change, penalty)
        return self._prediction_error(change)

    def integrated(self, solution: Solution, penalty: Array) -> Inverse:
        """Return A⁻¹ over the coefficients that are integrated out: for ML, the penalised ones."""
        if self.method == "REML":
            return solution.inverse
        return solution.gram.plus(solution.penalty).inverse(among=penalty > 0)

    def _marginal_likelihood(self, change: Sensitivity, penalty: Array) -> Score:
        """Return minus the log likelihood with β integrated out, by Laplace's approximation:

            (D + β'Sβ)/2φ - (saturated log likelihood) + ½ log|A| - ½ log|S|₊ - ½ M log 2πφ,

        at its best φ. M is the number of unpenalised coefficients that are integrated out.
        """
        ties = change.solution.gram.ties
        log_s = _log_determinant_of_penalty(change.parts, penalty, ties)
        log_a = change.log_determinant(self.integrated(change.solution, penalty))
        flat = np.count_nonzero(penalty == 0) - sum(not penalty[tie].all() for tie in ties)
        flat *= self.method == "REML"
        likelihood, scale, coupling, curvature = _at_best_scale(change, flat * self.gamma)
        constant = self.constant - flat / 2 * np.log(2 * np.pi / self.gamma)
        score = likelihood.scaled(1 / self.gamma, constant) + (log_a + log_s.scaled(-1)).scaled(0.5)
        of_scale = scale, coupling / curvature, self.gamma / curvature
        return Score(score.value, score.gradient, score.hessian, self.method, 1, *of_scale)

    def _prediction_error(self, change: Sensitivity) -> Score:
        """Return UBRE if φ is known, and otherwise GCV or GACV."""
        problem = change.problem
        n, deviance, edf = len(problem.y), change.loss(), _edf(change)
        charged = edf.scaled(self.gamma)
        if problem.family.known_scale:
            ubre = (deviance + charged.scaled(2)).scaled(1 / n, plus=-1)
            return Score(**vars(ubre), name="UBRE", unit=2 / n)

        spare = max(n - charged.value, 1e-8)
        per_spare = charged.through(1 / spare, 1 / spare**2, 2 / spare**3)
        if self.method == "GCV.Cp":
            score = (deviance * per_spare * per_spare).scaled(n)
        else:
            pearson = deviance
            if not change.fixed_weights:
                assert isinstance(problem.family, Exponential)
                series = problem.family.pearson(problem.y, change.solution.expansion.eta)
                terms, slopes, bends = (problem.weights * each for each in series)
                pearson = change.of_eta(terms.sum(), slopes, bends)
            score = (deviance + (pearson * charged * per_spare).scaled(2)).scaled(1 / n)
        return Score(**vars(score), name=self.method.removesuffix(".Cp"), unit=2 * score.value / n)


def _log_determinant_of_penalty(parts: Array, penalty: Array, ties: tuple[Indices, ...]) -> Local:
    """Return log|S|₊. Tying coefficients multiplies it by the prior variance of their sum."""
    penalised = penalty > 0
    sizes = penalty + ~penalised
    shares = parts / sizes
    slopes = shares.sum(axis=1)
    total = Local(np.log(sizes).sum(), slopes, np.diag(slopes) - shares @ shares.T)
    for tie in (each for each in ties if penalised[each].all()):
        shares, variances = parts[:, tie] / penalty[tie], 1 / penalty[tie]
        value, slopes = variances.sum(), shares @ variances
        variance = Local(value, -slopes, 2 * (shares * variances) @ shares.T - np.diag(slopes))
        total += variance.through(np.log(value), 1 / value, -1 / value**2)
    return total


def _at_best_scale(change: Sensitivity, flat: float) -> tuple[Local, float, Array, float]:
    """Return (D + β'Sβ)/2φ - (saturated log likelihood) - ½ `flat` log φ at its best φ.

    After it come that φ, and the Hessian's row for log φ: minus its border, and its corner.
    """
    problem, misfit, n = change.problem, change.penalised_loss(), len(change.problem.y)
    family, saturated = problem.family, problem.saturated
    theta, log_scale = np.array(family.parameters), 0.0
    if not family.known_scale:
        log_scale = float(np.log(misfit.value / max(n - flat, 1)))
        if not change.fixed_weights:
            others = [*family.likely_scales(problem.y), problem.likely_scale or np.exp(log_scale)]
            guesses = [log_scale, *np.log(others)]
            log_scale = _best_log_scale(saturated, theta, misfit.value, flat, guesses)
    score = misfit.scaled(np.exp(-log_scale) / 2)
    # φ moves with the position, which takes a little from the curvature.
    coupling, curvature = score.gradient.copy(), score.value
    if not change.fixed_weights and (change.n_thetas or not family.known_scale):
        own = slice(change.n_thetas)
        if family.known_scale:
            gradient, hessian = differences(lambda v: np.array(saturated(v, 0)), theta)
        else:
            at = np.append(theta, log_scale)
            gradient, hessian = differences(lambda v: np.array(saturated(v[:-1], v[-1])), at)
            coupling[change.thetas] += hessian[-1, own]
            curvature -= hessian[-1, -1]
        score.gradient[change.thetas] -= gradient[own]
        score.hessian[change.thetas, change.thetas] -= hessian[own, own]
    curvature = np.inf if family.known_scale else curvature
    score.hessian[:] -= coupling[:, None] * (coupling / curvature)
    # A quadratic stand-in for the loss is given a normal likelihood.
    stand_in = change.fixed_weights and not family.linear
    best = -n / 2 * log_scale if stand_in else saturated(theta, log_scale)
    score = score.scaled(1, plus=-best - flat / 2 * log_scale)
    return score, float(np.exp(log_scale)), coupling, curvature


def _best_log_scale(
    saturated: Saturated, theta: Array, misfit: float, flat: float, guesses: list[float]
) -> float:
    @cache
    def score(log_scale: float) -> float:
        return (misfit * np.exp(-log_scale) - flat * log_scale) / 2 - saturated(theta, log_scale)

    best = min(guesses, key=score)
    for _ in range(50):
        (slope,), ((bend,),) = differences(lambda v: np.array(score(v[0])), np.array([best]))
        step = float(np.clip(-slope / abs(bend), -1, 1))
        while abs(step) > 1e-3 and score(best + step) > score(best):
            step /= 2
        best += step
        if abs(step) < 1e-4:
            break
    return best


def _edf(change: Sensitivity) -> Local:
    """Return tr(A⁻¹X'WX) = p - tr(A⁻¹S), under Fisher's weights, for a model without groups."""
    solution, problem, parts = change.solution, change.problem, change.parts
    inverse, penalty = solution.inverse, solution.penalty
    if not problem.family.canonical:
        inverse = solution.expansion.fisher_gram.plus(penalty).inverse()
    root, whole = inverse.shared, inverse.on_arrow.corner
    shrinkage, size = (root.T * penalty) @ root, root.shape[1] ** 2
    first = parts @ (whole**2 @ penalty - whole.diagonal())
    edf = Local(root.shape[1] - np.trace(shrinkage), first, np.diag(first))
    if change.fixed_weights:
        changes = (root.T * parts[:, None]) @ root
    else:
        information = problem.family.information(solution.expansion.eta, 3)
        weights = [problem.weights * each for each in information]
        shrunk = Inverse(whole * np.sqrt(penalty), inverse.own, 0, False)
        edf += change.of_weights(problem.matrix.variances(shrunk), weights)
        whitened = change.changes(inverse, change.reweightings(weights))
        changes = np.reshape([each.corner for each in whitened], (-1, *shrinkage.shape))
    cross = np.einsum("kij,ij->ki", root @ changes, root) @ parts.T
    triple = (changes @ shrinkage).reshape(-1, size) @ changes.reshape(-1, size).T
    return Local(edf.value, edf.gradient, edf.hessian + cross + cross.T - triple - triple.T)
