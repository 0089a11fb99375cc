"""Signs in the residuals that a model's errors and tests cannot be trusted, with their remedies."""

import numpy as np

from fdalab.additive.fitted import Fitted
from fdalab.core.checks import Array, Indices
from fdalab.core.factors import Factor
from fdalab.core.spread import changes_with
from fdalab.core.syntax import Node
from fdalab.engine.correlation import Timing
from fdalab.engine.exponential import TINY, QuasiPoisson

_SURE = 3.1  # standard errors: one chance in a thousand
_ENOUGH_ROWS = 3000  # the earliest of a long series, to see its memory
_MOST_PENALTIES = 6
_MOST_USED = 0.12  # of the rows' degrees of freedom
_ENDLESS = (
    "The errors hardly forget within a series, like a random walk. So they cannot be told from a "
    "trend, and the curve's level is poorly known. Try modelling the changes instead."
)


def symptoms(fit: Fitted) -> list[str]:
    if np.abs(fit.y - fit.mu).max() < 1e-6 * fit.y.std():  # the residuals are only rounding
        return []
    of_terms = _lone_rows, _many_penalties
    of_counts, of_time = (_overdispersion, _clumps), (_autocorrelation, _reading_noise)
    of_spread = _changing_spread, _hidden_spread
    return [note for find in (*of_terms, *of_counts, *of_time, *of_spread) for note in find(fit)]


def _lone_rows(fit: Fitted) -> list[str]:
    """For counts, an effect for each row is a way to overdispersion. For normal data it is not."""
    lone = [each for each in fit.design.smooths if each.term.random and each.n_groups == len(fit.y)]
    return [
        f"{each.label} has one row in each group, so the data cannot tell its variance from that "
        "of the noise. Only their sum means anything: leave the term out."
        for each in lone
        if fit.family.linear and not np.ptp(fit.weights) and len(each.term.covariates) == 1
    ]


def _many_penalties(fit: Fitted) -> list[str]:
    return [
        f"{each.label} has {len(each.penalties)} smoothing parameters, and some will find a curve "
        "by chance, so its p-value is too small. Give the levels a common one, with id=1."
        for each in fit.design.smooths
        if each.term.sums_to_zero and len(each.penalties) > _MOST_PENALTIES
    ]


def _overdispersion(fit: Fitted) -> list[str]:
    family, n = fit.family, len(fit.y)
    if not family.if_overdispersed or family.at_edge(fit.y).all():  # zeros and ones cannot show it
        return []
    # Beside whole counts, a weight is a row's importance and not its exposure.
    exposed = family.counts_trials or np.any(fit.y % 1)
    steps = 1 / fit.weights if exposed else np.ones(n)
    variances = family.variance(fit.eta) * steps
    squares = (fit.y - fit.mu) ** 2 * n / max(fit.df_residual, 1)
    # Rows that expect almost nothing are muted, since their Pearson residuals are wild.
    weights = 1 / (variances + steps**2)
    noise = np.sqrt(np.sum(weights**2 * variances * (2 * variances + steps**2)))
    ratio = weights @ squares / (weights @ variances)
    if ratio < 1.2 or weights @ (squares - variances) < _SURE * noise:
        return []
    return [
        f"Overdispersion: the data vary {ratio:.3g} times as much as the {family.name} family "
        f"allows, so the errors and p-values are too small. Use {family.if_overdispersed}."
    ]


def _clumps(fit: Fitted) -> list[str]:
    if not isinstance(fit.family, QuasiPoisson) or np.mean(fit.y == 0) < 0.5:
        return []
    return [
        "The counts are mostly zeros, with a few large clumps. A quasi family takes a clump for an "
        "effect, so its p-values are too small. Use family='nb', or 'tw' for amounts."
    ] * bool(fit.dispersion > 2 * np.min((fit.y * fit.weights)[fit.y > 0]))


def _covariates(fit: Fitted) -> tuple[dict[Node, Array], dict[Node, Factor]]:
    """Return the model's numeric variables, and its factors."""
    design = fit.design
    nodes = [node for term in dict.fromkeys(s.term for s in design.smooths) for node in term.nodes]
    nodes += [node for term in design.formula.terms for node in term]
    values = {node: fit.variables[node] for node in nodes}
    numbers = {n: v for n, v in values.items() if isinstance(v, np.ndarray) and v.ndim == 1}
    return numbers, {n: v for n, v in values.items() if isinstance(v, Factor)}


