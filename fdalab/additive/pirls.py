"""The coefficients for a given penalty, by penalised iteratively reweighted least squares."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fdalab.additive.families import Family
from fdalab.core.checks import Array
from fdalab.core.limits import blocks
from fdalab.core.penalized import Factorisation, factorise

MAX_STEPS = 100


def quadratic_forms(matrix: Array, root: Array) -> Array:
    """Return x'PP'x for each row x."""
    products = (root.T @ matrix[rows].T for rows in blocks(len(matrix), len(root), least=1000))
    return np.concatenate([np.einsum("ij,ij->j", each, each) for each in products])


@dataclass(frozen=True, eq=False)
class Problem:
    """The data of a fit."""

    matrix: Array
    y: Array
    weights: Array
    offset: Array
    family: Family

    @cached_property
    def large(self) -> bool:
        """Whether passes over the rows, and not steps of the search, are what takes the time."""
        return len(self.y) > max(3000, 100 * self.matrix.shape[1])

    @cached_property
    def saturated(self) -> float:
        """The log likelihood at μ = y and φ = 1."""
        return self.family.saturated(self.y, self.weights, 1)[0]

    @cached_property
    def _blocks(self) -> list[slice]:
        return blocks(len(self.y), self.matrix.shape[1], least=1000)

    def gram(self, weights: Array) -> Array:
        """Return X'WX."""
        total = np.zeros((self.matrix.shape[1],) * 2)
        roots = np.sqrt(weights) if weights.min() >= 0 else None
        for rows in self._blocks:
            block = self.matrix[rows].T
            if roots is None:
                total += (block * weights[rows]) @ block.T
            else:  # a matrix times its own transpose takes half the work
                scaled = block * roots[rows]
                total += scaled @ scaled.T
        return total

    def deviance(self, mu: Array) -> float:
        """Return the deviance; it is infinite if the family cannot have such a mean."""
        low, high = self.family.mean_range
        if not low < mu.min() <= mu.max() < high:
            return np.inf
        return float(self.weights @ self.family.deviances(self.y, mu))

    def every(self, step: int) -> "Problem":
        """Return a sample of the rows, weighted to stand for them all."""
        matrix = np.asfortranarray(self.matrix[::step])
        return Problem(
            matrix, self.y[::step], step * self.weights[::step], self.offset[::step], self.family
        )

    def with_theta(self, theta: float) -> "Problem":
        return replace(self, family=replace(self.family, theta=theta))


class Expansion:
    """The deviance near some coefficients, to second order. For a linear model it is exact."""

    def __init__(self, problem: Problem, centre: Array) -> None:
        self.problem, self.centre = problem, centre
        self.eta = problem.matrix @ centre + problem.offset
        with np.errstate(all="ignore"):  # a trial step may leave the family's range
            mu, self._slopes, self._fisher = problem.family.derivatives(problem.y, self.eta, 2)
            self.deviance = problem.deviance(mu)

    @cached_property
    def gradient(self) -> Array:
        """The gradient of half the deviance."""
        return (self.problem.weights * self._slopes[0]) @ self.problem.matrix

    @cached_property
    def gram(self) -> Array:
        """The Hessian of half the deviance: X'WX with Newton's weights."""
        return self.problem.gram(self.problem.weights * self._slopes[1])

    @cached_property
    def fisher_gram(self) -> Array:
        """X'WX with the weights' expected values, which are never negative."""
        if self.problem.family.canonical:
            return self.gram
        return self.problem.gram(self.problem.weights * self._fisher[0])

    def moved(self, centre: Array) -> "Expansion":
        """Return the expansion about other coefficients."""
        other = Expansion(self.problem, centre)
        if self.problem.family.linear:
            other.gram = self.gram
        return other

    def solve(self, penalty: Array) -> "Solution":
        """Return the minimum of this quadratic plus Σⱼ penaltyⱼ βⱼ²."""
        gram = self.gram
        factors = factorise(gram + np.diag(penalty))
        if factors.singular:  # far from the optimum, Newton's weights can be negative
            gram = self.fisher_gram
            factors = factorise(gram + np.diag(penalty))
        step = -factors.solve(self.gradient + penalty * self.centre)
        deviance = self.deviance + float(step @ (2 * self.gradient + gram @ step))
        # The floor is the rounding error, which would otherwise rule an exact fit.
        deviance = max(deviance, 1e-14 * self.deviance, 1e-200)
        return Solution(self, penalty, factors, self.centre + step, deviance)


@dataclass(frozen=True, eq=False)
class Solution:
    """The coefficients for one penalty, with the expansion that gave them."""

    expansion: Expansion
    penalty: Array
    factors: Factorisation
    beta: Array
    deviance: float
    converged: bool = True


def pirls(near: Expansion, penalty: Array) -> Solution:
    """Minimise the penalised deviance by Newton steps, halving any that does not lower it."""
    problem = near.problem
    tolerance = 1e-4 if problem.large else 1e-7
    if problem.family.link.name in ("identity", "inverse", "sqrt"):  # η has the response's units
        tolerance *= np.abs(near.eta).mean()
    for _ in range(MAX_STEPS):
        solution = near.solve(penalty)
        step = solution.beta - near.centre
        if np.abs(problem.matrix @ step).max() <= tolerance:
            return solution
        before = near.deviance + penalty @ near.centre**2
        for halvings in range(40):
            trial = near.moved(near.centre + step / 2**halvings)
            if trial.deviance + penalty @ trial.centre**2 <= before * (1 + 1e-12):
                break
        else:
            break
        near = trial
    # The last step may lead out of range, so stay where the deviance is known.
    stalled = (
        near.deviance + penalty @ near.centre**2 - solution.deviance - penalty @ solution.beta**2
    )
    converged = bool(abs(stalled) < 1e-10 * near.deviance)
    return replace(solution, beta=near.centre, deviance=near.deviance, converged=converged)
