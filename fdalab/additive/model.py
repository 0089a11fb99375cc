"""`gam`: from a formula and a table to a fitted model."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from fdalab.additive.criteria import METHODS
from fdalab.additive.design import Design, read_sp, set_up
from fdalab.additive.families import Family, make_family
from fdalab.additive.fitting import estimate
from fdalab.additive.inference import Posterior, corrected_edf
from fdalab.additive.pirls import Problem
from fdalab.additive.result import GAM
from fdalab.additive.separation import separation
from fdalab.additive.specs import SMOOTHS, read_spec
from fdalab.core.checks import Array, as_vector, check_choice
from fdalab.core.factors import Factor
from fdalab.core.formula import Formula, complete_rows
from fdalab.core.penalized import factorise
from fdalab.core.syntax import Node
from fdalab.core.variables import Variables, as_frame


def gam(
    formula: str,
    data: Any,
    family: str = "gaussian",
    link: str | None = None,
    method: str = "REML",
    select: bool = False,
    weights: Any = None,
    knots: Mapping[str, Any] | None = None,
    *,
    sp: Any = None,
    start: Any = None,
    theta: float | None = None,
) -> GAM:
    """Fit a generalised additive model, g(μ) = parametric terms + f₁(x₁) + f₂(x₂) + ...

    The coefficients minimise the deviance plus Σⱼ λⱼ β'Sⱼβ, and `method` chooses the λⱼ.

    Parameters
    ----------
    formula : str
        In the syntax of R's mgcv, as in "log(y) ~ site + s(x, bs='cr', k=20) + te(u, v)".
    data : DataFrame or dict of columns
        Rows with a missing value in any column that the model uses are dropped.
    family : "gaussian", "binomial", "poisson", "gamma" or "nb"
        A binomial response is 0 or 1, true or false, one of two labels (the second is the
        success), a proportion with the trials as `weights`, or cbind(successes, failures).
    link : str, optional
        By default identity, logit, log, inverse and log, in the order of the families.
    method : "REML", "ML", "GCV.Cp" or "GACV.Cp"
        The last two both mean UBRE when the scale is known.
    select : bool
        Also penalise what the usual penalties leave free, so that a smooth can shrink to zero.
    weights : column name or values, optional
        Prior weights. Rows of zero weight are dropped.
    knots : dict, optional
        Knots by covariate. For bs="cc" and bs="ps", the two ends are enough.
    sp : sequence, optional
        Fixed smoothing parameters, on mgcv's scale and in the order of the result's `sp`. Give
        None or a negative number for those to be estimated.
    start : sequence, optional
        Smoothing parameters to start the search from.
    theta : float, optional
        Fixes the negative binomial's θ, in the variance μ + μ²/θ. By default it is estimated.

    Examples
    --------
    >>> import fdalab as fl
    >>> fit = fl.gam(
    ...     "log(yield) ~ location + s(dens, k=20, bs='ps')", fl.datasets.onions(), select=True
    ... )
    >>> round(float(fit.edf["s(dens)"]), 2), round(fit.score, 2)
    (4.57, -54.24)
    """
    check_choice(method, "method", METHODS)
    distribution = make_family(family, link, theta)
    free_theta = distribution.name == "nb" and theta is None
    if free_theta and method not in ("REML", "ML"):
        raise ValueError(f"{method} cannot estimate θ. Use method='REML' or 'ML', or give theta.")

    table = as_frame(data, "data")
    parsed = Formula.read(formula, table, SMOOTHS)
    specs = [read_spec(call) for call in parsed.specials]
    names = [*parsed.response.names(), *parsed.predictors()]
    variables, prior = complete_rows(table, names + [n for s in specs for n in s.names()], weights)
    y, prior = _response(parsed.response, variables, prior, distribution)
    design, matrix = set_up(parsed, specs, variables, knots, select=select)
    problem = Problem(matrix, y, prior, parsed.offset(variables), distribution)

    count = len(design.sp_names)
    fixed = np.where(np.isnan(design.sp_given), read_sp(sp, count, "sp"), design.sp_given)
    _check_identifiable(problem, design, fixed)
    trial, steps, converged = estimate(
        problem, design, method, fixed, read_sp(start, count, "start"), free_theta=free_theta
    )
    solution = trial.solution
    problem, gram = solution.expansion.problem, solution.expansion.fisher_gram
    root = factorise(gram + np.diag(solution.penalty)).root
    posterior = Posterior(solution.beta, gram, trial.sp @ design.penalties, root)
    eta = matrix @ solution.beta + problem.offset
    mu = distribution.link.mean(eta)

    cautions = separation(problem, design, posterior, mu)
    if not (converged and solution.converged):
        cautions.append(
            "The fit did not converge, so its results may be wrong. Try a smaller k, another "
            "link or method, or other start values."
        )
    for caution in cautions:
        warnings.warn(caution, stacklevel=2)

    edf = float(np.trace(posterior.influence))
    scale = _dispersion(problem, mu, edf)
    if method in ("REML", "ML") and np.isnan(fixed).any():
        edf = corrected_edf(posterior, trial, design, np.isnan(fixed), scale)
    return GAM(
        design=design,
        distribution=problem.family,
        posterior=posterior,
        variables=variables,
        _y=y,
        _weights=prior,
        _eta=eta,
        _sp=trial.sp,
        criterion=trial.score,
        dispersion=scale,
        deviance=problem.deviance(mu),
        edf_corrected=edf,
        theta_estimated=free_theta,
        iterations=steps,
        converged=converged and solution.converged,
        cautions=tuple(cautions),
    )


def _response(
    node: Node, variables: Variables, weights: Array, family: Family
) -> tuple[Array, Array]:
    """Return the response as numbers, and the weights, which may now count trials."""
    value, binomial = variables[node], family.name == "binomial"
    if binomial and isinstance(value, Factor):
        if len(value.levels) > 2:
            raise ValueError(
                f"A binomial response has two labels, but {node.text} has {len(value.levels)}: "
                f"{', '.join(value.names[:6])}."
            )
        y = value.codes.astype(float)
    elif binomial and node.calls("cbind"):
        counts = variables.numbers(node)
        trials = counts.sum(axis=1)
        if counts.min() < 0 or not trials.all():
            raise ValueError(f"{node.text} needs counts of zero or more, and a trial in each row.")
        y, weights = counts[:, 0] / trials, weights * trials
    else:
        y = as_vector(variables.numbers(node), f"The response {node.text}")
    if (outside := ~family.allows(y)).any():
        raise ValueError(
            f"The response of the {family.name} family must be {family.response_range}, but "
            f"{node.text} is outside that range in {outside.sum()} row(s), as in {y[outside][0]:g}."
        )
    if not np.ptp(y):
        raise ValueError(f"The response {node.text} is constant, so there is nothing to explain.")
    if binomial and np.any(y * (1 - y)) and np.all(weights == 1):
        raise ValueError(
            f"{node.text} holds proportions. Give the number of trials behind each as weights."
        )
    return y, weights


def _check_identifiable(problem: Problem, design: Design, fixed: Array) -> None:
    """Refuse a model in which some change of coefficients alters neither fit nor penalty."""
    unpenalised = ~design.penalties[fixed != 0].any(axis=0)
    columns = problem.matrix[:, unpenalised]
    if len(columns) <= columns.shape[1]:
        raise ValueError(
            f"The model has {columns.shape[1]} unpenalised coefficients but only {len(columns)} "
            "complete row(s)."
        )
    gram = columns.T @ columns
    if (factors := factorise(gram)).singular:
        direction = np.zeros(len(unpenalised))
        direction[unpenalised] = factors.undetermined[:, 0] * np.sqrt(gram.diagonal() + 1e-200)
        raise ValueError(
            f"The model is not identifiable: the data cannot tell apart parts of "
            f"{design.terms_along(direction)}. A smooth already holds a straight line, and te() "
            "its main effects (ti() does not). Leave one term out, or use select=True."
        )


def _dispersion(problem: Problem, mu: Array, edf: float) -> float:
    """Return 1 if φ is known, and otherwise Fletcher's correction of the Pearson estimate."""
    family, errors = problem.family, problem.y - mu
    if family.known_scale:
        return 1.0
    _, b, c = family.variance_terms()
    relative = errors / family.variance(mu)
    pearson = problem.weights @ (errors * relative) / max(len(mu) - edf, 1e-8)
    return max(
        float(pearson / (1 + np.maximum(np.mean((b + 2 * c * mu) * relative), -0.9))), 1e-200
    )
