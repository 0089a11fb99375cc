"""`gam`: from a formula and a table to a fitted model."""

import warnings
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fdalab.additive.fitted import Fitted
from fdalab.additive.intentions import doubtful_requests
from fdalab.additive.reading import Series, read_formulas, read_response, rows_with_trials
from fdalab.additive.result import GAM
from fdalab.additive.separation import separation
from fdalab.core.checks import check_between, check_choice
from fdalab.core.curve_column import InBasis
from fdalab.core.factors import Factor
from fdalab.core.formula import complete_rows
from fdalab.core.limits import threads_for
from fdalab.core.matrices import Several
from fdalab.core.variables import as_frame
from fdalab.engine.correlation import estimate_with_memory
from fdalab.engine.criteria import LIKELIHOODS, METHODS, Criterion
from fdalab.engine.exponential import Quasi
from fdalab.engine.families import make_family
from fdalab.engine.family import Family
from fdalab.engine.pirls import Problem
from fdalab.engine.posterior import Posterior
from fdalab.engine.quasi import estimate_for_quasi
from fdalab.engine.search import estimate
from fdalab.engine.starts import UnidentifiableError
from fdalab.terms.assembly import read_sp, set_up
from fdalab.terms.reading import read_term


def gam(
    formula: str | Sequence[str],
    data: pd.DataFrame | Mapping[str, ArrayLike | InBasis],
    family: str = "gaussian",
    link: str | None = None,
    method: str = "REML",
    select: bool = False,
    weights: ArrayLike | str | None = None,
    knots: Mapping[str, ArrayLike] | None = None,
    *,
    correlation: str | None = None,
    gamma: float = 1,
    sp: ArrayLike | Sequence[float | None] | None = None,
    start: ArrayLike | None = None,
    theta: float | None = None,
) -> GAM:
    """Fit a generalised additive model, g(μ) = parametric terms + f₁(x₁) + f₂(x₂) + ...

    The coefficients minimise the deviance plus Σⱼ λⱼ β'Sⱼβ, and `method` chooses the λⱼ.

    Parameters
    ----------
    formula : str, or a list of two for "gaulss"
        In the syntax of R's mgcv, as in "log(y) ~ site + s(x, bs='cr', k=20) + te(u, v)". The
        second formula is for the log of the standard deviation, as in ["y ~ s(x)", "~ s(x)"].
    data : DataFrame or dict of columns
        Rows with a missing value in any column that the model uses are dropped. A dict may also
        hold `Curves`, for a term such as lf(spectra, k=12), which is ∫ x(t) β(t) dt.
    family : str
        For measurements "gaussian", "scat" (heavy tails) or "gaulss" (a changing spread); for
        counts "poisson", "nb" or "quasipoisson"; for amounts "gamma" or "tw" (with zeros); for
        shares "binomial", "quasibinomial" or "betar". A binomial response is 0 or 1, true or
        false, one of two labels (the second is the success), a proportion with the trials as
        `weights`, or cbind(successes, failures).
    link : str, optional
        By default the identity for measurements, the logit for shares, the inverse for "gamma",
        and otherwise the log.
    method : "REML", "ML", "GCV.Cp" or "GACV.Cp"
        The last two both mean UBRE when the scale is known.
    select : bool
        Also penalise what the usual penalties leave free, so that a smooth can shrink to zero.
    weights : column name or values, optional
        Prior weights. Rows of zero weight are dropped.
    knots : dict, optional
        Knots by covariate. For bs="cc" and bs="ps", the two ends are enough.
    correlation : "ar1(t)" or "ar1(t | subject)", optional
        Gives Gaussian errors d apart in `t` the correlation ρᵈ, within each subject.
    gamma : float
        Above 1, it makes the data count for less when the λⱼ are chosen, and so the fit smoother.
    sp : sequence, optional
        Fixed smoothing parameters, on mgcv's scale and in the order of the result's `sp`. Give
        None or a negative number for those to be estimated.
    start : sequence, optional
        Smoothing parameters from which to go down to the nearest optimum.
    theta : float, optional
        Fixes θ, for "nb" or "betar". By default it is estimated.

    Returns
    -------
    GAM

    Notes
    -----
    REML and ML minimise Laplace's approximation to minus the log marginal likelihood. It can
    have several valleys, so without a `start` the search explores them and keeps the deepest. GCV
    and UBRE go down from one middling start, since their deepest valley often overfits.

    References
    ----------
    Wood (2011), J. R. Statist. Soc. B 73, 3-36. Wood, Pya and Säfken (2016), J. Am. Statist.
    Assoc. 111, 1548-1563.

    Examples
    --------
    >>> onions = fl.datasets.onions()
    >>> fit = fl.gam("log(yield) ~ location + s(dens)", onions)
    >>> fit.edf.round(1).to_dict()
    {'s(dens)': 4.6}
    >>> fit.band({"location": ["Purnong Landing"] * 2, "dens": [50, 150]}).round(2)
        fit    se  lower  upper
    0  5.04  0.02   5.00   5.09
    1  4.11  0.04   4.03   4.19
    """
    distribution = make_family(family, link, theta)
    _check_options(distribution, method, gamma, correlation)
    table, series = as_frame(data, "data"), Series.read(correlation)
    formulas = read_formulas(formula, table, distribution)
    terms = [read_term(call, j) for j, each in enumerate(formulas) for call in each.specials]
    names = formulas[0].response.names() + [n for each in formulas for n in each.predictors()]
    names += [name for term in terms for name in term.names()] + (series.names() if series else [])
    usable = rows_with_trials(formulas[0].response, table)
    variables, prior = complete_rows(table, names, weights, usable)
    y, prior = read_response(formulas[0].response, variables, prior, distribution)
    timing = series.timing(variables) if series else None

    def may_block(factor: Factor) -> bool:
        apart = timing is None or np.array_equal(factor.codes, factor.codes[timing.previous])
        return apart and method in LIKELIHOODS and len(formulas) == 1

    with threads_for(0):
        design, matrix = set_up(
            formulas, terms, variables, knots, select=select, may_block=may_block
        )
    offsets = np.array([each.offset(variables) for each in formulas])
    if len(formulas) == 1:
        problem = Problem.of(matrix, y, prior, offsets[0], distribution)
    else:
        several = Several(tuple(np.hsplit(matrix.shared, design.ends[:-1])), design.ties)
        problem = Problem.of(several, y, prior, offsets, distribution)

    count = len(design.sp_names)
    fixed = np.where(np.isnan(design.sp_given), read_sp(sp, count, "sp"), design.sp_given)
    free = np.sum(~design.penalties[fixed != 0].any(axis=0)) - len(design.ties)
    if len(y) <= free:
        raise ValueError(
            f"The model has {free} unpenalised coefficients but only {len(y)} complete row(s)."
        )
    # REML depends on the units of the unpenalised columns: use those of the formula.
    units = -np.log(design.parametric_mixing.diagonal()).sum() * (method == "REML")
    search = (
        design.penalties,
        Criterion(method, gamma, units),
        fixed,
        read_sp(start, count, "start"),
    )
    try:
        with threads_for(design.ends[-1]):
            if timing is None:
                fit = estimate_for_quasi if isinstance(distribution, Quasi) else estimate
                trial, memory = fit(problem, *search), None
            else:
                trial, found = estimate_with_memory(problem, timing, *search)
                memory = timing, found
    except UnidentifiableError as error:
        raise ValueError(
            "The model is not identifiable: the data cannot tell apart parts of "
            f"{design.terms_along(error.direction)}. Leave one term out, or use select=True."
        ) from None

    posterior = Posterior.of(trial, design.penalties, np.isnan(fixed))
    eta = problem.matrix.times(posterior.beta) + problem.offset
    distribution = trial.solution.expansion.problem.family
    rows = variables, y, prior, eta
    fitted = Fitted(design, distribution, *rows, posterior, trial.sp, np.isnan(fixed), memory)
    cautions = separation(fitted, matrix) + doubtful_requests(fitted)
    if not trial.converged:
        cautions.append(
            "The fit did not converge, so its results may be wrong. Try a smaller k, another "
            "link or method, or other start values."
        )
    for caution in cautions:
        warnings.warn(caution, stacklevel=2)
    return GAM(fitted, trial.steps, trial.converged, tuple(cautions))


def _check_options(family: Family, method: str, gamma: float, correlation: str | None) -> None:
    check_choice(method, "method", METHODS)
    check_between(gamma, "gamma", 0)
    if correlation is not None and not family.linear:
        raise ValueError(
            "correlation is only for the Gaussian family with the identity link. For other "
            "responses, give each series a random effect or a curve of its own (bs='fs')."
        )
    if method not in LIKELIHOODS and (correlation or not family.has_variance_function):
        what = "ρ" if correlation else f"the parameters of family={family.name!r}"
        raise ValueError(f"{method} cannot estimate {what}. Use method='REML' or 'ML'.")
