"""Predictions from a GAM, for the rows of a table."""

import warnings
from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
from scipy import special

from fdalab.additive.fitted import Fitted
from fdalab.core.checks import Array, check_choice
from fdalab.core.factors import Factor
from fdalab.core.formula import INTERCEPT
from fdalab.core.limits import blocks
from fdalab.core.matrices import ModelMatrix
from fdalab.core.result import band_multiple, band_values
from fdalab.core.variables import Variables
from fdalab.engine.family import Family
from fdalab.terms.smooths import factor_of


def predict(
    fit: Fitted, new: object, on: str, level: float | None, exclude: Iterable[str]
) -> tuple[Array, pd.Index]:
    """Return a column of predictions, or with a `level` their whole band; and the rows' labels."""
    check_choice(on, "on", ("response", "link", "sd")[: 1 + fit.family.n_predictors])
    predictor = int(on == "sd")
    labels = _without(fit, fit.design.labels(predictor), exclude)
    variables = _read(fit, new, labels)
    matrix, values = _linear_predictor(fit, variables, labels, predictor)
    values = values[:, None]
    if level is not None:
        se = fit.standard_errors(matrix)
        multiples = fit.few_groups.widened(band_multiple(level), se, matrix.variances)
        values = band_values(values[:, 0], se, multiples)
    if on == "sd":
        sd = np.exp(values[:, :1])
        values = np.hstack([sd, values[:, 1:2] * sd, np.exp(values[:, 2:])])
    return variables.with_gaps(_as_means(values, fit.family) if on == "response" else values)


def observation_band(
    fit: Fitted, new: object, level: float, exclude: Iterable[str]
) -> tuple[Array, pd.Index]:
    """Return the mean, and the standard deviation and quantiles of a new response of weight one."""
    family, design = fit.family, fit.design
    variables = _read(fit, new, _without(fit, design.columns, exclude))
    terms = [_without(fit, design.labels(each), exclude) for each in range(family.n_predictors)]
    matrices, etas, errors = [], np.empty((len(terms), len(variables))), []
    of_groups = [_of_new_groups(fit, variables, labels) for labels in terms]
    for predictor, labels in enumerate(terms):
        matrix, etas[predictor] = _linear_predictor(fit, variables, labels, predictor)
        unknown = fit.dispersion * of_groups[predictor][0] + _of_sparse_curves(
            fit, variables, labels
        )
        matrices.append(matrix)
        errors.append(np.sqrt(fit.standard_errors(matrix) ** 2 + unknown))
    se = np.hypot(errors[0], _noise(family, etas, fit.dispersion))
    multiples = fit.few_groups.widened(
        band_multiple(level), se, matrices[0].variances, of_groups[0][1:]
    )
    if family.linear:
        multiples = np.maximum(multiples, band_multiple(level, fit.df_residual))
        return variables.with_gaps(band_values(etas[0], se, multiples))
    mean = _as_means(etas[0][:, None], family)[:, 0]
    results, sizes = np.full((len(mean), 4), np.nan), np.array(errors)
    possible, tails = np.flatnonzero(np.isfinite(mean)), special.ndtr(-np.minimum(multiples, 7))
    for rows in (possible[part] for part in blocks(len(possible), 400) if len(possible)):
        spread = _mixed_over_eta(family, etas[:, rows], sizes[:, rows], fit.dispersion, tails[rows])
        results[rows] = np.transpose([mean[rows], *spread])
    return variables.with_gaps(results)


def by_term(fit: Fitted, new: object) -> pd.DataFrame:
    """Return each term's part of the linear predictor, and its standard error."""
    labels = [label for label in fit.design.columns if not label.startswith(INTERCEPT)]
    variables = _read(fit, new, fit.design.columns)
    values = np.empty((len(variables), 2, len(labels)))
    for place, label in enumerate(labels):
        matrix = fit.design.matrix(variables, [label])
        values[:, 0, place] = matrix.times(fit.posterior.beta)
        values[:, 1, place] = fit.standard_errors(matrix)
    columns = pd.MultiIndex.from_product([["fit", "se"], labels])
    return pd.DataFrame(*variables.with_gaps(values.reshape(len(values), len(columns))), columns)


def _without(fit: Fitted, labels: Iterable[str], exclude: Iterable[str]) -> list[str]:
    terms = [exclude] if isinstance(exclude, str) else exclude
    left_out = {smooth.label for term in terms for smooth in fit.design.find(term)}
    return [label for label in labels if label not in left_out]


def _read(fit: Fitted, new: object, labels: Collection[str]) -> Variables:
    """Return the variables of new data. Only a random term's groups may be new ones."""
    design, labels = fit.design, set(labels)
    terms = {each.term for each in design.smooths if each.label in labels}
    fixed = {node for each in design.parametrics for term in each.formula.terms for node in term}
    fixed |= {node for term in terms for node in term.nodes if node not in term.sampled}
    groups = {node for term in terms for node in term.sampled} - fixed
    groups = {node for node in groups if isinstance(fit.variables[node], Factor)}
    variables = fit.variables.for_new(new, design.names(labels), groups)
    for node in groups:
        if unseen := factor_of(node, variables).unseen:
            warnings.warn(
                f"{node.text} has {len(unseen)} level(s) that the fit has not seen: "
                f"{', '.join(map(repr, unseen[:5]))}{', ...' * (len(unseen) > 5)}. Their random "
                "effects are taken as zero, which gives the population's curve.",
                stacklevel=4,
            )
    return variables


