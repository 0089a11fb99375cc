"""Uncertainty in a fitted GAM: degrees of freedom, covariances, and tests of its smooths."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from fdalab.additive.design import Design
from fdalab.additive.fitting import Trial
from fdalab.additive.mixtures import mixture_tail
from fdalab.additive.terms import Smooth
from fdalab.core.checks import Array
from fdalab.core.penalized import factorise
from fdalab.core.result import Frozen


@dataclass(frozen=True, repr=False, eq=False)
class Posterior(Frozen):
    """The coefficients, which are about normal with covariance φ (X'WX + S)⁻¹ = φ PP'."""

    beta: Array
    gram: Array
    penalty: Array
    root: Array

    @cached_property
    def influence(self) -> Array:
        """F = (X'WX + S)⁻¹X'WX, whose diagonal holds each coefficient's degrees of freedom."""
        return self.root @ (self.root.T @ self.gram)

    @cached_property
    def reference_df(self) -> Array:
        """The diagonal of 2F - F², which allows for smoothing bias."""
        influence = self.influence
        return 2 * influence.diagonal() - np.einsum("ij,ji->i", influence, influence)


def corrected_edf(
    posterior: Posterior, trial: Trial, design: Design, free: Array, scale: float
) -> float:
    """Return the degrees of freedom, allowing for estimated λ (Wood, Pya and Säfken 2016).

    With β = β̂(ρ) + P(ρ)z, uncertainty in ρ adds one covariance through β̂ and another through P.
    """
    gram, count = posterior.gram, int(free.sum())
    sizes, axes = np.linalg.eigh(trial.score.hessian)
    shifts = trial.beta_by_position @ (axes[:, sizes > 1e-9] / np.sqrt(sizes[sizes > 1e-9]))
    extra = np.sum(shifts * (gram @ shifts)) / scale

    # Here P is the triangular root in the usual basis, and a weak prior on ρ keeps flat
    # directions from counting without limit.
    root = posterior.root @ linalg.rq(design.to_standard @ posterior.root)[1].T
    blends = (axes / np.sqrt(np.maximum(sizes, 0) + 0.1))[:count].T
    whitened = root.T @ gram @ root
    for penalty in blends @ (trial.sp[free, None] * design.penalties[free]):
        change = (root.T * penalty) @ root
        change = np.triu(change) - np.diag(change.diagonal()) / 2
        extra += np.sum(change * (whitened @ change))
    return float(min(np.trace(whitened) + extra, posterior.reference_df.sum()))


def smooth_test(
    posterior: Posterior, design: Design, smooth: Smooth, scale: float, residual_df: float | None
) -> tuple[float, float, float]:
    """Test that a smooth is zero. Return the reference df, the χ² statistic and the p-value."""
    if residual_df is not None:
        residual_df = max(round(residual_df), 1)
    if smooth.penalties.any(axis=0).all():
        rank, statistic, weights = _variance_component_test(posterior, design, smooth)
        return rank, statistic / scale, mixture_tail(statistic / scale, weights, residual_df)
    rank, statistics, weights = _wald_test(posterior, design.columns[smooth.label], smooth)
    tails = [mixture_tail(each / scale, weights, residual_df) for each in statistics]
    return rank, statistics[0] / scale, float(np.mean(tails))


def _wald_test(posterior: Posterior, part: slice, smooth: Smooth) -> tuple[float, Array, Array]:
    """Return f'V⁻f, where V⁻ inverts V to a rank that need not be whole (Wood 2013a)."""
    sizes, axes = np.linalg.eigh(posterior.gram[part, part])
    at_data = np.sqrt(np.maximum(sizes, 0))[:, None] * axes.T
    patterns, spreads, _ = np.linalg.svd(at_data @ posterior.root[part], full_matrices=False)
    # The statistic depends on the patterns' signs, so it is made both ways; the first basis
    # function settles which one is shown.
    first = at_data @ np.linalg.inv(smooth.to_standard)[:, 0]
    patterns *= np.where(first @ patterns < 0, -1, 1)
    usable = int(np.sum(spreads > 1e-7 * spreads[0]))
    z = (at_data @ posterior.beta[part]) @ patterns[:, :usable] / spreads[:usable]

    rank = float(np.clip(posterior.reference_df[part].sum(), 1, usable))
    whole = int(rank + 1e-9)
    fraction, total = rank - whole, np.sum(z[:whole] ** 2)
    if fraction < 1e-9:
        return rank, np.array([total]), np.ones(whole)
    # The last two terms share 1 + fraction degrees of freedom, with the mean and variance of a χ².
    link = np.sqrt(fraction * (1 - fraction) / 2)
    cross = 2 * link * z[whole - 1] * z[whole]
    statistics = total + fraction * z[whole] ** 2 + np.array([cross, -cross])
    pair = np.linalg.eigvalsh([[1, link], [link, fraction]])
    return rank, statistics, np.concatenate([np.ones(whole - 1), pair])


def _variance_component_test(
    posterior: Posterior, design: Design, smooth: Smooth
) -> tuple[float, float, Array]:
    """Return the likelihood ratio of a fully penalised term, with its null weights (Wood 2013b)."""
    gram, penalty = posterior.gram, posterior.penalty
    own, random = np.zeros((2, len(gram)), dtype=bool)
    own[design.columns[smooth.label]] = True
    for other in design.smooths:
        random[design.columns[other.label]] = other.spec.random and other is not smooth
    random &= penalty > 0
    # Other random effects add their own variance to that of X'Wy.
    spread = gram + (gram[:, random] / penalty[random]) @ gram[random]
    root = factorise((spread + np.diag(penalty))[np.ix_(~random, ~random)]).root[own[~random]]
    whitening = factorise(root @ root.T).root
    estimator = whitening.T @ posterior.root[own] @ posterior.root.T
    weights = np.linalg.eigvalsh(estimator @ spread @ estimator.T)

    fixed = ~design.penalties.any(axis=0)
    rank = factorise(gram[np.ix_(own | fixed, own | fixed)]).root.shape[1] - fixed.sum()
    return float(max(rank, 1)), float(np.sum((posterior.beta[own] @ whitening) ** 2)), weights
