"""What `smooth` was asked to do, and its choice between fitting curves alone and pooling them."""

from dataclasses import dataclass

import numpy as np

from fdalab.core.bases import Basis
from fdalab.core.checks import Array, as_count, as_lam
from fdalab.functional.alone import Alone, fit_alone
from fdalab.functional.far import pool
from fdalab.functional.measurements import Long, Wide, coverage, name_of
from fdalab.functional.pooling import Pooled

FEW_CURVES = 8  # with fewer, the covariance is more assumed than estimated
_NEARLY_COMPLETE = 0.9  # the share of the sample's times that each curve has
_MOSTLY_COMPLETE = 0.5  # the same, if the curves are few
_BRIDGED = 4.0  # the variance of a curve's error in a small gap, at most, over that of the noise
_MOST_TIMES = 2000  # at which that variance is checked
_PLENTY = 20  # points, with which a penalised curve is undetermined only if the basis is at fault


@dataclass(frozen=True, eq=False)
class Recipe:
    """The checked options of `smooth`. `sign` is 1 for rising curves, -1 for falling, or 0."""

    basis: Basis
    lam: float | None
    may_pool: bool
    penalty_order: int
    sign: int

    @classmethod
    def of(cls, basis: Basis, lam: float | str, penalty_order: int, sign: int) -> "Recipe":
        if isinstance(lam, str) and lam.lower() not in ("auto", "gcv"):
            raise ValueError(f"lam must be 'auto', 'gcv' or a number, zero or more, not {lam!r}.")
        auto = isinstance(lam, str) and lam.lower() == "auto"
        fixed = None if auto else as_lam(lam, "gcv")
        return cls(basis, fixed, auto, as_count(penalty_order, "penalty_order"), sign)

    def fit(self, measured: Wide | Long) -> Alone | Pooled:
        """Fit each curve alone, unless pooling is allowed and some curve needs it."""
        if not self.may_pool or (share := coverage(measured)) == 1:
            return self.checked(self.alone(measured, self.lam), measured)
        if share >= (_NEARLY_COMPLETE if measured.n_curves >= FEW_CURVES else _MOSTLY_COMPLETE):
            alone = self.alone(measured, self.lam)
            if not np.isnan(alone.sigma) and self.bridged(alone, measured.times).all():
                return alone
        return pool(measured, self.basis, self.penalty_order)

    def alone(self, measured: Wide | Long, lam: float | None) -> Alone:
        return fit_alone(
            measured, self.basis, roughness_root(self.basis, self.penalty_order, lam), lam
        )

    def bridged(self, alone: Alone, times: Array) -> Array:
        """Mark the curves that their own measurements pin down at all these sorted times."""
        places = np.linspace(0, len(times) - 1, min(len(times), _MOST_TIMES)).round().astype(int)
        design, good = self.basis(times[places]), alone.determined.copy()
        for rows, root in alone.roots(alone.determined):
            good[rows] = np.sum((design @ root) ** 2, axis=1).max() <= _BRIDGED
        return good

    def checked(self, alone: Alone, measured: Wide | Long) -> Alone:
        """Return the fit, or say why it leaves some curve undetermined."""
        if alone.determined.all():
            return alone
        row = int(alone.determined.argmin())
        curve, t, _ = measured.points()
        count = len(np.unique(t[curve == row]))
        start = f"Curve {name_of(measured, row)!r} has values at {count} distinct point(s)"
        advice = " Or leave lam out, to pool the curves." * (
            coverage(measured) < 1 and not self.may_pool
        )
        if not len(roughness_root(self.basis, self.penalty_order, self.lam)):
            raise ValueError(
                f"{start}, which are too few or too unevenly spread to determine "
                f"{self.basis.n_basis} coefficients without a penalty. Use fewer basis functions, "
                f"or a penalty (lam='gcv').{advice}"
            )
        if count > _PLENTY:
            raise ValueError(
                f"{start}, but {self.basis} is redundant there. Use fewer functions or a shorter "
                "period."
            )
        if count > self.penalty_order and coverage(measured) == 1:
            raise ValueError(
                f"{start}, which are too unevenly spaced to determine it. If they span many powers "
                "of ten, as doses do, smooth against their logarithm."
            )
        raise ValueError(
            f"{start}, too few to determine it. Drop it, or fill in its missing values.{advice}"
        )


def roughness_root(basis: Basis, order: int, lam: float | None) -> Array:
    """Return the root of the penalty that `lam` weighs; it has no rows if `lam` is zero."""
    root = basis.penalty_root(as_count(order, "penalty_order"))
    if lam and not len(root):
        raise ValueError(
            f"lam={lam:g} has nothing to act on: derivative {order} is zero throughout {basis}. "
            "Use lam=0, a lower penalty_order, or a smoother basis."
        )
    return root[:0] if lam == 0 else root
