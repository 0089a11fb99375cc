"""Tests that a term is zero, and intervals for the variances of random terms."""

from functools import partial

import numpy as np
import pandas as pd
from scipy import special

from fdalab.additive.few_groups import added_rank
from fdalab.additive.fitted import Fitted
from fdalab.additive.mixtures import mixture_tail
from fdalab.core.checks import Array, Indices
from fdalab.core.formula import INTERCEPT
from fdalab.core.penalized import factorise
from fdalab.core.result import band_multiple, table_of
from fdalab.engine.posterior import Posterior
from fdalab.terms.design import Design
from fdalab.terms.smooths import Smooth

_NEARLY_GONE = 0.5  # degrees of freedom
_VANISHED = 10  # a standard error of log sd that only an estimate of zero has


def parametric_estimates(fit: Fitted) -> tuple[Array, Array]:
    """Return the parametric coefficients as the formula writes them, and a root of their V."""
    at, mixing = fit.design.parametric_columns, fit.design.parametric_mixing
    root = np.sqrt(fit.dispersion) * mixing @ fit.posterior.inverse.root_of(at)
    return mixing @ fit.posterior.beta[at], root


def parametric_df(fit: Fitted) -> Array:
    """Return the df that few groups leave for each parametric coefficient."""
    at, mixing = fit.design.parametric_columns, fit.design.parametric_mixing
    se = np.linalg.norm(parametric_estimates(fit)[1], axis=1)
    df = fit.few_groups.df(se, lambda v: np.sum((mixing @ v.root_of(at)) ** 2, axis=1))
    return np.broadcast_to(df, len(mixing))


def parametric_table(fit: Fitted) -> pd.DataFrame:
    estimate, root = parametric_estimates(fit)
    se = np.linalg.norm(root, axis=1)
    ratio = estimate / se
    df = np.minimum(parametric_df(fit), np.inf if fit.test_df is None else fit.test_df)
    tail = special.stdtr(df, -np.abs(ratio))
    statistic = "z value" if fit.test_df is None else "t value"
    columns = {"Estimate": estimate, "Std. Error": se, statistic: ratio, "p-value": 2 * tail}
    return table_of(columns, fit.design.parametric_names)


def parametric_terms_table(fit: Fitted) -> pd.DataFrame:
    """Return a Wald test of each parametric term, with all its columns together."""
    (estimate, root), design, rows = parametric_estimates(fit), fit.design, {}
    for label in (label for each in design.parametrics for label in each.names):
        if not label.startswith(INTERCEPT):
            own = np.isin(design.parametric_columns, design.columns[label])
            whitening = factorise(root[own] @ root[own].T).root
            few = fit.few_groups.joint_df(design.parametric_mixing[own], design.parametric_columns)
            rows[label] = own.sum(), np.sum((estimate[own] @ whitening) ** 2), few
    df, statistic, spare = np.reshape(list(rows.values()), (-1, 3)).T
    if fit.test_df is None:
        shown = {"Chi.sq": statistic}
    else:
        shown, spare = {"F": statistic / df}, np.minimum(spare, fit.test_df)
    by_f = special.fdtrc(df, spare, statistic / df)
    p_values = np.where(np.isinf(spare), special.chdtrc(df, statistic), by_f)
    return table_of({"df": df, **shown, "p-value": p_values}, list(rows))


def smooth_table(fit: Fitted) -> pd.DataFrame:
    smooths, columns = fit.design.smooths, fit.design.columns
    rank, statistic, p_value = np.reshape([_smooth_test(fit, s) for s in smooths], (-1, 3)).T
    shown = {"Chi.sq": statistic} if fit.test_df is None else {"F": statistic / rank}
    edf = [fit.posterior.edf[columns[each.label]].sum() for each in smooths]
    table = {"edf": edf, "Ref.df": rank, **shown, "p-value": p_value}
    return table_of(table, [each.label for each in smooths])


