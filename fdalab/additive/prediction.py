"""Predictions from a GAM, for the rows of a table."""

import warnings
from collections.abc import Iterable
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fdalab.additive.families import Family
from fdalab.additive.pirls import quadratic_forms
from fdalab.core.checks import Array, check_choice
from fdalab.core.formula import INTERCEPT
from fdalab.core.result import band_multiple, band_values

if TYPE_CHECKING:
    from fdalab.additive.result import GAM


def predict(
    fit: "GAM", new: Any, on: str, level: float | None, exclude: Iterable[str]
) -> tuple[Array, pd.Index]:
    """Return a column of predictions, or with a `level` their whole band; and the rows' labels."""
    check_choice(on, "on", ("response", "link"))
    terms = [exclude] if isinstance(exclude, str) else exclude
    left_out = [smooth.label for term in terms for smooth in fit.design.find(term)]
    variables = fit.variables.for_new(new, fit.design.names(left_out))
    matrix = fit.design.matrix(variables, left_out)
    values = (matrix @ fit.posterior.beta + fit.design.formula.offset(variables))[:, None]
    if level is not None:
        se = np.sqrt(fit.dispersion * quadratic_forms(matrix, fit.posterior.root))
        values = band_values(values[:, 0], se, band_multiple(level))
    return variables.with_gaps(_as_means(values, fit.distribution) if on == "response" else values)


def _as_means(values: Array, family: Family) -> Array:
    """Carry predictions from the link scale to that of the response, and keep them in range."""
    eta, link, (low, high) = values[:, :1], family.link, family.mean_range
    mean, slope = islice(link.expand(eta), 2)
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


def by_term(fit: "GAM", new: Any) -> pd.DataFrame:
    """Return each term's part of the linear predictor, and its standard error."""
    design, size = fit.design, fit.design.n_parametric
    variables = fit.variables.for_new(new, design.names())
    matrix = design.matrix(variables)
    # Undo the mixing of the parametric columns, which blurs one term into the next.
    matrix[:, :size] = design.parametric(variables)
    both = np.column_stack([fit.posterior.beta, np.sqrt(fit.dispersion) * fit.posterior.root])
    both[:size] = design.parametric_mixing @ both[:size]
    parts = {label: part for label, part in design.columns.items() if label != INTERCEPT}
    values = np.empty((2, len(parts), len(matrix)))
    for place, part in enumerate(parts.values()):
        root = np.asarray(np.linalg.qr(both[part, 1:].T, mode="r")).T
        values[0, place] = matrix[:, part] @ both[part, 0]
        values[1, place] = np.sqrt(quadratic_forms(matrix[:, part], root))
    codes = np.indices(values.shape[:2]).reshape(2, -1)
    columns = pd.MultiIndex([["fit", "se"], list(parts)], codes, verify_integrity=False)
    return pd.DataFrame(*variables.with_gaps(values.reshape(len(columns), len(matrix)).T), columns)
