"""How a fit changes with ρ = log λ, by implicit differentiation (Wood 2011).

Write Sₖ for the penalty that λₖ multiplies, times λₖ, and A = X'WX + S. The coefficients keep
the gradient of the penalised deviance at zero, so βₖ = ∂β/∂ρₖ = -A⁻¹Sₖβ. The rest is the chain
rule.
"""

from dataclasses import dataclass

import numpy as np

from fdalab.additive.families import Series
from fdalab.additive.pirls import Solution, quadratic_forms
from fdalab.core.checks import Array


@dataclass(frozen=True, eq=False)
class Local:
    """A function of ρ near a point: its value, gradient and Hessian."""

    value: float
    gradient: Array
    hessian: Array

    def __add__(self, other: "Local") -> "Local":
        return Local(
            self.value + other.value, self.gradient + other.gradient, self.hessian + other.hessian
        )

    def __mul__(self, other: "Local") -> "Local":
        cross = np.outer(self.gradient, other.gradient)
        return Local(
            self.value * other.value,
            self.value * other.gradient + other.value * self.gradient,
            self.value * other.hessian + other.value * self.hessian + cross + cross.T,
        )

    def through(self, value: float, slope: float, bend: float = 0) -> "Local":
        """Return f of this, given f and its first two derivatives at `self.value`."""
        outer = np.outer(self.gradient, self.gradient)
        return Local(value, slope * self.gradient, slope * self.hessian + bend * outer)

    def scaled(self, factor: float, plus: float = 0) -> "Local":
        return self.through(factor * self.value + plus, factor)


class Sensitivity:
    """The derivatives of one solution. With `fixed_weights`, W is taken not to depend on β."""

    def __init__(self, solution: Solution, parts: Array, *, fixed_weights: bool) -> None:
        self.solution, self.parts, self.fixed_weights = solution, parts, fixed_weights
        self.problem = problem = solution.expansion.problem
        self.beta_by_rho = -solution.factors.solve((parts * solution.beta).T)
        self.newton_weights: Series = []
        self.fisher_weights: Series = []
        if not fixed_weights:
            _, slopes, fisher = problem.family.derivatives(problem.y, solution.expansion.eta, 4)
            self.newton_weights, self.fisher_weights = slopes[1:], fisher
            self.eta_by_rho = self.beta_by_rho.T @ problem.matrix.T

    def _of_beta(self, value: float, gradient: Array, curvature: Array) -> Local:
        """Return a function of β, given its gradient and its Hessian along the βₖ.

        The rest of its Hessian is gradient'βⱼₖ, which needs one solve and no βⱼₖ.
        """
        first, pulled = gradient @ self.beta_by_rho, self.solution.factors.solve(gradient)
        cross = (self.parts * pulled) @ self.beta_by_rho
        hessian = curvature + np.diag(first) - cross - cross.T
        if not self.fixed_weights and not self.problem.large:
            third = self.problem.weights * self.newton_weights[1] * (self.problem.matrix @ pulled)
            hessian -= (self.eta_by_rho * third) @ self.eta_by_rho.T
        return Local(value, first, hessian)

    def of_eta(self, series: Series, factors: Array) -> Local:
        """Return Σᵢ factorsᵢ f(ηᵢ), given f and its first two derivatives in each row."""
        curvature = (self.eta_by_rho * (factors * series[2])) @ self.eta_by_rho.T
        gradient = (factors * series[1]) @ self.problem.matrix
        return self._of_beta(float(factors @ series[0]), gradient, curvature)

    def deviance(self) -> Local:
        solution = self.solution
        curvature = 2 * self.beta_by_rho.T @ solution.expansion.gram @ self.beta_by_rho
        return self._of_beta(solution.deviance, -2 * solution.penalty * solution.beta, curvature)

    def penalised_deviance(self) -> Local:
        beta = self.solution.beta
        first = self.parts @ beta**2
        value = self.solution.deviance + self.solution.penalty @ beta**2
        return Local(value, first, np.diag(first) + 2 * (self.parts * beta) @ self.beta_by_rho)

    def _trace(self, root: Array, weights: Series) -> Local:
        """Return the derivatives of tr(KA), with K = root root' held fixed."""
        first = self.parts @ np.einsum("ij,ij->i", root, root)
        trace = Local(0, first, np.diag(first))
        if self.fixed_weights:
            return trace
        return trace + self.of_eta(
            weights, self.problem.weights * quadratic_forms(self.problem.matrix, root)
        )

    def _changes(self, root: Array, weights: Series) -> Array:
        """Return P'(∂A/∂ρₖ)P for each k.

        These serve only the Hessian. With many rows, the weights' share in them is tiny and
        costs a pass over the data for each k, so it is left out: the optimum is the same.
        """
        changes = np.empty((len(self.parts), root.shape[1], root.shape[1]))
        for k, part in enumerate(self.parts):
            acts = part.nonzero()[0]
            changes[k] = (root[acts].T * part[acts]) @ root[acts]
            if not self.fixed_weights and not self.problem.large:
                moved = self.problem.weights * weights[1] * self.eta_by_rho[k]
                changes[k] += root.T @ self.problem.gram(moved) @ root
        return changes

    def log_determinant(self, value: float, root: Array) -> Local:
        """Return log|A|, given its value and a root of A⁻¹."""
        trace = self._trace(root, self.newton_weights)
        flat = self._changes(root, self.newton_weights).reshape(len(self.parts), root.shape[1] ** 2)
        return Local(value, trace.gradient, trace.hessian - flat @ flat.T)

    def edf(self, root: Array) -> Local:
        """Return tr(A⁻¹X'WX) = p - tr(A⁻¹S), given a root of A⁻¹ under Fisher's weights."""
        inverse, penalty, size = root @ root.T, self.solution.penalty, root.shape[1] ** 2
        shrinkage = (root.T * penalty) @ root
        trace = self._trace(inverse * np.sqrt(penalty), self.fisher_weights)
        changes = self._changes(root, self.fisher_weights)
        own = self.parts @ inverse.diagonal()
        cross = np.einsum("kij,ij->ki", root @ changes, root) @ self.parts.T
        triple = (changes @ shrinkage).reshape(-1, size) @ changes.reshape(-1, size).T
        hessian = trace.hessian - np.diag(own) + cross + cross.T - triple - triple.T
        return Local(root.shape[1] - np.trace(shrinkage), trace.gradient - own, hessian)