def joint_p_value(fit: Fitted, labels: list[str]) -> float:
    """Test that all these terms are zero. For one, it is the test that the summary prints."""
    smooths = [each for each in fit.design.smooths if each.label in labels]
    at = np.concatenate([fit.design.columns[label] for label in labels])
    if len(smooths) == len(labels) == 1 or (fit.posterior.dense is None and smooths):
        return min(len(smooths) * min(_smooth_test(fit, each)[2] for each in smooths), 1)
    posterior = fit.posterior.dense or fit.posterior
    _, statistics, weights = _wald_test(posterior, at, np.ones(1))
    df = _spare_df(fit, posterior, at, tests_a_variance=any(s.term.random for s in smooths))
    return float(np.mean([_tail(fit, df, each, weights) for each in statistics]))


def _spare_df(fit: Fitted, posterior: Posterior, at: Indices, *, tests_a_variance: bool) -> float:
    """Return the df of the variance against which some coefficients are tested."""
    df = np.inf if fit.test_df is None else max(round(fit.test_df), 1)
    if tests_a_variance or not len(fit.few_groups.positions):
        return df
    contrasts, rank = _patterns(posterior, at, np.ones(1))
    return min(df, fit.few_groups.joint_df(contrasts[: round(rank)], at))


def _tail(fit: Fitted, df: float, statistic: float, weights: Array) -> float:
    return mixture_tail(statistic / fit.dispersion, weights, None if np.isinf(df) else df)


def _smooth_test(fit: Fitted, smooth: Smooth) -> tuple[float, float, float]:
    """Return the reference df, the χ² statistic and the p-value."""
    posterior, at = fit.posterior, fit.design.columns[smooth.label]
    tail = partial(_tail, fit, _spare_df(fit, posterior, at, tests_a_variance=smooth.term.random))
    if not smooth.penalties.any(axis=0).all():
        rank, statistics, weights = _wald_test(
            posterior, at, np.linalg.inv(smooth.to_standard)[:, 0]
        )
        p_value = float(np.mean([tail(each, weights) for each in statistics]))
        return rank, statistics[0] / fit.dispersion, p_value

    if posterior.dense is None:
        statistic, weights = _test_beside_random_terms(posterior, at, smooth.n_groups)
        p_value = tail(statistic, weights)
    else:
        statistic, weights = _test_beside_fixed_terms(posterior.dense, fit.design, smooth)
        p_value = tail(statistic, weights)
        # What is left of a vanishing term can be the other smooths' bias, which only the second
        # test allows for.
        if posterior.edf[at].sum() < _NEARLY_GONE:
            p_value = max(p_value, tail(*_test_beside_random_terms(posterior.dense, at, 1)))
    return max(added_rank(posterior, fit.design, at), 1), statistic / fit.dispersion, p_value


def _patterns(posterior: Posterior, at: Indices, first: Array) -> tuple[Array, float]:
    """Return uncorrelated contrasts of variance φ, the loosest first, and how many to test."""
    sizes, axes = np.linalg.eigh(posterior.gram.part(at))
    at_data = np.sqrt(np.maximum(sizes, 0))[:, None] * axes.T
    patterns, spreads, _ = np.linalg.svd(at_data @ posterior.inverse.root_of(at), False)
    # The statistic depends on the patterns' signs, so it is made both ways; the first basis
    # function, whose coefficients are `first`, settles which one is shown.
    patterns *= np.where(at_data[:, : len(first)] @ first @ patterns < 0, -1, 1)
    usable = int(np.sum(spreads > 1e-7 * spreads[0]))
    rank = float(np.clip(posterior.reference_df[at].sum(), 1, usable))
    return (patterns[:, :usable] / spreads[:usable]).T @ at_data, rank


def _wald_test(posterior: Posterior, at: Indices, first: Array) -> tuple[float, Array, Array]:
    """Return f'V⁻f, where V⁻ inverts V to a rank that need not be whole (Wood 2013a)."""
    contrasts, rank = _patterns(posterior, at, first)
    z, whole = contrasts @ posterior.beta[at], int(rank + 1e-9)
    fraction, total = rank - whole, np.sum(z[:whole] ** 2)
    if fraction < 1e-9:
        return rank, np.array([total]), np.ones(whole)
    # The last two terms share 1 + fraction degrees of freedom, with the mean and variance of a χ².
    link = np.sqrt(fraction * (1 - fraction) / 2)
    cross = 2 * link * z[whole - 1] * z[whole]
    statistics = total + fraction * z[whole] ** 2 + np.array([cross, -cross])
    pair = np.linalg.eigvalsh([[1, link], [link, fraction]])
    return rank, statistics, np.concatenate([np.ones(whole - 1), pair])


