"""What every fit of y = α + ∫ x(t) β(t) dt + noise offers, however β was found."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fdalab.core.bases import Indicator
from fdalab.core.checks import Array, as_numbers
from fdalab.core.frames import as_unlabelled
from fdalab.core.labels import labelled
from fdalab.core.result import Fit, Summary, band_multiple, band_table
from fdalab.core.rough_prior import n_cells, posterior_of_beta, stretched
from fdalab.functional.curves import Curves, finely_tabulated
from fdalab.functional.smoothing import as_curves_like, is_long_like
from fdalab.functional.validation import CrossValidation, cross_validate

if TYPE_CHECKING:
    from fdalab.core.drawing import Axes

_LEAST_DF = 3  # with fewer, Student's t has no variance
_DEPENDENT = 1e-8


@dataclass(frozen=True, repr=False, eq=False)
class CurveRegression(Fit):
    """What the three regressions on curves have in common."""

    curves: Curves
    _y: Array
    _labels: pd.Index | None
    beta: Curves
    """The coefficient function β(t)."""
    df: float
    """The degrees of freedom of the fit, the intercept included."""
    _method: Callable[[Curves, Array], "CurveRegression"]
    """The call that made this fit, for other data."""

    converged = True

    @property
    def cautions(self) -> tuple[str, ...]:
        if self.df_residual >= _LEAST_DF:
            return ()
        return (
            f"Only {self.df_residual:.2g} degrees of freedom are left for the noise, so the fit "
            "nearly passes through the data. Use more curves, or a simpler β.",
        )

    @property
    def df_residual(self) -> float:
        return len(self._y) - self.df

    @cached_property
    def intercept(self) -> float:
        """α."""
        return float(self._y.mean() - self.curves.mean().inner_products(self.beta).item())

    @property
    def fitted(self) -> Array | pd.Series:
        return labelled(self._predict(self.curves), self._labels)

    @property
    def residuals(self) -> Array | pd.Series:
        return self._y - self.fitted

    @property
    def sigma(self) -> float:
        """The estimated standard deviation of the noise."""
        return float(np.sqrt(np.sum(self.residuals**2) / self.df_residual))

    @property
    def r2(self) -> float:
        """The share of the variance of y that the fit accounts for."""
        return float(1 - np.mean(self.residuals**2) / self._y.var())

    @property
    def r2_adj(self) -> float:
        """R², adjusted for `df` but not for any search. `validation.r2` allows for that too."""
        return float(1 - self.sigma**2 / self._y.var(ddof=1))

    @cached_property
    def validation(self) -> CrossValidation:
        """`cross_validate` for this call, with every choice made again in each of ten folds."""
        return cross_validate(self._method, self.curves, labelled(self._y, self._labels))

    def predict(self, new: Curves | ArrayLike | None = None) -> Array | pd.Series:
        """Return y for new curves, or for raw measurements on the original grid; or else `fitted`.

        Smoothing bridges a gap in the measurements. A row that has none at all gets NaN.
        """
        curves, blank, labels = self._read(new)
        return labelled(np.where(blank, np.nan, self._predict(curves)), labels)

    def _read(self, new: Curves | ArrayLike | None) -> tuple[Curves, Array, pd.Index | None]:
        """Return new data as curves, which of them only stand in for a blank row, and labels."""
        if new is None:
            return self.curves, np.zeros(len(self.curves), dtype=bool), self._labels
        new = as_unlabelled(new)
        if isinstance(new, Curves) or is_long_like(new, self.curves):
            curves = as_curves_like(new, self.curves)
            return curves, np.zeros(len(curves), dtype=bool), curves.labels
        values = np.atleast_2d(as_numbers(new, "new", missing_ok=True))
        if (blank := np.isnan(values).all(axis=1)).any():
            filled = np.where(blank[:, None], 0, values)
            new = pd.DataFrame(filled, *new.axes) if isinstance(new, pd.DataFrame) else filled
        curves = as_curves_like(new, self.curves)
        return curves, blank, curves.labels

    def _predict(self, curves: Curves) -> Array:
        return self.intercept + curves.inner_products(self.beta)[:, 0]

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw β(t)."""
        from fdalab.functional.plots import plot_beta

        return plot_beta(finely_tabulated(self.beta), None, ax)

    def _summary(self, title: str, facts: Mapping[str, object]) -> Summary:
        try:
            held_out = {
                "R² on held-out curves": self.validation.r2,
                "RMSE on held-out curves": self.validation.rmse,
            }
            note = "The last three are measured on the curves that were fitted, so they flatter."
        except ValueError as refusal:
            held_out = {}
            note = (
                f"These figures are in-sample. With some curves held out, the fit fails: {refusal}"
            )
        in_sample = {"Residual sd": self.sigma, "R²": self.r2, "Adjusted R²": self.r2_adj}
        facts = {**held_out, "Curves": len(self.curves), **facts, **in_sample}
        return Summary(title, facts, notes=(*self.cautions, note))


