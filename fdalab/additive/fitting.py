"""The search for the smoothing parameters, and for the negative binomial's θ."""

from dataclasses import dataclass, replace

import numpy as np

from fdalab.additive.criteria import Score, criterion, integrated_root
from fdalab.additive.design import Design
from fdalab.additive.newton import minimise
from fdalab.additive.pirls import Expansion, Problem, Solution, pirls, quadratic_forms
from fdalab.additive.sensitivity import Sensitivity
from fdalab.core.checks import Array
from fdalab.core.penalized import factorise

_REACH = 30  # how far log λ may go from its first guess
_LOG_THETA = (-10, 14)
_SAMPLE = 8000


@dataclass(frozen=True, eq=False)
class Trial:
    """The fit at one position: the free log smoothing parameters, then log θ if it is free."""

    position: Array
    sp: Array
    solution: Solution
    beta_by_position: Array
    score: Score


@dataclass(frozen=True, eq=False)
class Search:
    """What stays the same from one trial to the next."""

    design: Design
    method: str
    fixed: Array
    """The fixed smoothing parameters, and NaN for those to be estimated."""
    ridge: Array
    free_theta: bool = False
    quadratic: bool = False
    """Whether to treat the expansion of the deviance as exact."""

    def evaluate(self, near: Expansion, position: Array) -> Trial:
        free, sp = np.isnan(self.fixed), self.fixed.copy()
        sp[free] = np.exp(position[: free.sum()])
        penalty = sp @ self.design.penalties
        if self.quadratic:
            solution = near.solve(penalty + self.ridge)
        else:
            solution = pirls(near, penalty + self.ridge)
        parts = sp[free, None] * self.design.penalties[free]
        change = Sensitivity(solution, parts, fixed_weights=self.quadratic)
        # REML depends on the units of the unpenalised columns: use those of the formula.
        units = -np.log(self.design.parametric_mixing.diagonal()).sum()
        score = criterion(self.method, change, penalty, units)
        trial = Trial(position, sp, solution, change.beta_by_rho, score)
        return self._with_theta_slope(trial, change) if self.free_theta else trial

    def move(self, old: Trial, position: Array) -> Trial:
        near = self._near(old, position)
        trial = self.evaluate(near, position)
        return self.with_theta_curvature(trial) if self.free_theta else trial

    def _near(self, old: Trial, position: Array) -> Expansion:
        """Return the best place from which to start the coefficients for a new position."""
        near = old.solution.expansion
        if self.quadratic:
            return near
        problem = near.problem.with_theta(np.exp(position[-1])) if self.free_theta else near.problem
        step = position - old.position
        # Exact for one coefficient that a growing penalty is shrinking away.
        guess = old.solution.beta + old.beta_by_position @ np.where(
            step > 0, -np.expm1(-step), np.maximum(step, -1)
        )
        ahead = Expansion(problem, guess)
        return ahead if ahead.deviance < 1.2 * near.deviance else Expansion(problem, near.centre)

    def _with_theta_slope(self, trial: Trial, change: Sensitivity) -> Trial:
        """Add the derivatives by log θ. At fixed η they are central differences of the family."""
        solution, problem, h = trial.solution, change.problem, 1e-3
        sides = []
        for side in (problem.with_theta(problem.family.theta * np.exp(d)) for d in (h, -h)):
            mu, slopes, _ = side.family.derivatives(side.y, solution.expansion.eta, 2)
            sides.append([side.deviance(mu) / 2 - side.saturated, *slopes])
        misfit, slope, weight = ((up - down) / (2 * h) for up, down in zip(*sides, strict=True))
        beta = -solution.factors.solve((problem.weights * slope) @ problem.matrix)
        weight += change.newton_weights[1] * (problem.matrix @ beta)
        root = integrated_root(self.method, solution, trial.sp @ self.design.penalties > 0)[1]
        by_theta = misfit + (problem.weights * weight) @ quadratic_forms(problem.matrix, root) / 2
        score = replace(trial.score, gradient=np.append(trial.score.gradient, by_theta))
        return replace(
            trial, score=score, beta_by_position=np.column_stack([trial.beta_by_position, beta])
        )

    def with_theta_curvature(self, trial: Trial) -> Trial:
        """Add the Hessian's row for log θ, as a difference of gradients."""
        h, size = 0.01, len(trial.position)
        position = trial.position + h * np.eye(size)[-1]
        beside = self.evaluate(self._near(trial, position), position)
        hessian = np.zeros((size, size))
        hessian[:-1, :-1] = trial.score.hessian
        hessian[-1] = hessian[:, -1] = (beside.score.gradient - trial.score.gradient) / h
        return replace(trial, score=replace(trial.score, hessian=hessian))