def _lag_one(residuals: Array, times: Array, series: Indices) -> float:
    """Return the correlation of successive residuals, or zero if it could be chance."""
    place = series + (times - times.min()) / (2 * np.ptp(times) or 1)
    rows = np.flatnonzero(place <= np.sort(place)[:_ENOUGH_ROWS][-1])
    timing, own = Timing.of(times[rows], series[rows]), residuals[rows] - residuals[rows].mean()
    later = np.isfinite(timing.gaps) & (timing.gaps > 0)
    if np.mean(timing.gaps == 0) > 0.05 or not later.any():  # with many ties, it is no time
        return 0
    products = own[later] * own[timing.previous[later]]
    r = products.mean() / (own.var() + TINY)
    # Fitting a curve itself leaves a slightly negative correlation.
    clear = abs(products.sum()) > _SURE * np.linalg.norm(products) and not -0.35 < r < 0.15
    return float(r * clear)


def _autocorrelation(fit: Fitted) -> list[str]:
    """Look for it along each covariate that could be a time, and then along the rows."""
    if fit.correlation is not None:
        timing, memory = fit.correlation
        return [_ENDLESS] * bool(memory.rate * timing.span < 0.5 and memory.sign > 0)
    (numbers, factors), n = _covariates(fit), len(fit.y)
    whole = np.zeros(n, dtype=np.intp)
    groupings = {"": whole} | {f" | {node.text}": each.codes for node, each in factors.items()}
    residuals = (fit.y - fit.mu) * np.sqrt(fit.weights / (fit.family.variance(fit.eta) + TINY))
    found = [
        (_lag_one(residuals, times, series), node.text, node.text + suffix)
        for node, times in numbers.items()
        for suffix, series in groupings.items()
    ]
    r, along, time = max(found, key=lambda each: abs(each[0]), default=(0, "", ""))
    sorted_by_response = not np.any(np.diff(fit.y) < 0) or not np.any(np.diff(fit.y) > 0)
    if not r and not sorted_by_response:
        r, along, time = _lag_one(residuals, np.arange(n), whole), "the order of the rows", "<time>"
    if not r:
        return []
    remedy = f"correlation='ar1({time})'"
    if not fit.family.linear:
        remedy = f"a random effect for short spans of it (a Gaussian model could use {remedy})"
    return [
        f"Autocorrelation: residuals that are neighbours in {along} have a correlation of "
        f"{r:.2f}, so the bands are too {'narrow' if r > 0 else 'wide'}. If that is time, use "
        f"{remedy}; otherwise raise k, or look for a missing term."
    ]


def _reading_noise(fit: Fitted) -> list[str]:
    """AR(1) errors that are close in time are nearly equal. Test whether they differ by more."""
    if fit.correlation is None:
        return []
    timing, memory = fit.correlation
    later = np.isfinite(timing.gaps)
    closeness = -1 / np.expm1(-2 * memory.rate * timing.gaps[later])
    closeness -= closeness.mean()
    squares = fit.deviances[later] / fit.deviances[later].mean()
    if not closeness @ (squares - 1) > 2 * _SURE * np.linalg.norm(closeness) + 1e-6:
        return []
    return [
        "Rows that are close in time differ by more than AR(1) errors would, as if each reading "
        "had noise of its own. That makes ρ too small and the bands too narrow. Average such rows."
    ]


def _hidden_spread(fit: Fitted) -> list[str]:
    """A formula for the spread is fitted to the residuals as they are, however close the fit."""
    if fit.family.n_predictors == 1:
        return []
    share = fit.posterior.edf[: fit.design.ends[0]].sum() / len(fit.y)
    return [
        f"The mean has {share:.0%} as many degrees of freedom as there are rows, so the spread is "
        "underestimated and the p-values of its terms are too small. Simplify the mean, or use "
        "family='gaussian' with weights."
    ] * bool(share > _MOST_USED)


def _changing_spread(fit: Fitted) -> list[str]:
    if not fit.family.linear or fit.correlation:
        return []
    numbers, factors = _covariates(fit)
    if not (node := changes_with(np.abs(fit.deviance_residuals), {**factors, **numbers})):
        return []
    return [
        f"The spread of the residuals changes with {node.text}, so the bands are too narrow in "
        "some places. Use family='gaulss', or transform the response."
    ]
