"""A sample of curves, held as coefficients in a basis."""

import numbers
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fdalab.core.bases import Basis, check_basis
from fdalab.core.checks import Array, Indices, as_count, as_numbers, as_times, suggestion
from fdalab.core.labels import aligned, labelled, labels_of
from fdalab.core.limits import check_cells
from fdalab.core.result import Frozen
from fdalab.functional.depth import band_depth, box_of, depth_times
from fdalab.functional.uncertainty import Uncertainty, band_frame

if TYPE_CHECKING:
    from fdalab.core.drawing import Axes

_CROWD = 100  # curves, among which the fine detail of one cannot be seen


@dataclass(frozen=True, repr=False, eq=False)
class Curves(Frozen):
    """Curves xᵢ(t) = Σₖ cᵢₖ φₖ(t). Call them to evaluate; index, add and scale them like arrays.

    Parameters
    ----------
    coefficients : array of shape (n_curves, n_basis)
    basis : Basis
    labels : sequence, optional
        A name for each curve.

    Examples
    --------
    >>> growth = fl.datasets.growth()
    >>> heights = fl.smooth(growth.t, growth.values, fl.BSpline((1, 18), 12))
    >>> girls = heights[growth.info["sex"] == "girl"]
    >>> girls.mean()([6, 11, 16]).round()  # cm
    array([[117., 148., 165.]])
    >>> girls.derivative().mean()([6, 11, 16]).round()  # cm a year
    array([[7., 7., 1.]])
    """

    coefficients: Array
    basis: Basis
    labels: pd.Index | None = None
    derivative_order: int = 0
    """These curves are that derivative of Σₖ cᵢₖ φₖ(t)."""

    _cut_from: "Curves | None" = None
    _uncertainty: Uncertainty | None = None

    __array_ufunc__ = None  # so that `array * curves` comes to __rmul__

    def __post_init__(self) -> None:
        check_basis(self.basis)
        coefficients = np.array(as_numbers(self.coefficients, "coefficients"), ndmin=2)
        if coefficients.shape[1:] != (self.basis.n_basis,):
            raise ValueError(
                f"coefficients has shape {coefficients.shape}, but needs a row for each curve "
                f"and a column for each of the {self.basis.n_basis} basis functions."
            )
        labels = labels_of(self.coefficients) if self.labels is None else self.labels
        if labels is not None and len(labels) != len(coefficients):
            raise ValueError(f"There are {len(labels)} labels for {len(coefficients)} curves.")
        if labels is not None and not isinstance(labels, pd.Index):
            labels = pd.Index(labels)
        vars(self).update(coefficients=coefficients, labels=labels)
        super().__post_init__()

    def __call__(self, t: ArrayLike, derivative: int = 0) -> Array:
        """Return the curves, or a derivative, at `t`: shape (n_curves, len(t))."""
        order = self.derivative_order + as_count(derivative, "derivative", least=0)
        values = self.basis(t, order)
        check_cells("The curves at these points", len(self), len(values))
        return self.coefficients @ values.T

    def to_frame(self, t: ArrayLike, derivative: int = 0) -> pd.DataFrame:
        """Return the same values as a call does, labelled by curve and by `t`."""
        columns = self.basis.as_axis(self.basis.locate(t))
        return pd.DataFrame(self(t, derivative), index=self.labels, columns=columns)

    def derivative(self, order: int = 1) -> "Curves":
        """Return the exact derivatives, as curves."""
        total = self.derivative_order + as_count(order, "order", least=0)
        return Curves(
            self.coefficients, self.basis, self.labels, total, self.source, self._uncertainty
        )

    def band(
        self,
        new: ArrayLike | None = None,
        level: float = 0.95,
        *,
        observation: bool = False,
        t: ArrayLike | None = None,
    ) -> pd.DataFrame:
        """Return smoothed curves with a pointwise band: columns fit, se, lower and upper.

        The times are given as `new` or as `t`. There is a row for each, or with several curves
        for each curve and time, so that `band.loc[name]` is one curve's. The band is for the true
        curve, or with `observation` for a new measurement. It widens where a curve has no data.
        """
        if self._uncertainty is None:
            raise ValueError(
                "These curves have no band. Only those from smooth have one, and their "
                "selections, derivatives and multiples."
            )
        if (given := new if t is None else t) is None or not (new is None or t is None):
            raise ValueError("Give the times for the band once, as in curves.band([0, 0.5, 1]).")
        if observation and self.derivative_order:
            raise ValueError("A derivative is not measured, so it has no band for an observation.")
        times, fit = self._with_gaps(given)
        design = self.basis(times[times.notna()], self.derivative_order)
        variances = np.full(fit.shape, np.nan)
        variances[:, times.notna()] = self._uncertainty.variances(design) + observation
        sigma, multiple = self._uncertainty.scales(level)
        se = sigma[:, None] * np.sqrt(variances)
        return band_frame(fit, se, multiple[:, None], self._by_curve(times))

    def _with_gaps(self, t: ArrayLike) -> tuple[pd.Index, Array]:
        """Return times as the domain was given, and the curves there: NaN if a time is missing."""
        known = ~np.isnan(as_times(t, "new", missing_ok=True))
        given, times = t if known.all() else pd.Series(t).array[known], np.zeros(len(known))
        times[known], values = self.basis.locate(given), self(given)
        if not known.all():
            values, found = np.full((len(self), len(times)), np.nan), values
            values[:, known] = found
        return pd.Index(self.basis.as_axis(times)).where(known), values

    def _by_curve(self, times: pd.Index) -> pd.Index:
        if len(self) == 1:
            return times.rename("t")
        labels = pd.RangeIndex(len(self)) if self.labels is None else self.labels.to_flat_index()
        return pd.MultiIndex.from_product([labels, times], names=[labels.name or "curve", "t"])

    @property
    def source(self) -> "Curves":
        """The curves that these were selected or differentiated from; or else these."""
        return self if self._cut_from is None else self._cut_from

    def with_coefficients(
        self, coefficients: Array, labels: pd.Index | Sequence[str] | None = None
    ) -> "Curves":
        """Return other combinations of the functions that these curves are made of."""
        return Curves(coefficients, self.basis, labels, self.derivative_order)

    def inner_products(self, other: "Curves | None" = None) -> Array:
        """Return ∫ xᵢ(t) zⱼ(t) dt for each curve here and each of `other`, in any basis."""
        other = self if other is None else other
        check_curves(other, "other")
        check_cells("The inner products", len(self), len(other))
        return self.coefficients @ self.projector(other)

    def projector(self, other: "Curves") -> Array:
        """Return the matrix that turns coefficients here into inner products with `other`."""
        orders = (self.derivative_order, other.derivative_order)
        return self.basis.inner_products(other.basis, orders) @ other.coefficients.T

    def _unknown_part(self, weights: Array) -> Array:
        """Return the variance that pooling leaves in each curve's coefficients times `weights`."""
        if self._uncertainty is None or not len(self._uncertainty.hidden):
            return np.zeros(len(self))
        sigma = self._uncertainty.scales(0.5)[0]
        return sigma**2 * self._uncertainty.variances(weights[None])[:, 0]

    @cached_property
    def _centre(self) -> Array:
        """The coefficients of the mean curve."""
        return np.ones(len(self)) @ self.coefficients / len(self)

    @property
    def centred(self) -> Array:
        """The coefficients of the curves less their mean."""
        return self.coefficients - self._centre

    @property
    def scatter(self) -> Array:
        """A matrix S, with S'S / (n - 1) the estimated covariance of the coefficients.

        It is `centred`, with further rows for the variation that pooling took out of the curves.
        """
        if self._uncertainty is None or not len(hidden := self._uncertainty.hidden):
            return self.centred
        return np.vstack([self.centred, np.sqrt(len(self) - 1) * hidden])

    def mean(self) -> "Curves":
        """Return the mean curve."""
        return self.with_coefficients(self._centre)

    def variance(self, t: ArrayLike) -> Array:
        """Return the variance across the curves at each `t`, with divisor n - 1.

        For pooled curves, this and `covariance` estimate the true curves', which is more than
        that of the fitted ones.
        """
        return np.sum(self._deviations(t) ** 2, axis=0)

    def covariance(self, s: ArrayLike, t: ArrayLike | None = None) -> Array:
        """Return the covariance of x(s) with x(t): shape (len(s), len(t)). `t` defaults to `s`."""
        check_cells("The covariance", np.size(s), np.size(s if t is None else t))
        left = self._deviations(s)
        return left.T @ (left if t is None else self._deviations(t))

    def correlation(self, s: ArrayLike, t: ArrayLike | None = None) -> Array:
        """Return the correlation of x(s) with x(t): shape (len(s), len(t))."""
        covariance = self.covariance(s, t)
        spreads = np.sqrt(np.outer(self.variance(s), self.variance(s if t is None else t)))
        if not spreads.all():
            raise ValueError(
                "The curves all have the same value at one of these times, so the correlation "
                "is undefined there. Leave that time out."
            )
        return covariance / spreads

    def _deviations(self, t: ArrayLike) -> Array:
        if len(self) < 2:
            raise ValueError("A variance needs at least two curves.")
        return self.with_coefficients(self.scatter / np.sqrt(len(self) - 1))(t)

    def depth(self, t: ArrayLike | None = None) -> Array | pd.Series:
        """Return each curve's modified band depth: near ½ for a central curve, and 0 for a far one.

        It is the share of the domain, or of the times `t`, for which the curve lies between two
        curves of the sample, averaged over all pairs (López-Pintado and Romo 2009).
        """
        return labelled(band_depth(self(depth_times(self.basis) if t is None else t)), self.labels)

    def outliers(self, factor: float = 1.5) -> pd.Index | Indices:
        """Return the labels, or else the positions, of the `boxplot`'s outliers, farthest first."""
        rows = box_of(self(depth_times(self.basis)), factor).outliers
        return rows if self.labels is None else self.labels[rows]

    def boxplot(self, ax: "Axes | None" = None, *, factor: float = 1.5) -> "Axes":
        """Draw the functional boxplot of Sun and Genton (2011), and return the axes.

        It shows the deepest curve, the region that the deeper half fills, and by name the curves
        that ever leave that region by more than `factor` times its width.
        """
        from fdalab.functional.timing_plots import plot_box

        table = self.to_frame(depth_times(self.basis))
        return plot_box(table.T, box_of(table.to_numpy(), factor), ax)

    def plot(self, ax: "Axes | None" = None, **line_style: object) -> "Axes":
        """Draw the curves on `ax`, or on new axes, and return them. Options go to `ax.plot`."""
        from fdalab.functional.plots import plot_curves

        return plot_curves(finely_tabulated(self), ax, line_style, named=self.labels is not None)

    def __len__(self) -> int:
        return len(self.coefficients)

    @property
    def shape(self) -> tuple[int]:
        """(The number of curves,). With it, scikit-learn splits them as it would an array."""
        return (len(self),)

    def __iter__(self) -> Iterator["Curves"]:
        return (self[position] for position in range(len(self)))

    def __getitem__(self, key: ArrayLike | slice) -> "Curves":
        """Select curves by position, slice, mask or name. A pandas Index always holds names."""
        rows = np.atleast_1d(np.arange(len(self))[self._positions(key)])
        labels = None if self.labels is None else self.labels[rows]
        errors = self._uncertainty and self._uncertainty.take(rows)
        return Curves(
            self.coefficients[rows], self.basis, labels, self.derivative_order, self.source, errors
        )

    def _positions(self, key: ArrayLike | slice) -> Array | slice:
        if isinstance(key, slice):
            return key
        if isinstance(key, tuple) and key and key[-1] is Ellipsis:  # scikit-learn's [rows, ...]
            return self._positions(key[0])
        if isinstance(key, pd.Series) and pd.api.types.is_bool_dtype(key):
            return aligned(key, self.labels, "The curves and the mask", extra_ok=True).to_numpy(
                dtype=bool
            )
        names = np.atleast_1d(key)
        by_label = isinstance(key, pd.Index) and self.labels is not None
        if (names.dtype.kind in "biu" and not by_label) or not names.size:
            return names if names.size else names.astype(int)
        if self.labels is None:
            raise ValueError(f"These curves have no labels: select by position, not by {key!r}.")
        for name in names.tolist():
            if name not in self.labels:
                raise ValueError(f"No curve is named {name!r}. {suggestion(name, self.labels)}")
        return self.labels.get_indexer_for(names)

    def __add__(self, other: "Curves | float") -> "Curves":
        if isinstance(other, numbers.Real) and not self.derivative_order:
            other = self.with_coefficients(float(other) * self.basis.constant())
        if not isinstance(other, Curves):
            return NotImplemented
        if (self.basis, self.derivative_order) != (other.basis, other.derivative_order):
            raise ValueError(
                "Curves add only if they share a basis and an order of derivative. Smooth "
                "them on one basis, or add their values."
            )
        if 1 in (len(self), len(other)):
            labels = self.labels if len(self) >= len(other) else other.labels
        elif len(self) != len(other):
            raise ValueError(f"Cannot add {len(self)} curves to {len(other)}; the counts differ.")
        else:
            if other.labels is not None:
                rows = pd.Series(range(len(other)), other.labels)
                other = other[aligned(rows, self.labels, "The curves").to_numpy()]
            labels = other.labels if self.labels is None else self.labels
        total = self.with_coefficients(self.coefficients + other.coefficients, labels)
        # The errors of two smoothed samples may be related in any way, so only one's can be kept.
        smoothed = [each for each in (self, other) if each._uncertainty is not None]
        if len(smoothed) == 1 and len(smoothed[0]) == len(total):
            return replace(total, _uncertainty=smoothed[0]._uncertainty)
        return total

    def __mul__(self, factor: ArrayLike) -> "Curves":
        if isinstance(factor, Curves):
            return NotImplemented
        factor = aligned(factor, self.labels, "The curves and the factor", extra_ok=True)
        factors = as_numbers(factor, "The factor").reshape(-1, 1)
        if len(factors) != len(self) and 1 not in (len(factors), len(self)):
            raise ValueError(f"Cannot scale {len(self)} curves by {len(factors)} factors.")
        labels = self.labels if len(self) >= len(factors) else None
        product = self.with_coefficients(self.coefficients * factors, labels)
        if self._uncertainty is None or len(product) != len(self):
            return product
        return replace(product, _uncertainty=self._uncertainty.times(factors[:, 0]))

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> "Curves":
        return self * -1

    def __sub__(self, other: "Curves | float") -> "Curves":
        return self + -other

    def __rsub__(self, other: float) -> "Curves":
        return -self + other

    def __truediv__(self, divisor: float | Array | pd.Series) -> "Curves":
        return self * (1 / divisor)

    def __repr__(self) -> str:
        note = f", derivative {self.derivative_order}" if self.derivative_order else ""
        return f"{len(self)} curve{'' if len(self) == 1 else 's'} in {self.basis}{note}"


def check_curves(curves: object, name: str = "curves") -> Curves:
    """Return `Curves`, and refuse anything else."""
    if not isinstance(curves, Curves):
        raise ValueError(
            f"{name} must be curves, not a {type(curves).__name__}. Make them from your "
            "measurements with fdalab.smooth(t, values, basis)."
        )
    return curves


def finely_tabulated(curves: Curves) -> pd.DataFrame:
    """Return the curves, one a column, at enough times to draw them."""
    basis = curves.basis
    count = max(401, 4 * basis.n_basis) if len(curves) < _CROWD else max(101, 3 * basis.n_basis)
    times = np.linspace(*basis.domain, count)
    return pd.DataFrame(curves(times).T, basis.as_axis(times), curves.labels, copy=False)


def basis_functions(basis: Basis) -> Curves:
    """Return the functions of a basis as curves."""
    check_basis(basis)
    return Curves(np.eye(basis.n_basis), basis)
