"""All that fitting leaves behind. Tables, tests and predictions are computed from this."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fdalab.additive.few_groups import FewGroups
from fdalab.core.checks import Array
from fdalab.core.matrices import ModelMatrix
from fdalab.core.result import Frozen
from fdalab.core.variables import Variables
from fdalab.engine.correlation import Memory, Timing
from fdalab.engine.exponential import Gaussian
from fdalab.engine.family import Family
from fdalab.engine.links import LINKS
from fdalab.engine.pirls import Expansion, Problem, pirls
from fdalab.engine.posterior import Posterior
from fdalab.terms.design import Design


@dataclass(frozen=True, repr=False, eq=False)
class Fitted(Frozen):
    design: Design
    family: Family
    variables: Variables
    y: Array
    weights: Array
    eta: Array
    posterior: Posterior
    sp: Array
    estimated: Array
    """Which of the smoothing parameters were."""
    correlation: tuple[Timing, Memory] | None

    @property
    def mu(self) -> Array:
        return self.family.mean(self.eta)

    @cached_property
    def independent(self) -> tuple[Array, Array, Array]:
        """y, η and the weights, with any correlation taken out."""
        if self.correlation is None:
            return self.y, self.eta, self.weights
        timing, memory = self.correlation
        multiples = timing.whitener(memory, self.weights)
        errors = timing.whitened(self.y - self.eta, multiples) / multiples[0]
        return self.y, self.y - errors, multiples[0] ** 2

    @cached_property
    def deviances(self) -> Array:
        y, eta, weights = self.independent
        return weights * self.family.deviances(y, eta)

    @property
    def deviance_residuals(self) -> Array:
        y, eta, _ = self.independent
        return np.sign(y - self.family.mean(eta)) * np.sqrt(np.maximum(self.deviances, 0))

    @property
    def df_residual(self) -> float:
        return float(len(self.y) - self.posterior.edf.sum())

    @property
    def test_df(self) -> float | None:
        """The degrees of freedom of φ, if it is estimated."""
        return None if self.family.known_scale else self.df_residual

    @cached_property
    def few_groups(self) -> FewGroups:
        return FewGroups.of(self.design, self.posterior, self.dispersion)

    @cached_property
    def dispersion(self) -> float:
        if self.family.estimates_parameters:  # they were fitted together with φ
            return self.posterior.score.scale or 1.0
        return self.family.dispersion(*self.independent, self.df_residual)

    @cached_property
    def log_likelihood(self) -> float:
        scale = self.posterior.score.scale or self.dispersion
        return self.family.log_likelihood(*self.independent, scale)

    @property
    def n_other_parameters(self) -> int:
        """How many of φ, ρ and the family's own were estimated."""
        own = len(self.family.parameters) * self.family.estimates_parameters
        return own + (not self.family.known_scale) + (self.correlation is not None)

    @cached_property
    def edf_corrected(self) -> float:
        posterior = self.posterior
        if posterior.score.scale is None or not self.estimated.any():
            return float(posterior.edf.sum())
        to_standard = None if posterior.dense is None else self.design.to_standard()
        return posterior.corrected_edf(self.dispersion, to_standard)

    def deviance_explained(self) -> float:
        """Compare with the mean, or the best constant beside an offset."""
        family, y, weights, eta = self.family, self.y, self.weights, self.eta
        offset = self.design.formula.offset(self.variables)
        if family.n_predictors > 1:  # the spread stays as it was fitted
            weights, eta = weights / family.variance(eta), eta[0]
            family = Gaussian(family.link)
        if not offset.any() and family.mean_range[0] < 0:  # a link may not reach the mean of y
            family, eta = replace(family, link=LINKS["identity"]), family.mean(eta)
        if not offset.any():
            best = family.link.of_mean(np.average(y, weights=weights))
        else:
            null = Problem.of(ModelMatrix.of(np.ones((len(y), 1))), y, weights, offset, family)
            level = family.link.of_mean(family.mean(family.first_guess(y, weights)).mean())
            (best,) = pirls(Expansion(null, np.array([level - offset.max()])), np.zeros(1)).beta
        worst = weights @ family.deviances(y, best + offset)
        return float(1 - weights @ family.deviances(y, eta) / worst)

    def matrix(self, labels: Collection[str] | None = None) -> ModelMatrix:
        """Return the model matrix of some terms, or of all, for the rows that were fitted."""
        return self.design.matrix(self.variables, self.design.columns if labels is None else labels)

    def standard_errors(self, matrix: ModelMatrix) -> Array:
        return np.sqrt(self.dispersion * matrix.variances(self.posterior.inverse))