def _linear_predictor(
    fit: Fitted, variables: Variables, labels: Collection[str], predictor: int
) -> tuple[ModelMatrix, Array]:
    matrix = fit.design.matrix(variables, labels)
    offset = fit.design.parametrics[predictor].formula.offset(variables)
    return matrix, matrix.times(fit.posterior.beta) + offset


def _of_sparse_curves(fit: Fitted, variables: Variables, labels: Collection[str]) -> Array:
    """Return the variance that rows add whose curves are less well known than those of the fit."""
    own, usual = np.zeros(len(variables)), 0.0
    for smooth in (each for each in fit.design.smooths if each.label in labels):
        beta = fit.posterior.beta[fit.design.columns[smooth.label]]
        own += smooth.term.unknown_part(smooth, beta, variables)
        usual += smooth.term.unknown_part(smooth, beta, fit.variables).mean()
    return np.maximum(own - usual, 0)


def _of_new_groups(fit: Fitted, variables: Variables, labels: Collection[str]) -> Array:
    """Return the variance over φ that a group's unknown effects add in the rows of new groups.

    The first row is all of it, and the others are what each part of `fit.few_groups` causes.
    """
    penalties = np.vstack([fit.posterior.penalty, fit.few_groups.parts])
    total = np.zeros((len(penalties), len(variables)))
    for smooth in (each for each in fit.design.smooths if each.label in labels):
        term, by = smooth.term, smooth.multiplier(variables)
        factors = [each for node in term.sampled if isinstance(each := variables[node], Factor)]
        if term.random and (is_new := np.any([each.codes < 0 for each in factors], axis=0)).any():
            columns = term.read(variables)
            known = (
                replace(c, codes=c.codes.clip(0)) if isinstance(c, Factor) else c for c in columns
            )
            values = smooth.basis(*known)
            own = penalties[:, fit.design.columns[smooth.label][: values.shape[1]]]
            if not own[0].all():
                raise ValueError(
                    f"{smooth.label} has no penalty, so a new group could be anywhere."
                )
            total += is_new * (1 if by is None else by**2) * (own / own[0] ** 2 @ values.T**2)
    return total


def _as_means(values: Array, family: Family) -> Array:
    """Carry predictions from the link scale to that of the response, and keep them in range."""
    eta, link, (low, high) = values[:, :1], family.link, family.mean_range
    mean, slope = link.expand(eta, 1)
    means = np.array(mean)
    if values.shape[1] > 1:
        ends = link.mean(values[:, 2:])
        if link.name == "inverse":  # the mean passes through infinity where η is zero
            ends = np.where(values[:, 2:] * eta > 0, ends, np.copysign(np.inf, eta))
        means = np.hstack([mean, values[:, 1:2] * np.abs(slope), np.sort(ends).clip(low, high)])
    if (impossible := ((mean < low) | (mean > high))[:, 0]).any():
        warnings.warn(
            f"In {impossible.sum()} row(s) the {link.name} link gives a mean outside the "
            f"{family.name} family's range, so the prediction is NaN. Try another link.",
            stacklevel=4,
        )
        means[impossible] = np.nan
    return means


def _noise(family: Family, etas: Array, scale: float) -> Array:
    """Return a response's standard deviation, carried to the link scale."""
    with np.errstate(all="ignore"):  # a mean may be out of the family's range
        sd = np.sqrt(scale * family.variance(etas[0] if len(etas) == 1 else etas))
        return sd / np.abs(family.link.expand(etas[0], 1)[1])


def _mixed_over_eta(
    family: Family, etas: Array, errors: Array, scale: float, tails: Array
) -> tuple[Array, Array, Array]:
    """Return a response's sd and two quantiles, where each η is normal with a standard error."""
    # The nodes must be closer than the noise is wide, which a new group's η can dwarf.
    noise = _noise(family, etas, scale)
    counts = [int(np.clip(20 * np.max(errors[0] / noise, initial=0), 11, 401)), 11][: len(etas)]
    grid = np.array(list(product(*(np.linspace(-5, 5, count) for count in counts)))).T
    eta = etas[:, None] + errors[:, None] * grid[..., None]
    eta, (low, high) = eta[0] if len(etas) == 1 else eta, family.mean_range
    with np.errstate(all="ignore"):  # some links lead far nodes out of the family's range
        mu = family.mean(eta)
        chances = np.exp(-np.sum(grid**2, axis=0) / 2)[:, None] * ((mu >= low) & (mu <= high))
        chances /= chances.sum(axis=0)
        mean = np.nansum(chances * mu, axis=0)
        sd = np.sqrt(np.nansum(chances * (scale * family.variance(eta) + (mu - mean) ** 2), axis=0))

        def quantile(share: Array) -> Array:
            def reached(y: Array) -> Array:
                return np.nansum(chances * family.below(y, eta, scale), axis=0) >= share

            # Bisection, within Chebyshev's bounds, on a scale that suits a very skewed response.
            centre = np.median(mu, axis=0)
            unit, reach = np.fmin(sd, np.abs(centre) + 1e-300), sd / np.sqrt(tails)
            under, over = (np.arcsinh((mean + r).clip(low, high) / unit) for r in (-reach, reach))
            for _ in range(45):
                middle = (under + over) / 2
                enough = reached(unit * np.sinh(middle))
                under, over = np.where(enough, under, middle), np.where(enough, middle, over)
            below, above = unit * np.sinh(under), unit * np.sinh(over)
            whole = np.floor(above + 1e-9 * unit)  # where a count, or an exact zero, makes a jump
            return np.where(whole >= below - 1e-9 * unit, whole, above)

        return sd, quantile(tails), quantile(1 - tails)
