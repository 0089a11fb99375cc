"""A fitted GAM."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import special

from fdalab.additive import effects, prediction
from fdalab.additive.criteria import Score
from fdalab.additive.design import Design
from fdalab.additive.families import Family
from fdalab.additive.inference import Posterior, smooth_test
from fdalab.additive.pirls import Expansion, Problem, pirls
from fdalab.core.checks import Array
from fdalab.core.labels import labelled
from fdalab.core.result import Fit, Summary, band_table, table_of
from fdalab.core.variables import Variables

if TYPE_CHECKING:
    from fdalab.additive.diagnostics import Check


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class GAM(Fit):
    """The result of `gam`. A `term` is a smooth's label, such as "s(x)", or its position."""

    design: Design
    distribution: Family
    posterior: Posterior
    variables: Variables
    criterion: Score
    _y: Array
    _weights: Array
    _eta: Array
    _sp: Array
    dispersion: float
    """The scale φ: for a Gaussian model, the variance of the noise."""
    deviance: float
    """For a Gaussian model, the residual sum of squares."""
    edf_corrected: float
    """`edf_total`, plus an allowance for estimated smoothing parameters under REML and ML."""
    theta_estimated: bool
    iterations: int
    converged: bool
    """Whether the search reached an optimum. If not, `gam` has warned."""
    cautions: tuple[str, ...]

    @property
    def n(self) -> int:
        """The number of rows used."""
        return len(self._y)

    @property
    def y(self) -> pd.Series:
        """The response, as numbers."""
        return labelled(self._y, self.variables.index)

    @property
    def linear_predictor(self) -> pd.Series:
        """η, for the rows used."""
        return labelled(self._eta, self.variables.index)

    @property
    def fitted(self) -> pd.Series:
        """The mean μ, for the rows used."""
        return labelled(self._mu, self.variables.index)

    @property
    def _mu(self) -> Array:
        return self.distribution.link.mean(self._eta)

    @property
    def residuals(self) -> pd.Series:
        """The response minus `fitted`."""
        return labelled(self._y - self._mu, self.variables.index)

    @property
    def deviance_residuals(self) -> pd.Series:
        """Signed square roots of each row's share of the deviance."""
        shares = self._weights * self.distribution.deviances(self._y, self._mu)
        return np.sign(self.residuals) * np.sqrt(np.maximum(shares, 0))

    @property
    def sp(self) -> pd.Series:
        """The smoothing parameters, on mgcv's scale."""
        return labelled(self._sp, pd.Index(self.design.sp_names))

    @property
    def theta(self) -> float | None:
        """The negative binomial's θ."""
        return self.distribution.theta if self.distribution.name == "nb" else None

    @property
    def score(self) -> float:
        """The criterion that was minimised; for REML and ML, minus the log likelihood."""
        return float(self.criterion.value)

    @property
    def edf(self) -> pd.Series:
        """The effective degrees of freedom of each smooth."""
        shares, columns = self.posterior.influence.diagonal(), self.design.columns
        sums = {each.label: shares[columns[each.label]].sum() for each in self.design.smooths}
        return pd.Series(sums, dtype=float, name="edf")

    @property
    def edf_total(self) -> float:
        """The effective degrees of freedom of the whole model."""
        return float(np.trace(self.posterior.influence))

    @property
    def aic(self) -> float:
        """-2 log likelihood + 2 (`edf_corrected` + 1 if φ or θ was estimated)."""
        family, scale = self.distribution, self.criterion.scale or self.dispersion
        count = self.edf_corrected + (self.theta_estimated or not family.known_scale)
        return float(
            2 * count - 2 * family.log_likelihood(self._y, self._weights, self.deviance, scale)
        )

    @property
    def r2_adj(self) -> float:
        """The adjusted share of the response's variance that is explained."""
        roots, mean = np.sqrt(self._weights), np.average(self._y, weights=self._weights)
        unexplained = np.var(roots * (self._y - self._mu)) / np.var(roots * (self._y - mean))
        return float(1 - unexplained * (self.n - 1) / self.df_residual)

    @cached_property
    def deviance_explained(self) -> float:
        """The share that is explained of the deviance of a model with a constant and the offset."""
        family, offset = self.distribution, self.design.formula.offset(self.variables)
        null = Problem(np.ones((self.n, 1)), self._y, self._weights, offset, family)
        mean = np.average(self._y, weights=self._weights)
        if not offset.any():
            return 1 - self.deviance / null.deviance(np.full(self.n, mean))
        level = family.link.of_mean(family.first_guess(self._y, self._weights).mean())
        start = Expansion(null, np.array([level - offset.mean()]))
        return 1 - self.deviance / pirls(start, np.zeros(1)).deviance

    @property
    def df_residual(self) -> float:
        return self.n - self.edf_total

    @property
    def _test_df(self) -> float | None:
        return None if self.distribution.known_scale else self.df_residual

    @property
    def parametric(self) -> pd.DataFrame:
        """The parametric coefficients, with their standard errors and tests."""
        mixing, size, df = (
            self.design.parametric_mixing,
            self.design.n_parametric,
            self._test_df,
        )
        estimate = mixing @ self.posterior.beta[:size]
        se = np.sqrt(self.dispersion) * np.linalg.norm(mixing @ self.posterior.root[:size], axis=1)
        ratio = estimate / se
        tail = special.ndtr(-np.abs(ratio)) if df is None else special.stdtr(df, -np.abs(ratio))
        statistic = "z value" if df is None else "t value"
        columns = {"Estimate": estimate, "Std. Error": se, statistic: ratio, "p-value": 2 * tail}
        return table_of(columns, self.design.parametric_names)

    @property
    def params(self) -> pd.Series:
        """The parametric coefficients."""
        return self.parametric["Estimate"]

    @property
    def se(self) -> pd.Series:
        """Their standard errors."""
        return self.parametric["Std. Error"]

    @cached_property
    def _tests(self) -> Array:
        arguments = self.dispersion, self._test_df
        rows = [
            smooth_test(self.posterior, self.design, each, *arguments)
            for each in self.design.smooths
        ]
        return np.reshape(rows, (-1, 3))

    @property
    def smooth_terms(self) -> pd.DataFrame:
        """Each smooth's degrees of freedom, and the test that it is zero."""
        rank, statistic, p_value = self._tests.T
        shown = {"Chi.sq": statistic} if self._test_df is None else {"F": statistic / rank}
        edf = self.edf
        return table_of(
            {"edf": edf.to_numpy(), "Ref.df": rank, **shown, "p-value": p_value}, edf.index
        )

    @property
    def p_values(self) -> pd.Series:
        """The p-value of each smooth."""
        return self.smooth_terms["p-value"]

    def summary(self) -> Summary:
        family = self.distribution.name + (f" (θ = {self.theta:.4g})" if self.theta else "")
        facts = {
            "Family": family,
            "Link function": self.distribution.link.name,
            "Formula": self.design.formula.text,
        }
        tables = {
            "Parametric coefficients": self.parametric,
            "Approximate significance of smooth terms": self.smooth_terms,
        }
        for table in tables.values():
            table["p-value"] = ["<2e-16" if p < 2e-16 else f"{p:.3g}" for p in table["p-value"]]
        name = self.criterion.name
        notes = [
            f"R-sq.(adj) = {self.r2_adj:.3f}   Deviance explained = {self.deviance_explained:.1%}",
            f"{'-' * name.endswith('ML')}{name} = {self.score:.5g}   "
            f"Scale est. = {self.dispersion:.5g}   n = {self.n}",
        ]
        if dropped := self.variables.dropped:
            notes.append(f"{dropped} rows were dropped for missing values or zero weight.")
        tables = {heading: table for heading, table in tables.items() if len(table)}
        return Summary("Generalised additive model", facts, tables, (*notes, *self.cautions))

    def predict(
        self, new: Any = None, on: str = "response", *, exclude: Iterable[str] = ()
    ) -> pd.Series:
        """Return the mean, or with on="link" the linear predictor, for each row of `new`.

        A row with a missing covariate gets NaN, as does one whose mean the family cannot have.
        Smooths named in `exclude` count as zero, and
        their covariates are not needed: use it to leave out a random effect.
        """
        values, index = prediction.predict(self, new, on, None, exclude)
        return pd.Series(values[:, 0], index, name="fit")

    def band(
        self,
        new: Any = None,
        on: str = "response",
        level: float = 0.95,
        *,
        exclude: Iterable[str] = (),
    ) -> pd.DataFrame:
        """Return `predict` with a pointwise band for the mean: columns fit, se, lower and upper.

        The band is made on the link scale, so it stays inside the response's range.
        """
        return band_table(*prediction.predict(self, new, on, level, exclude))

    def predict_terms(self, new: Any = None) -> pd.DataFrame:
        """Return each term's part of the linear predictor, under "fit", and its "se"."""
        return prediction.by_term(self, new)

    def effect(
        self,
        term: str | int = 0,
        at: Any = None,
        *,
        derivative: int = 0,
        level: float = 0.95,
        simultaneous: bool = False,
        with_mean: bool = False,
        seed: Any = 0,
    ) -> pd.DataFrame:
        """Tabulate a smooth on the link scale: its covariates, then fit, se, lower and upper.

        Parameters
        ----------
        term : str or int
            Without its level, the label of a factor `by` smooth gives all the levels.
        at : values, or a table of them for several covariates, optional
            By default an even grid over the data.
        derivative : 0, 1 or 2
        level : float
        simultaneous : bool
            Widen the band so that it holds the whole curve with probability `level`. The width is
            found by simulation, from `seed`.
        with_mean : bool
            Include the uncertainty of the overall mean, which stops the band of a nearly straight
            smooth from shrinking to a point. This is mgcv's seWithMean.
        """
        return effects.effect(
            self, term, at, derivative, with_mean, effects.Coverage(level, simultaneous, seed)
        )

    def difference(
        self,
        term: str,
        first: Any,
        second: Any,
        at: Any = None,
        *,
        level: float = 0.95,
        simultaneous: bool = False,
        seed: Any = 0,
    ) -> pd.DataFrame:
        """Tabulate one level's curve minus another's, for a factor `by` smooth such as "s(x)".

        It includes the factor's own main effect. The other arguments are those of `effect`.
        """
        return effects.difference(
            self, term, (first, second), at, effects.Coverage(level, simultaneous, seed)
        )

    def check(self, seed: Any = 0) -> "Check":
        """Return the basis-size check, whose `plot` draws four views of the residuals."""
        from fdalab.additive.diagnostics import check

        return check(self, seed)

    def concurvity(self) -> pd.DataFrame:
        """Return how far the rest of the model can imitate each smooth, from 0 to 1.

        "worst" is for any shape that the smooth could take, "observed" for the shape it has, and
        "estimate" an average over its basis.
        """
        from fdalab.additive.diagnostics import concurvity

        return concurvity(self)

    def plot(
        self,
        ax: Any = None,
        term: str | int | None = None,
        *,
        residuals: bool = False,
        rug: bool = True,
        too_far: float = 0.1,
        derivative: int = 0,
        level: float = 0.95,
        simultaneous: bool = False,
        with_mean: bool = False,
    ) -> Any:
        """Draw a smooth on `ax`; given neither `ax` nor `term`, draw them all in a new figure.

        `residuals` adds partial residuals. A surface is left blank further from the data than
        `too_far`, as a share of the plot's sides. The other options are as in `effect`. Returns the
        (first) axes.
        """
        from fdalab.additive.plots import plot_smooths

        if isinstance(ax, str | int):
            ax, term = None, ax
        band = {
            "derivative": derivative,
            "level": level,
            "simultaneous": simultaneous,
            "with_mean": with_mean,
        }
        return plot_smooths(
            self, ax, term, residuals=residuals, rug=rug, too_far=too_far, band=band
        )