def estimate(
    problem: Problem, design: Design, method: str, fixed: Array, start: Array, *, free_theta: bool
) -> tuple[Trial, int, bool]:
    """Return the best trial, the number of Newton steps, and whether they converged."""
    family, free = problem.family, np.isnan(fixed)
    near, information, ridge = _first_fit(problem, design, fixed)
    guess = _balanced(design.penalties[free], information)
    bounds = guess - _REACH, guess + _REACH
    position = np.clip(
        np.where(start[free] > 0, np.log(np.fmax(start[free], 1e-300)), guess), *bounds
    )
    search = Search(design, method, fixed, ridge, quadratic=True)
    if family.linear:
        return minimise(search.move, search.evaluate(near, position), bounds, 1e-5)

    if problem.large:
        if free_theta:  # with too small a θ, the short cut below would smooth real terms away
            near = Expansion(problem.with_theta(_theta_by_moments(near)), near.centre)
        # Get close on quadratic approximations, each of which costs one pass over the rows.
        for _ in range(8):
            rough = minimise(search.move, search.evaluate(near, position), bounds, 1e-4)[0]
            ahead, position = near.moved(rough.solution.beta), rough.position
            if not ahead.deviance < near.deviance + problem.matrix.shape[1] * 10 * (
                rough.score.scale or 1
            ):
                break
            near, gain = ahead, abs(near.deviance / ahead.deviance - 1) * len(problem.y)
            if gain < 5:
                break
    if free_theta:
        position = np.append(position, np.log(near.problem.family.theta))
        bounds = np.append(bounds[0], _LOG_THETA[0]), np.append(bounds[1], _LOG_THETA[1])
    search = replace(search, quadratic=False, free_theta=free_theta)
    first = search.evaluate(near, position)
    first = search.with_theta_curvature(first) if free_theta else first
    return minimise(search.move, first, bounds, 2e-3 if problem.large else 2e-5)


def _theta_by_moments(near: Expansion) -> float:
    """Return the θ at which μ + μ²/θ matches the squared residuals."""
    problem, mu = near.problem, near.problem.family.link.mean(near.eta)
    excess = problem.weights @ ((problem.y - mu) ** 2 / mu - 1) / (problem.weights @ mu)
    return float(1 / np.clip(excess, 0.01, 100))


def _balanced(penalties: Array, information: Array) -> Array:
    """Return the log λ at which each penalty is about as strong as the data, where it acts."""
    acts = (penalties > 0) & (information > 1e-12 * information.max())
    ratios = np.log(np.where(acts, information, 1) / np.where(acts, penalties, 1))
    return ratios.sum(axis=1) / np.maximum(acts.sum(axis=1), 1)


def _first_fit(problem: Problem, design: Design, fixed: Array) -> tuple[Expansion, Array, Array]:
    """Return an expansion at sensible coefficients, the diagonal of X'WX, and a ridge."""
    family, step = problem.family, len(problem.y) // _SAMPLE
    rows = problem.every(step) if problem.large and step > 1 else problem
    eta = family.link.of_mean(family.first_guess(rows.y, rows.weights / rows.weights.mean()))
    _, slopes, fisher = family.derivatives(rows.y, eta, 2)
    gram = rows.gram(rows.weights * fisher[0])
    sp = np.where(np.isnan(fixed), np.exp(_balanced(design.penalties, gram.diagonal())), fixed)
    penalty = sp @ design.penalties
    # Under separation the best coefficients are infinite. This holds them at a mean near 1e-9.
    can_separate = family.known_scale and family.link.name not in ("identity", "sqrt")
    ridge = can_separate * 1e-8 * (penalty == 0) * np.mean(rows.matrix**2, axis=0)

    factors = factorise(gram + np.diag(penalty + ridge))
    working = rows.weights * (fisher[0] * (eta - rows.offset) - slopes[0])
    near = Expansion(rows, factors.solve(working @ rows.matrix))
    if not np.isfinite(near.deviance):
        level = family.link.of_mean(np.average(rows.y, weights=rows.weights)) - rows.offset.max()
        near = Expansion(rows, factors.solve((rows.weights * fisher[0] * level) @ rows.matrix))
    if rows is not problem and np.isfinite(near.deviance):
        sampled = Expansion(problem, pirls(near, penalty + ridge).beta)
        near = sampled if np.isfinite(sampled.deviance) else Expansion(problem, near.centre)
    if not np.isfinite(near.deviance):
        raise ValueError(
            f"The {family.link.name} link gives means outside the {family.name} family's range "
            "for these data. Use another link."
        )
    if family.linear and rows is problem:
        near.gram = gram
    return near, near.fisher_gram.diagonal() if rows is not problem else gram.diagonal(), ridge
