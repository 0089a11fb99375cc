"""A fitted robust linear model."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fdalab.core.checks import Array
from fdalab.core.dates import date_index, holds_dates
from fdalab.core.labels import labelled
from fdalab.core.result import (
    Summary,
    band_multiple,
    band_table,
    band_values,
    estimates_table,
)
from fdalab.core.spread import changes_with
from fdalab.core.syntax import Node
from fdalab.core.variables import Variables
from fdalab.robust import distances
from fdalab.robust.coefficients import Coefficients
from fdalab.robust.design import Design
from fdalab.robust.losses import NORMAL_NOISE, Bisquare

if TYPE_CHECKING:
    from fdalab.core.drawing import Axes

NOT_CONVERGED = "The fit did not converge, so its results may be wrong. Try method='MM'."
_ALONE = 0.999  # the leverage of a row that no other row checks
_FEW_VALUES = 20  # of a predictor, between which its formula may be undefined
_LARGE_RESIDUAL = 2.5  # scales
_KINDS = ("regular", "vertical outlier", "good leverage", "bad leverage")


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class RobustFit(Coefficients):
    """The result of `rlm`."""

    @property
    def r2(self) -> float:
        """A robust R²: the usual one with bisquare weights, so that outliers count for nothing.

        The residuals' part is enlarged so that for normal noise it estimates the usual R².
        """
        if not self.scale:
            return 1.0
        rho = self.loss_function if self.loss == "ls" else Bisquare()
        weights, fit = rho.weights(self._residuals / self.scale), self._fitted - self._offset
        centre = np.average(fit, weights=weights) if () in self.formula.terms else 0
        u, chances = NORMAL_NOISE
        enlargement = 1 / np.average(u**2, weights=chances * rho.weights(u))
        explained, left = weights @ (fit - centre) ** 2, enlargement * weights @ self._residuals**2
        return float(explained / (explained + left))

    @property
    def influence(self) -> pd.DataFrame:
        """For each row: its leverage (how unusual its predictors are), its weight, its
        standardised residual, and Cook's distance under that weight."""
        leverage = self._design.leverage()
        spare, weights = np.maximum(1 - leverage, 1e-12), self.robust_weights
        standardised = self._residuals / (np.sqrt(spare) * (self.scale or self._rounding))
        cook = (weights * standardised) ** 2 * leverage / (spare * len(self._names))
        return pd.DataFrame(
            {"leverage": leverage, "weight": weights, "standardised": standardised, "cook": cook}
        )

    @cached_property
    def _distances(self) -> tuple[Array, float]:
        x = distances.numeric_predictors(self.formula, self.variables)
        return np.sqrt(distances.squared_distances(x)), distances.cutoff(len(x))

    @property
    def distances(self) -> pd.Series:
        """How far each row's numeric predictors are from the bulk, in robust standard deviations.

        It is the Mahalanobis distance from the minimum covariance determinant (MCD) estimate.
        Unlike leverage, a cluster of far rows cannot hide from it.
        """
        return labelled(self._distances[0], self.variables.index)

    @property
    def distance_cutoff(self) -> float:
        """The distance past which a row is far. With normal predictors, 2.5% of rows are."""
        return self._distances[1]

    @property
    def outlier_map(self) -> pd.DataFrame:
        """For each row: its `distance`, its `residual` in scales, and its `kind`.

        A residual beyond ±2.5 makes a "vertical outlier", a distance beyond the cutoff "good
        leverage", both "bad leverage", and neither "regular".
        """
        u = self._errors.u
        if not self._unit:  # the exact fit has only gross errors beside it
            u = np.where(np.abs(u) > 1, u, 0)
        codes = (np.abs(u) > _LARGE_RESIDUAL) + 2 * (self._distances[0] > self.distance_cutoff)
        kind = pd.Categorical.from_codes(codes, _KINDS)
        return pd.DataFrame({"distance": self.distances, "residual": u, "kind": kind})

    def _at(self, new: object) -> tuple[Variables, Design, Array]:
        rows = self.variables.for_new(new, self.formula.predictors())
        design = self._coding.working(self._coding.layout.read(rows))
        return rows, design, design.times(self._beta) + self.formula.offset(rows)

    def predict(self, new: object = None) -> pd.Series:
        """Return the fit for each row of `new`; NaN where a predictor is missing."""
        rows, _, fit = self._at(new)
        return pd.Series(*rows.with_gaps(fit))

    def band(
        self, new: object = None, level: float = 0.95, *, observation: bool = False
    ) -> pd.DataFrame:
        """Return `predict` with a pointwise band: columns fit, se, lower and upper.

        The band is for the line itself. With `observation`, it is for a new observation that is
        not an outlier.
        """
        rows, design, fit = self._at(new)
        variance = design.forms(self._covariance)
        if observation:
            variance += self._unit**2 * self._errors.of_one_row
        se, multiple = np.sqrt(np.maximum(variance, 0)), band_multiple(level, self.df_residual)
        return band_table(*rows.with_gaps(band_values(fit, se, multiple)))

    @cached_property
    def cautions(self) -> tuple[str, ...]:
        found = [] if self.converged else [NOT_CONVERGED]
        if not self._unit:
            found.append(
                "Most rows are fitted exactly, so the scale and the standard errors are zero."
            )
        elif not self.scale:
            found.append(
                "Most rows are fitted exactly, so the scale is zero. The standard errors take "
                "their scale from the other rows."
            )
        if self._estimate.tied and self.loss != "ls":
            found.append(
                "Many rows lie exactly on one fit, as with a tied response. The scale is the "
                "median distance of the others from it."
            )
        if self.method == "MM" and (alone := self._errors.leverage > _ALONE).any():
            found.append(
                f"Part of the fit rests on one row alone (row {self.variables.index[alone][0]}), "
                "as in a level with one or two rows. That part is not robust."
            )
        return tuple(found)

    def _spread_changes_with(self) -> Node | None:
        sizes = np.minimum(np.abs(self._errors.u), _LARGE_RESIDUAL)  # so a few outliers don't count
        nodes = (node for term in self.formula.terms for node in term)
        return changes_with(sizes, {node: self.variables[node] for node in nodes})

    def summary(self) -> Summary:
        facts = {
            "Formula": self.formula.text,
            "Rows": len(self._y),
            "Scale": self.scale,
            "R²" if self.loss == "ls" else "Robust R²": self.r2,
        }
        table = estimates_table(self._names, self.params, self.se, "t value" if self._unit else "")
        tables = {"Coefficients": table.assign(**{"p-value": self.p_values})}
        if wide := [term for term, names in self._coding.layout.terms.items() if len(names) > 1]:
            tables["Terms with several coefficients"] = self._term_tests(wide)
        notes = list(self.cautions)
        if self._lags is not None:
            notes.append(f"The standard errors allow for autocorrelation (lags: {self._lags}).")
        elif self._sandwich:
            notes.append("The standard errors allow for unequal noise.")
        elif node := self._spread_changes_with():
            notes.append(
                f"The spread of the residuals changes with {node.text}, so the standard errors "
                "may be too small. Use errors='sandwich' with Huber's loss, or transform the "
                "response."
            )
        if dropped := self.variables.dropped:
            notes.append(f"{dropped} rows were dropped for missing values.")
        title = (
            "Least squares"
            if self.loss == "ls"
            else f"Robust regression: {self.method}, {self.loss}"
        )
        return Summary(title, facts, tables, tuple(notes))

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the response against its one predictor, or else against the fit.

        Rows with under half the full weight are marked.
        """
        from fdalab.robust.plots import plot_fit

        y = pd.Series(self._y, name=self.formula.response.text)
        weights = self.robust_weights.to_numpy()
        if (x := self._only_predictor()) is None:
            return plot_fit(pd.Series(self._fitted, name="Fitted value"), y, weights, None, ax)
        grid = x.drop_duplicates().sort_values()
        if len(grid) > _FEW_VALUES:
            grid = grid.iloc[[0, -1]].quantile(np.linspace(0, 1, 200))
        return plot_fit(x, y, weights, self.band(grid).set_axis(grid), ax)

    def _only_predictor(self) -> pd.Series | None:
        """Return the predictor, if there is just one and it holds numbers or dates."""
        names = set(self.formula.predictors()) & set(self.variables.columns)
        if len(names) != 1:
            return None
        name = names.pop()
        x = self.variables.columns[name]
        x = pd.Series(date_index(x, name) if holds_dates(x) else x, name=name)
        return x if x.dtype.kind in "iufM" else None

    def plot_outlier_map(self, ax: "Axes | None" = None) -> "Axes":
        """Draw `outlier_map` with its cutoffs, and label the rows past them.

        If there are over 15, only the four largest distances and residuals are labelled.
        """
        from fdalab.robust.plots import plot_outlier_map

        return plot_outlier_map(self.outlier_map, (self.distance_cutoff, _LARGE_RESIDUAL), ax)

    def plot_diagnostics(self, axes: ArrayLike | None = None) -> Array:
        """Draw R's four diagnostic plots, on four axes or in a new figure, and return the axes.

        For MM the last is the outlier map, in place of classical leverage.
        """
        from fdalab.robust.plots import plot_diagnostics, plot_leverage

        table = self.influence.assign(fitted=self._fitted, residual=self._residuals)
        grid = plot_diagnostics(table, axes)
        if self.method == "MM":
            self.plot_outlier_map(grid.flat[-1])
        else:
            plot_leverage(table, len(self._names), grid.flat[-1])
        return grid
