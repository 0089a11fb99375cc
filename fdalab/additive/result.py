"""A fitted GAM."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fdalab.additive import diagnostics, effects, panels, prediction, significance
from fdalab.additive.comparison import compare
from fdalab.additive.few_groups import FEW_DF
from fdalab.additive.fitted import Fitted
from fdalab.additive.symptoms import symptoms
from fdalab.core.checks import Array
from fdalab.core.labels import labelled
from fdalab.core.result import Fit, Seed, Summary, band_table

if TYPE_CHECKING:
    from fdalab.core.drawing import Axes


@dataclass(frozen=True, repr=False, eq=False)
class GAM(Fit):
    """The result of `gam`. A `term` is a smooth's label, such as "s(x)", or its position."""

    _fit: Fitted
    iterations: int
    converged: bool
    """Whether the search reached an optimum. If not, `gam` has warned."""
    cautions: tuple[str, ...]

    def _by_row(self, values: Array) -> pd.Series:
        return labelled(values, self._fit.variables.index)

    @property
    def n(self) -> int:
        """The number of rows used."""
        return len(self._fit.y)

    @property
    def y(self) -> pd.Series:
        """The response, as numbers."""
        return self._by_row(self._fit.y)

    @property
    def linear_predictor(self) -> pd.Series:
        """η, for the rows used."""
        return self._by_row(np.atleast_2d(self._fit.eta)[0])

    @property
    def fitted(self) -> pd.Series:
        """The mean μ, for the rows used."""
        return self._by_row(self._fit.mu)

    @property
    def sd(self) -> pd.Series:
        """The standard deviation of a response of weight one, for the rows used."""
        fit = self._fit
        return self._by_row(np.sqrt(fit.dispersion * fit.family.variance(fit.eta)))

    @property
    def residuals(self) -> pd.Series:
        """The response minus `fitted`."""
        return self._by_row(self._fit.y - self._fit.mu)

    @property
    def deviance_residuals(self) -> pd.Series:
        """Signed square roots of each row's share of the deviance, free of any AR(1) memory."""
        return self._by_row(self._fit.deviance_residuals)

    @property
    def deviance(self) -> float:
        """For a Gaussian model, the residual sum of squares."""
        return float(self._fit.deviances.sum())

    @property
    def dispersion(self) -> float:
        """The scale φ: for a Gaussian model, the variance of the noise."""
        return self._fit.dispersion

    @property
    def sigma(self) -> float:
        """√φ; for "scat" the scale of the t, and for "gaulss" the root mean square of `sd`."""
        return self._fit.family.sigma(self._fit.eta, self.dispersion)

    @property
    def sp(self) -> pd.Series:
        """The smoothing parameters, on mgcv's scale."""
        return labelled(self._fit.sp, pd.Index(self._fit.design.sp_names))

    @property
    def theta(self) -> float | None:
        """θ, for "nb" and "betar"."""
        return self._fit.family.shown_parameters().get("θ")

    @property
    def theta_estimated(self) -> bool:
        return self.theta is not None and self._fit.family.estimates_parameters

    @property
    def power(self) -> float | None:
        """The p in the variance φμᵖ of "tw"."""
        return self._fit.family.shown_parameters().get("p")

    @property
    def nu(self) -> float | None:
        """The degrees of freedom of the t, for "scat"."""
        return self._fit.family.shown_parameters().get("ν")

    @property
    def rho(self) -> float | None:
        """The correlation of AR(1) errors that are one unit of time apart; for dates, one day."""
        return None if self._fit.correlation is None else self._fit.correlation[1].rho

    @property
    def score(self) -> float:
        """The criterion that was minimised; for REML and ML, minus the log likelihood."""
        return float(self._fit.posterior.score.value)

    @property
    def edf(self) -> pd.Series:
        """The effective degrees of freedom of each smooth."""
        shares, design = self._fit.posterior.edf, self._fit.design
        sums = {each.label: shares[design.columns[each.label]].sum() for each in design.smooths}
        return pd.Series(sums, dtype=float, name="edf")

    @property
    def edf_total(self) -> float:
        """The effective degrees of freedom of the whole model."""
        return float(self._fit.posterior.edf.sum())

    @property
    def edf_corrected(self) -> float:
        """`edf_total`, plus an allowance for estimated smoothing parameters under REML and ML."""
        return self._fit.edf_corrected

    @property
    def df_residual(self) -> float:
        return self._fit.df_residual

    @property
    def aic(self) -> float:
        """-2 log likelihood + 2 (`edf_corrected` + the other parameters that were estimated).

        A quasi family has no likelihood, and gives NaN.
        """
        fit = self._fit
        return float(2 * (fit.edf_corrected + fit.n_other_parameters - fit.log_likelihood))

    @property
    def r2_adj(self) -> float:
        """The adjusted share of the response's variance that is explained."""
        y, mu, weights = self._fit.y, self._fit.mu, self._fit.weights
        roots, mean = np.sqrt(weights), np.average(y, weights=weights)
        unexplained = np.var(roots * (y - mu)) / np.var(roots * (y - mean))
        return float(1 - unexplained * (self.n - 1) / max(self.df_residual, 1e-8))

    @cached_property
    def deviance_explained(self) -> float:
        """The share that is explained of the deviance of a model with a constant and the offset."""
        return self._fit.deviance_explained()

    @property
    def parametric(self) -> pd.DataFrame:
        """The parametric coefficients, with their standard errors and tests."""
        return significance.parametric_table(self._fit)

    @property
    def parametric_terms(self) -> pd.DataFrame:
        """A test of each parametric term as a whole, such as a factor with all its levels."""
        return significance.parametric_terms_table(self._fit)

    @property
    def params(self) -> pd.Series:
        """The parametric coefficients."""
        return self.parametric["Estimate"]

    @property
    def se(self) -> pd.Series:
        """Their standard errors."""
        return self.parametric["Std. Error"]

    @property
    def covariance(self) -> pd.DataFrame:
        """Their covariance matrix."""
        root, names = significance.parametric_estimates(self._fit)[1], self.params.index
        return pd.DataFrame(root @ root.T, names, names)

    @cached_property
    def _smooth_terms(self) -> pd.DataFrame:
        return significance.smooth_table(self._fit)

    @property
    def smooth_terms(self) -> pd.DataFrame:
        """Each smooth's degrees of freedom, and the test that it is zero."""
        return self._smooth_terms.copy()

    @property
    def p_values(self) -> pd.Series:
        """The p-value of each smooth."""
        return self.smooth_terms["p-value"]

    @property
    def variance_components(self) -> pd.DataFrame:
        """The sd of each random term, and √φ as "scale", with 95% limits: sd, lower and upper.

        A term with bs="fs" has three rows: its curves' wiggles, levels and slopes, each as a root
        mean square over the data. An sd that is estimated as zero gets the limits 0 and ∞. The
        table is empty under GCV, which has no likelihood.
        """
        return significance.variance_components(self._fit)

    def _compare(self, smaller: "GAM", test: str | None) -> pd.DataFrame:
        return compare(smaller._fit, self._fit, test)

    def summary(self) -> Summary:
        fit, name = self._fit, self._fit.posterior.score.name
        own = ", ".join(f"{k} = {v:.4g}" for k, v in fit.family.shown_parameters().items())
        facts = {
            "Family": fit.family.name + f" ({own})" * bool(own),
            "Link function": fit.family.link.name,
            "Formula": ", ".join(each.formula.text for each in fit.design.parametrics),
        }
        if fit.correlation is not None:
            timing, memory = fit.correlation
            facts["Errors"] = f"AR(1), ρ = {memory.rho:.4g}"
            if (gap := timing.gaps[timing.usual_row]) != 1:
                usual = timing.correlations(memory)[timing.usual_row]
                facts["Errors"] += f"; {usual:.3g} at the usual gap of {gap:.3g}"
        tables = {"Parametric coefficients": self.parametric}
        if any(len(names) > 1 for each in fit.design.parametrics for names in each.names.values()):
            terms = self.parametric_terms
            tables["Parametric terms with several coefficients"] = terms[terms["df"] > 1]
        tables["Approximate significance of smooth terms"] = self.smooth_terms
        tables = {heading: table for heading, table in tables.items() if len(table)}
        if name.endswith("ML") and any(each.term.random for each in fit.design.smooths):
            tables["Standard deviations, with 95% limits"] = self.variance_components
        notes = [
            f"R-sq.(adj) = {self.r2_adj:.3f}   Deviance explained = {self.deviance_explained:.1%}",
            f"{'-' * name.endswith('ML')}{name} = {self.score:.5g}   "
            f"Scale est. = {self.dispersion:.5g}   n = {self.n}",
        ]
        if dropped := fit.variables.dropped:
            notes.append(f"{dropped} rows were dropped for missing values or zero weight.")
        if overlapping := [each.label for each in fit.design.smooths if each.gave_way]:
            notes.append(
                f"The lines in {', '.join(overlapping)} are left to the other terms, which could "
                "make them too. The fit does not depend on that choice, but each term's test does."
            )
        if (fewest := significance.parametric_df(fit).min(initial=np.inf)) <= FEW_DF:
            notes.append(
                "The variance between groups is estimated from few of them. Tests and bands allow "
                f"for that by Satterthwaite's degrees of freedom, down to {fewest:.1f}."
            )
        notes += [*self.cautions, *symptoms(fit)]
        return Summary("Generalised additive model", facts, tables, tuple(notes))

    def predict(
        self, new: object = None, on: str = "response", *, exclude: Iterable[str] = ()
    ) -> pd.Series:
        """Return the mean for each row of `new`; or η with on="link", or a "gaulss" fit's "sd".

        A row with a missing covariate gets NaN, as does one whose mean the family cannot have. A
        group that a random term has not seen gets the population's curve, with a warning. Smooths
        named in `exclude` count as zero, and their covariates are not needed.
        """
        values, index = prediction.predict(self._fit, new, on, None, exclude)
        return pd.Series(values[:, 0], index, name="fit")

    def band(
        self,
        new: object = None,
        level: float = 0.95,
        *,
        observation: bool = False,
        on: str = "response",
        exclude: Iterable[str] = (),
    ) -> pd.DataFrame:
        """Return `predict` with a pointwise band: columns fit, se, lower and upper.

        A band for the mean is made on the link scale, so it stays inside the response's range.
        With `observation` it is for a new response of weight one, from the family's distribution.
        """
        if isinstance(level, str):
            raise ValueError(f"The second argument of band is the level. Write on={level!r}.")
        if not observation:
            return band_table(*prediction.predict(self._fit, new, on, level, exclude))
        if on != "response":
            raise ValueError("A band for an observation is on the response's scale. Leave out on.")
        return band_table(*prediction.observation_band(self._fit, new, level, exclude))

    def predict_terms(self, new: object = None) -> pd.DataFrame:
        """Return each term's part of the linear predictor, under "fit", and its "se"."""
        return prediction.by_term(self._fit, new)

    def effect(
        self,
        term: str | int = 0,
        at: object = None,
        *,
        derivative: int = 0,
        level: float = 0.95,
        simultaneous: bool = False,
        with_mean: bool = False,
        seed: Seed = 0,
    ) -> pd.DataFrame:
        """Tabulate a smooth on the link scale: its covariates, then fit, se, lower and upper.

        For lf() it is β(t). There the limits also allow for what smoothing has left out, as those
        of `penalized_regression` do, and so are lopsided and wider than `se` suggests.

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
        fit, options = (
            self._fit,
            (derivative, with_mean, effects.Coverage(level, simultaneous, seed)),
        )
        tables = [
            effects.effect(fit, smooth, effects.points_of(fit, smooth.term, at), *options)
            for smooth in fit.design.find(term)
        ]
        return pd.concat(tables, ignore_index=True)

    def difference(
        self,
        term: str,
        first: Hashable,
        second: Hashable,
        at: object = None,
        *,
        level: float = 0.95,
        simultaneous: bool = False,
        seed: Seed = 0,
    ) -> pd.DataFrame:
        """Tabulate one level's curve minus another's, for a term with a curve for each level.

        It includes every term in that factor and the curve's covariates, so the factor's main
        effect too. If two factors could be meant, name one, as in "s(x):site". The other
        arguments are those of `effect`.
        """
        coverage = effects.Coverage(level, simultaneous, seed)
        return effects.difference(self._fit, term, [first, second], at, coverage)

    def check(self, seed: Seed = 0) -> diagnostics.Check:
        """Return checks of the bases and residuals. Its `plot` draws four views of the latter."""
        return diagnostics.check(self._fit, self.converged, self.cautions, seed)

    def concurvity(self) -> pd.DataFrame:
        """Return how far the rest of the model can imitate each smooth, from 0 to 1.

        "worst" is for any shape that the smooth could take, "observed" for the shape it has, and
        "estimate" an average over its basis.
        """
        return diagnostics.concurvity(self._fit)

    def plot(
        self,
        ax: "Axes | None" = None,
        term: str | int | None = None,
        *,
        residuals: bool = False,
        rug: bool = True,
        too_far: float = 0.1,
        derivative: int = 0,
        level: float = 0.95,
        simultaneous: bool = False,
        with_mean: bool = False,
    ) -> "Axes":
        """Draw a smooth on `ax`; given neither `ax` nor `term`, draw them all in a new figure.

        `residuals` adds partial residuals. A surface is left blank further from the data than
        `too_far`, as a share of the plot's sides. The other options are as in `effect`. Returns the
        (first) axes.
        """
        from fdalab.additive import plots

        if isinstance(ax, str | int):
            ax, term = None, ax
        design, coverage = self._fit.design, effects.Coverage(level, simultaneous)
        if not design.smooths and term is None:
            return plots.plot_response(panels.residual_table(self._fit), ax)
        smooths = list(design.smooths) if term is None else design.find(term)
        if ax is not None:
            smooths = [each for each in smooths if each.term == smooths[0].term]
        view = panels.View(residuals, too_far, derivative, with_mean, coverage)
        return plots.plot_panels(panels.panels(self._fit, smooths, view), ax, rug=rug)
