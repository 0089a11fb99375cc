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

_FEW_DF, _MANY_DF = 20, 30  # with many, a normal 95% band covers 94% and is left as it is
_MANY_GROUPS = 50
_FLAT = 1e-3  # a smaller curvature of the score may be only rounding


@dataclass(frozen=True, eq=False)
class FewGroups:
    """The estimated variances φ/λ of the random terms that have few groups; there may be none.

    Degrees of freedom are infinite where there are many.
    """

    posterior: Posterior
    positions: Indices
    """Which of the posterior's `parts` are those terms' penalties Sⱼ."""

    @classmethod
    def of(cls, design: Design, posterior: Posterior) -> "FewGroups":
        theirs = np.zeros(len(posterior.beta), dtype=bool)
        for smooth in design.smooths if posterior.score.scale is not None else ():
            few = smooth.term.random and smooth.n_groups <= _MANY_GROUPS
            theirs[design.columns[smooth.label]] = few
        return cls(posterior, np.flatnonzero(~posterior.parts[:, ~theirs].any(axis=1)))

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

    def df(
        self,
        variances: Callable[[Inverse], Array],
        more: Array | float = 0,
        more_by_part: Array | float = 0,
    ) -> Array | float:
        """Return the df of each φ (x'Vx + `more`), where `variances` turns a V into those x'Vx.

        `more_by_part` is how much of `more` is due to each of the `parts`.
        """
        if not len(self.positions):
            return np.inf
        total, (of_scale, of_lam) = variances(self.posterior.inverse) + more, self._errors
        by_part = np.array([variances(change) for change in self._changes]) + more_by_part
        shares = by_part / np.where(total > 0, total, 1)
        return _df(np.sum((of_scale - shares.T @ of_lam) ** 2, axis=1))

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
    df = 2 / np.clip(variance_of_log, 1e-9, 2)
    with np.errstate(divide="ignore"):  # the allowance fades, so that a band has no step in it
        return df / np.interp(df, [_FEW_DF, _MANY_DF], [1, 0])


def widened(multiple: float, df: Array | float) -> Array:
    """Return the multiples of a t that are as rare as this one of a normal."""
    return np.where(np.isinf(df), multiple, -special.stdtrit(df, special.ndtr(-multiple)))
