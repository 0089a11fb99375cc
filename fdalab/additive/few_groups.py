"""Degrees of freedom for errors that rest on the variance between a few groups.

Six subjects say little about the variance between subjects, however many rows each has. A standard
error that depends on it is itself uncertain, so tests and bands need a t distribution. Following
Satterthwaite, its degrees of freedom are 2 / Var(log of the squared error).
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from fdalab.core.arrows import Inverse
from fdalab.core.checks import Array, Indices
from fdalab.core.penalized import factorise
from fdalab.engine.posterior import Posterior
from fdalab.terms.design import Design

FEW_DF, _MANY_DF = 20, 30  # with many, a normal 95% band covers 94% and is left as it is
_MANY_GROUPS = 50  # some of their degrees of freedom go to the terms that differ between them
_FLAT = 1e-3  # a smaller curvature of the score may be only rounding

Variances = Callable[[Inverse], Array]


@dataclass(frozen=True, eq=False)
class FewGroups:
    """The estimated variances φ/λ of the random terms that have few groups; there may be none.

    Degrees of freedom are infinite where there are many.
    """

    posterior: Posterior
    dispersion: float
    positions: Indices
    """Which of the posterior's `parts` are those terms' penalties Sⱼ."""
    between: float
    """The fewest df that any of them has between its groups."""

    @classmethod
    def of(cls, design: Design, posterior: Posterior, dispersion: float) -> "FewGroups":
        theirs = np.zeros(len(posterior.beta), dtype=bool)
        for smooth in design.smooths if posterior.score.scale is not None else ():
            groups = smooth.n_groups if smooth.term.continuous else smooth.size
            theirs[design.columns[smooth.label]] = smooth.term.random and groups <= _MANY_GROUPS
        positions = np.flatnonzero(~posterior.parts[:, ~theirs].any(axis=1))
        parts = posterior.parts[positions]
        ranks = np.array([added_rank(posterior, design, np.flatnonzero(each)) for each in parts])
        between = min(ranks[ranks > 0], default=np.inf)
        return cls(posterior, dispersion, positions[(ranks > 0) & (between < _MANY_DF)], between)

    @property
    def parts(self) -> Array:
        return self.posterior.parts[self.positions]

    @cached_property
    def _changes(self) -> list[Inverse]:
        """Each VSⱼV, which is how fast V shrinks as log λⱼ grows."""
        inverse, changes = self.posterior.inverse, []
        for part in self.parts:
            (at,) = np.nonzero(part)
            root = (np.arange(len(part))[:, None] == at) * np.sqrt(part[at])
            changes.append(replace(inverse, shared=inverse @ root, own=0 * inverse.own))
        return changes

    @cached_property
    def _errors(self) -> tuple[Array, Array]:
        of_scale, of_position = self.posterior.score.errors(_FLAT)
        return of_scale, of_position[self.positions]

    def df(self, se: Array, variances: Variances, more: Array | float = 0) -> Array | float:
        """Return the df of each standard error, where se² is φ x'Vx and perhaps something more.

        `variances` turns any V into those x'Vx. `more` is what each of the `parts` adds, over φ.
        """
        if not len(self.positions):
            return np.inf
        of_scale, of_lam = self._errors
        by_part = np.array([variances(change) for change in self._changes]) + more
        shares = self.dispersion * by_part / np.where(se > 0, se**2, 1)
        return _df(np.sum((of_scale - shares.T @ of_lam) ** 2, axis=1))

    def widened(
        self, multiple: float, se: Array, variances: Variances, more: Array | float = 0
    ) -> Array:
        """Return a band's multiples of `se`, each as rare in a t as `multiple` is in a normal."""
        # For a group's own effect, the formula's df go to zero with the variance. But it is only
        # that variance's logarithm that is unknown: the variance is known to be small.
        df = np.maximum(self.df(se, variances, more), _df(np.array(2 / self.between)))
        multiples, few = np.full(len(se), multiple), np.broadcast_to(np.isfinite(df), len(se))
        if few.any():
            multiples[few] = -special.stdtrit(df[few], special.ndtr(-multiple))
        return multiples

    def joint_df(self, contrasts: Array, at: Indices) -> float:
        """Return the df for testing that the `contrasts` of some coefficients are all zero."""
        if not len(self.positions):
            return np.inf
        root, (of_scale, of_lam) = contrasts @ self.posterior.inverse.root_of(at), self._errors
        whitened = factorise(root @ root.T).root.T @ contrasts
        roots = [whitened @ change.shared[at] for change in self._changes]
        shares = np.array([each @ each.T for each in roots])
        errors = np.eye(len(whitened))[..., None] * of_scale - shares.T @ of_lam
        return float(_df(np.sum(errors**2) / len(whitened)))


def _df(variance_of_log: Array) -> Array:
    with np.errstate(divide="ignore"):
        df = np.maximum(2 / variance_of_log, 1)
        return df / np.interp(df, [FEW_DF, _MANY_DF], [1, 0])  # so that a band has no step in it


def added_rank(posterior: Posterior, design: Design, at: Indices) -> int:
    """Return how many dimensions some coefficients add to the unpenalised ones."""
    own = np.isin(np.arange(len(posterior.beta)), at)
    sizes = posterior.gram.diagonal()
    ridge = 1e-10 * own * np.where(sizes > 0, sizes, 1)
    inverse = posterior.gram.plus(ridge).inverse(among=own | ~design.penalties.any(axis=0))
    return round(len(at) - ridge @ inverse.on_arrow.diagonal())
