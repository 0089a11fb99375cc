"""A fitted robust linear model."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from fdalab.core.checks import Array, check_level
from fdalab.core.formula import Formula
from fdalab.core.result import Fit, Summary, band_table, labelled
from fdalab.core.variables import Variables
from fdalab.robust import covariance
from fdalab.robust.irls import norm_of
from fdalab.robust.mm import EFFICIENT_TUNING

NOT_CONVERGED = "The fit did not converge, so its results may be wrong. Try method='MM'."


def _leverage(design: Array) -> Array:
    return np.sum(np.linalg.qr(design.T).Q ** 2, axis=1)


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class RobustFit(Fit):
    """The result of `rlm`."""

    formula: Formula
    variables: Variables
    method: str
    loss: str
    converged: bool
    """Whether the iterations settled. If not, `rlm` has warned."""
    _norm: Any
    _lags: int | str | None
    _names: list[str]
    _mixing: Array
    """Turns coefficients of the orthogonal columns in `_design` into those of the formula."""
    _design: Array
    _y: Array
    _fitted: Array
    _betas: Array
    _scales: Array
    _start: Array | None
    _rounding: float

    @cached_property
    def _errors(self) -> Array:
        return self._y - self._fitted

    @property
    def params(self) -> pd.Series:
        """The coefficients."""
        return pd.Series(self._mixing @ self._betas[-1], self._names)

    @property
    def df_residual(self) -> int:
        return len(self._y) - len(self._names)

    @property
    def scale(self) -> float:
        """The robust estimate of the noise's sd; zero if most rows are fitted exactly."""
        scale = self._scales[-1]
        if self.loss == "ls":
            scale = np.linalg.norm(self._errors) / np.sqrt(self.df_residual)
        return float(scale) if scale > self._rounding else 0.0

    @property
    def fitted(self) -> pd.Series:
        return labelled(self._fitted, self.variables.index)

    @property
    def residuals(self) -> pd.Series:
        return labelled(self._errors, self.variables.index)

    @property
    def robust_weights(self) -> pd.Series:
        """The weight of each row in the last step, from 0 for an outlier to 1."""
        if not self.scale:
            return labelled(
                1.0 * (np.abs(self._errors) <= 100 * self._rounding), self.variables.index
            )
        return labelled(self._norm.weights(self._errors / self.scale), self.variables.index)

    @property
    def history(self) -> pd.DataFrame:
        """The coefficients and the scale at each iteration, from the start."""
        values = np.column_stack([self._betas @ self._mixing.T, self._scales])
        return pd.DataFrame(values, columns=[*self._names, "scale"]).rename_axis("iteration")

    @cached_property
    def _covariance(self) -> Array:
        """The covariance of the working coefficients."""
        if not self.scale:
            return np.zeros_like(self._mixing)
        u = self._errors / self.scale
        if self._start is None and self._lags is None:
            return self.scale**2 * covariance.independent(self._design, u, self._norm)
        start_u = None
        if self._start is not None:
            start_u = u + (self._betas[-1] - self._start) @ self._design / self.scale
        pulls = self.scale * covariance.influences(self._design, u, self._norm, start_u)
        if isinstance(self._lags, str):
            return covariance.prewhitened_sandwich(pulls)
        return covariance.sandwich(pulls, self._lags or 0)

    @property
    def covariance(self) -> pd.DataFrame:
        """The covariance matrix of the coefficients."""
        return pd.DataFrame(
            self._mixing @ self._covariance @ self._mixing.T, self._names, self._names
        )

    @property
    def se(self) -> pd.Series:
        """The coefficients' standard errors."""
        return pd.Series(np.sqrt(np.diag(self.covariance)), self._names)

    @property
    def r2(self) -> float:
        """A robust R²: the usual one with bisquare weights, so that outliers count for nothing.

        The residuals' part is enlarged so that for normal noise it estimates the usual R².
        """
        if not self.scale:
            return 1.0
        norm = self._norm if self.loss == "ls" else norm_of("bisquare", c=EFFICIENT_TUNING)
        weights, fit = norm.weights(self._errors / self.scale), self._betas[-1] @ self._design
        centre = np.average(fit, weights=weights) if () in self.formula.terms else 0
        u = special.ndtri((np.arange(4000) + 0.5) / 4000)
        enlargement = np.mean(norm.weights(u)) / np.mean(norm.psi(u) * u) * np.mean(u**2)
        explained, left = weights @ (fit - centre) ** 2, enlargement * (weights @ self._errors**2)
        return float(explained / (explained + left))

    @property
    def influence(self) -> pd.DataFrame:
        """For each row: its leverage (how unusual its predictors are), its weight, its
        standardised residual, and Cook's distance under that weight."""
        leverage = _leverage(self._design)
        spare, weights = np.maximum(1 - leverage, 1e-12), self.robust_weights
        standardised = self._errors / (np.sqrt(spare) * (self.scale or 100 * self._rounding))
        cook = (weights * standardised) ** 2 * leverage / (spare * len(self._names))
        return pd.DataFrame(
            {"leverage": leverage, "weight": weights, "standardised": standardised, "cook": cook}
        )

    def _at(self, new: Any) -> tuple[Variables, Array, Array]:
        rows = self.variables.for_new(new, self.formula.predictors())
        columns = self.formula.matrix(rows)[1] @ self._mixing
        return rows, columns, columns @ self._betas[-1] + self.formula.offset(rows)

    def predict(self, new: Any = None) -> pd.Series:
        """Return the fit for each row of `new`; NaN where a predictor is missing."""
        rows, _, fit = self._at(new)
        return rows.with_gaps(pd.Series(fit))

    def band(
        self, new: Any = None, level: float = 0.95, *, observation: bool = False
    ) -> pd.DataFrame:
        """Return `predict` with a pointwise band: columns fit, se, lower and upper.

        The band is for the line itself. With `observation`, it is for a new observation that is
        not an outlier.
        """
        check_level(level)
        rows, columns, fit = self._at(new)
        variance = np.vecdot(columns @ self._covariance, columns) + observation * self.scale**2
        multiple = special.stdtrit(self.df_residual, (1 + level) / 2)
        return rows.with_gaps(band_table(fit, np.sqrt(np.maximum(variance, 0)), multiple, None))

    def _lone_rows(self) -> pd.Index:
        """Return the labels of the rows that each decide part of the fit by themselves."""
        leverage = _leverage(self._design * np.sqrt(self.robust_weights.to_numpy()))
        return self.variables.index[leverage > 0.999]

    def summary(self) -> Summary:
        facts = {
            "Formula": self.formula.text,
            "Rows": len(self._y),
            "Scale": self.scale,
            "R²" if self.loss == "ls" else "Robust R²": self.r2,
        }
        table, notes = pd.DataFrame({"Estimate": self.params, "Std. Error": self.se}), []
        if self.scale:
            table["t value"] = self.params / self.se
        else:
            notes.append(
                "Most rows are fitted exactly, so the scale and the standard errors are zero."
            )
        if self.method == "MM" and (alone := self._lone_rows()).size:
            notes.append(
                f"Part of the fit rests on one row alone (row {alone[0]}), as "
                "in a level with one or two rows. That part is not robust, and its standard "
                "error is too small."
            )
        if self._lags is not None:
            notes.append(f"The standard errors allow for autocorrelation (lags: {self._lags}).")
        if dropped := len(self.variables.complete) - len(self._y):
            notes.append(f"{dropped} rows were dropped for missing values.")
        notes += [] if self.converged else [NOT_CONVERGED]
        title = (
            "Least squares"
            if self.loss == "ls"
            else f"Robust regression: {self.method}, {self.loss}"
        )
        return Summary(title, facts, {"Coefficients": table}, tuple(notes))

    def plot(self, ax: Any = None) -> Any:
        """Draw the response against its one predictor, or else against the fit.

        Rows with under half the full weight are marked.
        """
        from fdalab.robust.plots import plot_fit

        return plot_fit(self, ax)

    def plot_diagnostics(self, axes: Any = None) -> Any:
        """Draw R's four diagnostic plots, on four axes or in a new figure, and return the axes."""
        from fdalab.robust.plots import plot_diagnostics

        return plot_diagnostics(self, axes)