def _test_beside_fixed_terms(
    posterior: Posterior, design: Design, smooth: Smooth
) -> tuple[float, Array]:
    """Return the likelihood ratio of a fully penalised term, with its null weights (Wood 2013b)."""
    gram, penalty, at = posterior.gram, posterior.penalty, design.columns[smooth.label]
    random = np.zeros(len(penalty), dtype=bool)
    for other in design.smooths:
        is_effect = other.term.random and not other.term.continuous
        random[design.columns[other.label]] = is_effect and other is not smooth
    random &= penalty > 0
    # Other random effects add their own variance to that of X'Wy.
    spread = gram.corner + (gram.corner[:, random] / penalty[random]) @ gram.corner[random]
    root = gram.of(spread, gram.ties).plus(penalty).inverse(among=~random).root_of(at)
    whitening = factorise(root @ root.T).root
    estimator = whitening.T @ posterior.inverse.root_of(at) @ posterior.inverse.shared.T
    weights = np.linalg.eigvalsh(estimator @ spread @ estimator.T)
    return float(np.sum((posterior.beta[at] @ whitening) ** 2)), weights


def _test_beside_random_terms(
    posterior: Posterior, at: Indices, n_groups: int
) -> tuple[float, Array]:
    """Return β'V⁻¹β for a fully penalised term, and its null weights if all others are random.

    The weights are the eigenvalues of I - VS. Those of many groups are found a group at a time.
    """
    whole, beta = posterior.gram.plus(posterior.penalty), np.zeros(len(posterior.beta))
    beta[at] = posterior.beta[at]
    others = ~np.isin(np.arange(len(beta)), at)
    pull = whole @ beta
    statistic = beta @ pull - pull @ (whole.inverse(among=others) @ pull)
    sets = at.reshape(n_groups if at[0] >= posterior.inverse.n_shared else 1, -1)
    roots = np.sqrt(posterior.penalty[sets])
    shrunk = posterior.inverse.on_arrow.part(sets) * roots[:, None] * roots[..., None]
    return float(statistic), 1 - np.linalg.eigvalsh(shrunk).ravel()


def variance_components(fit: Fitted) -> pd.DataFrame:
    """Return the standard deviations √(φ/λ) of random terms, with Wald intervals for their logs."""
    score, design = fit.posterior.score, fit.design
    if score.scale is None:
        return table_of({"sd": [], "lower": [], "upper": []}, [])
    of_scale, of_position = score.errors(1e-12)
    of_lam = np.zeros((len(fit.sp), len(of_scale)))
    of_lam[fit.estimated] = of_position[: fit.estimated.sum()]

    rows = {}
    for smooth in (each for each in design.smooths if each.term.random):
        penalties = design.penalties[:, design.columns[smooth.label][: len(smooth.to_standard)]]
        # A curve's variance is summed over its functions, by their mean squares over the data.
        sizes = np.full(penalties.shape[1], 1 / penalties.shape[1])
        if smooth.term.continuous:
            sizes = np.mean(smooth.basis(*smooth.term.read(fit.variables)) ** 2, axis=0)
        for j in np.flatnonzero(penalties.any(axis=1)):
            total = np.sum(sizes[penalties[j] > 0] / penalties[j, penalties[j] > 0])
            with np.errstate(divide="ignore"):
                rows[design.sp_names[j]] = total / fit.sp[j], of_scale - of_lam[j]
    if not fit.family.known_scale:
        rows["scale"] = 1, of_scale
    sd = np.sqrt([score.scale * ratio for ratio, _ in rows.values()])
    se = np.sqrt([each @ each for _, each in rows.values()]) / 2
    factor = np.exp(band_multiple(0.95) * np.where(se < _VANISHED, se, np.inf))
    return table_of({"sd": sd, "lower": sd / factor, "upper": sd * factor}, list(rows))