@dataclass(frozen=True, repr=False, eq=False)
class BandedRegression(CurveRegression):
    """A regression whose β(t) has a band."""

    _spread: Curves
    """Without bias, the squares of these curves sum to the variance of β(t) over σ²."""

    @cached_property
    def _posterior(self) -> tuple[Curves, Curves, float]:
        """Where β lies, curves whose squares sum to its variance about there, and the noise."""
        functions = _orthonormal_like(self.beta)
        if self.df >= 1 + len(functions):  # plain least squares, with nothing left out
            return self.beta, self.sigma * self._spread, self.sigma
        count, y = n_cells(len(functions)), self._y - self._y.mean()
        cells = Curves(np.eye(count), Indicator(np.linspace(*functions.basis.domain, count + 1)))
        design = self.curves.centred @ self.curves.projector(functions)
        *parts, noise = posterior_of_beta(design, y, len(y) - 1, cells.inner_products(functions))
        mean, spread = (
            functions.with_coefficients(each @ functions.coefficients) for each in parts
        )
        return mean, spread, noise

    def band(
        self,
        new: Curves | ArrayLike | None = None,
        level: float = 0.95,
        *,
        observation: bool = False,
        t: ArrayLike | None = None,
    ) -> pd.DataFrame:
        """Return `predict`, or β(t), with a pointwise band: columns fit, se, lower and upper.

        For curves, or a table of measurements, the band is for the mean of y; with `observation`,
        for a new y. For times, given as `t` or as a flat sequence in place of `new`, it is for β.

        The band allows for what the estimate leaves out, by dropping components or by smoothing.
        It is a Bayesian interval for a β within its basis, stretched if need be to hold the
        estimate. So it is lopsided where the estimate is biased, and `se`, the root mean squared
        error, includes the bias. If nothing is left out, it is the interval of least squares.
        """
        if t is None and _is_flat(new):
            new, t = None, new
        if t is not None and (observation or new is not None):
            raise ValueError(
                "Times ask for the band of β(t), which takes neither curves nor observation. For "
                "the y of one curve, pass its measurements as a table of one row."
            )
        mean, spread, noise = self._posterior
        if t is None:
            curves, blank, index = self._read(new)
            fit = np.where(blank, np.nan, self._predict(curves))
            centre = self._y.mean() + self._less_mean(curves, mean)[:, 0]
            variance = np.sum(self._less_mean(curves, spread) ** 2, axis=1)
            if observation:  # the noise already holds what was unknown of a typical curve
                usual = self.curves._unknown_part(self.curves.projector(mean)[:, 0]).mean()
                variance += (curves._unknown_part(curves.projector(mean)[:, 0]) - usual).clip(0)
            sd = np.sqrt(variance + noise**2 * (1 / len(self._y) + observation))
        else:
            fit, centre, sd = self.beta(t)[0], mean(t)[0], np.linalg.norm(spread(t), axis=0)
            index = pd.Index(self.beta.basis.as_axis(self.beta.basis.locate(t)), name="t")
        lower, upper = stretched(fit, centre, band_multiple(level, self.df_residual) * sd)
        return band_table(np.column_stack([fit, np.hypot(sd, centre - fit), lower, upper]), index)

    def _less_mean(self, curves: Curves, functions: Curves) -> Array:
        """Return ∫ (x - mean) ρ dt for each curve x and function ρ."""
        return curves.inner_products(functions) - self.curves.mean().inner_products(functions)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw β(t) with its 95% pointwise band."""
        from fdalab.functional.plots import plot_beta

        beta = finely_tabulated(self.beta)
        return plot_beta(beta, self.band(t=beta.index), ax)


def _orthonormal_like(curves: Curves) -> Curves:
    """Return orthonormal functions that span those which these curves are made of."""
    root = curves.basis.penalty_root(curves.derivative_order)
    sizes = np.linalg.norm(root, axis=1, keepdims=True)  # its rows are orthogonal
    return curves.with_coefficients((root / sizes**2)[sizes[:, 0] > _DEPENDENT * sizes.max()])


def _is_flat(new: object) -> bool:
    """Say whether `new` is a number, a sequence or a single column, and not curves or a table."""
    return not isinstance(new, Curves | None) and np.asarray(new, object).shape[1:] in [(), (1,)]
